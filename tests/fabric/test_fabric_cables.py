"""The switches' counters and the alarms that name a cable, through snmpd and snmptrapd."""

import os
import re
import time

import pytest

from counters_file import NAMES, Counters
from fattree import FatTree
from faults.fault_view import View
from harness import wait_equal, wait_for
from harness.ctl import Ctl

FAULT, RECOVERED = "rdmaFabricCableFault", "rdmaFabricCableRecovered"
CABLE = "leaf002[6]"  # to spine002[2]
HOST_CABLE = "leaf002[1]"  # to node0005


def without(topology, *ends):
    """Drops the cables at these (name, port), or with a name alone, the node."""
    blocks = {re.search('# "(.*?)"', block)[1]: block for block in topology.strip().split("\n\n")}
    for name, *port in ends:
        for line in blocks[name].split("\n")[1:]:
            own, far_port, far = re.match(r'\[(\d+)\].*"\[(\d+)\].*"(.*)"', line).groups()
            if not port or port == [int(own)]:
                for node, number in (name, own), (far, far_port):
                    blocks[node] = re.sub(rf"\n\[{number}\].*", "", blocks[node])
    return "\n\n".join(block for block in blocks.values() if "\n" in block) + "\n"


def at_rate(topology, rate, *ends):
    """Each end is the far end as a line names it, such as ("spine002", 2)."""
    for name, port in ends:
        topology = re.sub(rf'("\[{port}\].*"{name}" lid \d+) 4xEDR', rf"\1 {rate}", topology)
    return topology


def without_lids(topology, lids):
    return re.sub(f"# lid ({lids}) lmc", "# lid 0 lmc", topology)


class Fabric:
    """Without routes, so that whatever is cut is routed round."""

    def __init__(self, host, **shape):
        self.host, self.tree = host, FatTree(**(shape or dict(leaves=4, hosts=4, uplinks=4)))
        self.whole = "".join(self.tree.topology_lines())
        self.counters = Counters(self.tree)
        host.tree.unpack("rxe")
        self.write("topology", self.whole)

    def write(self, name, text, age_s=0):
        (self.host.folder / "draft").write_text(text)
        os.utime(self.host.folder / "draft", (time.time() - age_s,) * 2)
        (self.host.folder / "draft").replace(self.host.folder / name)

    def start(self, measured=True, **settings):
        if measured:
            self.write("counters", self.counters.sweep())
            settings["fabric_counters"] = self.host.folder / "counters"
        self.host.start(fabric_topology=self.host.folder / "topology", fabric_routing="adaptive",
                        **settings)
        wait_equal(lambda: self.host.get("rdmaFabricStatus"), "upToDate")
        if measured:
            self.wait_swept()

    def wait_swept(self):
        def is_served():
            age = self.host.get("rdmaFabricCountersAge")
            return age and abs(time.time() - age - self.counters.time_s) < 15
        wait_for(is_served, "the sweep")

    def sweep(self, after_s=300):
        self.write("counters", self.counters.sweep(after_s))
        self.wait_swept()

    def recable(self, topology, age_s=0):
        before = self.host.get("rdmaFabricAnalyses")
        self.write("topology", topology, age_s)
        wait_for(lambda: self.host.get("rdmaFabricAnalyses") > before, "the analysis")

    def expect(self, health, *alarms):
        wait_equal(lambda: (self.host.get("rdmaFabricHealth"), sorted(self.host.alarms())),
                   (health, sorted(alarms)))

    def row(self, switch, port, *columns):
        [guid] = [node.guid for node in self.tree.switches if node.name == switch]
        row = self.host.table("rdmaFabricCounterTable").get((guid.to_bytes(8, "big"), port), {})
        return [row.get(f"rdmaFabricCounter{column}") for column in columns]


@pytest.fixture
def fabric(host):
    return Fabric(host)


