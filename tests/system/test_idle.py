"""What an agent that nobody polls costs, and that it misses nothing while it sleeps."""

import time

import pytest

from harness import wait_for
from harness.idle import wait_asleep, wakeups

PORT = "mlx4_0/1"


@pytest.fixture
def sleeping(host):
    """With no sample to come, only a link check can wake it."""
    host.start("mlx4", sample_interval="1h")
    wait_asleep(host.agent)
    return host


def start_a_hold_down(host):
    host.agent.reload(hold_down="1h")
    host.tree.set_state(PORT, "init")
    host.expect_port(PORT, Health="unknown")


def raise_a_flap(host):
    host.agent.reload(flap="1/1h")
    host.tree.link_down(PORT)
    host.trapd.wait("rdmaPortFlapping", PORT)


def raise_a_threshold(host):
    host.expect_port(PORT, Health="ok")
    host.tree.add(PORT, "counters/symbol_error", 200)
    host.expect_port(PORT, Health="warning")


@pytest.mark.parametrize("prepare", [None, start_a_hold_down, raise_a_flap, raise_a_threshold])
def test_a_link_check_costs_one_wakeup_whatever_is_waited_for(sleeping, prepare):
    if prepare:
        prepare(sleeping)

    def wakes_once_a_check():
        began, before = time.monotonic(), wakeups(sleeping.agent)
        time.sleep(1)
        woken = wakeups(sleeping.agent) - before
        return 0 < woken <= (time.monotonic() - began) / 0.05 + 3
    wait_for(wakes_once_a_check, "a second with one wake-up for each link check")


def test_a_lost_link_wakes_it_and_it_sleeps_again(sleeping):
    for _ in range(2):
        sleeping.tree.link_down(PORT)
        sleeping.trapd.wait("rdmaPortDown", PORT)
        wait_asleep(sleeping.agent)
        sleeping.tree.link_up(PORT)
        sleeping.trapd.wait("rdmaPortUp", PORT)
        wait_asleep(sleeping.agent)


def test_a_device_that_leaves_wakes_it(sleeping):
    sleeping.tree.unplug("mlx4_0")
    assert sleeping.trapd.wait("rdmaDeviceFault", "mlx4_0")["rdmaDeviceStatus"] == "gone"


def test_a_device_that_arrives_wakes_it(sleeping):
    sleeping.tree.unpack("irdma")
    wait_for(lambda: "irdma0" in (sleeping.agent.state_dir / "state").read_text(), "its index")


def test_devices_are_followed_in_a_class_folder_that_was_made_anew(sleeping):
    tree = sleeping.tree
    old = tree.devices.rename(tree.root / "class/old")
    sleeping.trapd.wait("rdmaDeviceFault", "mlx4_0")
    tree.devices.mkdir()
    sleeping.settle()
    (old / "mlx4_0").rename(tree.path("mlx4_0"))
    sleeping.trapd.wait("rdmaDeviceRecovered", "mlx4_0")


def test_a_hold_down_ends_without_a_sample(sleeping):
    sleeping.agent.reload(hold_down="500ms")
    wait_asleep(sleeping.agent)
    sleeping.tree.set_state(PORT, "init")
    assert "subnet manager" in sleeping.trapd.wait("rdmaPortDown", PORT)["rdmaEventText"]


def test_flapping_ends_without_a_sample(sleeping):
    sleeping.agent.reload(flap="1/1s")
    sleeping.tree.link_down(PORT)
    sleeping.trapd.wait("rdmaPortFlapping", PORT)
    sleeping.tree.link_up(PORT)
    sleeping.trapd.wait("rdmaPortStable", PORT)


def test_a_read_error_is_counted_once(sleeping):
    before = sleeping.get("rdmaReadErrors")
    sleeping.tree.write(PORT, "state", "nonsense")
    sleeping.agent.wait_log("nonsense")
    sleeping.tree.set_state(PORT, "active")
    wait_asleep(sleeping.agent)
    counted = sleeping.get("rdmaReadErrors")
    wait_asleep(sleeping.agent)
    assert before < counted == sleeping.get("rdmaReadErrors")


def test_a_host_without_devices_sleeps(host):
    host.start(sample_interval="1h")
    wait_asleep(host.agent)
    assert host.get("rdmaDeviceCount") == 0
