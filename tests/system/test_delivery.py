"""No event is lost or doubled, whatever happens to snmpd or to the agent."""

import signal
import time
import uuid
from pathlib import Path

import pytest

from harness import wait_equal, wait_for
from harness.ctl import Ctl

PORT, OTHER = "mlx4_0/1", "mlx4_0/2"
OF_PORTS_AND_DEVICES = """
    rdmaPortDown rdmaPortUp rdmaPortFlapping rdmaPortStable rdmaPortDegraded rdmaPortRestored
    rdmaThresholdExceeded rdmaThresholdCleared rdmaCounterSaturated rdmaCounterUsable
    rdmaDeviceFault rdmaDeviceRecovered rdmaPortsMissing rdmaPortsComplete""".split()


def received(host):
    return [(trap.name, trap.entity) for trap in host.trapd.received()]


def follow(host):
    """The alarms that a receiver believes in. Raises and clears must alternate."""
    active = set()
    for trap in host.trapd.received():
        if alarm := trap["rdmaEventAlarmId"]:
            assert (alarm in active) == (trap["rdmaEventSeverity"] == "ok"), trap
            active ^= {alarm}
    return active


def change_unseen(host, steps):
    """Change links while snmpd can't tell us that the agent has noticed; its log can."""
    for name, port in steps:
        before = host.agent.log.count(port)
        (host.tree.link_down if name == "rdmaPortDown" else host.tree.link_up)(port)
        host.agent.wait_until(lambda: host.agent.log.count(port) > before, f"{name} of {port}")


def end_agent(host, how, queued=0):
    """A kill loses what a slow disk has not taken yet, so that is waited for."""
    if not queued:
        host.settle()
    if how == "kill":
        state = host.agent.state_dir / "state"
        wait_for(lambda: state.exists() and state.read_text().count("\t56000\n") == 2,
                 "the state file to have both ports")
        events = queued or len(host.trapd.received())
        wait_equal(lambda: [state.read_text().count(f"\n{kind}\t") for kind in ("log", "queue")],
                   [events, queued])
    getattr(host.agent, how)()


OUTAGE = [("rdmaPortDown", PORT), ("rdmaPortDown", OTHER), ("rdmaPortUp", PORT),
          ("rdmaPortDown", PORT), ("rdmaPortUp", OTHER)]


def assert_arrive_once_in_order(host, steps):
    wait_equal(lambda: received(host), steps)
    host.wait_served()
    host.settle()
    assert [trap["rdmaEventSeq"] for trap in host.trapd.received()] == [
        n + 1 for n in range(len(steps))]
    assert follow(host) == set(host.table("rdmaAlarmTable"))


@pytest.mark.parametrize("sink, protocol", [
    ("v1", "TRAP, SNMP v1"), ("v2c", "TRAP2, SNMP v2c"), ("inform", "INFORM, SNMP v2c"),
    ("v3", "TRAP2, SNMP v3, user noc"),
])
def test_every_kind_arrives_by_every_protocol(host, sink, protocol):
    """The harness holds the objects of each against the MIB."""
    host.snmpd.sinks = [sink]
    host.tree.unpack("mlx5")
    host.tree.write("mlx5_0/1", "counters/symbol_error", 65535)
    host.start(expect_ports=9)
    for n in 3, 4:
        host.wait_sampled(f"mlx5_{n}/1")
    host.tree.link_down("mlx5_1/1")
    host.tree.write("mlx5_2/1", "rate", "100 Gb/sec (1X NDR)")
    host.tree.add("mlx5_3/1", "counters/link_downed", 3)
    host.tree.add("mlx5_4/1", "counters/port_rcv_errors", 11)
    host.tree.unplug("mlx5_5")
    wait_equal(lambda: len(follow(host)), 7)
    host.agent.reload(health_disable="all")
    wait_equal(lambda: follow(host), set())

    assert set(host.trapd.names()) == set(OF_PORTS_AND_DEVICES)
    assert all(trap.protocol.startswith(protocol) for trap in host.trapd.received())


