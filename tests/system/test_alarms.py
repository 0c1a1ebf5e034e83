"""Each kind of alarm, from the file in sysfs to the trap, and back to its clear."""

import datetime
import re
import struct
import time

import pytest

from harness import wait_equal

PORT, OTHER = "mlx4_0/1", "mlx4_0/2"
SYMBOL_ERROR, LINK_DOWNED = "counters/symbol_error", "counters/link_downed"


def raised(host, name, kind, entity, severity):
    """Wait for a raise, and check that everything a poller can see agrees with it."""
    trap = host.trapd.wait(name, entity)
    assert trap["rdmaEventSeverity"] == severity
    assert entity == "host" or entity in trap["rdmaEventText"]
    alarm = host.table("rdmaAlarmTable")[trap["rdmaEventAlarmId"]]
    assert [alarm[f"rdmaAlarm{column}"] for column in ("Kind", "Entity", "Severity")] == [
        kind, entity, severity]
    logged(host, trap, kind)
    assert host.get("rdmaHealth") in (severity, "critical") and host.get("rdmaHealthReason")
    if entity != "host":
        row = host.device(entity.split("/")[0])
        assert row["rdmaDeviceHealth"] in (severity, "critical")
        assert re.match(rf"{entity}[ :]", row["rdmaDeviceHealthReason"])
    if "/" in entity:
        row = host.port(entity)
        assert row["rdmaPortHealth"] in (severity, "critical") and row["rdmaPortHealthReason"]
        assert all(index == host.index(entity) for column, index in trap.indexes.items()
                   if column.startswith("rdmaPort"))
    return trap


def cleared(host, name, raise_):
    trap = host.trapd.wait(name, raise_.entity)
    assert trap["rdmaEventAlarmId"] == raise_["rdmaEventAlarmId"]
    assert trap["rdmaEventSeverity"] == "ok" and trap["rdmaEventSeq"] > raise_["rdmaEventSeq"]
    assert trap["rdmaEventAlarmId"] not in host.table("rdmaAlarmTable")
    logged(host, trap, host.get("rdmaLogKind", raise_["rdmaEventSeq"]))
    return trap


def logged(host, trap, kind):
    expected = {f"rdmaLog{column}": trap[f"rdmaEvent{column}"]
                for column in ("Severity", "Entity", "Text", "AlarmId")}
    expected.update(rdmaLogKind=kind, rdmaLogDelivery="sent", rdmaLogNotification=trap.name)
    wait_equal(lambda: host.snmpd.get_many(expected, trap["rdmaEventSeq"]), expected)


def assert_all_is_well(host, events):
    """Nothing is wrong, and no more events were made than the test has seen."""
    expected = {"rdmaHealth": "ok", "rdmaAlarmCount": 0, "rdmaLastEventSeq": events}
    assert host.snmpd.get_many(expected) == expected
    assert set(host.column("rdmaPortHealthReason").values()) == {""}


def assert_silent(host):
    host.settle()
    assert host.events() == [] and host.trapd.names() == []


def bounce(host, port):
    for change, state in (host.tree.link_down, "down"), (host.tree.link_up, "active"):
        change(port)
        host.expect_port(port, State=state)


def test_a_healthy_host_is_silent(host):
    host.start("mlx5")
    with host.tree.traffic({("mlx5_0/1", "counters/port_rcv_data"): 10**9,
                            ("mlx5_0/1", "counters/port_xmit_wait"): 10**6,
                            ("mlx5_1/1", "hw_counters/req_cqe_error"): 10**5,
                            ("mlx5_1/1", "hw_counters/packet_seq_err"): 10**5,
                            ("mlx5_bond_0/1", "hw_counters/np_cnp_sent"): 10**6}):
        assert_silent(host)
    assert_all_is_well(host, events=0)
    assert "warning" not in host.agent.log


