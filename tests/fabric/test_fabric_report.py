"""What rdma-fabric reports, and its options."""

import os
import pty
import re
import subprocess
import time

import pytest

from fabric_tool import (FIXTURES, HEALTHY, PROGRAM, ROUTES, STALE, TOPOLOGY, fabric, figures,
                         refusal, report, write)
from fattree import FatTree
from harness import checkout, need, run


def generated(folder, **shape):
    return dict(zip(("topology", "routes"), FatTree(**shape).write(folder)))


def renamed(folder, *changes):
    text = TOPOLOGY.read_text()
    for old, new in changes:
        text = text.replace(old, new)
    return write(folder / "renamed", text)


def test_text_of_a_broken_fabric():
    done = fabric(topology=STALE)
    text = re.sub(" +", " ", done.stdout)
    assert done.returncode == 1
    for line in ("Paths traced: 240 in 1 stage", " link_down 24",
                 "Worst switch link: 12 routes on leaf001[5]",
                 " leaf002 (0x0002c90300200020): 12 pairs",
                 " 12 link_down to node0006 mlx5_0 (LID 15): spine002[2] has no link",
                 " 12 28 " + "#" * 50, " 15 1 " + "#" * 50,
                 " 12 leaf001[5] -> spine001[1], 100 Gb/s", " 8 11.0 leaf001[6] -> spine002[1]"):
        assert f"\n{line}" in text


@pytest.mark.parametrize("row, outcome, pairs, text", [
    ("", "no_entry", 4, "leaf001 has no route"),
    ("0x0002 000", "wrong_switch", 4, "leaf001 takes the LID for its own"),
    ("0x0002 002", "wrong_host", 4, "leaf001[2] -> node0002 mlx5_0[1] leads to the wrong host"),
])
def test_faults_name_their_switch(row, outcome, pairs, text, tmp_path):
    routes = write(tmp_path / "routes", re.sub("0x0002 008.*", row, ROUTES.read_text(), 1))
    result = report(routes=routes)
    assert result["outcomes"] == {"ok": 240 - pairs, outcome: pairs}
    assert [(f["switch"], f["lid"], f["pairs"], f["text"]) for f in result["faults"]] == [
        ("leaf001", 2, pairs, text)]


def test_unknown_lids_and_nothing_delivered(tmp_path):
    pairs = write(tmp_path / "pairs", "1 999\n0 1\n")
    result = report("--fair", "--pairs", pairs)
    assert figures(result) == dict(outcomes={"unknown_lid": 2}, worst=0, link_histogram={"0": 64},
                                   stage_histogram={"0": 1}, fair_share=None)
    assert "no port has LID 999" in fabric("--fair", "--pairs", pairs).stdout


def test_trace():
    assert re.findall(r"-> (.*),", fabric("--trace", "node0004", "0x12").stdout) == [
        "leaf001[4]", "spine001[1]", "leaf003[5]", "node0009 mlx5_0[1]"]
    assert report("--trace", "leaf001", "spine002")["hops"][0]["port"] == 6
    assert report("--trace", "spine001", "spine002")["outcome"] == "no_entry"
    assert report("--trace", "1", "1")["hops"] == []
    loop = report("--trace", "1", "14", routes=FIXTURES / "16-hosts-loop" / "opensm.fdbs")
    assert [hop["peer_name"] for hop in loop["hops"]] == ["leaf001", "spine001", "leaf001"]


def test_hosts(tmp_path):
    assert report("--hosts", "node[0001-0004,0016],node0009")["paths"] == 6 * 5
    assert "2 of the hosts: node0017, gpu1" in refusal("--hosts", "node[0015-0017],gpu1")
    assert "wrong at" in refusal("--hosts", "node[3-1]")
    two_rails = renamed(tmp_path, ("node0002 mlx5_0", "node0001.hpc mlx5_1"))
    assert report("--hosts", "node000[1,5]", topology=two_rails)["paths"] == 3 * 2
    assert "names 2 ports" in refusal("--trace", "node0001", "2", topology=two_rails)


def test_orders(tmp_path):
    def first_stage(*options, **files):
        dump = report("--pattern", "shift", "--dump", *options, **files)["dump"]
        return {tuple(pair) for row in dump if row["stage"] == 1 for pair in row["pairs"]}

    by_number = renamed(tmp_path, ("node0001", "n10"), ("node0002", "n9"), ("node0003", "n11"))
    assert first_stage("--order", "name", "--hosts", "n[9-11]", topology=by_number) == {
        (7, 1), (1, 10), (10, 7)}
    order = write(tmp_path / "order", "0x0007\tnode0002 mlx5_0\nnode0001\n0xffff\tDUMMY\n10\n")
    assert first_stage("--order", order) == {(7, 1), (10, 7)}
    assert "does not list them: 13" in report("--order", order)["notes"][0]


