"""The Zabbix template, in one real Zabbix that watches a host with many kinds of device."""

import re
import time

import pytest

from harness import Host, card, checked, checkout, wait_equal, wait_for
from harness.ctl import Ctl
from harness.documents import load_yaml
from harness.nvml_standin import UNKNOWN, Nvml
from harness.host import MODE
from noc import BUILT, SOURCE, Fabric, Noc, built_with, equip
from zabbix_site import Zabbix

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("zabbix")]
MIXED = "mlx4", "hfi1", "irdma", "efa", "rxe", "siw"
QUICK = {"RDMA.POLL": "3s", "RDMA.POLL.SLOW": "10s", "RDMA.DISCOVERY": "15s",
         "RDMA.TRAP.HOLD": "1h", "RDMA.NODATA": "5m"}
PATIENCE_S = 180
WARNING, AVERAGE, HIGH = "2", "3", "4"


class Site:
    """Zabbix polls one agent and gets the traps of its twin, so that each way is seen alone."""

    def __init__(self, noc, mib):
        self.zabbix = Zabbix(noc)
        self.template = (BUILT / "zabbix/template.yaml").read_text()
        self.zabbix.import_template(self.template)

        self.polled, self.twin = (noc.enter_context(Host(mib)) for _ in range(2))
        config = built_with("zabbix/snmptrapd.conf", {
            "trap-handler": SOURCE / "zabbix/trap-handler", "snmptrap.log": self.zabbix.trap_file})
        _, receiver = noc.start_snmptrapd(config, self.twin.trapd.env)
        self.twin.snmpd.extra_config = [f"trap2sink udp:{receiver} public"]
        for host in self.polled, self.twin:
            host.nvml, host.fabric = Nvml(host), Fabric(host)
            host.nvml.partition(host.nvml.uuids[1], (1, 0), (2, 0))
        self.twin.start("mlx4", flap="100/1m")
        self.card, self.netdev = equip(self.polled)
        self.polled.start(*MIXED, flap="100/1m", lifespan=None, link_interval=None,
                          sample_interval="1s")
        wait_for(lambda: self.polled.column("rdmaPortInUtilization"), "two samples")
        self.netdev.wait_readings(2)
        self.polled.nvml.wait_watching()
        self.polled.fabric.wait_analysed()

        self.id = self.zabbix.add_host("node", "RDMA by SNMP", self.polled.snmpd.address.number,
                                       QUICK)
        self.zabbix.start_server()
        self.expected = self.served()
        wait_equal(self.missing_values, set(), PATIENCE_S)
        # Discovery makes triggers after items, and a trap that precedes its trigger opens nothing.
        wait_equal(self.missing_triggers, [], PATIENCE_S)
        self.zabbix.wait_configured(self.id, PATIENCE_S)

    def get(self, kind, *output, **params):
        return self.zabbix.call(f"{kind}.get", hostids=self.id, output=output, **params)

    def items(self):
        found = self.get("item", "key_", "lastclock", "lastvalue", "state", "error")
        return {item["key_"]: item for item in found}

    def served(self):
        """The key of each cell that the agent serves, in the columns that the template has."""
        [template] = load_yaml(self.template)["zabbix_export"]["templates"]
        keys = [item["key"] for rule in template["discovery_rules"] if "status" not in rule
                for item in rule["item_prototypes"]]
        columns = re.findall(r'(?m)^(rdma(?!Alarm)\w+)\["\{#(\w+)', "\n".join(keys))
        names = {"PORT": "rdmaPortName", "DEVICE": "rdmaDeviceName", "GPU": "rdmaGpuUuid"}
        names = {macro: self.polled.column(column) for macro, column in names.items()}
        names["FABRIC"] = {0: "fabric"}

        def rows(column, macro):
            if macro != "SNMPINDEX":
                return [names[macro][index] for index in self.polled.column(column)]
            oid = self.polled.mib[column].oid
            return [".".join(map(str, cell.oid[len(oid):])) for cell in
                    self.polled.snmpd.varbinds("snmpbulkwalk", oid) if cell.value is not None]
        return {f'{column}["{row}"]' for column, macro in columns for row in rows(column, macro)}

    def missing_values(self):
        return self.expected - {key for key, item in self.items().items()
                                if item["lastclock"] != "0"}

    def missing_triggers(self):
        names = [trigger["description"] for trigger in self.get("trigger", "description")]
        return [entity for entity in ("mlx4_0", "mlx4_0/1", *self.polled.nvml.uuids, "fabric")
                if not any(name.endswith(f" {entity}: critical, by trap") for name in names)]

    def expect_problems(self, *problems):
        def open_problems():
            found = self.get("problem", "severity", "name")
            return sorted((problem["severity"], problem["name"]) for problem in found)
        wait_equal(open_problems, sorted((level, f"RDMA: {text}") for level, text in problems),
                   PATIENCE_S)

    def last_word(self, port, field="lastvalue"):
        [item] = self.get("item", field, search={"name": f"{port}: Notifications"})
        return item[field]

    def wait_polled(self, key, value):
        """Until two polls have seen it, so that the triggers have dealt with the first."""
        clocks = set()

        def polls():
            item = self.items()[key]
            clocks.update([item["lastclock"]] if item["lastvalue"] == value else [])
            return len(clocks) >= 2
        wait_for(polls, f"{key} = {value}", PATIENCE_S)


