"""Bad input is refused with its place and cause, and untidy input reads like clean."""

import random
import re

import pytest

from fabric_tool import (HEALTHY, ROUTES, STALE, TOPOLOGY, fabric, figures, parse, refusal, report,
                         write)
from fattree import FatTree

TOPOLOGIES = "ibnetdiscover.txt", "opensm-subnet.lst", "topology"
DUMPS = *TOPOLOGIES, "dump_fts.txt", "opensm-lfts.dump", "opensm.fdbs", "routes"
WARNING = "ibwarn: [4711] mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,5)\n"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The healthy fabric's report, and its text in each format."""
    folder = tmp_path_factory.mktemp("saved")
    result = report("--save", folder)
    return result, {name: ((folder if "." not in name else HEALTHY) / name).read_text()
                    for name in DUMPS}


@pytest.fixture
def edited(clean, tmp_path):
    """The arguments for a run in which one file has been changed."""
    def make(name, change):
        path = write(tmp_path / "edited", change(clean[1][name]))
        return {"topology" if name in TOPOLOGIES else "routes": path}
    return make


def replace(old, new, count=1):
    def change(text):
        assert old in text
        return text.replace(old, new, count)
    return change


@pytest.mark.parametrize("name", DUMPS)
def test_a_cut_anywhere_is_refused_or_no_data(name, clean, edited):
    text, pick = clean[1][name], random.Random(7)
    line_ends = [found.end() for found in re.finditer("\n", text)]
    cuts = [0, *pick.sample(range(len(text)), 25), *pick.sample(line_ends, 15),
            *range(len(text) - 12, len(text))]
    for cut in cuts:
        done = fabric("--json", **edited(name, lambda whole: whole[:cut]))
        if done.returncode == 2:
            assert re.search(r"edited:\d+: .*(truncated|empty|found)", done.stderr), cut
        elif parse(done) != clean[0]:
            assert "no_data" in parse(done)["outcomes"] and done.returncode == 0, cut


def test_a_missing_table_is_no_data_and_is_named(edited):
    result = report(**edited("opensm-lfts.dump", lambda text: text[:text.rindex("Unicast")]))
    assert result["outcomes"] == {"ok": 192, "no_data": 48}
    assert "spine004" in result["notes"][0]


def test_the_empty_table_of_a_silent_switch_is_no_data(edited):
    def empty_the_first(text):
        text = text.replace("[0x0-0x18]", "[0x0-0x0]", 1)
        return re.sub(r"(?ms)^0x0001 .*?^24 valid", "0 valid", text, 1)
    assert report(**edited("dump_fts.txt", empty_the_first))["outcomes"] == {
        "ok": 12 * 11, "no_data": 240 - 12 * 11}


def inside_lines(text):
    """As "2>&1" does it: whenever a buffer of the output is full."""
    return WARNING.join(text[at:at + 509] for at in range(0, len(text), 509))


@pytest.mark.parametrize("name", DUMPS)
@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "\ufeff" + text,
    lambda text: text.rstrip("\n"),
    lambda text: text.replace("\t", "    ").replace("\n", "  \n\n"),
    lambda text: "[root@sm ~]# dump\nsrc/query_smp.c:195; umad (DR path 0,1) bad status\n" + text,
    lambda text: text.replace("\n", "\n" + WARNING, 30),
    inside_lines,
], ids=["crlf", "cr", "bom", "no-last-newline", "spaces", "prompt", "warnings", "torn-lines"])
def test_untidy_dumps_read_like_clean_ones(name, change, clean, edited):
    assert report(**edited(name, change)) == clean[0]


@pytest.mark.parametrize("name", ["ibnetdiscover.txt", "opensm-subnet.lst"])
@pytest.mark.parametrize("odd, shown", [
    ('MF0;sw "a" #1:SX6036/U1', None), ('x" lid 9 lmc 3 "y', None), ("a} LID:0009 PN:01 } {", None),
    ("100%s\\n <b>&amp;", None), ("ibwarn: [1] not really", None), ("blått", None),
    ("a\033[2J\udcff", "a?[2J?"), ("", "0x0002c90300200010"),
])
def test_odd_names_stay_text(name, odd, shown, clean, edited, tmp_path):
    result = report("--save", tmp_path, **edited(name, replace("leaf001", odd, -1)))
    assert figures(result) == figures(clean[0])
    assert {link["name"] for link in result["links"]
            if link["guid"] == "0002c90300200010"} == {shown or odd}
    assert report(topology=tmp_path / "topology", routes=tmp_path / "routes") == result


