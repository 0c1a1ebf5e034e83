"""Changes and faults of class/infiniband, with no sample to come."""

import errno

from harness import wait_equal, wait_for
from harness.idle import wait_asleep


def wait_indexed(host, device):
    """Without a request, which would have the devices listed."""
    wait_for(lambda: device in (host.agent.state_dir / "state").read_text(), "its index")


def test_a_device_that_leaves_without_an_event_is_found_gone(host):
    """As one does that moves to another network namespace; its open files still answer."""
    host.start("mlx4", sample_interval="1h")
    host.tree.unpack("irdma")
    wait_indexed(host, "irdma0")
    wait_asleep(host.agent)
    (host.tree.root / "class").rename(host.tree.root / "elsewhere")
    assert host.trapd.wait("rdmaDeviceFault", "mlx4_0")["rdmaDeviceStatus"] == "gone"


def test_a_listing_that_failed_is_tried_again(host, view):
    host.start("mlx4", sample_interval="1h")
    view.fail("/class/infiniband", errno.EIO, "list")
    host.agent.reload()
    host.agent.wait_log("cannot list")
    wait_asleep(host.agent)
    host.tree.unpack("irdma")
    view.heal()
    wait_indexed(host, "irdma0")
    assert host.trapd.names() == []


def test_a_listing_that_hangs_makes_health_unknown_until_it_returns(host, view):
    host.start("mlx4", sample_interval="1h")
    view.hang("/class/infiniband", operation="list")
    host.agent.wait_log("class/infiniband hangs")
    wait_equal(lambda: host.get("rdmaHealth"), "unknown")
    view.heal()
    wait_equal(lambda: host.get("rdmaHealth"), "ok")
    assert host.agent.log.count("hangs") == 1 and host.trapd.names() == []
