"""Node name maps, and names that several nodes have."""

import pytest

from fabric_tool import PROGRAM, STALE, TOPOLOGY, fabric, parse, refusal, report, write
from fattree import FatTree
from harness import run

LEAF, HOST = 0x0002C90300200020, 0x0002C90300100010


def name_of(guid, result):
    name, = {link["name"] for link in result["links"] if int(link["guid"], 16) == guid}
    return name


@pytest.mark.parametrize("text", [
    f'{LEAF:#018x} "rack 3"\n',
    f'\ufeff# switches\r\n\r\n  {LEAF:#X}\t"rack 3"  # top\r\n0x77 "in another fabric"\r\n',
    f'{LEAF} rack 3 # decimal', f'0{LEAF:o} "rack 3" octal', f'"{LEAF:#x}","rack 3"\n,\n',
    f'{LEAF:#x};rack 3;', f'{LEAF:#x} "rack 3"\n{LEAF:#x} "the first line counts"\n',
])
def test_spellings_of_a_map(text, tmp_path):
    assert name_of(LEAF, report("--node-name-map", write(tmp_path / "map", text))) == "rack 3"


@pytest.mark.parametrize("line", [
    f"{LEAF:#x}", f'{LEAF:016x} "a"', f'"a" {LEAF:#x}', f'{LEAF:#x} "a', f'{LEAF:#x} "a"b"',
    f'{LEAF:#x} ""', '7.84E+14,"a"', f"{LEAF:#x},#N/A",
])
def test_a_bad_line_is_refused(line, tmp_path):
    assert "map:2: expected" in refusal("--node-name-map", write(tmp_path / "map", f"#\n{line}\n"))


def test_a_map_that_fits_no_node_gets_a_note(tmp_path):
    notes = report("--node-name-map", write(tmp_path / "map", '0x77 "a"'))["notes"]
    assert "of no node in this fabric" in notes[0]


def test_a_mapped_node_goes_by_both_names_and_is_saved_by_its_own(tmp_path):
    names = "--node-name-map", write(tmp_path / "map", f'{HOST:#x} "gpu1\033"\n{LEAF:#x} "r3"')
    assert report(*names, "--trace", "gpu1?", "r3") == report(*names, "--trace", "node0001",
                                                              "leaf002")
    assert "r3[6] has no link" in fabric(*names, "--save", tmp_path, topology=STALE).stdout
    assert name_of(LEAF, report(topology=tmp_path / "topology")) == "leaf002"


def test_notes_have_the_mapped_name(tmp_path):
    topology = write(tmp_path / "topology", TOPOLOGY.read_text().replace("# lid 1 ", "# lid 0 "))
    result = report("--node-name-map", write(tmp_path / "map", f"{HOST:#x} gpu1"),
                    topology=topology)
    assert [note.split("such as ")[1] for note in result["notes"]] == ["gpu1"]


def test_ambiguous_names_get_the_guid(tmp_path):
    text = STALE.read_text().replace("leaf001", "Quantum").replace("leaf002", "Quantum")
    topology = write(tmp_path / "topology", text)
    assert name_of(LEAF, report(topology=topology)) == f"Quantum ({LEAF:#018x})"
    assert f"\n  Quantum ({LEAF:#018x}): 12 pairs" in fabric(topology=topology).stdout
    mapped = report("--node-name-map", write(tmp_path / "map", f"{LEAF:#x} r3"), topology=topology)
    assert (name_of(LEAF, mapped), name_of(LEAF - 16, mapped)) == ("r3", "Quantum")


@pytest.mark.slow
@pytest.mark.parametrize("line, name, notes", [(f"{LEAF:#x} r3", "r3", 0), ("r3", "leaf002", 1)])
def test_live_takes_the_usual_map_and_survives_a_bad_one(line, name, notes, simulate):
    if run("unshare", "-rm", "true").returncode:
        pytest.skip("needs a mount namespace, for an /etc of its own")
    script = ('mount -t tmpfs none /etc && mkdir /etc/rdma && '
              'echo "$1" > /etc/rdma/ib-node-name-map && exec "$0" --live --json')
    with simulate(FatTree(leaves=2, hosts=2, uplinks=1)) as simulated:
        simulated.route()
        result = parse(simulated.run("unshare", "-rm", "sh", "-c", script, PROGRAM, line))
    assert (name_of(LEAF, result), len(result["notes"])) == (name, notes)
