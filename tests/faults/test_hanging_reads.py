"""Reads that block in a card's firmware queue, or crawl."""

import errno
import os
import signal
import time
from pathlib import Path

import pytest

from fault_view import glob_of
from harness import Agent, wait_for
from harness.idle import wait_asleep

STUCK_AFTER_S = 5
FIRMWARE_TIMEOUT_S = 60
# The agent waits 0.4 s at most for a device, so this much tells a wait from a busy machine.
UNDELAYED_S = 0.3
HEALTHY = "mlx5_bond_0/1"


def threads(host):
    return len(os.listdir(f"/proc/{host.agent.pid}/task"))


def assert_requests_do_not_wait(host):
    def undelayed():
        time.sleep(0.6)  # not part of a walk, which may be spared the wait
        began = time.monotonic()
        host.get("rdmaPortCount")
        return time.monotonic() - began < UNDELAYED_S
    wait_for(undelayed, "a request that doesn't wait for the device")


def assert_fresh_and_alarming(host, port):
    host.tree.add(port, "counters/port_rcv_data", 1000)
    host.expect_port(port, InOctets=int(host.tree.read(port, "counters/port_rcv_data")) * 4)
    host.tree.link_down(port)
    host.trapd.wait("rdmaPortDown", port)
    host.tree.link_up(port)
    host.trapd.wait("rdmaPortUp", port)


@pytest.mark.parametrize("count, seconds", [
    (1, 0),
    pytest.param(1, FIRMWARE_TIMEOUT_S, marks=pytest.mark.slow),
    pytest.param(8, FIRMWARE_TIMEOUT_S, marks=pytest.mark.slow),
])
def test_hanging_devices_hold_up_nothing_and_recover(host, view, count, seconds):
    hung = [f"mlx5_{n}" for n in range(count)]
    host.start("mlx5", link_interval="500ms", sample_interval="5s", lifespan="100ms",
               health_disable="flap", notify_limit="off")
    indexes, threads_before = host.column("rdmaDeviceName"), threads(host)
    for device in hung:
        view.hang(glob_of(device))
    began = time.monotonic()

    assert_fresh_and_alarming(host, HEALTHY)
    for device in hung:
        assert host.trapd.wait("rdmaDeviceFault", device)["rdmaDeviceStatus"] == "stuck"
        host.expect_device(device, Status="stuck", Health="critical")
        host.expect_port(f"{device}/1", State="unknown", Health="unknown", InOctets=None)
    while True:
        assert_fresh_and_alarming(host, HEALTHY)
        assert_requests_do_not_wait(host)
        wait_for(lambda: threads(host) <= threads_before + count, "one thread for each hang")
        if time.monotonic() > began + seconds:
            break
        time.sleep(4)
    for device in hung:
        assert len([read for read in view.reads(glob_of(device)) if read.seconds > began]) <= 1

    view.heal()
    for device in hung:
        host.trapd.wait("rdmaDeviceRecovered", device)
        host.expect_port(f"{device}/1", State="active", Health="ok")
        assert host.trapd.names(device) == ["rdmaDeviceFault", "rdmaDeviceRecovered"]
        assert host.trapd.names(f"{device}/1") == []
    assert_fresh_and_alarming(host, "mlx5_0/1")
    assert host.column("rdmaDeviceName") == indexes
    wait_for(lambda: threads(host) <= threads_before, "the extra threads to end")


@pytest.mark.parametrize("hung, healthy", [("irdma0", "mlx4_0/1"), ("mlx4_0", "irdma0/1")])
def test_a_hang_wakes_a_sleeping_loop(host, view, hung, healthy):
    """Whether it is the first or the last in a round of link checks."""
    host.start("mlx4", "irdma", sample_interval="1h", expect_up="no-such-port")
    host.agent.wait_log("no-such-port")  # after this the loop has nothing scheduled
    wait_asleep(host.agent)
    view.hang(glob_of(hung))
    began = time.monotonic()
    wait_for(lambda: sum(read.seconds > began for read in view.reads(glob_of(healthy))) > 10,
             "link checks of the healthy port")
    times = [read.seconds for read in view.reads(glob_of(healthy))]
    assert max(b - a for a, b in zip(times, times[1:])) < STUCK_AFTER_S
    assert host.trapd.wait("rdmaDeviceFault", hung)["rdmaDeviceStatus"] == "stuck"


@pytest.mark.slow
def test_on_a_large_host_a_counter_that_keeps_hanging_is_one_fault(host, view):
    """Its state answers between two hangs, which is no recovery."""
    host.tree.unpack("mlx5", copies=40, counters=False)
    host.start("mlx4", link_interval="500ms", sample_interval="2s")
    counter = glob_of("mlx4_0/1", "counters/symbol_error")
    view.delay(counter, STUCK_AFTER_S + 1)
    host.trapd.wait("rdmaDeviceFault", "mlx4_0")
    tries = len(view.reads(counter))
    wait_for(lambda: len(view.reads(counter)) > tries, "the next hang")
    host.settle()
    assert host.trapd.names("mlx4_0") == ["rdmaDeviceFault"]


