"""rdma-snmpctl's reports and commands, against the real daemon."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time

import pytest

from harness import Process, wait_equal, wait_for
from harness.ctl import Ctl, dump_fabric
from harness.nvml_standin import Nvml

COLOUR = re.compile(r"\033\[[0-9;]*m")


@pytest.fixture
def ctl(host):
    return Ctl(host)


@contextlib.contextmanager
def on_terminal(ctl, *words, rows=24):
    """Yields a function that gives all the output so far."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, 80, 0, 0))
    seen = bytearray()

    def output():
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 65536))
        return seen.decode(errors="replace")
    with subprocess.Popen(ctl.argv(*words), env={**os.environ, **ctl.env}, stdout=theirs) as child:
        try:
            yield output
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)


def test_status_agrees_with_snmp(host, ctl):
    host.start("mlx4", "hfi1", "efa", "siw")
    host.tree.write("hfi1_0/1", "counters/symbol_error", 7)
    host.tree.write("hfi1_0/1", "counters/port_rcv_errors", 2)
    host.tree.write("hfi1_0/1", "counters/port_xmit_wait", 1000000)
    host.expect_port("hfi1_0/1", OutWaitTicks=1000000)
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")

    ports = ctl.ports()
    assert sorted(ports) == host.tree.ports()
    for name, port in ports.items():
        row = host.port(name)
        assert (port["index"], port["state"], port["speed_mbps"] or 0, port["health"],
                port["counters"].get("in_octets")) == (
            host.index(name), row["rdmaPortState"], row["rdmaPortSpeed"], row["rdmaPortHealth"],
            row["rdmaPortInOctets"])
    assert (ports["hfi1_0/1"]["errors"], ports["siw0/1"]["errors"]) == (9, None)

    text = ctl.text("status")
    assert text.startswith("critical: ") and "directly" not in text and "FABRIC" not in text
    assert re.search(r"hfi1_0/1 \S+ active 100 Gb/s \S+ \S+ 9 ok", text)
    assert re.search(r"mlx4_0/1 \S+ down - \S+ \S+ \d+ critical", text)
    assert "siw0/1 - active 10 Gb/s - - - ok" in text
    assert text.count("link is down") == 1


def test_status_shows_the_fabric(host, ctl):
    def expect(pattern):
        return wait_for(lambda: re.search(pattern, ctl.text("status")), pattern).string
    host.start("mlx4", fabric_topology=host.folder / "topology",
               fabric_routes=host.folder / "routes")
    assert expect("HEALTH failed - - - - unknown").count("No such file") == 1
    assert ctl.json("status")["fabric"]["pairs_undeliverable"] is None
    host.tree.link_down("mlx4_0/1")
    assert "No such file" in expect("link is down")

    os.utime(dump_fabric(host, "16-hosts-stale-routes")["fabric_routes"], (0, time.time() - 11000))
    expect("HEALTH current 8 16 24 3h critical")
    fabric = ctl.json("status")["fabric"]
    assert fabric.pop("data_age_s") >= 10999
    assert fabric == {"status": "current", "status_reason": None, "health": "critical",
                      "switches": 8, "hosts": 16, "pairs_ok": 216, "pairs_undeliverable": 24,
                      "pairs_no_data": 0}


def test_rates_are_in_human_units(host, ctl):
    host.start("mlx4")
    rates = {("mlx4_0/1", "counters/port_rcv_data"): 30e9 / 32,
             ("mlx4_0/1", "counters/port_xmit_data"): 3e6 / 32}
    with host.tree.traffic(rates):
        wait_for(lambda: re.search(r"56 Gb/s [23]\d\.\d Gb/s [23]\.\d\d Mb/s", ctl.text("status")),
                 "30 Gb/s in and 3 Mb/s out")


def test_status_without_a_daemon_reads_sysfs_and_says_so(host, ctl):
    host.tree.unpack("mlx4")
    host.tree.set_state("mlx4_0/1", "init")
    text = ctl.text("status")
    assert "rdma-snmpd is not running" in text and "read directly from" in text
    assert re.search(r"mlx4_0/1 \S+ init 56 Gb/s", text)
    report = ctl.json("status")
    assert (report["daemon"], report["fabric"]) == (None, None)
    wait_equal(lambda: ctl.ports()["mlx4_0/1"]["in_kbps"], 0)
    assert ctl.ports("--device-exclude", "mlx4") == {}
    assert not list(host.agent.state_dir.iterdir())


