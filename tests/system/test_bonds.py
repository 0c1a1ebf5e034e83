"""A port on a bond: its members, its speed, and the alarm on a member that doesn't work."""

import pytest

from harness import wait_equal
from harness.ctl import Ctl

PORT = "mlx5_bond_1/1"


@pytest.fixture
def host(host):
    host.tree.unpack("mlx5-bond")
    return host


def write(host, netdev, file, value):
    host.tree.write(".", f"../net/{netdev}/{file}", value)


def states(host):
    return list(host.column("rdmaBondMemberState").values())


def test_members_are_served(host):
    host.start().expect_port(PORT, Speed=200000, Width=None, Health="ok")
    assert list(host.table("rdmaBondMemberTable").values()) == [
        {"rdmaBondMemberName": name, "rdmaBondMemberBond": "bond1", "rdmaBondMemberIfIndex": index,
         "rdmaBondMemberState": "active", "rdmaBondMemberSpeed": 100000}
        for name, index in (("ens1f0", 2), ("ens1f1", 4))]
    assert Ctl(host).ports()[PORT]["bond"] == {"name": "bond1", "members": [
        {"name": name, "state": "active", "speed_mbps": 100000} for name in ("ens1f0", "ens1f1")]}


@pytest.mark.parametrize("file, bad, good, state", [
    ("bonding_slave/mii_status", "down", "up", "down"),
    ("operstate", "lowerlayerdown", "up", "down"),
    ("bonding_slave/ad_aggregator_id", 2, 1, "notAggregated"),
    ("bonding_slave/state", "backup", "active", "notAggregated")])
def test_a_lost_member_is_one_alarm(host, file, bad, good, state):
    host.start(expect_speed="200G").expect_port(PORT, Speed=200000, Health="ok")
    write(host, "ens1f0", file, bad)
    host.tree.write(PORT, "rate", "40 Gb/sec (4X QDR)")
    trap = host.trapd.wait("rdmaBondDegraded", PORT)
    assert "ens1f0" in trap["rdmaEventText"] and "ens1f1" not in trap["rdmaEventText"]
    assert (trap["rdmaEventValue"], trap["rdmaEventLimit"]) == (1, 2)
    host.expect_port(PORT, Speed=100000, Health="warning")
    assert states(host) == [state, "active"]
    write(host, "ens1f0", file, good)
    host.expect_port(PORT, Speed=200000, Health="ok")
    host.trapd.wait("rdmaBondRestored", PORT)
    assert host.trapd.names() == ["rdmaBondDegraded", "rdmaBondRestored"]


@pytest.mark.parametrize("policy, second",
                         [("active-backup 1", "backup"), ("broadcast 3", "active")])
def test_modes_that_carry_one_members_speed(host, policy, second):
    write(host, "bond1", "bonding/mode", policy)
    write(host, "ens1f1", "bonding_slave/state", second)
    host.start().expect_port(PORT, Speed=100000, Health="ok")
    assert states(host) == ["active", "standby" if second == "backup" else "active"]
    host.settle()
    assert host.events() == []


def test_a_member_that_is_taken_out_leaves_a_slow_port(host):
    host.start().expect_port(PORT, Speed=200000)
    write(host, "bond1", "bonding/slaves", "ens1f1")
    host.trapd.wait("rdmaPortDegraded", PORT)
    assert list(host.column("rdmaBondMemberName").values()) == ["ens1f1"]


@pytest.mark.parametrize("way", ["vlan", "master"])
def test_a_bond_is_found_from_a_vlan_or_a_member(host, way):
    net = host.tree.root / "class/net"
    if way == "vlan":
        (net / "vlan7").mkdir()
        (net / "vlan7/lower_bond1").symlink_to("../bond1")
    else:
        (net / "ens1f0/master").symlink_to(net / "bond1")
    host.tree.write(PORT, "gid_attrs/ndevs/0", "vlan7" if way == "vlan" else "ens1f0")
    host.start().expect_port(PORT, Speed=200000)


def test_members_with_ports_of_their_own_are_those_ports_concern(host):
    other = host.tree.path("mlx5_bond_1", "device").resolve().with_suffix(".1")
    (other / "infiniband/mlx5_9").mkdir(parents=True)
    (host.tree.root / "class/net/ens1f1/device").symlink_to(other)
    write(host, "ens1f1", "bonding_slave/mii_status", "down")
    host.start().expect_port(PORT, Speed=100000, Health="ok")
    wait_equal(lambda: states(host), [])
