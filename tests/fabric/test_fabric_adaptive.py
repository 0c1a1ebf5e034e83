"""Adaptive routing, beside a reference that lists every shortest path and counts in fractions."""

import lzma
import math
import random
from collections import Counter
from fractions import Fraction

import pytest

from fabric_tool import FIXTURES, STALE, fabric, parse, refusal, report, write
from fattree import FatTree, Node, connect

MBPS = {"4xQDR": 32000, "4xEDR": 100000, "4xHDR": 200000}


def random_fabric(pick):
    """With rings, islands, parallel cables and mixed speeds."""
    tree = FatTree(leaves=0, hosts=0, uplinks=0)
    tree.switches = [Node("leaf", index) for index in range(7)]
    tree.hosts = [Node("node", index) for index in range(8)]
    tree.nodes = tree.hosts + tree.switches
    for lid, node in enumerate(tree.nodes, 1):
        node.lid = lid
    for host in tree.hosts:
        connect(host, pick.choice(tree.switches), pick.choice(list(MBPS)))
    for switch in tree.switches + pick.choices(tree.switches, k=pick.randrange(8)):
        connect(switch, pick.choice([other for other in tree.switches if other != switch]),
                pick.choice(list(MBPS)))
    return tree


def split(source, target):
    """The part of a flow on each link, as (node, port); empty if there is no path."""
    paths = [([], source)]
    while paths and not any(end is target for _, end in paths):
        paths = [(links + [(end, port)], peer) for links, end in paths
                 for port, (peer, _, _) in enumerate(end.cables, 1)
                 if all(peer is not node for node, _ in links)]
    shortest = [links for links, end in paths if end is target]
    return {link: Fraction(count, len(shortest))
            for link, count in Counter(link for links in shortest for link in links).items()}


def fair_shares(flows):
    def capacity(link):
        return MBPS[link[0].cables[link[1] - 1][2]]

    left = {link: Fraction(capacity(link)) for flow in flows for link in flow}
    shares = []
    while flows:
        rate, _, full = min((left[link] / sum(flow.get(link, 0) for flow in flows), id(link), link)
                            for link in {link for flow in flows for link in flow})
        for flow in (flow for flow in flows if full in flow):
            shares.append(rate / capacity(next(iter(flow))))
            for link, part in flow.items():
                left[link] -= rate * part
        flows = [flow for flow in flows if full not in flow]
    return shares


def check(result, stages):
    flows = [[flow for flow in (split(*pair) for pair in stage) if flow] for stage in stages]
    delivered = sum(map(len, flows))
    assert Counter(result["outcomes"]) == +Counter(
        ok=delivered, no_entry=sum(map(len, stages)) - delivered)
    loads = [Counter() for _ in stages]
    for load, stage in zip(loads, flows):
        for flow in stage:
            load.update({(f"{node.guid:016x}", port): part for (node, port), part in flow.items()})
    samples = Counter()
    for link in result["links"]:
        each = [load[link["guid"], link["port"]] for load in loads]
        assert [link["routes"], link["worst"]] == pytest.approx([sum(each), max(each)], abs=1e-6)
        samples.update(str(math.ceil(flows)) for flows in each)
    assert result["link_histogram"] == samples
    assert result["worst"] == max(link["worst"] for link in result["links"])
    if "fair_share" in result:
        shares = [share for stage in flows for share in fair_shares(stage)]
        assert result["fair_share"] == pytest.approx(
            {"min": min(shares), "mean": sum(shares) / len(shares)}, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_figures_equal_the_reference(seed, tmp_path):
    pick = random.Random(seed)
    tree = random_fabric(pick)
    files = dict(topology=write(tmp_path / "topology", "".join(tree.topology_lines())), routes=None)
    hosts = tree.hosts
    shift = [list(zip(hosts, hosts[k:] + hosts[:k])) for k in range(1, len(hosts))]
    listed = [[pick.sample(hosts, 2) for _ in range(9)] for _ in range(2)]
    pairs = write(tmp_path / "pairs", "\n".join(
        "".join(f"{source.lid} {target.lid}\n" for source, target in stage) for stage in listed))
    for options, stages in (([], [sum(shift, [])]), (["--pairs", pairs], listed),
                            (["--pattern", "shift", "--order", "lid"], shift)):
        for fair in [], ["--fair"]:
            check(report("--routing", "adaptive", *options, *fair, **files), stages)


def test_no_order_of_hosts_congests_a_full_tree():
    options = "--pattern", "shift", "--order", "lid", "--fair"
    assert report(*options)["worst"] > 1
    result = report(*options, "--routing", "adaptive")
    assert (result["worst"], result["fair_share"]["min"]) == (1, 1)


def test_a_static_route_to_a_dead_link_is_a_warning():
    result = report("--routing", "adaptive", topology=STALE)
    assert (result["verdict"], result["outcomes"]) == ("warning", {"ok": 216, "detour": 24})
    assert result["links"] == report("--routing", "adaptive", topology=STALE, routes=None)["links"]
    text = fabric("--routing", "adaptive", topology=STALE).stdout
    assert "12  detour to node0006 mlx5_0 (LID 15): spine002[2] has no link" in text


def test_a_dead_link_with_no_way_round_is_a_fault(tmp_path):
    topology, routes = FatTree(leaves=2, hosts=2, uplinks=1).write(tmp_path)
    lines = topology.read_text().splitlines(keepends=True)
    write(topology, "".join(line for line in lines if not (
        line.startswith("[") and ('200020"[3]' in line or '400010"[2]' in line))))
    result = report("--routing", "adaptive", topology=topology, routes=routes)
    assert result["outcomes"] == {"ok": 4, "link_down": 8}


def test_other_static_faults_stay_faults():
    routes = FIXTURES / "16-hosts-loop" / "opensm.fdbs"
    result = report("--routing", "adaptive", routes=routes)
    assert result["outcomes"] == report(routes=routes)["outcomes"] != {"ok": 240}


def test_a_pair_is_dumped_on_every_link_that_has_a_part_of_it(tmp_path):
    pairs = write(tmp_path / "pairs", "node0001 node0009\n")
    assert len(report("--routing", "adaptive", "--dump", "--pairs", pairs)["dump"]) == 1 + 4 + 4 + 1


@pytest.mark.slow
def test_too_many_hops_for_fair_rates_are_refused(tmp_path):
    topology, _ = FatTree(leaves=8, hosts=64, uplinks=100).write(tmp_path)
    assert "give --pattern shift" in refusal("--routing", "adaptive", "--fair", topology=topology,
                                             routes=None)


def test_wrong_usage(tmp_path):
    assert "static or adaptive" in refusal("--routing", "ar_updn")
    assert "--routing adaptive, or --live" in refusal(routes=None)
    assert "--save needs" in refusal("--routing", "adaptive", "--save", tmp_path, routes=None)
    assert "static route" in refusal("--routing", "adaptive", "--trace", "1", "2")


def test_a_real_fabric(shared, tmp_path):
    topology = tmp_path / "selene"
    topology.write_bytes(lzma.open(shared / "fabric" / "selene-storage.txt.xz").read())
    result = parse(fabric("--json", "--routing", "adaptive", topology=topology, routes=None))
    assert (result["verdict"], result["outcomes"]) == ("ok", {"ok": 1247 * 1246})