@pytest.fixture(scope="module")
def site(mib):
    with Noc() as noc:
        yield Site(noc, mib)


def pull(host, port):
    host.tree.link_down(port)
    return host.trapd.wait("rdmaPortDown", port)["rdmaEventText"]


def test_discovery_makes_an_item_for_each_value_and_none_for_a_hole(site):
    items = site.items()
    assert {key for key in items if re.match(r"rdma(?!Alarm)\w+\[", key)} == site.expected
    assert 'rdmaPortInOctets["efa_0/1"]' in items
    assert 'rdmaPortSymbolErrors["efa_0/1"]' not in items
    assert items['rdmaPortSpeed["mlx5_0/1"]']["lastvalue"] == "400000000000"
    assert [item for item in items.values() if item["state"] != "0"] == []
    assert [rule for rule in site.get("discoveryrule", "name", "error") if rule["error"]] == []
    assert [item for item in site.get("trigger", "description", "error") if item["error"]] == []
    graphs = {graph["name"] for graph in site.get("graph", "name")}
    assert {name for name in graphs if "efa" in name} == {
        "RDMA port efa_0/1: Traffic", "RDMA port efa_0/1: Packets"}
    assert site.get("event", "name") == []


def break_gpu(host):
    host.nvml.xid(host.nvml.uuids[1], 48, instance=(2, 0))
    return host.trapd.wait("rdmaGpuUnhealthy")["rdmaEventText"]


def clear_gpu(host):
    checked(checkout.BUILD / "rdma-snmpctl", "clear", host.nvml.uuids[1],
            "--config", host.agent.config_path)


def test_traps_alone_open_and_close_problems(site):
    host = site.twin
    site.expect_problems((HIGH, pull(host, "mlx4_0/1")), (HIGH, break_gpu(host)),
                         (HIGH, host.fabric.pull_cable()))
    host.tree.link_up("mlx4_0/1")
    clear_gpu(host)
    host.fabric.mend()
    site.expect_problems()


