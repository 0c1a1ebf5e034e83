"""Pause, bit errors and ethtool's faults, through snmpd and snmptrapd, with drivers stood in."""

import errno
import time

import pytest

from harness import checkout, wait_equal, wait_for
from harness.ctl import Ctl
from harness.ethtool_standin import LOGICAL_MISMATCH, NO_CABLE, NO_REASON, mlx5_names
from harness.process import checked

PORT, NETDEV, BITS_A_SECOND = "bnxt_re0/1", "ens2f0", 200e9
OLD_TOTAL = 10**12
# The default limits, with windows that a test can wait for.
SHORT = ["rx_paused_ms 500/1s", "tx_paused_ms 500/1s", "pause_storm_errors 0/1s critical",
         "lossless_discards 0/1s", "raw_ber_ppb 10000/1s", "errors_after_fec 0/1s"]


def start(host, ethtool, values=None, **settings):
    host.tree.unpack("bnxt_re")
    netdev = ethtool.netdev(NETDEV, values or dict.fromkeys(mlx5_names(), OLD_TOTAL))
    host.start(**{"sample_interval": "100ms", "threshold": SHORT, **settings})
    netdev.wait_readings()
    return netdev


def rows(host, table):
    """{name: {column without the table's prefix: value}}"""
    prefix = table.removesuffix("Table")
    return {row[f"{prefix}Name"]: {key.removeprefix(prefix): value for key, value in row.items()}
            for row in host.table(table).values() if f"{prefix}Name" in row}


def cell(host, name, column):
    table = "rdmaPauseTable" if " " in name else "rdmaNetdevTable"
    return rows(host, table).get(name, {}).get(column)


def assert_quiet(host, netdev):
    netdev.wait_readings()
    assert host.events() == []
    host.expect_port(PORT, Health="ok")


@pytest.mark.parametrize("way, column, words", [
    ("rx", "InShare", "the switch stopped this host on ens2f0, priority 3, for"),
    ("tx", "OutShare", "this host stopped the switch on ens2f0, priority 3, for")])
def test_a_storm_says_who_stops_whom(host, ethtool, way, column, words):
    netdev = start(host, ethtool)
    netdev.rise(**{f"{way}_prio3_pause_duration": 900_000})
    trap = host.trapd.wait("rdmaPauseFault", PORT)
    assert words in trap["rdmaEventText"] and trap["rdmaEventSeverity"] == "warning"
    assert (trap["rdmaEventCounter"], trap["rdmaEventLimit"]) == (f"{way}_paused_ms", 500)
    wait_for(lambda: 8800 < (cell(host, "ens2f0 priority 3", column) or 0) < 9200, "90 %")
    assert host.alarms() == [("pause", PORT)]

    netdev.rise(**{f"{way}_prio3_pause_duration": 0})
    assert host.trapd.wait("rdmaPauseRecovered", PORT)["rdmaEventClearReason"] == "over"
    assert host.trapd.names() == ["rdmaPauseFault", "rdmaPauseRecovered"]


def test_a_storm_error_is_critical_and_outlasts_a_restart(host, ethtool):
    netdev = start(host, ethtool, threshold=None)
    netdev.add(**{"tx_pause_storm_error_events": 1, "tx_pause_storm_warning_events ": 2})
    trap = host.trapd.wait("rdmaPauseFault", PORT)
    assert (trap["rdmaEventSeverity"], trap["rdmaEventValue"]) == ("critical", 1)
    wait_equal(lambda: cell(host, NETDEV, "PauseStormWarnings"), OLD_TOTAL + 2)

    host.settle()
    host.agent.stop()
    host.start()
    netdev.wait_readings()
    assert host.alarms() == [("pause", PORT)]
    host.agent.reload(health_disable="pause")
    assert host.trapd.wait("rdmaPauseRecovered", PORT)["rdmaEventClearReason"] == "notWatched"
    assert host.trapd.names() == ["rdmaPauseFault", "rdmaPauseRecovered"]