@pytest.mark.slow
def test_a_card_that_hangs_with_all_its_functions(host, view):
    host.tree.unpack("mlx5", copies=40, counters=False)
    host.start("mlx4", link_interval="500ms", sample_interval="5s", lifespan="1s")
    view.hang(glob_of("mlx5_*"))
    wait_for(lambda: list(host.column("rdmaDeviceStatus").values()).count("stuck") == 40,
             "40 stuck devices")
    assert_fresh_and_alarming(host, "mlx4_0/1")


@pytest.mark.slow
def test_a_read_that_timed_out_once_leaves_no_hole(host, view):
    host.start("mlx4")
    view.hang(glob_of("mlx4_0/1", "counters/port_rcv_data"), then_error=errno.ETIMEDOUT)
    host.trapd.wait("rdmaDeviceFault", "mlx4_0")
    view.heal()
    host.trapd.wait("rdmaDeviceRecovered", "mlx4_0")
    assert host.port("mlx4_0/1")["rdmaPortInOctets"] == 52000000001 * 4


@pytest.mark.slow
def test_a_device_that_hangs_from_the_start(host, view):
    view.hang(glob_of("irdma0"))
    host.start("mlx4", "irdma", ports=2)
    assert_fresh_and_alarming(host, "mlx4_0/1")
    assert host.trapd.wait("rdmaDeviceFault", "irdma0")["rdmaDeviceStatus"] == "stuck"
    index = host.index("irdma0")
    view.heal()
    host.trapd.wait("rdmaDeviceRecovered", "irdma0")
    host.expect_device("irdma0", Health="ok", PciAddress="0000:31:00.0")
    assert host.index("irdma0") == index


@pytest.mark.slow
def test_a_device_that_is_removed_while_it_hangs(host, view):
    host.start("mlx4", "irdma")
    view.hang(glob_of("irdma0"))
    host.trapd.wait("rdmaDeviceFault", "irdma0")
    host.tree.unplug("irdma0")
    host.expect_device("irdma0", Status="gone")
    host.agent.reload()
    view.heal()
    host.tree.plug("irdma0")
    host.trapd.wait("rdmaDeviceRecovered", "irdma0")
    assert host.get("rdmaDeviceCount") == 2


@pytest.mark.slow
def test_the_agent_can_be_restarted_while_a_read_hangs(host, view):
    """The old process lingers until the read ends, with every descriptor that it had."""
    host.start("mlx4", "irdma")
    index = host.index("mlx4_0/1")
    view.hang(glob_of("irdma0"))
    host.trapd.wait("rdmaDeviceFault", "irdma0")
    old, host.agent = host.agent, Agent(host.folder, view.root, host.snmpd.agentx, "successor")
    try:
        old.signal(signal.SIGTERM)
        wait_for(lambda: not host.snmpd.serves_agent(), "the old agent to leave snmpd")
        wait_for(lambda: "\nState:\tZ" in Path(f"/proc/{old.pid}/status").read_text(), "its exit")
        host.snmpd.agent = host.agent
        host.start(state_dir=old.state_dir)
        assert old.running
        assert_fresh_and_alarming(host, "mlx4_0/1")
        assert host.index("mlx4_0/1") == index
    finally:
        view.heal()
        old.stop()


@pytest.mark.slow
def test_a_slow_device_is_not_stuck_and_not_waited_for(host, view):
    host.start("mlx4", "irdma")
    view.delay(glob_of("irdma0"), 0.2)  # a sample then takes over 10 s
    assert_fresh_and_alarming(host, "mlx4_0/1")
    for _ in range(3):
        assert_requests_do_not_wait(host)
    wait_for(lambda: host.get("rdmaSnapshotAge") > (STUCK_AFTER_S + 2) * 1000, "an old sample")
    assert host.trapd.names("irdma0") == []


@pytest.mark.slow
def test_a_wait_for_the_rtnl_lock_pages_only_after_hold_down(host, view):
    host.tree.unpack("mlx5-bond")
    host.start(hold_down="5s")
    view.hang("*/ens1f0/speed")
    wait_for(lambda: host.get("rdmaHealth") == "unknown", "the hang")
    view.heal()
    wait_for(lambda: host.get("rdmaHealth") == "ok", "a reading")
    assert host.events() == []

    view.hang("*/ens1f0/speed")
    assert "rtnl lock" in host.trapd.wait("rdmaDeviceFault", "mlx5_bond_1")["rdmaEventText"]


@pytest.mark.slow
def test_a_frozen_agent_does_not_blame_the_device(host, view):
    """As when a virtual machine migrates, or a job takes every core."""
    host.start("mlx4")
    # The hang stands for a reader that is given a core later than the main thread.
    view.hang(glob_of("mlx4_0"))
    time.sleep(0.5)
    with host.agent.paused():
        time.sleep(STUCK_AFTER_S + 0.5)
    time.sleep(0.5)
    view.heal()
    host.settle()
    assert host.events() == []
