"""RDMA-FABRIC-MIB and its alarm, through the real snmpd and snmptrapd."""

import os
import re
import time

import pytest

from counters_file import Counters
from fabric_tool import FIXTURES, HEALTHY, PROGRAM, ROUTES, STALE, TOPOLOGY, report
from fattree import FatTree
from faults.fault_view import View
from harness import checkout, wait_equal, wait_for

FAULT, RECOVERED = "rdmaFabricFault", "rdmaFabricRecovered"
LOOP = FIXTURES / "16-hosts-loop" / "opensm.fdbs"


class Files:
    """The two that the agent watches."""

    def __init__(self, host):
        self.host = host
        host.tree.unpack("rxe")
        self.topology, self.routes = host.folder / "topology", host.folder / "routes"

    def put(self, topology=None, routes=None):
        """Each is a path to copy or a text."""
        for path, new in (self.topology, topology), (self.routes, routes):
            if new is not None:
                temporary = path.with_suffix(".new")
                temporary.write_text(new if isinstance(new, str) else new.read_text())
                temporary.replace(path)

    def start(self, status="upToDate", **settings):
        self.host.start(fabric_topology=self.topology, fabric_routes=self.routes, **settings)
        self.expect(Status=status)

    def expect(self, **scalars):
        expected = {f"rdmaFabric{name}": value for name, value in scalars.items()}
        wait_equal(lambda: self.host.snmpd.get_many(list(expected), 0), expected)

    def expect_reason(self, pattern):
        wait_for(lambda: re.search(pattern, self.host.get("rdmaFabricStatusReason")), pattern)


@pytest.fixture
def files(host):
    new = Files(host)
    new.put(TOPOLOGY, ROUTES)
    return new


def test_nothing_is_served_unless_it_is_set(host):
    host.start("rxe")
    assert not [cell for cell in host.walk() if cell.name.startswith("rdmaFabric")]


def test_a_walk_has_the_whole_mib_and_the_figures_of_rdma_fabric(host, files, mib):
    files.put(topology=STALE)
    counters, path = Counters(FatTree(leaves=1, hosts=1, uplinks=1)), host.folder / "counters"
    path.write_text(counters.sweep())
    files.start(fabric_counters=path)
    files.expect(CountersReason="")
    path.write_text(counters.sweep())
    wait_equal(lambda: {cell.name for cell in host.walk("rdmaFabricMIB")},
               mib.readable("RDMA-FABRIC-MIB"))
    files.expect(Switches=8, Hosts=16, Links=31, PairsOk=216, PairsUndeliverable=24,
                 PairsLinkDown=24, PairsLoop=0, PairsNoData=0, WorstFlows=1, Analyses=1)

    def as_text(guid):
        return ":".join(re.findall("....", guid))

    shift = report("--pattern", "shift", topology=STALE)
    assert host.table("rdmaFabricLinkTable") == {
        (bytes.fromhex(link["guid"]), link["port"]): {
            f"rdmaFabricLink{name}": value for name, value in dict(
                Guid=as_text(link["guid"]), Name=link["name"], PeerGuid=as_text(link["peer_guid"]),
                PeerPort=link["peer_port"], PeerName=link["peer_name"], Speed=100000,
                Routes=link["routes"], WorstFlows=link["worst"]).items()}
        for link in shift["links"] if not link["name"].startswith("node")}
    for column, key in ("LoadSamples", "link_histogram"), ("StageCount", "stage_histogram"):
        assert {str(k): v for k, v in host.column(f"rdmaFabric{column}").items()} == shift[key]
    faults = host.table("rdmaFabricFaultTable")
    assert [row["rdmaFabricFaultPairs"] for row in faults.values()] == [12, 4, 4, 4]
    assert list(faults[1].values()) == ["linkDown", "0002:c903:0040:0020", "spine002", 2, 15,
                                        "node0006 mlx5_0", 12, "spine002[2] has no link"]


@pytest.mark.parametrize("row, outcome, port", [
    ("", "NoEntry", None), ("0x0002 000", "WrongSwitch", 0), ("0x0002 002", "WrongHost", 2),
])
def test_each_outcome_has_its_count(host, files, row, outcome, port):
    files.put(routes=re.sub("0x0002 008.*", row, ROUTES.read_text(), 1))
    files.start()
    files.expect(**{f"Pairs{outcome}": 4}, PairsUndeliverable=4)
    assert host.get("rdmaFabricFaultOutcome", 1).lower() == outcome.lower()
    assert host.get("rdmaFabricFaultPort", 1) == port