def test_a_healthy_busy_port_with_old_totals_raises_nothing(host, ethtool):
    netdev = start(host, ethtool)
    netdev.rise(rx_prio3_pause=50_000, rx_prio3_pause_duration=300_000,
                tx_prio3_pause_duration=300_000, rx_prio0_buf_discard=1000, rx_discards_phy=1000,
                rx_crc_errors_phy=10, rx_corrected_bits_phy=BITS_A_SECOND * 1e-6)
    netdev.wait_readings(12)
    assert_quiet(host, netdev)


def test_discards_alarm_on_the_priority_that_is_lossless(host, ethtool):
    netdev = start(host, ethtool)
    netdev.add(rx_prio3_buf_discard=5, rx_prio3_discards=2, rx_prio0_discards=100)
    trap = host.trapd.wait("rdmaPauseFault", PORT)
    assert "7 lossless discards on ens2f0, priority 3, in 1s" in trap["rdmaEventText"]
    host.trapd.wait("rdmaPauseRecovered", PORT)


def test_a_rising_error_rate(host, ethtool):
    netdev = start(host, ethtool)
    netdev.rise(rx_corrected_bits_phy=BITS_A_SECOND * 2e-6)
    wait_for(lambda: 1.9e6 < (cell(host, NETDEV, "RawBer") or 0) < 2.1e6, "a rate of 2e-6")
    assert host.events() == []
    netdev.rise(rx_corrected_bits_phy=BITS_A_SECOND * 1e-4)
    trap = host.trapd.wait("rdmaBitErrorsHigh", PORT)
    assert trap["rdmaEventCounter"] == "raw_ber_ppb" and "limit 1.0e-05" in trap["rdmaEventText"]
    netdev.rise(rx_corrected_bits_phy=0)
    host.trapd.wait("rdmaBitErrorsNormal", PORT)


def test_uncorrectable_blocks_come_by_netlink(host, ethtool):
    netdev = start(host, ethtool, {"link_xoff_rx.nic": 0})
    netdev.set(fec="500 40")
    netdev.wait_readings()
    assert (cell(host, NETDEV, "CorrectedBits"), host.events()) == (500, [])
    netdev.set(fec="500 43")
    trap = host.trapd.wait("rdmaBitErrorsHigh", PORT)
    assert (trap["rdmaEventCounter"], trap["rdmaEventValue"]) == ("errors_after_fec", 3)


def test_bit_errors_on_infiniband_come_from_ipoib(host, ethtool):
    host.tree.unpack("mlx5", copies=1)
    netdev = ethtool.netdev("ib0", {"rx_corrected_bits_phy": 0})
    netdev.set(down=NO_REASON)  # nobody has brought the interface up
    netdev.rise(rx_corrected_bits_phy=400e9 * 1e-4)
    host.start(threshold=SHORT)
    assert "on ib0" in host.trapd.wait("rdmaBitErrorsHigh", "mlx5_0/1")["rdmaEventText"]


def test_a_bounce_and_a_reset_raise_nothing(host, ethtool):
    netdev = start(host, ethtool)
    netdev.add(link_down_events_phy=1, rx_pcs_symbol_err_phy=900, rx_prio3_discards=50,
               rx_corrected_bits_phy=10**11)
    assert_quiet(host, netdev)
    began = cell(host, NETDEV, "DiscontinuityTime")
    netdev.set_list(dict.fromkeys(mlx5_names(), 7))
    assert_quiet(host, netdev)
    wait_equal(lambda: cell(host, NETDEV, "PauseStormErrors"), OLD_TOTAL + 7)
    assert cell(host, NETDEV, "DiscontinuityTime") > began


def test_a_list_that_is_reordered_or_renamed_gives_no_wrong_value(host, ethtool):
    values = {name: 10**6 * (1 + at) for at, name in enumerate(mlx5_names())}
    netdev = start(host, ethtool, values)
    netdev.set(shuffle=True)
    netdev.wait_readings(10)
    wait_equal(lambda: cell(host, "ens2f0 priority 3", "InTime"), values["rx_prio3_pause_duration"])
    netdev.set(shuffle=None)

    # PFC moves to another priority, which has old totals of its own.
    netdev.set_list({name: values.get(name, OLD_TOTAL) for name in mlx5_names(lossless=[4])})
    wait_equal(lambda: cell(host, "ens2f0 priority 4", "InTime"), OLD_TOTAL)
    assert cell(host, "ens2f0 priority 3", "InTime") is None
    assert_quiet(host, netdev)