def test_what_is_no_host(tmp_path):
    topology = renamed(tmp_path, ("node0002 mlx5_0", "Mellanox Technologies Aggregation Node"),
                       ("# lid 10 lmc 0", "# lid 0 lmc 0"))
    result = report(topology=topology)
    assert result["outcomes"] == {"ok": 14 * 13}
    assert "no LID yet: 1, such as node0003" in result["notes"][0]


def test_an_adapter_cabled_to_itself_needs_no_routes(tmp_path):
    files = dict(routes=os.devnull, topology=write(tmp_path / "topology", """
        Ca 2 "H-10" # "alone mlx4_0"
        [1](11) "H-10"[2](12) # lid 1 lmc 0 "alone mlx4_0" lid 2 4xFDR
        [2](12) "H-10"[1](11) # lid 2 lmc 0 "alone mlx4_0" lid 1 4xFDR
    """))
    assert report(**files)["outcomes"] == {"ok": 2}
    assert 'as in "alone mlx4_0/1"' in refusal("--trace", "alone mlx4_0", "2", **files)
    assert report("--trace", "alone mlx4_0/2", "1", **files)["hops"][0]["port"] == 2


def test_all_pairs_of_too_many_hosts_are_not_traced_one_by_one(tmp_path):
    files = generated(tmp_path, leaves=25, hosts=41, uplinks=1)
    assert "are 1025; add --pattern shift, or pick fewer with --hosts" in refusal("--fair", **files)
    assert "have 1025; add --pattern shift, or list fewer hosts" in refusal(
        "--fair", "--hosts", "node[0001-1025]", **files)


def test_a_report_that_cannot_be_written_is_no_result():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "--topology", TOPOLOGY, "--routes", ROUTES], stdout=full,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space left" in done.stderr


def test_lid_offset():
    case = FIXTURES / "16-hosts-lmc2"
    files = dict(topology=case / "ibnetdiscover.txt", routes=case / "dump_fts-n.txt")
    result = report("--lid-offset", "3", "--dump", **files)
    assert {lid % 4 for row in result["dump"] for pair in row["pairs"] for lid in pair} == {3}
    assert report("--lid-offset", "3", **files)["links"] == result["links"]
    assert "has LMC 2" in refusal("--lid-offset", "4", **files)


@pytest.mark.parametrize("rate, share", [("4xHDR", 1), ("1xEDR", 0.25), ("4xQDR", 0.32)])
def test_fair_rates_follow_link_speed(rate, share, tmp_path):
    files = generated(tmp_path, leaves=2, hosts=2, uplinks=2, uplink_rate=rate)
    result = report("--fair", "--pairs", write(tmp_path / "pairs", "1 3\n2 1\n"), **files)
    assert result["fair_share"] == pytest.approx({"min": share, "mean": (1 + share) / 2})
    assert [(link["name"], link["peer_name"]) for link in result["limiting_links"]] == (
        [("leaf001", "spine001"), ("spine001", "leaf002")] if share < 1 else [])


def test_incast_is_limited_by_its_last_link():
    text = fabric("--fair", "--pairs", HEALTHY / "pairs" / "incast.txt").stdout
    assert re.search(r"min 0.067, mean 0.067\n\nLinks that limit.*\n +15  leaf.* -> node.*\n$",
                     text)


def test_a_generated_tree_of_three_levels(tmp_path):
    files = generated(tmp_path, pods=6, leaves=3, hosts=3, uplinks=3, cores=3)
    assert report("--pattern", "shift", **files)["stage_histogram"] == {"1": 53}
    assert report(**files)["most_unbalanced"] == []


def test_dot_colours_by_load(tmp_path):
    odd = renamed(tmp_path, ("leaf001", 'a"]; b -- c \\'))
    text = fabric("--dot", "--pairs", HEALTHY / "pairs" / "incast.txt", topology=odd).stdout
    assert text.count("color=\"0.000 ") == 1 and text.count("tooltip=") == 32
    assert r'[label="a\"]; b -- c \\", shape=box]' in text
    assert fabric("--dot", topology=STALE).stdout.count("fillcolor") == 2


@pytest.mark.slow
def test_graphviz_takes_the_drawing(tmp_path):
    need("dot")
    text = fabric("--dot", topology=renamed(tmp_path, ("leaf001", 'a"]; b -- c \\'))).stdout
    drawn = run("dot", "-Tplain", input=text)
    assert (drawn.stderr, drawn.stdout.count("\nnode "), drawn.stdout.count("\nedge ")) == (
        "", 24, 32)