def test_counters_and_rates_with_resets_and_holes(host, mib):
    fabric = Fabric(host, leaves=2, hosts=1, uplinks=1)
    names = sorted(mib.readable("RDMA-FABRIC-MIB"), key=lambda name: mib[name].oid)
    columns = re.findall(r"rdmaFabricCounter([A-Z]\w+)", " ".join(names))
    fabric.counters.set("leaf001", 2, **{name: n + 1 for n, name in enumerate(NAMES)})
    fabric.start()
    assert fabric.row("leaf001", 2, *columns) == [4, 8, *range(3, 18), *[None] * 5]

    fabric.counters.set("leaf001", 2, port_rcv_data=1 + 300 * 12_500_000_000, port_xmit_data=1,
                        port_rcv_packets=3003, port_xmit_packets="4294967295+",
                        port_xmit_wait=5 + 300 * 6_000_000_000, symbol_error="-")
    fabric.sweep()
    assert fabric.row("leaf001", 2, *columns[-5:]) == [400_000_000, None, 10, None, 6_000_000]
    assert fabric.row("leaf001", 2, "OutOctets", "OutPackets", "SymbolErrors") == [12, None, None]
    fabric.expect("ok")

    fabric.counters.silent.add("leaf001")
    fabric.sweep()
    assert fabric.row("leaf001", 2, *columns) == [None] * 22
    assert host.get("rdmaFabricSilentSwitches") == 1
    fabric.expect("unknown")


def test_errors_at_both_ends_are_one_alarm(host, fabric):
    fabric.start()
    fabric.counters.set("leaf002", 6, port_rcv_errors=11)
    fabric.sweep()
    fault = host.trapd.wait(FAULT, CABLE)
    assert (fault["rdmaFabricEventCableFault"], fault["rdmaEventValue"]) == ("errors", 11)
    assert fault["rdmaEventText"] == ("leaf002[6] (cable to spine002[2]): port_rcv_errors rose by "
                                      "11 in 5m, limit 10 in 10m; check the cable")
    fabric.counters.set("spine002", 2, symbol_error="65535+")
    fabric.sweep()
    worse = host.trapd.wait(FAULT, CABLE)
    assert (worse["rdmaEventSeverity"], worse["rdmaEventAlarmId"]) == (
        "critical", fault["rdmaEventAlarmId"])
    assert worse["rdmaEventText"].startswith("spine002[2] (cable to leaf002[6]): symbol_error")

    fabric.sweep(7200)  # a saturated counter can't show that it is over
    assert host.get("rdmaFabricSaturatedPorts") == 1
    fabric.expect("critical", ("cable", CABLE))
    host.agent.stop()
    fabric.counters.set("spine002", 2, symbol_error=0)
    fabric.start()
    fabric.sweep(3000)  # nor can less than a window
    fabric.expect("critical", ("cable", CABLE))
    fabric.sweep(600)
    assert host.trapd.wait(RECOVERED, CABLE)["rdmaEventClearReason"] == "over"
    assert host.trapd.names(CABLE) == [FAULT, FAULT, RECOVERED]


def test_old_totals_waits_resets_and_reboots_page_nobody(host, fabric):
    counters = fabric.counters
    counters.set("leaf001", 5, symbol_error="65535+", port_rcv_errors=5000, link_downed=200)
    fabric.start(threshold="port_xmit_wait 1/1m")
    counters.set("leaf001", 5, port_rcv_errors=10, port_xmit_wait=10**12)
    counters.set("leaf002", 1, link_downed=4, symbol_error=9000)  # a host's reboot
    counters.set("leaf002", 6, link_downed=1, symbol_error=9000)  # a switch's
    counters.without_link.add(("leaf003", 1))  # a host that is switched off
    fabric.sweep()
    fabric.recable(without(fabric.whole, ("leaf003", 1)))
    counters.without_link.clear()
    counters.set("leaf003", 1, symbol_error=9000, port_xmit_discards=60000)
    fabric.sweep()
    host.settle()
    fabric.expect("ok")
    assert not [name for name in host.trapd.names() if "Fabric" in name]

    counters.set("leaf002", 6, link_downed=2, symbol_error=18000)  # no switch reboots so often
    fabric.sweep()
    fabric.expect("critical", ("cable", CABLE))