def test_a_threshold_on_a_drivers_own_name(host, ethtool):
    netdev = start(host, ethtool, threshold=["rx_packets 1000/1s critical", "rx_paused_ms off"])
    netdev.rise(rx_prio3_pause_duration=10**6)
    netdev.add(rx_packets=1000)
    netdev.wait_readings(12)
    assert host.events() == []
    netdev.add(rx_packets=50_000)
    trap = host.trapd.wait("rdmaThresholdExceeded", PORT)
    assert (trap["rdmaEventCounter"], trap["rdmaEventSeverity"]) == ("rx_packets", "critical")
    host.trapd.wait("rdmaThresholdCleared", PORT)


def test_a_netdev_with_another_index_is_another_machines(host, ethtool):
    host.tree.unpack("bnxt_re")
    ethtool.netdev(NETDEV, dict.fromkeys(mlx5_names(), 1), index=40)
    host.start()
    host.settle()
    assert host.table("rdmaNetdevTable") == {} and (ethtool.folder / "calls").read_text() == ""


def test_a_capture_of_a_node_like_this_one_shows_no_counters(host, ethtool):
    host.tree.unpack("bnxt_re")
    netdev = ethtool.netdev(NETDEV, dict.fromkeys(mlx5_names(), 1))
    checked(checkout.BUILD / "rdma-snmpctl", "capture", "--config=/dev/null",
            f"--sysfs={host.tree.root}", host.folder / "capture.tar.gz")
    checked("tar", "-xf", host.folder / "capture.tar.gz", "-C", host.folder)
    host.start(sysfs=host.folder / "rdma-capture", threshold="rx_packets 1/1m")
    host.expect_port(PORT, Interfaces=NETDEV, IfIndex=netdev.index)
    host.agent.wait_log("rx_packets")
    assert host.table("rdmaNetdevTable") == {} and (ethtool.folder / "calls").read_text() == ""


def test_requests_cause_no_calls(host, ethtool):
    host.tree.unpack("bnxt_re")
    netdev = ethtool.netdev(NETDEV, dict.fromkeys(mlx5_names(), 1))
    host.start(sample_interval="1h")
    wait_equal(lambda: cell(host, NETDEV, "InDiscards"), 1)
    host.settle()
    assert netdev.calls("values") == 1


def test_slow_calls_come_singly_and_less_often(host, ethtool):
    host.tree.unpack("mlx5", copies=2)
    netdevs = [ethtool.netdev(name, {"rx_corrected_bits_phy": 0}) for name in ("ib0", "ib1")]
    for netdev in netdevs:
        netdev.set(delay=20)
    began = time.monotonic()
    host.start(sample_interval="10ms")
    wait_for(lambda: netdevs[1].calls("values") >= 2, "a second reading")
    # A reading is four calls, and two netdevs may hold the lock for a tenth of the time.
    assert time.monotonic() - began >= 4 * 0.020 * 2 * 10
    assert "overlap" not in (ethtool.folder / "calls").read_text()


def test_a_failing_driver_gives_holes(host, ethtool):
    netdev = start(host, ethtool)
    netdev.set(error=errno.EIO)
    wait_equal(lambda: cell(host, NETDEV, "CorrectedBits"), None)
    host.expect_port(PORT, Health="ok")
    netdev.set(error=None)
    assert_quiet(host, netdev)
    assert host.agent.log.count("ethtool's counters can't be read") == 1