class TestWhileSnmpdIsAway:
    def test_killed(self, host):
        host.start("mlx4").snmpd.kill()
        change_unseen(host, OUTAGE)
        host.snmpd.start()
        assert_arrive_once_in_order(host, OUTAGE)

    def test_stopped_for_20_s(self, host):
        host.start("mlx4").snmpd.signal(signal.SIGSTOP)
        end = time.monotonic() + 20
        change_unseen(host, OUTAGE[:3])
        time.sleep(max(0, end - time.monotonic()))
        change_unseen(host, OUTAGE[3:])
        host.snmpd.signal(signal.SIGCONT)
        assert_arrive_once_in_order(host, OUTAGE)

    def test_not_started_yet(self, host):
        host.tree.unpack("mlx4")
        host.trapd.start()
        host.agent.configure(expect_ports=3)
        host.agent.start()
        host.agent.wait_log("2 of 3")
        host.snmpd.start()
        assert_arrive_once_in_order(host, [("rdmaPortsMissing", "host")])

    @pytest.mark.parametrize("end", ["stop", "kill"])
    def test_and_the_agent_restarts_too(self, host, end):
        host.start("mlx4").snmpd.kill()
        change_unseen(host, OUTAGE)
        end_agent(host, end, queued=len(OUTAGE))
        host.start()
        assert_arrive_once_in_order(host, OUTAGE)


@pytest.mark.parametrize("end", ["stop", "kill"])
class TestAcrossARestart:
    def test_an_alarm_goes_on_or_gets_its_clear(self, host, end):
        host.start("mlx4")
        for port in PORT, OTHER:
            host.tree.link_down(port)
            host.trapd.wait("rdmaPortDown", port)
        end_agent(host, end)
        host.tree.link_up(OTHER)
        host.start()
        assert_arrive_once_in_order(host, [("rdmaPortDown", PORT), ("rdmaPortDown", OTHER),
                                           ("rdmaPortUp", OTHER)])
        assert host.alarms() == [("link", PORT)]

    def test_what_went_wrong_meanwhile_is_raised(self, host, end):
        host.start("mlx4", "rxe")
        end_agent(host, end)
        host.tree.link_down(PORT)
        host.tree.write(OTHER, "rate", "14 Gb/sec (1X FDR)")
        host.tree.unplug("rxe0")
        host.start(ports=3)
        wait_equal(host.alarms, [("device", "rxe0"), ("link", PORT), ("speed", OTHER)])
        wait_equal(lambda: follow(host), set(host.table("rdmaAlarmTable")))

    def test_an_alarm_over_a_window_is_neither_cleared_early_nor_raised_again(self, host, end):
        host.start("mlx4").wait_sampled(PORT)
        host.tree.add(PORT, "counters/symbol_error", 200)
        host.trapd.wait("rdmaThresholdExceeded")
        host.tree.add(PORT, "counters/link_downed", 3)
        host.trapd.wait("rdmaPortFlapping")
        end_agent(host, end)
        host.start()
        assert_arrive_once_in_order(host, [("rdmaThresholdExceeded", PORT),
                                           ("rdmaPortFlapping", PORT)])


def test_alarms_and_undelivered_events_survive_a_reboot(host):
    host.start("mlx4").snmpd.kill()
    change_unseen(host, OUTAGE)
    host.agent.stop()
    state = host.agent.state_dir / "state"
    this_boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert this_boot in state.read_text()
    state.write_text(state.read_text().replace(this_boot, str(uuid.UUID(int=1))))
    host.start()
    assert_arrive_once_in_order(host, OUTAGE)
    assert list(host.column("rdmaAlarmTime").values()) == [0]


class TestReload:
    def test_counters_and_alarms_stay(self, host):
        host.start("mlx4").expect_port(PORT, InPkts=61000003)
        host.tree.write(PORT, "counters/port_rcv_packets", 7)
        host.expect_port(PORT, InPkts=61000010)
        host.tree.link_down(PORT)
        host.trapd.wait("rdmaPortDown")
        host.agent.reload(lifespan="20ms")
        wait_equal(lambda: host.get("rdmaSnapshotLifespan"), 20)
        host.expect_port(PORT, InPkts=61000010, Health="critical")
        assert_arrive_once_in_order(host, [("rdmaPortDown", PORT)])

    def test_a_wrong_file_is_reported_and_the_old_settings_stay(self, host):
        host.start("mlx4", ignore_ports="/2$")
        host.agent.config_path.write_text("lifespan 7s\nflap often\n")
        host.agent.signal(signal.SIGHUP)
        host.agent.wait_log(f"{host.agent.config_path}:2: ")
        assert host.get("rdmaSnapshotLifespan") == 10
        host.expect_port(OTHER, Health="notMonitored")

    def test_a_flag_still_wins(self, host):
        host.start("mlx4", flags=["--lifespan", "30ms"])
        host.agent.reload(lifespan="7s", ignore_ports="/2$")
        host.expect_port(OTHER, Health="notMonitored")
        assert host.get("rdmaSnapshotLifespan") == 30

    @pytest.mark.parametrize("key, value", [
        ("ignore_ports", "/1$"), ("health_disable", "link"), ("device_exclude", "mlx4")])
    def test_an_alarm_follows_its_rule(self, host, key, value):
        index = host.start("mlx4").index(PORT)
        host.tree.link_down(PORT)
        host.trapd.wait("rdmaPortDown")
        host.agent.reload(**{key: value})
        assert_arrive_once_in_order(host, [("rdmaPortDown", PORT), ("rdmaPortUp", PORT)])
        assert host.trapd.wait("rdmaPortUp")["rdmaEventClearReason"] == "notWatched"
        assert host.column("rdmaLogClearReason") == {2: "notWatched"}
        assert [event["clear_reason"] for event in Ctl(host).json("alarms")["events"]] == [
            None, "notWatched"]
        host.agent.reload(**{key: None}, expect_up="/1$")
        host.trapd.wait("rdmaPortDown")
        assert host.index(PORT) == index
        host.tree.link_up(PORT)
        assert host.trapd.wait("rdmaPortUp")["rdmaEventClearReason"] == "over"


