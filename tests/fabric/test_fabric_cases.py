"""Fabrics routed by OpenSM give their expected figures from every combination of formats."""

import itertools
import json
import re
import tarfile
from pathlib import Path

import pytest

from fabric_tool import FIXTURES, fabric, figures, report

SHARED_CASES = ("16-hosts", "16-hosts-lmc2", "16-hosts-loop", "16-hosts-lost-uplink",
                "16-hosts-stale-routes", "48-hosts-2to1", "49-hosts-one-on-spine",
                "54-hosts-top-lid-64", "648-hosts")
OWN_CASES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())
CASES = [f"fixtures/{name}" for name in OWN_CASES] + [f"shared/{name}" for name in SHARED_CASES]


@pytest.fixture(scope="session")
def shared_cases(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fabrics")
    with tarfile.open(shared / "fabric" / "cases.tar.xz") as archive:
        archive.extractall(folder)
    assert sorted(path.name for path in (folder / "cases").iterdir()) == sorted(SHARED_CASES)
    return folder / "cases"


@pytest.fixture
def case(request):
    origin, name = request.param.split("/")
    return (FIXTURES if origin == "fixtures" else request.getfixturevalue("shared_cases")) / name


def combinations(case):
    topologies = [*case.glob("ibnetdiscover.txt"), *case.glob("*.lst")]
    routes = [*sorted(case.glob("dump_fts*")), *case.glob("*.fdbs"), *case.glob("*-lfts.dump")]
    assert topologies and routes
    return [dict(topology=t, routes=r) for t, r in itertools.product(topologies, routes)]


def fullest(case):
    return [files for files in combinations(case) if files["topology"].suffix == ".txt"][-1]


def traffic(case, pattern):
    orders = {"shift-lid-order": "lid", "shift-ftree-order": case / "opensm-ftree-ca-order.dump"}
    if pattern in orders:
        return "--pattern", "shift", "--order", orders[pattern]
    return "--pairs", case / "pairs" / f"{pattern}.txt"


def lack(case, pattern, topology, routes):
    """The words with which the report must own up to what these formats don't hold."""
    if pattern == "lmc-offsets" and topology.suffix == ".lst":
        return "has no LMC"
    if "top-lid-64" in case.name and routes.name.startswith("dump_fts"):
        return "leaves out a top LID"
    return None


@pytest.mark.parametrize("case", CASES, indirect=True)
def test_expected_figures_from_all_formats(case):
    patterns = sorted(case.glob("expected/*.json"))
    assert patterns
    for path, files in itertools.product(patterns, combinations(case)):
        expected = json.loads(path.read_text())
        fair = ["--fair"] if "fair_share" in expected else []
        result = report(*traffic(case, path.stem), *fair, **files)
        if "no_data" in result["outcomes"]:
            assert lack(case, path.stem, **files) in " ".join(result["notes"])
            assert set(result["outcomes"]) <= {"ok", "no_data"}
            assert result["paths"] == expected["outcomes"]["ok"]
            continue
        if fair:
            expected["fair_share"] = pytest.approx(expected["fair_share"], abs=1.1e-6)
        assert figures(result) == expected, (path.stem, files)


@pytest.mark.parametrize("case", ["fixtures/16-hosts"] + [
    f"shared/{name}" for name in SHARED_CASES if name != "648-hosts"], indirect=True)
def test_dump_has_the_expected_flows_on_each_link(case):
    listings = sorted(case.glob("expected/*.links.txt"))
    assert listings
    for path in listings:
        output = fabric("--dump", *traffic(case, path.name.split(".")[0]), **fullest(case)).stdout
        rows = re.findall(r"^(\d+ [0-9a-f]{16} \d+ (\d+)) .*: (.*)$", output, re.M)
        assert sorted(row[0] for row in rows) == sorted(path.read_text().splitlines())
        assert all(int(flows) == len(pairs.split()) for _, flows, pairs in rows)


@pytest.mark.parametrize("case", ["fixtures/16-hosts"] + [
    f"shared/{name}" for name in SHARED_CASES if name != "16-hosts-loop"], indirect=True)
def test_paths_equal_ibtracert(case):
    compared = 0
    for trace in (case / "ibtracert.txt").read_text().split("## ibtracert ")[1:]:
        result = report("--trace", *trace.split()[:2], **fullest(case))
        if "can't reach port at" in trace:
            assert result["outcome"] == "link_down"
        elif "\nTo ca" in trace:  # or else ibtracert itself couldn't reach an end
            hops = re.findall(r'^\[(\d+)\] -> .*\}\[(\d+)\] lid \S+ "(.*)"$', trace, re.M)
            assert result["outcome"] == "ok"
            assert [(str(hop["port"]), str(hop["peer_port"]), hop["peer_name"])
                    for hop in result["hops"]] == hops
            compared += 1
    assert compared >= 30


@pytest.mark.parametrize("case", CASES, indirect=True)
def test_all_pairs_are_the_sum_of_the_shift(case):
    at_once, shifted = report(**fullest(case)), report("--pattern", "shift", **fullest(case))
    assert at_once["paths"] == at_once["hosts"] * (at_once["hosts"] - 1)
    for key in "outcomes", "faults":
        assert at_once[key] == shifted[key]
    assert ([link["routes"] for link in at_once["links"]]
            == [link["routes"] for link in shifted["links"]])


@pytest.mark.parametrize("case, worst", [
    ("fixtures/16-hosts", 1), ("shared/48-hosts-2to1", 2), ("shared/648-hosts", 1),
], indirect=["case"])
def test_default_order_is_as_good_as_opensm_s(case, worst):
    result = figures(report("--pattern", "shift", **fullest(case)))
    assert result["worst"] == worst
    assert result == figures(report(*traffic(case, "shift-ftree-order"), **fullest(case)))


@pytest.mark.parametrize("case", CASES, indirect=True)
def test_saved_files_read_back_the_same(case, tmp_path):
    for files in combinations(case)[0], combinations(case)[-1]:
        pairs = case / "pairs" / "lmc-offsets.txt"
        options = ["--pairs", pairs] if pairs.exists() else []
        first = report("--save", tmp_path / "saved", *options, **files)
        again = report(*options, topology=tmp_path / "saved" / "topology",
                       routes=tmp_path / "saved" / "routes")
        assert {**again, "notes": None} == {**first, "notes": None}


def test_the_released_format_is_read_and_written(tmp_path):
    """The files in saved-format-1 stand for those that users have, so they must never change."""
    released, case = Path(__file__).with_name("saved-format-1"), FIXTURES / "16-hosts-lmc2"
    options = "--fair", "--pairs", case / "pairs" / "lmc-offsets.txt"
    assert (report(*options, topology=released / "topology", routes=released / "routes")
            == report(*options, "--save", tmp_path, topology=case / "opensm-subnet.lst",
                      routes=case / "dump_fts-n.txt"))
    for name in "topology", "routes":
        assert (tmp_path / name).read_text() == (released / name).read_text()


def test_no_mix_of_two_shared_fabrics_passes_for_one(shared_cases):
    sizes = "16-hosts", "16-hosts-lmc2", "48-hosts-2to1", "49-hosts-one-on-spine", "648-hosts"
    for ours, theirs in itertools.permutations(sizes, 2):
        for routes in "dump_fts.txt", "opensm-lfts.dump", "opensm.fdbs":
            done = fabric(topology=shared_cases / ours / "ibnetdiscover.txt",
                          routes=shared_cases / theirs / routes)
            assert re.search(rf"{routes}:\d+: .*different fabrics", done.stderr), (ours, theirs)