def test_a_fault_raises_one_alarm_and_its_repair_clears_it(host, files):
    files.start()
    files.expect(Health="ok", StatusReason="")
    files.put(topology=STALE)
    fault = host.trapd.wait(FAULT, "fabric")
    assert (fault["rdmaFabricPairsUndeliverable"], fault["rdmaEventSeverity"]) == (24, "critical")
    assert re.search(r"24 of 240 .*node0006 .*spine002\[2\] has no link", fault["rdmaEventText"])
    files.expect(Health="critical")
    assert (host.alarms(), host.get("rdmaHealth")) == ([("fabric", "fabric")], "critical")

    files.put(routes=LOOP)
    files.expect(PairsLoop=12)
    files.put(TOPOLOGY, ROUTES)
    recovered = host.trapd.wait(RECOVERED, "fabric")
    assert recovered["rdmaEventAlarmId"] == fault["rdmaEventAlarmId"]
    files.expect(Health="ok", PairsUndeliverable=0)
    assert host.trapd.names("fabric") == [FAULT, RECOVERED]
    assert host.table("rdmaFabricFaultTable") == {}


def test_under_adaptive_routing_a_route_to_a_dead_link_is_a_warning(host, files):
    files.start(fabric_routing="adaptive")
    files.put(STALE, ROUTES)
    fault = host.trapd.wait(FAULT, "fabric")
    assert (fault["rdmaFabricPairsUndeliverable"], fault["rdmaEventSeverity"]) == (0, "warning")
    files.expect(Health="warning", PairsDetour=24, PairsOk=216)
    assert host.get("rdmaFabricFaultOutcome", 1) == "detour"
    assert host.alarms() == [("fabric", "fabric")]


def test_half_written_files_keep_the_last_good_result(host, files):
    files.start()
    links, routes = host.table("rdmaFabricLinkTable"), ROUTES.read_text()
    for change, reason in (
            (lambda: files.put(routes=routes[:5000]), r"routes:\d+: the file is truncated"),
            (lambda: files.put(routes=routes[:routes.rindex("Unicast")]), "tables of 1 of 8"),
            (files.routes.unlink, "routes: No such file"),
            (lambda: os.mkfifo(files.routes), "not a regular file"),
            (lambda: files.put(TOPOLOGY.read_text()[:3000], ROUTES), r"topology:\d+: .*truncated")):
        change()
        files.expect_reason(reason)
        files.expect(Status="stale", Health="unknown", PairsOk=240, Analyses=1)
        assert host.get("rdmaHealth") == "unknown"
    assert host.table("rdmaFabricLinkTable") == links
    files.put(topology=TOPOLOGY)
    files.expect(Status="upToDate", Health="ok", Analyses=2)
    assert host.trapd.names("fabric") == []


@pytest.fixture
def view(host, files):
    """The agent reads the routes of a fabric of 4 hosts through it."""
    topology, routes = FatTree(leaves=2, hosts=2, uplinks=1).write(host.folder / "small")
    files.routes = host.tree.root / "routes"
    files.put(topology, routes)
    new = View(host.tree, host.folder)
    files.routes = new.root / "routes"
    try:
        yield new
        new.heal()  # no process can end while a read of it hangs
        host.agent.stop()
    finally:
        new.close()


@pytest.mark.parametrize("operation", ["stat", "read"])
def test_a_hang_makes_the_figures_stale_until_it_ends(host, files, view, operation):
    files.start()
    view.hang("/routes", operation=operation)
    if operation == "read":
        files.topology.touch()
    files.expect_reason("routes hangs")
    files.expect(Status="stale", Health="unknown", PairsOk=12, Analyses=1)
    assert "hangs" in host.get("rdmaHealthReason")
    view.heal()
    files.expect(Status="upToDate", Health="ok", Analyses=2 if operation == "read" else 1)
    assert host.trapd.names("fabric") == []