def test_errors_after_a_reset_count_as_on_a_host(host, fabric):
    """OpenSM's performance manager clears the counters of just the worst cables most often."""
    fabric.counters.set("leaf002", 6, port_rcv_errors=5000)
    fabric.start()
    fabric.counters.set("leaf002", 6, port_rcv_errors=400)
    fabric.sweep()
    assert "port_rcv_errors rose by 400 in 5m" in host.trapd.wait(FAULT, CABLE)["rdmaEventText"]
    assert fabric.row("leaf002", 6, "InErrors") == [5400]


@pytest.mark.parametrize("port, before, after", [
    (6, dict(symbol_error=60000), dict(symbol_error=59999)),
    (6, dict(local_link_integrity_errors=f"{2**64 - 1}+"), dict(local_link_integrity_errors=0)),
    (6, dict(port_rcv_packets=900, port_xmit_packets=900, link_downed=7, symbol_error=60000),
     dict(port_rcv_packets=9, port_xmit_packets=9, link_downed=3, symbol_error=9000)),
    (1, dict(link_downed=2, symbol_error=60000), dict(symbol_error=9000)),
    (1, dict(link_downed=3), dict(link_downed=2, symbol_error=9000)),
], ids=["a step back", "a clear at 64 bits", "a switch's reboot", "a clear and a host's reboot",
        "the same without old errors"])
def test_falls_that_show_no_new_fault_page_nobody(host, fabric, port, before, after):
    fabric.counters.set("leaf002", port, **before)
    fabric.start()
    fabric.counters.set("leaf002", port, **after)
    fabric.sweep()
    host.settle()
    fabric.expect("ok")
    assert not [name for name in host.trapd.names() if "Fabric" in name]


def test_a_new_window_ends_no_alarm_before_it_was_seen_whole(host, fabric):
    fabric.start()
    fabric.sweep(7200)
    fabric.counters.set("leaf002", 6, port_rcv_errors=5000)
    fabric.sweep()
    host.trapd.wait(FAULT, CABLE)
    host.agent.reload(threshold="port_rcv_errors 10/20m")
    fabric.sweep(900)
    host.settle()
    assert host.trapd.names(CABLE) == [FAULT]
    fabric.sweep()
    assert host.trapd.wait(RECOVERED, CABLE)["rdmaEventClearReason"] == "over"


@pytest.mark.parametrize("sweeps", [[(0, 300)], [("-", 300), (0, 300)], [(0, -600)]],
                         ids=["at once", "after a hole", "as the clock steps back"])
def test_clearing_a_saturated_counter_ends_no_alarm_before_a_whole_window(host, fabric, sweeps):
    fabric.start()
    fabric.counters.set("leaf002", 6, port_rcv_errors="65535+")
    fabric.sweep()
    host.trapd.wait(FAULT, CABLE)
    fabric.sweep(7200)
    for value, after_s in *sweeps, (0, 300):
        fabric.counters.set("leaf002", 6, port_rcv_errors=value)
        fabric.sweep(after_s)
        host.settle()
        assert host.trapd.names(CABLE) == [FAULT]
    fabric.sweep(3600)
    assert host.trapd.wait(RECOVERED, CABLE)["rdmaEventClearReason"] == "over"


def test_errors_that_come_with_the_reboots_of_a_switch_page_nobody(host, fabric):
    counters = fabric.counters
    for port in range(1, 9):
        counters.set("leaf002", port, port_rcv_packets=900, port_xmit_packets=900)
    fabric.start()
    for reboot in 1, 2:
        for port in range(1, 9):  # it starts from 0, and has not seen its links go down
            counters.set("leaf002", port, port_rcv_packets=9 - reboot, port_xmit_packets=9 - reboot,
                         port_rcv_errors=50 * reboot)
        for spine in range(1, 5):
            counters.set(f"spine00{spine}", 2, link_downed=reboot, port_rcv_errors=50 * reboot)
        fabric.sweep(900)
        host.settle()
        fabric.expect("ok")
    counters.set("leaf002", 6, port_rcv_errors=200)
    fabric.sweep()
    fabric.expect("warning", ("cable", CABLE))
    host.trapd.wait(FAULT, CABLE)
    assert [name for name in host.trapd.names() if "Fabric" in name] == [FAULT]