def test_a_hang_makes_only_its_own_holes_and_delays_no_trap(host, ethtool):
    host.tree.unpack("irdma")
    other = ethtool.netdev("ens1f0", {"rx_dropped.nic": 1})
    netdev = start(host, ethtool)
    netdev.set(hang=True)
    wait_equal(lambda: cell(host, NETDEV, "CorrectedBits"), None)
    host.expect_port(PORT, Health="ok", State="active")
    other.add(**{"rx_dropped.nic": 1})
    wait_equal(lambda: cell(host, "ens1f0", "InDiscards"), 2)
    host.tree.link_down(PORT)
    assert "check the cable" in host.trapd.wait("rdmaPortDown", PORT)["rdmaEventText"]
    host.tree.link_up(PORT)

    netdev.set(hang=None)
    host.expect_port(PORT, Health="ok")
    wait_equal(lambda: cell(host, NETDEV, "CorrectedBits"), OLD_TOTAL)
    assert host.trapd.names() == ["rdmaPortDown", "rdmaPortUp"]


def test_status_without_the_daemon_has_the_paused_share(host, ethtool):
    host.tree.unpack("bnxt_re")
    netdev = ethtool.netdev(NETDEV, dict.fromkeys(mlx5_names(), 5))
    netdev.rise(tx_prio3_pause_duration=400_000)
    ctl = Ctl(host)
    ctl.env.update(ethtool.env)
    port = wait_for(lambda: (port := ctl.ports()[PORT])["out_paused_percent"] and port, "a share")
    assert (round(port["out_paused_percent"], -1), port["in_paused_percent"]) == (40, 0)
    [row] = port["netdevs"]
    assert (row["name"], row["raw_ber"], row["uncorrectable_blocks"]) == (NETDEV, 0, None)
    assert (row["pause"][3]["name"], row["pause"][3]["in_frames"]) == ("priority 3", 5)


# For each driver, the name behind each cell that it has of these rows.
VIEWS = {
    "mlx5_core": {
        NETDEV: {"InDiscards": "rx_discards_phy", "CorrectedBits": "rx_corrected_bits_phy",
                 "SymbolErrors": "rx_pcs_symbol_err_phy"},
        "ens2f0 global pause": {
            "InFrames": "rx_global_pause", "OutFrames": "tx_global_pause",
            "InTime": "rx_global_pause_duration", "OutTime": "tx_global_pause_duration"}},
    "bnxt_en": {
        NETDEV: {"InDiscards": "rx_stat_discard", "CorrectedBits": "rx_corrected_bits",
                 "SymbolErrors": "rx_pcs_symbol_err",
                 "UncorrectableBlocks": "rx_fec_uncorrectable_blocks"},
        "ens2f0 priority 5": {
            "InFrames": "rx_pfc_ena_frames_pri5", "OutFrames": "tx_pfc_ena_frames_pri5",
            "InTime": "pfc_pri5_rx_duration_us", "OutTime": "pfc_pri5_tx_duration_us"},
        "ens2f0 global pause": {"InFrames": "rx_pause_frames", "OutFrames": "tx_pause_frames"}},
    "ice": {
        NETDEV: {"InDiscards": "rx_dropped.nic"},
        "ens2f0 priority 5": {"InFrames": "rx_priority_5_xoff.nic",
                              "OutFrames": "tx_priority_5_xoff.nic"},
        "ens2f0 global pause": {"InFrames": "link_xoff_rx.nic", "OutFrames": "link_xoff_tx.nic"}},
    "ionic": {
        NETDEV: {"InDiscards": "frames_rx_dropped"},
        "ens2f0 priority 5": {"InTime": "rx_pripause_5_1us_count",
                              "OutTime": "tx_pripause_5_1us_count"},
        "ens2f0 all priorities": {"InFrames": "frames_rx_pripause",
                                  "OutFrames": "frames_tx_pripause"},
        "ens2f0 global pause": {"InFrames": "frames_rx_pause", "OutFrames": "frames_tx_pause",
                                "InTime": "rx_pause_1us_count"}},
}
NO_PLAIN_COUNTER = {"Name", "InShare", "OutShare", "RawBer", "EffectiveBer", "DiscontinuityTime",
                    "PauseStormWarnings"}


