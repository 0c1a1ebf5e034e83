"""--live against ibsim and OpenSM."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest

from fabric_tool import PROGRAM, parse, report
from fattree import FatTree

pytestmark = pytest.mark.slow
SHIFT = "--pattern", "shift", "--fair"


def live(simulated, *options):
    return parse(simulated.run(PROGRAM, "--live", "--json", *options))


def from_files(simulated, topology, routes, *options):
    return report(*options, topology=simulated.folder / topology, routes=simulated.folder / routes)


@pytest.mark.parametrize("shape, opensm, worst", [
    (dict(leaves=4, hosts=4, uplinks=4, uplink_rate="4xQDR"), [], 1),
    (dict(leaves=4, hosts=4, uplinks=4, uplink_rate="1xFDR"), ["--lmc", "2"], None),
    (dict(pods=6, leaves=3, hosts=3, uplinks=3, cores=3), [], 1),
    # OpenSM begins with leaf016 here, which is in the middle of a pod.
    (dict(pods=4, leaves=6, hosts=2, uplinks=2, cores=6), [], 1),
], ids=["two-levels", "lmc", "three-levels", "three-levels-turned"])
def test_live_equals_the_dumps(simulate, shape, opensm, worst):
    with simulate(FatTree(**shape)) as simulated:
        simulated.route(*opensm)
        simulated.dump()
        before = simulated.run("dump_fts", "-a").stdout
        result = live(simulated, "--save", "saved", *SHIFT)
        assert simulated.run("dump_fts", "-a").stdout == before != ""
    assert set(result["outcomes"]) == {"ok"} and worst in (None, result["worst"])
    for files in (("ibnetdiscover.txt", "dump_fts.txt"), ("ibnetdiscover.txt", "opensm.fdbs"),
                  ("saved/topology", "saved/routes")):
        assert from_files(simulated, *files, *SHIFT) == result


def test_live_has_the_top_lid_that_dump_fts_leaves_out(simulate):
    with simulate(FatTree(leaves=6, hosts=9, uplinks=4)) as simulated:
        simulated.route(engine="minhop")
        simulated.dump()
        assert live(simulated)["outcomes"] == {"ok": 54 * 53}
    dumped = from_files(simulated, "ibnetdiscover.txt", "dump_fts.txt")
    assert dumped["outcomes"] == {"ok": 53 * 53, "no_data": 53}


def test_an_unlinked_cable_until_opensm_routes_around_it(simulate):
    with simulate(FatTree(leaves=4, hosts=4, uplinks=4)) as simulated:
        simulated.route()
        simulated.command('Unlink "leaf002"[6]')
        assert live(simulated)["outcomes"] == {"ok": 216, "link_down": 24}
        simulated.command('ReLink "leaf002"[6]')  # up, but not active before a sweep
        assert live(simulated)["outcomes"] == {"ok": 216, "link_down": 24}
        simulated.command('Unlink "leaf002"[6]')
        simulated.route()
        result = live(simulated)
    assert result["outcomes"] == {"ok": 240} and result["most_unbalanced"]


@pytest.mark.parametrize("leaves, outcomes", [
    ([2, None], {"ok": 240}),
    ([2, 3, None], {"ok": 240}),
    ([2, 3, 3], {"ok": 216, "link_down": 24}),
    ([2, 3, 4], {"ok": 216, "no_data": 24}),
], ids=["passes", "moves-and-passes", "moves-and-stays", "keeps-moving"])
def test_a_fault_counts_only_if_two_readings_show_it(simulate, leaves, outcomes):
    """`leaves` says which has lost a cable in each reading."""
    ours, theirs = pty.openpty()
    with simulate(FatTree(leaves=4, hosts=4, uplinks=4)) as simulated:
        simulated.route()
        simulated.command(f'Unlink "leaf00{leaves[0]}"[6]')
        with simulated.spawn(PROGRAM, "--live", "--json", stdout=subprocess.PIPE,
                             stderr=theirs) as child:
            os.close(theirs)
            shown = b""
            for pause, (old, new) in enumerate(zip(leaves, leaves[1:])):
                while shown.count(b"reading again") <= pause:
                    shown += os.read(ours, 4096)
                child.send_signal(signal.SIGSTOP)
                try:
                    simulated.command(f'ReLink "leaf00{old}"[6]')
                    simulated.route()
                    if new:
                        simulated.command(f'Unlink "leaf00{new}"[6]')
                finally:
                    child.send_signal(signal.SIGCONT)
            result = json.load(child.stdout)
    os.close(ours)
    assert result["outcomes"] == outcomes
    assert ("keeps changing" in " ".join(result["notes"])) == ("no_data" in outcomes)


@pytest.mark.parametrize("attribute, note", [(0x19, "whole table"), (0x11, "did not answer")],
                         ids=["LinearForwardingTable", "NodeInfo"])
def test_a_switch_that_does_not_answer_is_no_dead_end(simulate, attribute, note):
    with simulate(FatTree(leaves=2, hosts=2, uplinks=2)) as simulated:
        simulated.route()
        for port in 1, 2:
            simulated.command(f'Error "spine002"[{port}] 100 {attribute}')
        result = live(simulated)
    assert result["outcomes"] == {"ok": 8, "no_data": 4}
    assert note in " ".join(result["notes"])


def test_a_fabric_without_a_subnet_manager_is_not_fine(simulate):
    with simulate(FatTree(leaves=2, hosts=2, uplinks=2)) as simulated:
        done = simulated.run(PROGRAM, "--live")
    assert done.returncode == 2 and "subnet manager" in done.stderr


def measure(simulated, commands, *options):
    """The output of --counters, with the commands run between its two readings."""
    ours, theirs = pty.openpty()
    with simulated.spawn(PROGRAM, "--live", "--counters", "--interval", "500ms", *options,
                         stdout=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        shown = b""
        while b"waiting" not in shown:
            shown += os.read(ours, 4096)
        child.send_signal(signal.SIGSTOP)
        try:
            for command in commands:
                simulated.command("PerformanceSet " + command)
        finally:
            child.send_signal(signal.SIGCONT)
        output = child.stdout.read()
    os.close(ours)
    assert child.returncode == 0
    return output


def test_counters_rank_the_links_beside_the_prediction(simulate):
    def commands(n):
        return [f'"spine002"[2] PortCounters.SymbolErrorCounter={7 * n}',
                f'"leaf003"[5] PortCountersExtended.PortXmitData={n << 28}',
                f'"leaf001"[2] PortCountersExtended.PortRcvData={n << 26}',
                f'"leaf004"[7] PortCounters.PortXmitWait={12345 * n}']

    def ends(links):
        return [(link["name"], link["port"], link["peer_name"]) for link in links]

    with simulate(FatTree(leaves=4, hosts=4, uplinks=4)) as simulated:
        simulated.route()
        simulated.command('PerformanceSet "leaf001"[5] PortCounters.PortRcvErrors=70000')
        result = json.loads(measure(simulated, commands(1), "--json"))
        job = json.loads(measure(simulated, commands(2), "--json", "--hosts", "node[0001-0002]"))
        text = measure(simulated, commands(3))
        drawing = measure(simulated, commands(4), "--dot")
        [lid] = re.findall(r'"spine002" \w+ port 0 lid (\d+)',
                           simulated.run("ibnetdiscover").stdout)
        kept = simulated.run("perfquery", lid, "2").stdout

    rising, old = result["most_errors"]
    assert ends([rising, old]) == [("spine002", 2, "leaf002"), ("leaf001", 5, "spine001")]
    assert (rising["error_rises"], rising["routes"]) == ({"symbol_error": 7}, 12)
    assert old["saturated"] == ["port_rcv_errors"] and "port_rcv_errors" not in old["counters"]
    assert ends(result["most_traffic"][:2]) == [("leaf003", 5, "spine001"),
                                                ("node0002 mlx5_0", 1, "leaf001")]
    busiest = result["most_traffic"][0]
    assert busiest["measured_mbps"] == pytest.approx(32 * 2**28 / result["interval_ms"] / 1000, 0.5)
    assert busiest["utilization"] == pytest.approx(busiest["measured_mbps"] / 100000, abs=1e-5)
    assert ends(result["most_waits"]) == [("leaf004", 7, "spine003")]
    assert len(result["measured_links"]) == 64
    assert "no master subnet manager" in " ".join(result["notes"])

    assert (len(job["measured_links"]), job["most_errors"]) == (4, [])
    assert text.startswith("Verdict: warning")
    assert "12  spine002[2] -> leaf002[6]: symbol_error 21 (+7)" in text
    assert drawing.count("style=dashed") == 1 and "symbol_error 28 (+7)" in drawing
    assert re.search(r"SymbolErrorCounter:\.*28\n", kept)


def test_a_switch_that_gives_no_counters_has_holes_and_a_note(simulate):
    with simulate(FatTree(leaves=2, hosts=2, uplinks=2)) as simulated:
        simulated.route()
        simulated.command('Unlink "leaf001"[4]')  # discovery goes round it, but no route does
        result = live(simulated, "--counters", "--save", "saved")
    assert [link["name"] for link in result["measured_links"]
            if link.get("counters") == {}] == ["spine002"]
    assert "their counters: 1, such as spine002" in " ".join(result["notes"])
    assert (simulated.folder / "saved/counters").read_text().count("silent") == 1