def test_a_switch_that_is_starting_is_one_alarm(host, fabric):
    fabric.start(measured=False)
    starting = without_lids(without(fabric.whole, *(("leaf002", port) for port in range(5, 9))),
                            "[5-8]")
    fabric.recable(starting)
    assert "without an active link" in host.trapd.wait("rdmaFabricSwitchGone")["rdmaEventText"]
    fabric.expect("critical", ("switch", "leaf002"))
    fabric.recable(fabric.whole)
    host.trapd.wait("rdmaFabricSwitchBack", "leaf002")
    assert len([name for name in host.trapd.names() if "Fabric" in name]) == 2
    fabric.recable(starting)
    Ctl(host).run("forget", "leaf002")
    fabric.recable(starting + "\n")
    fabric.expect("ok")


def test_hosts_that_are_starting_have_time_to_get_a_lid(host, fabric):
    fabric.start(measured=False)
    for lids in "[5-8]", "9|10":
        fabric.recable(without_lids(fabric.whole, lids))
        host.settle()
        fabric.expect("ok")
    fabric.recable(without_lids(fabric.whole, "11"), age_s=597)
    fabric.recable(without_lids(fabric.whole, "11|12"))  # a new reading gives no new time
    host.trapd.wait("rdmaFabricLidsMissing")
    fabric.recable(fabric.whole)
    fabric.expect("ok")


def test_flapping_until_a_whole_window_is_quiet(host, fabric):
    fabric.start()
    fabric.counters.set("leaf002", 6, link_downed=3)
    fabric.counters.set("spine002", 2, link_downed=3)
    fabric.counters.set("leaf002", 1, link_downed=5)
    fabric.sweep()
    assert host.trapd.wait(FAULT, CABLE)["rdmaFabricEventCableFault"] == "flapping"
    assert "node0005 mlx5_0[1]" in host.trapd.wait(FAULT, HOST_CABLE)["rdmaEventText"]
    fabric.sweep()
    fabric.expect("critical", ("cable", CABLE), ("cable", HOST_CABLE))
    host.agent.reload(ignore_ports=r"^leaf002\[1\]")
    assert host.trapd.wait(RECOVERED, HOST_CABLE)["rdmaEventClearReason"] == "notWatched"
    fabric.sweep()
    fabric.expect("ok")


def test_a_cable_that_is_lost_while_the_agent_is_down(host, fabric):
    fabric.start(measured=False)
    host.agent.stop()
    fabric.write("topology", without(fabric.whole, ("leaf002", 6)))
    fabric.start(measured=False)
    fault = host.trapd.wait(FAULT, CABLE)
    assert "leaf002[6] (cable to spine002[2]): the link is gone" in fault["rdmaEventText"]
    host.agent.stop()
    fabric.start(measured=False)
    fabric.expect("warning", ("cable", CABLE))
    fabric.recable(fabric.whole)
    assert host.trapd.wait(RECOVERED, CABLE)["rdmaEventAlarmId"] == fault["rdmaEventAlarmId"]
    assert host.trapd.names(CABLE) == [FAULT, RECOVERED]


def test_slow_links_and_forget(host, fabric):
    uplinks = [end for n in range(1, 5) for end in ((f"spine00{n}", 3), ("leaf003", 4 + n))]
    changed = at_rate(fabric.whole, "1xSDR", ("leaf001", 5), ("spine001", 1))
    fabric.write("topology", changed)
    fabric.start(measured=False)
    assert "1xSDR, but its siblings at 4xEDR" in host.trapd.wait(FAULT)["rdmaEventText"]
    changed = without(at_rate(changed, "4xFDR", *uplinks), ("leaf002", 6))
    fabric.recable(changed)
    assert "4xFDR, but has run at 4xEDR" in host.trapd.wait(FAULT, "leaf003[5]")["rdmaEventText"]

    ctl = Ctl(host)
    ctl.run("forget", "leaf001[9]", status=1)
    ctl.run("forget", "leaf003")
    fabric.expect("warning", ("cable", CABLE), ("cable", "leaf001[5]"))
    ctl.run("forget", "spine002[2]")
    ctl.run("forget", "leaf001[5]")
    fabric.expect("ok")
    host.agent.stop()
    fabric.start(measured=False)
    fabric.expect("ok")
    fabric.recable(changed.replace("4xFDR", "2xFDR"))
    fabric.expect("warning", *(("cable", f"leaf003[{port}]") for port in range(5, 9)))