def test_status_without_a_daemon_says_what_it_leaves_out(host, ctl):
    host.tree.unpack("rxe")
    assert "GPUs" not in ctl.text("status")
    assert "Only the daemon watches GPUs and the fabric" in ctl.text("status", "--gpu", "on")


def test_status_counts_the_alarms_of_a_host_without_ports(host, ctl):
    host.start(expect_ports=1)
    host.trapd.wait("rdmaPortsMissing")
    text = ctl.text("status")
    assert text.startswith("critical: 0 of 1 expected ports") and "no RDMA ports, 1 alarm" in text


def test_status_without_a_daemon_is_unknown_at_best(host, ctl):
    host.tree.unpack("mlx4")
    host.tree.link_down("mlx4_0/1")
    assert ctl.text("status").startswith("unknown: without rdma-snmpd")
    assert ctl.json("status")["health"] == "unknown"
    assert ctl.json("status", "--expect-up", "mlx4")["health"] == "critical"


def assert_shows_every_alarm(host, ctl, count):
    wait_equal(lambda: len(host.alarms()), count)
    text = ctl.text("status")
    assert f" {count} alarms" in text
    assert [text.count(row["rdmaAlarmText"]) for row in host.table("rdmaAlarmTable").values()] \
        == [1] * count


def test_status_is_headed_by_the_cause_and_shows_every_alarm(host, ctl):
    host.tree.unpack("mlx5", copies=2)
    host.tree.write("mlx5_0/1", "counters/link_downed", 255)
    host.tree.write("mlx5_0/1", "counters/symbol_error", 65535)
    host.start()
    host.tree.unplug("mlx5_1")
    cause = host.trapd.wait("rdmaDeviceFault")["rdmaEventText"]
    assert_shows_every_alarm(host, ctl, 3)
    assert ctl.text("status").startswith(f"critical: {cause}")


def test_status_shows_every_alarm_of_the_h100_host(host, ctl, shared):
    host.tree.extract(shared / "sysfs/gpud-h100.tar.gz", "gpud-h100")
    host.start()
    assert_shows_every_alarm(host, ctl, 10)


def test_status_of_a_port_or_a_device_has_what_the_mib_has(host, ctl):
    host.start("mlx4", "mlx5-bond")
    ctl.run("silence", "1h", "^mlx4_0/1$", "--reason", "new cable")
    host.tree.link_down("mlx4_0/1")
    wait_equal(host.alarms, [("link", "mlx4_0/1")])
    text = ctl.text("status", "mlx4_0/1")
    assert "1 alarm critical mlx4_0/1" in text and "(silenced)" in text and "new cable" in text

    report, row = ctl.json("status", "mlx4_0/2"), host.port("mlx4_0/2")
    assert (report["alarms"], report["silences"], report["gpu"]) == ([], [], None)
    text = ctl.text("status", "mlx4_0/2")
    assert f"sm_lid {row['rdmaPortSmLid']} gid {row['rdmaPortGid']} " in text
    assert f"firmware {host.tree.read('mlx4_0', 'fw_ver')} " in text and "pcie_width 8 " in text

    report = ctl.json("status", "mlx4_0")
    assert [port["name"] for port in report["ports"]] == ["mlx4_0/1", "mlx4_0/2"]
    assert len(report["alarms"]) == len(report["silences"]) == 1
    assert "bond name bond1 members name " in ctl.text("status", "mlx5_bond_1")


def test_status_of_a_gpu(host, ctl):
    nvml = Nvml(host).start("rxe")
    nvml.xid(nvml.uuids[1], 79)
    cause = host.trapd.wait("rdmaGpuUnhealthy")["rdmaEventText"]
    text = ctl.text("status", "gpu/2")
    assert text.startswith(f"1 alarm critical {cause}") and "last_xid 79 last_xid_time 2" in text
    assert ctl.text("status", nvml.uuids[0]).startswith(f"0 alarms gpu uuid {nvml.uuids[0]}")


def test_status_outlives_a_daemon_that_is_stopped_or_killed(host, ctl):
    host.start("rxe")
    assert "watches another tree" in ctl.text("status", "--sysfs", host.folder)
    assert ctl.json("status", "--sysfs", f"{host.tree.root}/")["daemon"]
    host.agent.signal(signal.SIGSTOP)
    assert "gives no answer" in ctl.text("status", "--timeout", "200ms")
    host.agent.kill()
    assert "is not running" in ctl.text("status")
    host.start()
    assert ctl.json("status")["daemon"]["pid"] == host.agent.pid