def test_ibdiagnet_s_header(clean, edited):
    change = replace("dump_ucast_routes", "osm_ucast_mgr_dump_ucast_routes", -1)
    assert report(**edited("opensm.fdbs", change)) == clean[0]


def test_the_order_of_a_dump_changes_nothing(edited):
    def shuffle(text):
        records = text.split("\n\n")
        random.Random(1).shuffle(records)
        return "\n\n".join(records) + "\n"
    options = "--pattern", "shift", "--fair", "--dump"
    assert report(*options, **edited("ibnetdiscover.txt", shuffle)) == report(*options)


@pytest.mark.parametrize("name, old, new, line, cause", [
    ("ibnetdiscover.txt", "lid 11 lmc 0", "lid 8 lmc 0", 24, "both leaf004 and leaf003 have LID 8"),
    ("ibnetdiscover.txt", "lid 11 lmc 0", "lid 50000 lmc 0", 10, "no unicast address"),
    ("ibnetdiscover.txt", "Switch\t8", "Switch\t300", 10, "1 to 253 ports"),
    ("ibnetdiscover.txt", "[8]\t", "[9]\t", 18, "leaf004 has no port 9"),
    ("ibnetdiscover.txt", '400010"[4]', '400010"[3]', 15, "has another cable"),
    ("opensm-subnet.lst", "LID:0002", "LID:zz", 1, "damaged"),
    ("opensm-lfts.dump", "0x0002 008", "0x0002 0x8", 3, "damaged"),
    ("opensm-lfts.dump", "0x0002 008", "x0002 008", 3, "damaged"),
    ("opensm-lfts.dump", "0x0002 008", "0x0042 008", 4, "LID 3 comes after 66"),
    ("opensm-lfts.dump", "24 lids dumped\n", "", 26, "truncated"),
    ("opensm-lfts.dump", "portguid 0x0002c90300100101", "portguid 0x7", 3, "different fabrics"),
    ("opensm-lfts.dump", "switch Lid 3 ", "switch Lid 4 ", 1, "different fabrics"),
    ("dump_fts.txt", "0x0002 004 : (Channel Adapter portguid", "junk", 28, "lines are lost"),
    ("dump_fts.txt", "guid 0x0002c90300200030 (", "guid 0x0002c90300200040 (", 29, "second table"),
    ("opensm.fdbs", "0x0002 : 008", "0x0002 : 036", 4, "different fabrics"),
    ("opensm.fdbs", "0x0002 : 008", "0x0002 : \0", 4, "not plain text"),
    ("opensm-lfts.dump", "Unicast lids", "Unicast\xa0lids", 2, "header is missing or damaged"),
    ("opensm.fdbs", "dump_ucast_routes: Switch 0x0002c90300400010", "", 29, "header is missing"),
    ("opensm.fdbs", "yes", "y" * 5000, 3, "longer than 4095"),
    ("routes", "version 1", "version 2", 1, "format version 2"),
    ("topology", "version 1", "version 2", 1, "format version 2"),
], ids=lambda value: str(value)[:24])
def test_damage_is_refused_with_its_line(name, old, new, line, cause, edited):
    message = refusal(**edited(name, replace(old, new)))
    assert f"edited:{line}: " in message and cause in message


def test_two_tables_run_together_are_refused(edited):
    """The rows of the second would replace those of the first."""
    def splice(text):
        lines = text.splitlines(keepends=True)
        return "".join(lines[:25] + lines[38:])
    assert "edited:26: LID 15 comes after 24" in refusal(**edited("opensm-lfts.dump", splice))


def test_wrong_files(edited, tmp_path):
    assert re.search(r"lfts.dump:1: .*swapped", refusal(topology=ROUTES, routes=TOPOLOGY))
    assert re.search(r"ibnetdiscover.txt:10: .*swapped", refusal(routes=TOPOLOGY))
    assert "absent: No such file" in refusal(routes=tmp_path / "absent")
    assert "Is a directory" in refusal(topology=tmp_path)
    assert "different fabrics" in refusal(**edited("opensm.fdbs", replace("2c903", "2c904", -1)))


def test_files_of_two_saves_are_not_mixed(tmp_path):
    report("--save", tmp_path / "old")
    report("--save", tmp_path / "new", topology=STALE)
    assert "another topology" in refusal(topology=tmp_path / "new" / "topology",
                                         routes=tmp_path / "old" / "routes")