class TestLink:
    def test_down_and_up(self, host):
        host.start("mlx4")
        host.tree.link_down(PORT)
        down = raised(host, "rdmaPortDown", "link", PORT, "critical")
        assert down["rdmaPortState"] == "down" and "ibs1" in down["rdmaEventText"]
        host.expect_port(OTHER, Health="ok")
        (stamp,) = host.column("rdmaAlarmDateTime").values()
        *fields, _, sign, hours, minutes = struct.unpack(">H6BcBB", stamp)
        when = datetime.datetime(*fields, tzinfo=datetime.timezone.utc)
        assert abs(when.timestamp() - time.time()) < 120 and (sign, hours, minutes) == (b"+", 0, 0)

        host.tree.link_up(PORT)
        assert cleared(host, "rdmaPortUp", down)["rdmaPortState"] == "active"
        assert_all_is_well(host, events=2)

    def test_down_does_not_wait_for_the_hold_down(self, host):
        host.start("mlx4", hold_down="1h")
        host.tree.link_down(PORT)
        raised(host, "rdmaPortDown", "link", PORT, "critical")

    @pytest.mark.parametrize("state", ["init", "armed"])
    def test_a_port_that_waits_for_the_subnet_manager(self, host, state):
        host.start("mlx4", hold_down="1.5s")
        start = time.monotonic()
        host.tree.set_state(PORT, state)
        host.expect_port(PORT, State=state)
        assert host.alarms() == [] or time.monotonic() - start > 1.5
        down = raised(host, "rdmaPortDown", "link", PORT, "critical")
        assert (down["rdmaPortState"], down["rdmaPortPhysState"]) == (state, "linkUp")
        assert "subnet manager" in down["rdmaEventText"]

    def test_a_short_stay_in_init_is_no_alarm(self, host):
        host.start("mlx4", hold_down="1h")
        for state in "init", "armed", "active":
            host.tree.set_state(PORT, state)
            host.expect_port(PORT, State=state)
        assert_silent(host)

    def test_a_port_never_seen_active_alarms_only_if_expected(self, host):
        host.tree.unpack("mlx4")
        for port in PORT, OTHER:
            host.tree.link_down(port)
        host.start(expect_up="/2$")
        raised(host, "rdmaPortDown", "link", OTHER, "critical")
        host.settle()
        assert host.alarms() == [("link", OTHER)]

    def test_what_is_wrong_from_the_start_waits_for_the_hold_down(self, host):
        host.tree.unpack("mlx4")
        host.tree.link_down(PORT)
        host.tree.write(OTHER, SYMBOL_ERROR, 65535)
        host.start(hold_down="1h", expect_up=".", expect_speed="400G", expect_ports=8)
        assert_silent(host)

    def test_a_virtual_function_raises_nothing_and_just_leaves(self, host):
        host.start("mlx5-sriov").expect_device("mlx5_1", IsVirtualFunction="true")
        for port in "mlx5_1/1", "mlx5_0/1":
            host.tree.link_down(port)
        host.trapd.wait("rdmaPortDown", "mlx5_0/1")
        host.expect_port("mlx5_1/1", State="down")
        host.tree.unplug("mlx5_1")
        wait_equal(lambda: list(host.column("rdmaPortName").values()), ["mlx5_0/1"])
        host.settle()
        assert host.events() == [("rdmaPortDown", "mlx5_0/1", "sent")]


class TestFlap:
    def test_outages_between_two_checks_are_caught(self, host):
        host.start("mlx4", flap="3/3s").wait_sampled(PORT)
        host.tree.add(PORT, LINK_DOWNED, 3)
        flapping = host.trapd.wait("rdmaPortFlapping", PORT)
        assert (flapping["rdmaEventValue"], flapping["rdmaEventWindow"]) == (3, 3000)
        assert cleared(host, "rdmaPortStable", flapping)["rdmaPortState"] == "active"
        assert_all_is_well(host, events=2)

    def test_a_loss_seen_both_ways_counts_once(self, host):
        host.start("mlx4").wait_sampled(PORT)
        for _ in range(2):
            host.tree.link_down(PORT)
            host.tree.add(PORT, LINK_DOWNED, 1)
            host.trapd.wait("rdmaPortDown")
            host.tree.link_up(PORT)
            host.trapd.wait("rdmaPortUp")
        host.settle()
        assert_all_is_well(host, events=4)

    def test_downs_and_ups_are_logged_and_not_sent(self, host):
        host.start("mlx4")
        for _ in range(5):
            bounce(host, PORT)
        raised(host, "rdmaPortFlapping", "flap", PORT, "critical")
        host.settle()
        sent = host.trapd.names()
        assert sent.count("rdmaPortDown") == sent.count("rdmaPortUp") <= 3
        assert host.events()[-4:] == [("rdmaPortDown", PORT, "suppressed"),
                                      ("rdmaPortUp", PORT, "suppressed")] * 2
        assert host.get("rdmaEventsSuppressed") >= 4

    def test_the_receiver_learns_that_it_ended_down(self, host):
        host.start("mlx4", flap="3/4s").wait_sampled(PORT)
        host.tree.add(PORT, LINK_DOWNED, 3)
        host.trapd.wait("rdmaPortFlapping")
        host.tree.link_down(PORT)
        assert host.trapd.wait("rdmaPortStable")["rdmaPortState"] == "down"
        down = host.trapd.wait("rdmaPortDown")
        assert list(host.table("rdmaAlarmTable")) == [down["rdmaEventAlarmId"]]