def test_a_reload_to_other_files_does_not_wait_for_a_hang(host, files, view):
    view.hang("/routes", operation="read")
    files.start("pending")
    wait_for(lambda: view.reads("/routes"), "the read to begin")
    host.agent.reload(fabric_topology=TOPOLOGY, fabric_routes=ROUTES)
    files.expect(Status="upToDate", Hosts=16)
    view.heal()
    host.settle()
    files.expect(Status="upToDate", Hosts=16)


def test_without_files_there_are_holes_until_they_come(host, files):
    files.topology.unlink()
    files.start("failed")
    files.expect(Health="unknown", Hosts=None, AnalysisAge=None, Analyses=0)
    files.put(topology=TOPOLOGY)
    files.expect(Status="upToDate", Hosts=16)


def test_the_age_is_that_of_the_older_file(host, files):
    os.utime(files.routes, (time.time() - 86400,) * 2)
    files.start()
    assert 86400 <= host.get("rdmaFabricDataAge") < 87000
    assert host.get("rdmaFabricAnalysisAge") < 600


def test_files_that_say_less_clear_nothing(host, files):
    loop = LOOP.read_text()
    files.put(routes=loop)
    files.start()
    host.trapd.wait(FAULT)
    files.put(routes=loop.replace("0x000E : 001  : 02   : yes\n", ""))
    files.expect(Status="incomplete", PairsUndeliverable=0, PairsNoData=12, Health="critical")
    files.put(routes="")
    files.expect(Status="stale", Health="critical")
    host.settle()
    assert host.trapd.names("fabric") == [FAULT]


def test_new_cables_wait_for_their_routes(host, files):
    files.start(hold_down="1h")
    files.put(topology=STALE)
    files.expect(PairsUndeliverable=24, Health="unknown")
    host.settle()
    assert host.trapd.names("fabric") == []
    files.put(topology=TOPOLOGY)
    files.expect(Health="ok")
    host.agent.reload(hold_down="300ms")
    files.put(topology=STALE)
    host.trapd.wait(FAULT)


def test_an_alarm_outlives_a_restart(host, files):
    files.put(topology=STALE)
    files.start()
    fault = host.trapd.wait(FAULT)
    host.agent.stop()
    files.start()
    host.settle()
    host.agent.stop()
    files.put(topology=TOPOLOGY)
    files.start()
    assert host.trapd.wait(RECOVERED)["rdmaEventAlarmId"] == fault["rdmaEventAlarmId"]
    assert host.trapd.names("fabric") == [FAULT, RECOVERED]


def test_a_reload_turns_it_on_changes_it_and_turns_it_off(host, files):
    host.start()
    host.agent.reload(fabric_topology=STALE, fabric_routes=HEALTHY / "opensm.fdbs")
    host.trapd.wait(FAULT)
    host.agent.reload(health_disable="fabric")
    assert "no longer monitored" in host.trapd.wait(RECOVERED)["rdmaEventText"]
    files.expect(Health="notMonitored", PairsUndeliverable=24, Analyses=1)
    host.agent.reload(health_disable=None, fabric_topology=TOPOLOGY, fabric_routes=LOOP)
    assert host.trapd.wait(FAULT)["rdmaFabricPairsUndeliverable"] == 12
    host.agent.reload(fabric_topology=None, fabric_routes=None)
    host.trapd.wait(RECOVERED)
    files.expect(Status=None)


def test_the_fault_table_is_bounded(host, files):
    tree = FatTree(leaves=8, hosts=8, uplinks=1)
    tree.write(host.folder)
    files.put(routes=re.sub("(?<=0x0000: ).*", "ff" * 64, files.routes.read_text()))
    files.start()
    assert list(host.column("rdmaFabricFaultPairs")) == list(range(1, 257))
    files.expect(PairsNoEntry=63 * 63)


def test_a_long_analysis_delays_neither_requests_nor_traps_nor_the_end(host, files):
    FatTree(pods=16, leaves=32, hosts=80, uplinks=1, cores=1).write(host.folder)  # 1.7e9 pairs
    files.start("pending")
    port = host.tree.ports()[0]
    host.expect_port(port, Health="ok")
    host.tree.link_down(port)
    host.trapd.wait("rdmaPortDown", port)
    assert host.get("rdmaFabricStatus") == "pending"
    host.agent.stop()


@pytest.mark.slow
def test_a_long_analysis_is_no_hang(host, files):
    FatTree(pods=16, leaves=32, hosts=80, uplinks=1, cores=1).write(host.folder)
    files.start("pending")
    for _ in range(16):
        time.sleep(0.5)
        assert host.get("rdmaFabricStatus") == "pending"