def fail_all(host, count, **settings):
    """Start on that many ports, and take them all down."""
    host.snmpd.sinks = ["tcp"]
    host.tree.unpack("mlx5", copies=count, counters=False)
    host.start(**settings)
    wait_equal(lambda: host.get("rdmaPortsActive"), count)
    for port in host.tree.ports():
        host.tree.link_down(port)


class TestThrottle:
    def test_every_port_of_a_16_port_host_may_fail_at_once(self, host):
        fail_all(host, 16)
        wait_equal(host.trapd.names, ["rdmaPortDown"] * 16)
        for port in host.tree.ports():
            host.tree.link_up(port)
        wait_equal(host.trapd.names, ["rdmaPortDown"] * 16 + ["rdmaPortUp"] * 16)
        assert host.get("rdmaEventsSuppressed") == 0

    def test_a_raise_that_was_sent_always_gets_its_clear(self, host):
        fail_all(host, 10, notify_limit="4/1h")
        wait_equal(lambda: host.get("rdmaAlarmCount"), 10)
        assert host.trapd.wait("rdmaNotificationsSuppressed")["rdmaEventValue"] >= 1
        assert len(follow(host)) == 4 and host.get("rdmaEventsSuppressed") == 6
        assert [event[2] for event in host.events()].count("suppressed") == 6
        for port in host.tree.ports():
            host.tree.link_up(port)
        wait_equal(lambda: follow(host), set())
        host.settle()
        assert follow(host) == set() and host.trapd.names().count("rdmaPortUp") == 4

    def test_the_count_of_suppressed_events_survives_a_restart(self, host):
        fail_all(host, 3, notify_limit="1/1h")
        wait_equal(lambda: host.get("rdmaEventsSuppressed"), 2)
        host.agent.stop()
        assert host.start().get("rdmaEventsSuppressed") == 2

    def test_a_raise_that_was_held_back_comes_later(self, host):
        fail_all(host, 10, notify_limit="4/1s")
        wait_equal(lambda: len(follow(host)), 10)
        assert follow(host) == set(host.table("rdmaAlarmTable"))

    def test_one_noisy_port_leaves_room_for_the_others(self, host):
        host.start("mlx4", health_disable="flap", notify_limit="40/1h", link_interval="10ms")
        index = host.index(PORT)
        for change, state in [(host.tree.link_down, "down"), (host.tree.link_up, "active")] * 41:
            change(PORT)
            wait_equal(lambda: host.get("rdmaPortState", index), state)
        host.tree.link_down(OTHER)
        down = host.trapd.wait("rdmaPortDown", OTHER)
        assert follow(host) == {down["rdmaEventAlarmId"]}


class TestAThousandPorts:
    SETTINGS = {"link_interval": "1s", "sample_interval": "10s", "lifespan": "1s"}

    def test_all_alarm_and_snmpd_keeps_answering(self, host):
        fail_all(host, 1000, **self.SETTINGS)
        wait_equal(lambda: host.get("rdmaAlarmCount"), 1000)  # each request must be answered
        assert sorted(host.column("rdmaAlarmEntity").values()) == host.tree.ports()
        host.trapd.wait("rdmaNotificationsSuppressed")
        assert 16 <= len(follow(host)) < 1000
        assert len(host.column("rdmaLogKind")) == 256

    def test_without_a_limit_all_traps_arrive(self, host):
        fail_all(host, 1000, notify_limit="off", **self.SETTINGS)
        wait_equal(lambda: (host.get("rdmaAlarmCount"), len(follow(host))), (1000, 1000),
                   timeout=300)
        traps = host.trapd.received()
        assert sorted(trap.entity for trap in traps) == host.tree.ports()
        assert [trap["rdmaEventSeq"] for trap in traps] == list(range(1, 1001))
        assert host.get("rdmaEventsDropped") == host.get("rdmaEventsSuppressed") == 0