def test_long_and_odd_names_stay_text_within_80_columns(host, ctl):
    host.tree.unpack("mlx4")
    host.tree.unpack("rxe")
    host.tree.rename("mlx4_0", "x" * 63)
    host.tree.write("rxe0", "parent", "e\033[31m\"vil".encode() + b"\xff\n")
    host.start()
    host.tree.link_down("x" * 63 + "/1")
    host.trapd.wait("rdmaPortDown")
    assert "x" * 63 + "/1 down" in ctl.text("status")
    assert "x" * 63 in ctl.text("alarms")
    assert 'e?[31m"vil?' in ctl.ports()["rxe0/1"]["interfaces"]


def test_colour_is_for_terminals_that_want_it(host, ctl):
    host.start("rxe")
    for no_colour, expected in ("", True), ("1", False):
        ctl.env["NO_COLOR"] = no_colour
        with on_terminal(ctl, "status") as output:
            wait_for(lambda: "rxe0/1" in output(), "the table")
            assert bool(COLOUR.search(output())) == expected


def test_watch_follows_a_link_and_keeps_to_the_screen(host, ctl):
    host.start("mlx5")
    with on_terminal(ctl, "status", "--watch", "--interval=50ms", rows=8) as output:
        wait_for(lambda: "9 of 9 ports" in output(), "a frame")
        host.tree.link_down("mlx5_0/1")
        wait_for(lambda: output().count("8 of 9 ports") > 1, "the link to go down")
        frame = output().split("\033[H")[-2]
    assert frame.count("\n") == 7 and "more lines" in frame


def test_watch_goes_on_without_the_daemon_and_finds_it_again(host, ctl):
    host.start("rxe")
    watch = Process(host.folder / "watch.log")
    watch.spawn(ctl.argv("status", "--watch", "--json", "--interval", "50ms"))

    def source():
        lines = watch.log.split("\n")[:-1]
        return lines and (bool((last := json.loads(lines[-1]))["daemon"]), len(last["ports"]))
    try:
        wait_equal(source, (True, 1))
        host.agent.stop()
        wait_equal(source, (False, 1))
        host.start()
        wait_equal(source, (True, 1))
    finally:
        watch.kill()


def test_alarms_lists_what_is_wrong_and_what_happened(host, ctl):
    host.start("mlx5")
    assert ctl.text("alarms") == "No active alarms No events"
    host.tree.link_down("mlx5_1/1")
    host.trapd.wait("rdmaPortDown")
    host.tree.link_up("mlx5_1/1")
    host.trapd.wait("rdmaPortUp")
    host.tree.link_down("mlx5_2/1")
    trap = host.trapd.wait("rdmaPortDown")
    wait_equal(lambda: ctl.json("alarms")["events_queued"], 0)

    report = ctl.json("alarms")
    assert [(a["id"], a["kind"], a["severity"], a["text"]) for a in report["alarms"]] == [
        (trap["rdmaEventAlarmId"], "link", "critical", trap["rdmaEventText"])]
    assert [(e["type"], e["entity"], e["delivery"]) for e in report["events"]] == [
        ("raise", "mlx5_1/1", "sent"), ("clear", "mlx5_1/1", "sent"), ("raise", "mlx5_2/1", "sent")]
    since = report["alarms"][0]["time"].replace("T", " ").replace("Z", " UTC")
    assert f"critical alarm 2 (link), since {since} {trap['rdmaEventText']}" in ctl.text("alarms")

    text = ctl.text("alarms")
    assert text.count(trap["rdmaEventText"]) == 1 and "mlx5_2/1 (link), as above" in text

    for _ in range(8):
        ctl.run("test-trap")
    assert "event 1," not in ctl.text("alarms") and "event 1," in ctl.text("alarms", "--all")


def test_clear_refuses_an_alarm_that_does_not_latch(host, ctl):
    host.start("mlx4")
    host.tree.link_down("mlx4_0/1")
    alarm = host.trapd.wait("rdmaPortDown")["rdmaEventAlarmId"]
    for name in alarm, "mlx4_0/1":
        message = ctl.run("clear", name, status=1).stderr
        assert "does not latch" in message and "rdma-snmpctl forget" in message
    assert "no active alarm" in ctl.run("clear", "99", status=1).stderr
    assert host.alarms() == [("link", "mlx4_0/1")]


