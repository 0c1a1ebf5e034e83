"""What the kernel's drivers do on some hosts, and the plain fixtures don't. See docs/drivers.md."""

import re

import pytest

from harness import wait_equal, wait_for

BOND = "mlx5_bond_0/1"
# What mlx5 prints for an Ethernet port on which no protocol is running.
PLACEHOLDER = "40 Gb/sec (4X QDR)"


def write_netdev(host, name, **files):
    for file, value in files.items():
        host.tree.write(".", f"../net/{name}/{file}", value)


@pytest.mark.parametrize("member", [{"speed": -1}, {"operstate": "down"}],
                         ids=["cable pulled", "interface down"])
def test_a_bond_without_its_first_member_has_no_known_speed(host, member):
    """Were the placeholder learnt as the best speed, the repaired bond would stay degraded."""
    host.tree.unpack("mlx5")  # whose bond doesn't show its members
    host.tree.write(BOND, "rate", "25 Gb/sec (1X EDR)")
    host.start(ports=1, device_include="bond").expect_port(BOND, Speed=25000)
    write_netdev(host, "eth0", **member)
    host.tree.write(BOND, "rate", PLACEHOLDER)
    host.expect_port(BOND, State="active", Speed=0, Width=None)
    write_netdev(host, "eth0", speed=25000, operstate="up")
    host.tree.write(BOND, "rate", "25 Gb/sec (1X EDR)")
    host.expect_port(BOND, Speed=25000, Health="ok")
    assert host.events() == []


@pytest.mark.parametrize("member", [{"speed": 40000}, {}], ids=["confirmed", "not denied"])
def test_a_link_that_does_run_at_the_placeholders_speed(host, member):
    host.tree.unpack("mlx5")
    write_netdev(host, "eth0", **member)
    host.tree.write(BOND, "rate", PLACEHOLDER)
    host.start(ports=1, device_include="bond").expect_port(BOND, Speed=40000, Width=4)


def test_representors_are_not_the_uplinks_interfaces(host):
    """In switchdev mode they hang under the same PCI function, and can sort before the uplink."""
    host.tree.unpack("mlx5-sriov")
    host.tree.write("mlx5_0/1", "link_layer", "Ethernet")
    write_netdev(host, "ib0", phys_port_name="p0")
    for index, (name, role) in enumerate({"eth0": "pf0vf0", "eth1": "c1pf0sf8"}.items(), 50):
        folder = host.tree.path("mlx5_0", "device/net") / name
        folder.mkdir()
        (folder / "phys_port_name").write_text(f"{role}\n")
        (folder / "ifindex").write_text(f"{index}\n")
    host.start().expect_port("mlx5_0/1", Interfaces="ib0", IfIndex=2)


def test_a_sub_function_raises_nothing_and_just_leaves(host):
    host.tree.unpack("mlx5-sriov")
    folder = host.tree.path("mlx5_1").resolve()
    function = host.tree.path("mlx5_0", "device").resolve() / "mlx5_core.sf.2"
    (function / "infiniband").mkdir(parents=True)
    (function / "sfnum").write_text("88\n")
    folder = folder.rename(function / "infiniband/mlx5_1")
    for link, target in (folder / "device", function), (host.tree.path("mlx5_1"), folder):
        link.unlink()
        link.symlink_to(target)
    host.start().expect_device("mlx5_1", PciAddress="0000:18:00.0", VendorId="0x15b3")
    host.tree.link_down("mlx5_1/1")
    host.expect_port("mlx5_1/1", State="down", Health="notMonitored")
    host.tree.unplug("mlx5_1")
    wait_equal(lambda: list(host.column("rdmaDeviceName").values()), ["mlx5_0"])
    assert host.events() == []


def test_hfi1_counts_no_unicast_packets(host):
    host.start("hfi1").expect_port("hfi1_0/1", InPkts=91000003, InMulticastPkts=1200,
                                   InUnicastPkts=None, OutUnicastPkts=None, SaturatedCounters="")


def test_an_ethernet_ports_speed_is_its_netdevs_where_the_rate_is_capped(host):
    host.tree.unpack("bnxt_re")
    host.tree.write("bnxt_re0/1", "rate", "100 Gb/sec (4X EDR)")
    netdev = host.start().expect_port("bnxt_re0/1", Speed=100000)["rdmaPortInterfaces"]
    write_netdev(host, netdev, speed=400000)
    host.expect_port("bnxt_re0/1", Speed=400000, Width=None)
    write_netdev(host, netdev, speed=-1)
    host.expect_port("bnxt_re0/1", Speed=0, Health="ok")
    write_netdev(host, netdev, speed=200000)
    assert host.trapd.wait("rdmaPortDegraded")["rdmaPortSpeed"] == 200000


def test_a_rate_that_an_earlier_release_learnt_is_not_expected_of_the_netdev(host):
    host.tree.unpack("bnxt_re")
    host.tree.write("bnxt_re0/1", "rate", "100 Gb/sec (4X EDR)")
    netdev = host.start().expect_port("bnxt_re0/1", Speed=100000)["rdmaPortInterfaces"]
    host.agent.stop()
    state = host.agent.state_dir / "state"
    state.write_text(re.sub(r"(?m)^card\t.*\n", "", state.read_text()))
    write_netdev(host, netdev, speed=50000)
    host.start().expect_port("bnxt_re0/1", Speed=50000, Health="ok")
    assert host.events() == []


def test_efa_has_the_state_of_its_netdevs_carrier(host):
    host.tree.unpack("efa")
    netdev = host.tree.path("efa_0", "device").resolve() / "net/eth1"
    netdev.mkdir(parents=True)
    (host.tree.root / "class/net").mkdir()
    (host.tree.root / "class/net/eth1").symlink_to(netdev)
    host.start().expect_port("efa_0/1", State="active", Interfaces="eth1", Health="ok")
    write_netdev(host, "eth1", carrier=0)
    host.trapd.wait("rdmaPortDown", "efa_0/1")
    host.settle()
    assert host.trapd.names() == ["rdmaPortDown"]
    write_netdev(host, "eth1", carrier=1)
    host.trapd.wait("rdmaPortUp", "efa_0/1")


def test_the_health_reason_tells_of_a_port_whose_errors_cannot_be_seen(host):
    host.start("mlx4", "efa", counter_include="symbol_error, link_downed")
    wait_for(lambda: "none of the counters" in host.port("mlx4_0/1")["rdmaPortHealthReason"],
             "the reason")
    host.expect_port("efa_0/1", Health="ok", HealthReason="")
    host.agent.reload(counter_include="symbol_error|link_downed")
    host.expect_port("mlx4_0/1", Health="ok", HealthReason="")