def check_view(host, ethtool, driver, names):
    """Each counter gets a value of its own, so that a cell shows where it came from."""
    values = {name: 1000 + at for at, name in enumerate(names)}
    netdev = start(host, ethtool, values)
    served = rows(host, "rdmaNetdevTable") | rows(host, "rdmaPauseTable")
    for row, cells in VIEWS[driver].items():
        assert ({key: value for key, value in served[row].items() if key not in NO_PLAIN_COUNTER}
                == {column: values[name] for column, name in cells.items()})
    assert_quiet(host, netdev)


def test_the_view_of_ionic(host, ethtool):
    check_view(host, ethtool, "ionic",
               [name for cells in VIEWS["ionic"].values() for name in cells.values()])


@pytest.mark.parametrize("driver", ["mlx5_core", "bnxt_en", "ice"])
def test_the_view_of_a_real_capture(host, ethtool, shared, driver):
    lines = (shared / "ethtool" / f"{driver}.txt").read_text().splitlines()
    check_view(host, ethtool, driver, [line.rpartition(":")[0].strip() for line in lines
                                       if not line.endswith(":")])


def test_the_members_of_a_bond_stand_for_it(host, ethtool):
    host.tree.unpack("mlx5-bond")
    first, second = (ethtool.netdev(name, dict.fromkeys(mlx5_names(), OLD_TOTAL))
                     for name in ("ens1f0", "ens1f1"))
    host.start(sample_interval="100ms", threshold=[*SHORT, "rx_packets 1000/1h"])
    second.wait_readings()
    for member in first, second:
        member.rise(rx_prio3_pause_duration=400_000)  # each below half of the time
        member.add(rx_packets=600)
    assert host.trapd.wait("rdmaThresholdExceeded", "mlx5_bond_1/1")["rdmaEventValue"] == 1200
    first.set(down=NO_REASON)
    first.rise(rx_pcs_symbol_err_phy=1000)  # it keeps trying to train
    second.wait_readings(12)
    assert host.trapd.names() == ["rdmaThresholdExceeded"]
    second.rise(rx_corrected_bits_phy=100e9 * 1e-4)
    assert "on ens1f1" in host.trapd.wait("rdmaBitErrorsHigh", "mlx5_bond_1/1")["rdmaEventText"]


def test_repaired_ends_the_wait_and_a_new_error_alarms_again(host, ethtool):
    netdev = start(host, ethtool, threshold=None)
    for _ in range(2):
        netdev.add(rx_pcs_symbol_err_phy=4)
        assert host.trapd.wait("rdmaBitErrorsHigh", PORT)["rdmaEventValue"] == 4
        Ctl(host).run("repaired", PORT)
        host.trapd.wait("rdmaBitErrorsNormal", PORT)
        netdev.wait_readings()
        assert host.alarms() == []
    host.agent.reload(health_disable="ber")
    netdev.add(rx_pcs_symbol_err_phy=4)
    netdev.wait_readings()
    assert host.alarms() == []


def test_only_a_name_that_no_driver_has_gets_a_warning(host, ethtool):
    start(host, ethtool,
          threshold=["rx_prio3_pause 9/1m", "raw_ber_ppb 9/1m", "rx_prio9_pause 9/1m"])
    host.agent.wait_log('no port has a counter named "rx_prio9_pause"')
    assert host.agent.log.count("no port has a counter") == 1


@pytest.mark.parametrize("reason, words", [
    (NO_CABLE, "the driver reports no cable"), (LOGICAL_MISMATCH, "the same FEC"),
    (NO_REASON, "check the cable and the switch port")])
def test_the_trap_says_why_the_link_is_down(host, ethtool, reason, words):
    netdev = start(host, ethtool, flap="off", notify_limit="off")

    def pull_cable():
        """On a loaded machine the answer can miss the trap, so this is tried until it doesn't."""
        netdev.set(down=reason)
        host.tree.link_down(PORT)
        text = host.trapd.wait("rdmaPortDown", PORT)["rdmaEventText"]
        wait_for(lambda: words in "".join(host.column("rdmaAlarmText").values()), "the reason")
        netdev.set(down=None)
        host.tree.link_up(PORT)
        host.trapd.wait("rdmaPortUp", PORT)
        return words in text
    wait_for(pull_cable, "a trap with the reason")