def test_forget_drops_a_device_or_a_port_for_good(host, ctl):
    host.start("mlx4", "rxe")
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")
    host.tree.unplug("rxe0")
    host.trapd.wait("rdmaDeviceFault")
    assert "no device or port" in ctl.run("forget", "rxe", status=1).stderr

    assert "Forgot rxe0" in ctl.text("forget", "rxe0")
    host.trapd.wait("rdmaDeviceRecovered", "rxe0")
    assert ctl.json("forget", "mlx4_0/1")["forgotten"] == "mlx4_0/1"
    host.trapd.wait("rdmaPortUp", "mlx4_0/1")
    host.agent.stop()
    host.start()
    assert host.alarms() == [] and "rxe0/1" not in ctl.ports()
    host.expect_port("mlx4_0/1", Health="notMonitored")


def test_test_trap_goes_the_whole_way(host, ctl):
    host.start("rxe")
    report = ctl.json("test-trap", "--snmpd-config", host.snmpd.config_path)
    assert report["accepted"] and report["trap_sink"]
    assert host.trapd.wait("rdmaTestNotification")["rdmaEventSeq"] == report["sequence"]
    assert "snmpd accepted" in ctl.text("test-trap")


def test_test_trap_tells_where_it_got_stuck(host, ctl):
    host.snmpd.sinks = []
    host.start("rxe")
    assert "no trap sink" in ctl.text("test-trap", "--snmpd-config", host.snmpd.config_path)

    def outcome():
        return ctl.text("test-trap", "--timeout", "500ms", status=1)
    with host.snmpd.paused():
        wait_for(lambda: "is connected, but doesn't answer" in outcome(), "a hung snmpd")
    wait_equal(lambda: host.get("rdmaEventsQueued"), 0)
    host.snmpd.kill()
    wait_for(lambda: "is not connected" in outcome(), "a dead snmpd")
    host.snmpd.sinks = ["v2c"]
    host.snmpd.start()
    host.trapd.wait("rdmaTestNotification")


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "a command is needed"),
    (["stauts"], 2, 'did you mean "status"'),
    (["status", "--jsno"], 2, 'did you mean "--json"'),
    (["status", "-json"], 2, 'did you mean "--json"'),
    (["status", "--time", "1s"], 2, 'unknown setting "time"'),
    (["status", "mlx5_0", "mlx5_1"], 2, "unexpected argument"),
    (["status", "a\033[2J"], 1, 'no port, device or GPU "a?[2J"'),
    (["status", "--since", "/nonexistent"], 2, "No such file"),
    (["status", "--since", "a", "--watch"], 2, "neither --watch nor a name"),
    (["top", "--count", "0"], 2, "not a number from 1 on"),
    (["forget", "a", "b"], 2, 'unexpected argument "b"'),
    (["forget", ""], 2, "unexpected argument"),
    (["status", "--json=yes"], 2, "takes no value"),
    (["status", "--interval"], 2, "needs a value"),
    (["status", "--interval", "0"], 2, "not a duration"),
    (["status", "--lifespan", "soon"], 2, "not a duration"),
    (["alarms", "--watch"], 2, "for status only"),
    (["forget"], 2, "forget NAME"),
    (["doctor", "--snmpd-config", "/nonexistent"], 2, "No such file"),
    (["status", "--sysfs", "/nonexistent"], 2, "No such file"),
    (["alarms"], 1, "not running"),
    (["--timeout=1s", "--Hold_Down", "1s", "alarms", "--all"], 1, "not running"),
    (["test-trap"], 1, "not running"),
])
def test_what_cannot_be_done_gets_a_reason(ctl, words, status, message):
    done = ctl.run(*words, status=status)
    assert message in done.stderr and not done.stdout


def test_every_command_on_alarms_has_json_and_keeps_text_as_text(host, ctl):
    host.start("rxe")
    odd = "a\033[2J%s\"$(b)"
    assert ctl.json("silence", "1h", "--reason", odd)["silence"]["reason"] == 'a?[2J%s"$(b)'
    for words in ["status"], ["status", "rxe0"], ["alarms"]:
        assert 'a?[2J%s"$(b)' in ctl.text(*words)
    assert ctl.json("check")["health"] == "ok" and ctl.json("repaired", "rxe0")["ended"] == []
    assert len(ctl.json("unsilence")["ended"]) == 1
    for command in "repaired", "unsilence", "forget", "status":
        assert 'a?[2J%s"$(b)' in ctl.run(command, odd, status=1).stderr


def test_help_names_every_command(ctl):
    text = ctl.text("--help")
    for command in ("status top check alarms silence unsilence baseline doctor test-trap clear "
                    "repaired forget capture").split():
        assert f" {command} " in text