def without_a_route(routes):
    """The first leaf loses that to the first host."""
    return routes.replace("0x0000: ff01", "0x0000: ffff", 1)


def test_an_alarm_does_not_wait_for_the_shift_pattern(host, files):
    files.start(hold_down="1h")
    topology, routes = FatTree(pods=4, leaves=32, hosts=128, uplinks=1, cores=1).write(
        host.folder / "large")
    with host.agent.paused():
        files.put(topology, without_a_route(routes.read_text()))
    assert host.trapd.wait(FAULT, "fabric")["rdmaFabricPairsUndeliverable"] == 16383
    files.expect(Status="pending", Health="critical", Hosts=16384, PairsNoEntry=16383,
                 WorstFlows=None, Analyses=1)
    assert host.get("rdmaFabricFaultText", 1) == "leaf001 has no route"
    assert host.table("rdmaFabricStageTable") == {}


def cpu_seconds(process):
    with open(f"/proc/{process.pid}/stat") as stat:
        return int(stat.read().rpartition(")")[2].split()[11]) / os.sysconf("SC_CLK_TCK")


@pytest.mark.slow
def test_routes_that_follow_during_a_long_analysis_raise_no_alarm(host, files):
    topology, routes = FatTree(pods=2, leaves=16, hosts=128, uplinks=1, cores=1).write(
        host.folder / "large")
    first_host_only = re.sub(r'# lid (?!1 )\d+ lmc', "# lid 0 lmc", topology.read_text())
    files.put(first_host_only, without_a_route(routes.read_text()))
    files.start(health_disable="lid")  # the other hosts have none yet
    idle = cpu_seconds(host.agent)
    files.put(topology=topology)
    wait_for(lambda: cpu_seconds(host.agent) > idle + 0.2, "the analysis to begin")
    files.put(routes=routes)
    files.expect(Status="upToDate", Hosts=4096, PairsUndeliverable=0)
    assert host.trapd.names("fabric") == []


UNIT = (checkout.SOURCE / "subagent/packaging/rdma-fabric-save.service.in").read_text()


def run_timer(simulated, host):
    *options, _ = re.search("^ExecStart=@bindir@/rdma-fabric (.*)", UNIT, re.M)[1].split()
    return simulated.run(PROGRAM, *options, host.folder).returncode


@pytest.mark.slow
def test_an_unlinked_cable_ends_as_a_trap(host, simulate):
    files = Files(host)
    with simulate(FatTree(leaves=4, hosts=4, uplinks=4)) as simulated:
        simulated.route()
        assert run_timer(simulated, host) == 0
        files.start(hold_down="1h", link_interval="1s")
        simulated.command('Unlink "leaf002"[6]')
        assert f"\nSuccessExitStatus={run_timer(simulated, host)}\n" in UNIT
        assert "spine002[2] has no link" in host.trapd.wait(FAULT, "fabric")["rdmaEventText"]
        assert host.alarms() == [("fabric", "fabric")]
        simulated.route()
        assert run_timer(simulated, host) == 0
        host.trapd.wait(RECOVERED, "fabric")
    host.trapd.wait("rdmaFabricCableFault", "leaf002[6]")
    files.expect(Links=31, WorstFlows=2, Health="warning")


@pytest.mark.slow
def test_errors_on_a_cable_between_switches_end_as_one_trap(host, simulate):
    files = Files(host)
    with simulate(FatTree(leaves=4, hosts=4, uplinks=4)) as simulated, simulated.manager():
        assert run_timer(simulated, host) == 0
        files.start(fabric_counters=host.folder / "counters")
        files.expect(Health="ok", SilentSwitches=0)
        for end in '"leaf002"[6]', '"spine002"[2]':
            simulated.command(f"PerformanceSet {end} PortCounters.SymbolErrorCounter=70000")
        assert run_timer(simulated, host) == 0
    text = host.trapd.wait("rdmaFabricCableFault")["rdmaEventText"]
    assert "leaf002[6]" in text and "spine002[2]" in text and "symbol_error" in text
    host.settle()
    assert [name for name in host.trapd.names() if "Fabric" in name] == ["rdmaFabricCableFault"]