def test_a_dead_switch_is_one_alarm_with_those_behind_it(host):
    fabric = Fabric(host, pods=3, leaves=2, hosts=1, uplinks=1, cores=2)
    fabric.start(measured=False)
    cut = without(fabric.whole, ("agg003",), ("leaf005",), ("leaf006",))
    fabric.recable(cut)
    gone = host.trapd.wait("rdmaFabricSwitchGone", "agg003")
    assert gone["rdmaEventValue"] == 3 and "and 2 more" in gone["rdmaEventText"]
    fabric.expect("critical", ("switch", "agg003"))
    fabric.recable(fabric.whole)
    host.trapd.wait("rdmaFabricSwitchBack", "agg003")
    fabric.recable(cut)
    Ctl(host).run("forget", "agg003")
    fabric.recable(cut + "\n")
    fabric.expect("ok")


def test_the_alarms_at_once_are_bounded(host):
    fabric = Fabric(host, leaves=12, hosts=1, uplinks=10)
    fabric.start()
    for leaf in fabric.tree.switches[:12]:
        for port in range(2, 12):
            fabric.counters.set(leaf.name, port, port_rcv_errors=11)
    fabric.counters.set("leaf012", 11, local_link_integrity_errors=1)
    fabric.sweep()
    wait_equal(lambda: len(host.alarms()), 101)
    assert ("cable", "leaf012[11]") in host.alarms()
    assert "have an alarm: 20" in " ".join(host.column("rdmaAlarmText").values())
    fabric.sweep(600)
    fabric.expect("ok")


def test_the_subnet_manager(host, fabric):
    fabric.start()
    fabric.counters.manager = 0
    fabric.sweep()
    fabric.expect("unknown")
    fabric.counters.manager = 0x21  # a handover
    fabric.sweep()
    fabric.expect("ok")
    for attribute, words in ("activity_step", "stands still"), ("manager", "no master"):
        healthy = getattr(fabric.counters, attribute)
        setattr(fabric.counters, attribute, 0)
        fabric.sweep()
        fabric.sweep()
        assert words in host.trapd.wait("rdmaFabricManagerFault")["rdmaEventText"]
        setattr(fabric.counters, attribute, healthy)
        fabric.sweep()
        host.trapd.wait("rdmaFabricManagerRecovered")


def test_lids_names_and_turning_it_all_off(host, fabric):
    fabric.write("names", '0x0002c90300400020 "core-b"\n')
    fabric.start(fabric_node_name_map=host.folder / "names")
    fabric.counters.manager = 0
    fabric.sweep()
    fabric.sweep()
    fabric.recable(without_lids(without(fabric.whole, ("leaf002", 6), ("spine004",)), "7|8"),
                   age_s=600)
    assert "core-b[2]" in host.trapd.wait(FAULT, CABLE)["rdmaEventText"]
    assert host.trapd.wait("rdmaFabricLidsMissing")["rdmaFabricAdaptersWithoutLid"] == 2
    fabric.write("names", '0x0002c90300400020 "core-2"\n')
    wait_for(lambda: "core-2" in host.column("rdmaFabricLinkName").values(), "the new name")
    host.agent.reload(health_disable="cable,manager")
    fabric.expect("critical", ("lid", "fabric"), ("switch", "spine004"))
    host.agent.reload(health_disable=None)
    wait_equal(lambda: len(host.alarms()), 4)
    host.agent.reload(health_disable="fabric")
    fabric.expect("notMonitored")