def test_polls_alone_open_and_close_problems(site):
    host = site.polled
    pull(host, "hfi1_0/1")
    host.tree.write("mlx5_3/1", "rate", "100 Gb/sec (1X NDR)")
    host.trapd.wait("rdmaPortDegraded")
    host.tree.unplug("mlx5_5")
    host.trapd.wait("rdmaDeviceFault", "mlx5_5")
    host.tree.write("mlx5_7/1", "state", "unreadable")  # its device stays present
    blind = host.trapd.wait("rdmaDeviceFault", "mlx5_7")["rdmaEventText"]
    host.agent.reload(expect_ports=100)
    missing = host.trapd.wait("rdmaPortsMissing")["rdmaEventText"]
    site.expect_problems((HIGH, host.port("hfi1_0/1")["rdmaPortHealthReason"]),
                         (WARNING, host.port("mlx5_3/1")["rdmaPortHealthReason"]),
                         (HIGH, host.device("mlx5_5")["rdmaDeviceHealthReason"]), (HIGH, blind),
                         (HIGH, missing))
    assert [item for item in site.items().values() if item["state"] != "0"] == []

    host.agent.reload(expect_ports=None)
    host.tree.plug("mlx5_5")
    host.tree.write("mlx5_3/1", "rate", "400 Gb/sec (4X NDR)")
    host.tree.link_up("hfi1_0/1")
    host.tree.link_up("mlx5_7/1")
    site.expect_problems()


def test_polls_alone_follow_gpus_and_the_fabric(site):
    host, nvml = site.polled, site.polled.nvml
    break_gpu(host)
    site.expect_problems((HIGH, nvml.expect(nvml.uuids[1], Health="warning")["HealthReason"]),
                         (HIGH, host.fabric.pull_cable()))
    clear_gpu(host)
    host.fabric.mend()
    site.expect_problems()

    nvml.fail("nvmlEventSetWait_v2", UNKNOWN)
    site.expect_problems(*((AVERAGE, nvml.expect(uuid, Health="unknown")["HealthReason"])
                           for uuid in nvml.uuids))
    nvml.mend()
    site.expect_problems()


def raised(host, notification):
    trap = host.trapd.wait(notification)
    return {"warning": WARNING, "critical": HIGH}[trap["rdmaEventSeverity"]], trap["rdmaEventText"]


def test_a_stopped_agent_closes_no_problem_and_opens_no_silenced_one(site):
    """With kinds of a device, a GPU, a cable and the host. A port's fault hides its device's."""
    host, gpu = site.polled, site.polled.nvml.uuids[0]
    earlier = len(site.get("event", "name"))
    Ctl(host).run("silence", "1h", "hfi1")
    host.tree.link_down("hfi1_0/1")
    card.set_link(site.card, (32, 8))
    host.nvml.set(gpu, remap_failed=1)
    host.agent.reload(expect_gpus=3, expect_up="absent")
    problems = [raised(host, name) for name in (
        "rdmaPcieFault", "rdmaGpuDegraded", "rdmaGpusMissing", "rdmaExpectedPortAbsent")]
    problems.append((WARNING, host.fabric.slow_cable()))
    site.expect_problems(*problems)
    problems.append((HIGH, pull(host, "mlx5_2/1")))
    site.expect_problems(*problems)
    events = site.get("event", "name")

    host.agent.stop()
    if MODE == "agentx":  # else nothing answers, and Zabbix gets no value at all
        site.wait_polled("rdma.answers", "0")
    host.start()
    site.wait_polled("rdma.answers", "3")
    assert site.get("event", "name") == events
    assert len(events) == earlier + len(problems)

    host.tree.link_up("hfi1_0/1")
    host.tree.link_up("mlx5_2/1")
    card.set_link(site.card, (32, 16))
    host.nvml.set(gpu, remap_failed=0)
    host.fabric.mend()
    host.agent.reload(expect_gpus=None, expect_up=None)
    wait_equal(host.alarms, [])
    Ctl(host).run("unsilence")
    site.expect_problems()


def test_a_silenced_fault_opens_a_problem_only_after_the_silence(site):
    host = site.polled
    Ctl(host).run("silence", "1h", "hfi1")
    host.tree.link_down("hfi1_0/1")
    other = HIGH, pull(host, "mlx5_1/1")
    site.wait_polled('rdmaPortHealth["hfi1_0/1"]', "3")
    site.expect_problems(other)
    Ctl(host).run("unsilence")
    site.expect_problems(other, (HIGH, host.port("hfi1_0/1")["rdmaPortHealthReason"]))
    host.tree.link_up("hfi1_0/1")
    host.tree.link_up("mlx5_1/1")
    site.expect_problems()