class TestSpeed:
    def test_below_the_best_seen(self, host):
        host.start("mlx4").expect_port(PORT, Speed=56000)
        host.tree.write(PORT, "rate", "14 Gb/sec (1X FDR)")
        slow = raised(host, "rdmaPortDegraded", "speed", PORT, "warning")
        assert (slow["rdmaPortSpeed"], slow["rdmaEventLimit"]) == (14000, 56000)
        host.tree.write(PORT, "rate", "56 Gb/sec (4X FDR)")
        assert cleared(host, "rdmaPortRestored", slow)["rdmaPortSpeed"] == 56000
        assert_all_is_well(host, events=2)

    def test_below_the_expected(self, host):
        host.start("mlx4", expect_speed="100G /2$")
        slow = raised(host, "rdmaPortDegraded", "speed", OTHER, "warning")
        assert (slow["rdmaPortSpeed"], slow["rdmaEventLimit"]) == (56000, 100000)
        assert host.alarms() == [("speed", OTHER)]

    def test_the_made_up_rate_of_a_down_port_is_no_alarm(self, host):
        host.start("mlx4")
        host.tree.link_down(PORT)
        host.trapd.wait("rdmaPortDown")
        host.tree.write(PORT, "rate", "10 Gb/sec (4X SDR)")
        host.settle()
        assert host.alarms() == [("link", PORT)]


class TestThreshold:
    def test_more_than_the_limit_within_the_window(self, host):
        host.start("mlx4", threshold="symbol_error 10/3s critical").wait_sampled(PORT)
        host.tree.add(OTHER, SYMBOL_ERROR, 10)
        host.tree.add(PORT, SYMBOL_ERROR, 11)
        trap = host.trapd.wait("rdmaThresholdExceeded", PORT)
        assert list(trap.values())[5:] == ["symbol_error", 11, 10, 3000]
        assert trap["rdmaEventSeverity"] == "critical"
        assert "symbol_error rose by 11 in " in trap["rdmaEventText"]
        cleared(host, "rdmaThresholdCleared", trap)
        assert_all_is_well(host, events=2)

    def test_the_defaults(self, host):
        host.start("mlx5").wait_sampled("mlx5_bond_0/1")
        cases = [  # the file, and its rules as (severity, limit, window in minutes)
            (SYMBOL_ERROR, [("warning", 120, 60), ("critical", 600, 1)]),
            ("counters/link_error_recovery", [("warning", 5, 1)]),
            ("counters/port_rcv_errors", [("warning", 10, 10)]),
            ("hw_counters/rx_icrc_encapsulated", [("warning", 10, 10)]),
            ("counters/port_xmit_discards", [("warning", 6000, 1)]),
            ("counters/local_link_integrity_errors", [("critical", 0, 10)]),
            ("counters/excessive_buffer_overrun_errors", [("critical", 0, 10)]),
        ]
        for n, (file, rules) in enumerate(cases):
            port = f"mlx5_{n}/1"
            host.wait_sampled(port)
            for severity, limit, minutes in rules:
                host.tree.write(port, file, limit + 1)
                trap = raised(host, "rdmaThresholdExceeded", "threshold", port, severity)
                assert list(trap.values())[5:] == [file.split("/")[1], limit + 1, limit,
                                                   minutes * 60000]
        assert host.get("rdmaAlarmCount") == 8

    def test_on_a_driver_counter_of_some_ports(self, host):
        host.start("mlx4", threshold=["rq_num_rnr 0/1h warning /2$", "symbol_error off"])
        host.wait_sampled(OTHER)
        for port in PORT, OTHER:
            host.tree.add(port, "hw_counters/rq_num_rnr", 1)
            host.tree.add(port, SYMBOL_ERROR, 5000)
        trap = raised(host, "rdmaThresholdExceeded", "threshold", OTHER, "warning")
        assert trap["rdmaEventCounter"] == "rq_num_rnr"
        host.settle()
        assert host.alarms() == [("threshold", OTHER)]

    def test_on_a_devices_own_counter_and_under_another_drivers_spelling(self, host):
        host.start("mlx4", "bnxt_re-6.12",
                   threshold=["num_cqovf 0/1h", "local_ack_timeout_err 0/1h"])
        for port in PORT, "bnxt_re1/1":
            host.wait_sampled(port)
        host.tree.add("mlx4_0", "hw_counters/num_cqovf", 1)
        host.tree.add("bnxt_re1/1", "hw_counters/to_retransmits", 1)
        for entity in "mlx4_0", "bnxt_re1/1":
            raised(host, "rdmaThresholdExceeded", "threshold", entity, "warning")

    def test_neither_the_first_sample_nor_a_reset_nor_a_wrap_is_a_burst(self, host):
        port = "mlx5_0/1"
        host.tree.unpack("mlx5", copies=1)
        host.tree.write(port, SYMBOL_ERROR, 60000)
        host.tree.write(port, "hw_counters/out_of_buffer", 2**32 - 2)
        host.start(threshold="out_of_buffer 10/1h").wait_sampled(port)
        host.tree.write(port, SYMBOL_ERROR, 1)
        host.tree.write(port, "hw_counters/out_of_buffer", 2)
        host.expect_port(port, SymbolErrors=60001, OutOfBuffer=2**32 + 2)
        assert_silent(host)