def test_a_bad_file_of_counters_keeps_the_last_good_ones(host, fabric):
    fabric.counters.set("leaf001", 1, port_rcv_packets=7)
    fabric.start()
    good = fabric.counters.sweep()
    for text, reason in ((good[:400], r"counters:\d+: the file is truncated"),
                         (good.replace("version 1", "version 2"), "format version 2"),
                         (good.replace("\n2 ", "\n1 ", 1), "counters:5: .* must ascend"),
                         (good.replace(" 7 ", " ", 1), "counters:4: .* 17 counters"),
                         (fabric.whole, "is this the right file")):
        fabric.write("counters", text)
        wait_for(lambda: re.search(reason, host.get("rdmaFabricCountersReason")), reason)
        fabric.expect("unknown")
    assert fabric.row("leaf001", 1, "InPackets") == [7]
    fabric.write("counters", "\ufeff" + good.replace("\n", "\r\n"))
    fabric.expect("ok")


def test_counters_that_are_old_or_missing_are_unknown_to_check_and_status(host, fabric):
    fabric.start()
    ctl = Ctl(host)
    fabric.recable(without(fabric.whole, ("leaf002", 6)))
    ctl.run("check", status=1)
    ctl.run("check", "--ignore", "fabric")

    fabric.write("counters", fabric.counters.sweep(), age_s=3599)
    wait_for(lambda: "over an hour" in host.get("rdmaFabricCountersReason"), "the file to age")
    assert "over an hour" in ctl.run("check", "--ignore", "cable", status=3).stdout
    (host.folder / "counters").unlink()
    wait_for(lambda: "No such file" in host.get("rdmaFabricCountersReason"), "the reason")
    assert "No such file" in ctl.run("check", "--ignore", "cable", status=3).stdout
    counters = ctl.json("status")["fabric"]["counters"]
    assert "No such file" in counters.pop("reason") and counters.pop("age_s") > 86400
    assert counters == {"silent_switches": 0, "saturated_ports": 0}
    assert "errors are not watched" in ctl.text("doctor", status=None)
    assert re.search("Switch counters: .*No such file", ctl.text("status", status=None))
    fabric.sweep()
    ctl.run("check", "--ignore", "cable")
    assert "old; switches that did not answer: 0." in ctl.text("status", status=None)


@pytest.mark.slow
def test_a_hang_of_the_counters_is_unknown_until_it_ends(host, fabric):
    (host.tree.root / "counters").write_text(fabric.counters.sweep())
    view = View(host.tree, host.folder)
    try:
        view.hang("/counters", operation="read")
        fabric.start(measured=False, fabric_counters=view.root / "counters")
        wait_for(lambda: "counters hangs" in host.get("rdmaFabricCountersReason"), "the hang")
        fabric.expect("unknown")
        view.heal()
        fabric.wait_swept()
        assert "hangs" not in host.get("rdmaFabricCountersReason")
        host.agent.stop()
    finally:
        view.heal()  # no process can end while a read of it hangs
        view.close()


def test_settings_for_switch_ports_give_no_warning(host, fabric):
    def check(text):
        host.agent.config_path.write_text(text)
        return host.agent.run("--check-config", "--sysfs", host.tree.root).stderr

    rules = "threshold symbol_error 9/1m ^spine\nignore-ports ^leaf002\\[6\\]\n"
    files = "fabric-topology /t\nfabric-routes /r\nfabric-counters /c\n"
    assert check(rules).count("\n") == 3
    assert check(files + rules) == ""
    assert "watches nothing" in check(files + "threshold symbol_errors 9/1m\n")


def test_a_damaged_file_of_cables_is_kept_and_learnt_anew(host, fabric):
    fabric.start(measured=False)
    host.agent.stop()
    [saved] = host.folder.glob("*/cables")
    whole = saved.read_text()
    saved.write_text(whole[:200])
    fabric.start(measured=False)
    fabric.expect("ok")
    wait_equal(lambda: saved.exists() and saved.read_text(), whole)
    host.agent.stop()
    saved.write_text(whole[:100])
    fabric.start(measured=False)
    assert saved.with_suffix(".damaged").read_text() == whole[:200]
    assert saved.with_suffix(".damaged-2").read_text() == whole[:100]