def test_a_reset_closes_what_traps_have_opened(site):
    host = site.twin
    site.expect_problems((HIGH, pull(host, "mlx4_0/1")))
    host.agent.stop()
    (host.agent.state_dir / "state").unlink()
    host.tree.link_up("mlx4_0/1")
    host.start().trapd.wait("rdmaAlarmsReset")
    site.expect_problems()


def test_a_trap_after_the_poll_opens_no_second_problem(site):
    problem = HIGH, pull(site.polled, "mlx4_0/1")
    site.expect_problems(problem)
    opened = site.get("event", "name", value=1)
    earlier = site.last_word("mlx4_0/1", "lastclock")
    pull(site.twin, "mlx4_0/1")
    wait_for(lambda: site.last_word("mlx4_0/1", "lastclock") != earlier, "the trap")
    assert site.last_word("mlx4_0/1").startswith("critical: ")
    time.sleep(12)  # a trap may open a problem for 10 s
    site.polled.tree.link_up("mlx4_0/1")
    site.expect_problems()
    assert site.get("event", "name", value=1) == opened

    site.twin.agent.reload(health_disable="link")
    wait_for(lambda: site.last_word("mlx4_0/1").startswith("no longer watched: "), "the clear")
    site.twin.tree.link_up("mlx4_0/1")
    site.twin.agent.reload(health_disable=None)


def test_trap_and_poll_make_one_problem_and_a_lost_clear_leaves_none(site):
    problem = HIGH, pull(site.twin, "mlx4_0/2")
    site.expect_problems(problem)
    pull(site.polled, "mlx4_0/2")
    site.wait_polled('rdmaPortHealth["mlx4_0/2"]', "3")
    site.zabbix.set_macro(site.id, "RDMA.TRAP.HOLD", "1s")
    site.wait_polled('rdmaPortHealth["mlx4_0/2"]', "3")
    site.expect_problems(problem)
    site.polled.tree.link_up("mlx4_0/2")
    site.expect_problems()


def test_the_problem_of_a_forgotten_device_closes(site):
    host = site.polled
    site.zabbix.set_macro(site.id, "RDMA.NODATA", "40s")
    host.tree.unplug("mlx5_6")
    site.expect_problems((HIGH, host.trapd.wait("rdmaDeviceFault", "mlx5_6")["rdmaEventText"]))
    checked(checkout.BUILD / "rdma-snmpctl", "forget", "mlx5_6", "--config", host.agent.config_path)
    site.expect_problems()


@pytest.mark.parametrize("prefix, values", [
    ("  iso.3.6.1.4.1.32473.1.1.1.11.{arc}.0 type=4  value=",
     ["INTEGER: 3", 'STRING: "host"', r'STRING: "a \"b\""']),
    ("  RDMA-PORT-MIB::{name}.0 type=4  value=",
     ["INTEGER: critical(3)", "STRING: host", 'STRING: a "b"']),
    ("RDMA-PORT-MIB::{name}.0 = ", ["critical", "host", 'a "b"']),
])
def test_other_trap_receivers_are_understood(site, prefix, values):
    [item] = site.get("item", "key_", search={"name": "RDMA host: Notifications"},
                      selectPreprocessing=["params"])
    names = "rdmaEventSeverity", "rdmaEventEntity", "rdmaEventText"
    trap = "".join(f"{prefix.format(arc=arc, name=name)}{value}\n"
                   for arc, name, value in zip((3, 4, 5), names, values))
    checked("grep", "-P", re.fullmatch(r'snmptrap\["(.*)"]', item["key_"])[1], input=trap)
    script = site.zabbix.noc.write("trap.js", item["preprocessing"][-1]["params"])
    assert checked(site.zabbix.debian / "usr/bin/zabbix_js", "-s", script, "-p", trap,
                   env=site.zabbix.debian.env).strip() == 'critical: a "b"'