def test_a_saturated_counter_blinds_its_rule(host):
    host.tree.unpack("mlx4")
    host.tree.write(PORT, SYMBOL_ERROR, 65535)
    host.tree.write(OTHER, "counters/port_xmit_wait", 2**32 - 1)  # which has no rule
    host.start()
    trap = raised(host, "rdmaCounterSaturated", "saturation", PORT, "warning")
    assert trap["rdmaEventCounter"] == "symbol_error" and "perfquery" in trap["rdmaEventText"]
    host.expect_port(OTHER, SaturatedCounters="port_xmit_wait", Health="ok")
    host.tree.write(PORT, SYMBOL_ERROR, 0)
    assert cleared(host, "rdmaCounterUsable", trap)["rdmaEventCounter"] == "symbol_error"
    assert_all_is_well(host, events=2)


@pytest.mark.parametrize("status", ["gone", "unreadable"])
def test_a_failed_device_keeps_its_rows_but_not_its_values(host, status):
    host.start("mlx4", "rxe").expect_port(PORT, InPkts=61000003)
    path = host.tree.path("mlx4_0", "ports" if status == "unreadable" else "")
    away = path.rename(host.tree.root / "away")
    fault = raised(host, "rdmaDeviceFault", "device", "mlx4_0", "critical")
    row = host.expect_port(PORT, State="unknown", InPkts=None, InBitRate=None, Speed=0)
    assert row["rdmaPortHealth"] != "ok"
    host.expect_device("mlx4_0", Status=status)
    assert fault["rdmaDeviceStatus"] in (status, "unreadable")
    assert {port for port, _ in host.column("rdmaDriverCounterValue")} == {host.index("rxe0/1")}
    host.expect_port("rxe0/1", Health="ok", InPkts=7103)

    away.rename(path)
    assert cleared(host, "rdmaDeviceRecovered", fault)["rdmaDeviceStatus"] == "present"
    host.expect_port(PORT, InPkts=61000003, Health="ok")
    assert_all_is_well(host, events=2)


def test_a_card_that_was_missing_at_boot(host):
    host.start("mlx4", expect_ports=3)
    missing = raised(host, "rdmaPortsMissing", "ports", "host", "critical")
    assert (missing["rdmaEventValue"], missing["rdmaEventLimit"]) == (2, 3)
    host.tree.unpack("rxe")
    assert cleared(host, "rdmaPortsComplete", missing)["rdmaEventValue"] == 3
    assert_all_is_well(host, events=2)


class TestTurningOff:
    def test_an_ignored_port_is_served_but_not_watched(self, host):
        host.start("mlx4", ignore_ports="/1$").wait_sampled(PORT)
        host.tree.link_down(PORT)
        host.tree.write(PORT, SYMBOL_ERROR, 65535)
        host.expect_port(PORT, State="down", SymbolErrors=65535, Health="notMonitored")
        assert_silent(host)
        assert host.get("rdmaHealth") == "ok"

    def test_all(self, host):
        host.start("mlx4", "rxe", health_disable="all", expect_ports=9)
        host.tree.link_down(PORT)
        host.tree.unplug("rxe0")
        host.expect_port(PORT, State="down", Health="notMonitored")
        host.expect_device("mlx4_0", Health="notMonitored")
        host.expect_device("rxe0", Status="gone")
        assert_silent(host)
        assert host.get("rdmaHealth") == "notMonitored"

    def test_some_kinds(self, host):
        host.start("mlx4", health_disable="link,speed").wait_sampled(OTHER)
        host.tree.link_down(PORT)
        host.tree.write(OTHER, "rate", "14 Gb/sec (1X FDR)")
        host.tree.add(OTHER, SYMBOL_ERROR, 200)
        host.trapd.wait("rdmaThresholdExceeded")
        host.settle()
        assert host.alarms() == [("threshold", OTHER)]


def test_down_with_the_physical_link_up_names_the_subnet_manager(host):
    host.start("mlx4").expect_port(PORT, Health="ok")
    host.tree.set_state(PORT, "down")
    host.tree.link_down(OTHER)
    assert "subnet manager" in host.trapd.wait("rdmaPortDown", PORT)["rdmaEventText"]
    assert "subnet manager" not in host.trapd.wait("rdmaPortDown", OTHER)["rdmaEventText"]