@pytest.mark.parametrize("layout", ["{warning}{rows}", "{rows}{warning}"], ids=["first", "last"])
def test_a_block_that_dump_fts_failed_to_read_is_no_data(layout, edited):
    warning = ("SubnGet(LFT) failed on switch 'leaf004' DR path slid 0; dlid 0; 0,1,5,4 Node GUID "
               "0x2c90300200040 SMA LID 11; MAD status 0x0 AM 0x0\n")

    def make_up_rows(text):
        """They send a host to the switch itself, and the switch's own LID elsewhere."""
        rows = replace("0x0001 005", "0x0001 000")(replace("0x000b 000", "0x000b 005")(text))
        return layout.format(warning=warning, rows=rows)
    result = report(**edited("dump_fts.txt", make_up_rows))
    assert set(result["outcomes"]) == {"ok", "no_data"}
    assert "failed to read" in result["notes"][0]


@pytest.mark.parametrize("text", [
    "1 18\n7 19\n\n10 20\n",
    "# a job\r\nSLID,DLID\r\n0x1,0x12 # first\r\n# no new stage\r\n7, 19,\r\n,\r\n\r\n0xA;0x14",
    "node0001 node0009\nNODE0002\t19\n\n\n\"node0003 mlx5_0\" 20\n\n",
    "node0001 mlx5_0, node0009 mlx5_0/1\n7   19\n \n10\t20\n",
])
def test_spellings_of_pairs(text, tmp_path):
    dump = report("--dump", "--pairs", write(tmp_path / "pairs", text))["dump"]
    assert ({(row["stage"], *pair) for row in dump for pair in row["pairs"]}
            == {(1, 1, 18), (1, 7, 19), (2, 10, 20)})


@pytest.mark.parametrize("option, text, cause", [
    ("--pairs", "1 18\n7\n", ":2: expected a source and a destination"),
    ("--pairs", "1 18 7\n", ":1: expected a source and a destination"),
    ("--pairs", "1 node9\n", ':1: "node9" is neither a LID nor a name'),
    ("--pairs", "1 -2\n", ':1: "-2" is neither'),
    ("--pairs", "1 65537\n", ":1: 65537 is too large"),
    ("--pairs", "# nothing\n", ":1: no pairs"),
    ("--order", "1\n7\nnode0001\n", ":3: node0001 mlx5_0 (LID 1) is listed twice"),
    ("--order", "1\n3\n", ":2: leaf001 (LID 3) is no host"),
    ("--order", "nobody\n", ':1: "nobody" is neither'),
])
def test_bad_lists(option, text, cause, tmp_path):
    assert f"list{cause}" in refusal(option, write(tmp_path / "list", text))


@pytest.mark.parametrize("text", [
    "node0002\nnode0001\n", "#hosts\n#node0003\n7 node0002\n0x1 node0001 mlx5_0 # last\n",
    '"7","node0002 mlx5_0"\r\n,\r\nnode0001;1\r\n', "0x0007\tan old name, mlx5_0\n0x0001\n",
])
def test_spellings_of_an_order(text, tmp_path):
    dump = report("--dump", "--order", write(tmp_path / "order", text))["dump"]
    assert {tuple(pair) for row in dump for pair in row["pairs"]} == {(7, 1), (1, 7)}


@pytest.mark.parametrize("option, line", [
    *(("--order", line) for line in (
        "1,node0005", "1 node0005", "1\tnode0005", "node0005,1", "1,7", "1 7", "1,14,node0005",
        "node0001,node0002", "node0001 node0002", "node0001;nobody", "0x0001\tnode0005 mlx5_0",
        "0x0001\t0x0007", "#N/A", "#REF!,node0005", "node0005,#NAME?")),
    *(("--pairs", line) for line in (
        "#N/A,19", "#NV;19", "#DIV/0!\t19", "1,#VALUE!", "#N/A,#N/A", "1,node0005,node0009")),
])
def test_a_line_that_may_mean_other_hosts_is_refused(option, line, tmp_path):
    assert "list:2: " in refusal(option, write(tmp_path / "list", f"# a job\n{line}\n"))


@pytest.mark.parametrize("topology, routes", [("ibnetdiscover.txt", "dump_fts.txt"),
                                              ("opensm-subnet.lst", "opensm-lfts.dump")])