def test_long_work_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, "--topology", TOPOLOGY, "--routes", "/dev/stdin"],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=theirs) as child:
        child.stdin.write(b"#\n" * 100000)  # more than a pipe holds, so the reading has begun
        time.sleep(0.7)  # a slow source is what makes this work long
        child.communicate(ROUTES.read_bytes())
    os.close(theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    assert b"reading" in shown and shown.endswith(b"\r\033[K")


@pytest.mark.parametrize("options, cause", [
    (["--live"], "--live reads no"), (["--pattern", "ring"], "only --pattern is shift"),
    (["--order", "guid"], "takes topology, name, lid or a file"), (["--trace", "1"], "needs a"),
    (["--top", "x"], "takes a number"), (["--dot", "--json"], "--dot takes no"),
    (["--pairs", "a", "--hosts", "b"], "--pairs takes no"), (["--tpo"], "unknown option --tpo"),
    (["--hosts"], "--hosts needs a value"), (["stray"], "unexpected argument"),
    (["--save", "/dev/null/x"], "cannot create"),
])
def test_wrong_usage(options, cause):
    assert cause in refusal(*options)


def test_help_and_the_man_page_have_the_same_options():
    page = (checkout.SOURCE / "docs" / "man" / "rdma-fabric.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z-]+", run(PROGRAM, "--help").stdout))
    assert len(options) > 15 and options == set(re.findall(r"--[a-z-]+", page))


def test_the_first_line_is_a_verdict(tmp_path):
    def verdict(**files):
        return fabric(**files).stdout.split("\n")[0].removeprefix("Verdict: ")

    assert verdict() == "ok: 240 of 240 pairs delivered"
    assert verdict(topology=STALE) == "critical: 24 of 240 pairs undeliverable"
    routes = write(tmp_path / "routes", ROUTES.read_text().rsplit("Unicast", 1)[0])
    assert verdict(routes=routes) == "unknown: 48 of 240 pairs without data in the dumps"


def test_a_host_s_own_cable_is_not_the_worst_link():
    assert re.search(r"\nWorst switch link: 12 routes on leaf.* -> spine", fabric().stdout)
    assert "Worst" not in fabric("--pattern", "shift").stdout
    incast = fabric("--pairs", HEALTHY / "pairs" / "incast.txt").stdout
    assert re.search(r"\nWorst link: 15 flows on leaf.* -> node", incast)


def test_adapters_without_a_lid(tmp_path):
    topology = renamed(tmp_path, ("# lid 10 ", "# lid 0 "), ("# lid 7 ", "# lid 65535 "))
    done = fabric(topology=topology)
    assert done.returncode == 0 and done.stdout.startswith(
        "Verdict: warning: 182 of 182 pairs delivered; 2 cabled adapters without a LID\n")
    assert "without a LID:\n  node0002 mlx5_0[1] -> leaf001[2]" in done.stdout
    assert [link["name"] for link in report(topology=topology)["adapters_without_lid"]] == [
        "node0002 mlx5_0", "node0003 mlx5_0"]


def with_rates(folder, rate, cables, rename=("", "")):
    """A tree in which the cables whose two ends' names match `cables` have this rate."""
    tree = FatTree(leaves=4, hosts=4, uplinks=4)
    for node in tree.nodes:
        for index, (peer, port, _) in enumerate(node.cables):
            if re.match(cables, " ".join(sorted([node.name, peer.name]))):
                node.cables[index] = peer, port, rate
    topology, routes = tree.write(folder)
    return dict(topology=write(topology, topology.read_text().replace(*rename)), routes=routes)


@pytest.mark.parametrize("rate, cables, count", [
    ("1xSDR", "leaf002 spine003", 1), ("2xEDR", "leaf002 spine003", 1),
    ("4xFDR", "leaf002 node0006", 1), ("4xFDR", "leaf002 spine", 4),
])
def test_slow_cables(rate, cables, count, tmp_path):
    files = with_rates(tmp_path, rate, cables)
    assert [(cable["name"], cable["rate"], cable["sibling_rate"])
            for cable in report(**files)["slow_cables"]] == [("leaf002", rate, "4xEDR")] * count
    text = fabric(**files).stdout
    assert text.startswith(f"Verdict: warning: 240 of 240 pairs delivered; {count} slow or narrow")
    assert re.search(rf"siblings:\n  leaf002\[\d\] -> .*: {rate}, not 4xEDR\n", text)


@pytest.mark.parametrize("change", [
    ("4xHDR", "leaf.* spine"), ("4xFDR", ".* spine003"), ("4xFDR", "leaf002 "),
    ("4xHDR", "leaf002 node0006"), ("4x???", "leaf002 spine003"),
    ("4xFDR", "leaf002 node0006", ("node0006", "login1")),
    ("4xFDR", "leaf002 node0006", ("node0006 mlx5_0", "node0005 mlx5_4")),
], ids=["fast-uplinks", "old-spine", "old-leaf", "one-new-host", "unknown-speed", "login-node",
        "storage-adapter"])
def test_a_mixed_fabric_has_no_slow_cables(change, tmp_path):
    assert report(**with_rates(tmp_path, *change))["verdict"] == "ok"