@pytest.mark.parametrize("odd", [
    WARNING.strip(), "SubnGet(LFT) failed on switch 'a'", "SubnGet() failed; MAD status 0x0 AM 0x0",
    "ibroute: iberror: failed: dump tables",
])
def test_a_name_is_never_a_warning(topology, routes, odd, clean, tmp_path):
    def renamed(name):
        text = clean[1][name].replace("leaf001", odd).replace("node0006 mlx5_0", odd)
        return write(tmp_path / name, text.replace("\n", "\n" + WARNING, 3))
    assert figures(report(topology=renamed(topology), routes=renamed(routes))) == figures(clean[0])


def as_ibdiagnet(text):
    """Each cable once, and VenID of eight digits."""
    lines = [line for line in text.splitlines(keepends=True)
             if (guids := re.findall(r"NodeGUID:(\w+)", line))[0] < guids[1]]
    return "# ibdiagnet\n" + re.sub(r"VenID:(\w{6}) ", r"VenID:00\1 ", "".join(lines))


def test_a_list_with_each_cable_once(clean, edited):
    assert report(**edited("opensm-subnet.lst", as_ibdiagnet)) == clean[0]


@pytest.mark.parametrize("change, cause", [
    (lambda text: as_ibdiagnet(text)[:-9], "ends in the middle"),
    (lambda text: re.sub(".*spine.*\n", "", as_ibdiagnet(text)), "not all connected"),
    (lambda text: text.replace("VenID:", "VenID:00").split("\n", 1)[1], "some from one"),
    (lambda text: text[:text.index("\n") + 1], "never describes"),
])
def test_a_truncated_list_of_cables_is_refused(change, cause, edited):
    message = refusal(**edited("opensm-subnet.lst", change))
    assert "truncated" in message and cause in message


IBERROR = "ibroute: iberror: failed: dump tables: linear forwarding table get failed\n"
FAILURE = "SubnGet() failed; MAD status 0x0 AM 0x1\n"
TABLE = r"(?ms)^(Unicast.*?)^\d+ valid lids dumped *\n"


@pytest.mark.parametrize("layout", [r"\1" + IBERROR, r"\1" + FAILURE, FAILURE + r"\1"])
def test_ibroute_ends_in_an_error(layout, clean, edited):
    whole = edited("dump_fts.txt", lambda text: re.sub(TABLE, layout, text))
    assert figures(report(**whole)) == figures(clean[0])
    short = report(**edited("dump_fts.txt", lambda text: re.sub(
        r"(?m)^0x0018 .*\n", "", re.sub(TABLE, layout, text))))
    assert short["outcomes"] == {"ok": 225, "no_data": 15} and "ibroute" in short["notes"][0]
    cut = edited("dump_fts.txt", lambda text: re.sub(TABLE, layout, text, 1).rsplit("0x0018", 1)[0])
    assert "truncated" in refusal(**cut)


@pytest.mark.parametrize("text", [
    'CA: node1 mlx5_0:\n', 'Switch: 0x0002c90300200010 leaf001:\n',
    '0x0002c90300100011 1 1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==> 3 1[  ] "leaf001" ( )\n',
    '0x0002c90300100011 "node1 mlx5_0"  1  1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>\n',
])
@pytest.mark.parametrize("role", ["topology", "routes"])
def test_iblinkinfo_is_refused_as_what_it_is(text, role, tmp_path):
    assert "links:1: this is the output of iblinkinfo" in refusal(
        **{role: write(tmp_path / "links", text)})


@pytest.mark.parametrize("hidden, outcome", [
    (lambda port: port >= 128, "no_data"),
    (lambda port: port == 129, "no_entry"),  # a dump_fts that prints port 128 would print 129
], ids=["signed", "unsigned"])
def test_dump_fts_has_no_rows_for_high_ports(hidden, outcome, tmp_path):
    tree = FatTree(leaves=1, hosts=129, uplinks=0)
    leaf, = tree.switches
    rows = [f"{lid:#06x} {port:03} \n" for lid, port in enumerate(tree.table(leaf))
            if lid and not hidden(port)]
    topology, routes = tree.write(tmp_path)
    write(routes, f"Unicast lids [0x0-0x82] of switch Lid 130 guid {leaf.guid:#x} (leaf001):\n"
                  f"  Lid  Out   Destination\n{''.join(rows)}{len(rows)} valid lids dumped\n")
    result = report(topology=topology, routes=routes)
    assert set(result["outcomes"]) == {"ok", outcome}
    assert ("opensm-lfts.dump" in "".join(result["notes"])) == (outcome == "no_data")
