"""Ports and devices that are not what they seem. See docs/drivers.md."""

import shutil
import uuid
from pathlib import Path

import pytest

from harness import wait_equal
from harness.ctl import Ctl

UPLINK = "mlx5_0/4"


def put(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{value}\n")


def roles(host):
    return list(host.column("rdmaPortRole").values())


def assert_silent(host):
    host.settle()
    assert host.events() == [] and host.trapd.names() == []


def replace_tree(host, *fixtures, **options):
    host.agent.stop()
    shutil.rmtree(host.tree.root)
    for name in fixtures:
        host.tree.unpack(name, **options)


def test_the_uplink_is_the_last_port(host):
    host.start("mlx5-switchdev")
    host.expect_port(UPLINK, Role="physical", Health="ok", Interfaces="uplink0")
    assert roles(host) == ["representor"] * 3 + ["physical"]
    assert host.get("rdmaPortsActive") == 1
    assert Ctl(host).text("status").startswith("ok: 1 of 1 port active")
    host.tree.link_down("mlx5_0/2")
    shutil.rmtree(host.tree.path("mlx5_0", "device/net/eth0"))
    host.agent.reload()
    assert_silent(host)
    host.tree.link_down(UPLINK)
    host.trapd.wait("rdmaPortDown", UPLINK)


def test_one_device_with_two_uplinks(host):
    """Their netdevs are the only evidence here: no function has a representor yet."""
    host.tree.unpack("mlx5-switchdev")
    put(host.tree.root / "class/net/eth0/phys_port_name", "p1")
    put(host.tree.path("mlx5_0/2", "gid_attrs/ndevs/0"), "uplink0")
    put(host.tree.path(UPLINK, "gid_attrs/ndevs/0"), "eth0")
    host.start(expect_ports=2).expect_port(UPLINK, Interfaces="eth0", Health="ok")
    assert roles(host) == ["representor", "physical"] * 2
    assert_silent(host)
    host.tree.link_down("mlx5_0/2")
    host.trapd.wait("rdmaPortDown", "mlx5_0/2")


def test_under_a_bond_the_second_functions_ports_follow_the_uplink(host):
    host.tree.unpack("mlx5-switchdev")
    put(host.tree.path("mlx5_0/2", "gid_attrs/ndevs/0"), "uplink0")
    host.start(expect_ports=1).expect_port("mlx5_0/2", Health="ok")
    assert roles(host) == ["representor", "physical", "representor", "representor"]


def test_without_evidence_every_port_is_monitored(host):
    host.tree.unpack("mlx5-switchdev")
    shutil.rmtree(host.tree.path("mlx5_0", "device/net/eth0"))
    host.start().expect_port("mlx5_0/2", Health="ok")
    assert roles(host) == ["physical"] * 4


@pytest.mark.parametrize("fixture, port", [("mlx5-switchdev", "mlx5_0/2"),
                                           ("mlx5-planes", "smi0/3"), ("mlx5-sriov", "mlx5_1/1")])
def test_expect_up_wins_over_the_role(host, fixture, port):
    host.start(fixture, expect_up=f"^{port}$").expect_port(port, Health="ok")
    host.tree.link_down(port)
    host.trapd.wait("rdmaPortDown", port)


def test_a_pattern_for_the_cards_leaves_their_virtual_functions_alone(host):
    """As in release 0.1.0. A line of its own still wins, also across a restart."""
    host.tree.unpack("mlx5-sriov")
    host.tree.link_down("mlx5_1/1")
    host.start(expect_up=".", hold_down="500ms").expect_port("mlx5_1/1", Health="notMonitored")
    assert_silent(host)
    host.agent.reload(expect_up=[".", "^mlx5_1/"])
    host.trapd.wait("rdmaPortDown", "mlx5_1/1")
    host.agent.stop()
    host.start().settle()
    assert host.trapd.names() == ["rdmaPortDown"]
    host.agent.reload(expect_up=".")
    assert host.trapd.wait("rdmaPortUp", "mlx5_1/1")["rdmaEventClearReason"] == "notWatched"


def test_a_change_of_mode_raises_nothing(host):
    def restart(switchdev):
        replace_tree(host, "mlx5-switchdev")
        if not switchdev:
            for folder in "device/net/eth0", "ports/2", "ports/3", "ports/4":
                shutil.rmtree(host.tree.path("mlx5_0", folder))
            host.tree.link_up("mlx5_0/1")
        host.start().expect_port(UPLINK if switchdev else "mlx5_0/1", Health="ok")
    for switchdev in False, True, False:
        restart(switchdev)
    assert_silent(host)


@pytest.mark.parametrize("name", ["smi0", "ibp24s0x"])
def test_planes_are_no_cables(host, name):
    host.tree.unpack("mlx5-planes")
    host.tree.rename("smi0", name)
    host.start(expect_ports=2)
    assert host.trapd.wait("rdmaPortsMissing")["rdmaEventValue"] == 1
    assert sorted(roles(host)) == ["physical"] + ["plane"] * 4
    assert host.get("rdmaPortsActive") == 1
    for port in host.tree.ports():
        host.tree.link_down(port)
    host.trapd.wait("rdmaPortDown")
    host.tree.unplug(name)
    host.tree.unplug("mlx5_0")
    host.trapd.wait("rdmaDeviceFault")
    host.settle()
    assert host.alarms() == [("device", "mlx5_0"), ("link", "mlx5_0/1"), ("ports", "host")]
    assert len(host.trapd.names()) == 3


def add_auxiliary_device(host, shared):
    """As mlx5_core makes it, with mlx5_ib bound."""
    folder = host.tree.path("mlx5_0", "device").resolve() / "mlx5_core.rdma.0"
    folder.mkdir()
    (folder / "driver").symlink_to("../../../../bus/auxiliary/drivers/mlx5_ib.rdma")
    put(host.tree.root / "module/ib_core/parameters/netns_mode", "Y" if shared else "N")
    return folder


def test_a_lent_card_is_not_gone_until_it_fails(host):
    host.tree.unpack("mlx5", copies=2, counters=False)
    auxiliary = add_auxiliary_device(host, shared=False)
    host.start(expect_ports=2).expect_port("mlx5_0/1", Health="ok")
    host.tree.unplug("mlx5_0")
    host.expect_device("mlx5_0", Status="away", Health="notMonitored")
    host.agent.stop()
    host.start(ports=2).expect_device("mlx5_0", Status="away")
    host.tree.plug("mlx5_0")
    host.expect_port("mlx5_0/1", Health="ok")
    host.tree.unplug("mlx5_0")
    host.expect_device("mlx5_0", Status="away")
    assert_silent(host)
    shutil.rmtree(auxiliary)
    assert host.trapd.wait("rdmaDeviceFault", "mlx5_0")["rdmaDeviceStatus"] == "gone"


@pytest.mark.parametrize("shared, expect_up", [(True, None), (False, "mlx5_0")],
                         ids=["no device can be lent", "expect-up"])
def test_a_bound_driver_is_not_always_an_excuse(host, shared, expect_up):
    host.tree.unpack("mlx5", copies=1, counters=False)
    add_auxiliary_device(host, shared)
    host.start(expect_up=expect_up).expect_port("mlx5_0/1", Health="ok")
    host.tree.unplug("mlx5_0")
    host.trapd.wait("rdmaDeviceFault", "mlx5_0")


def test_a_device_whose_driver_is_at_work_gets_hold_down_to_return(host):
    host.tree.unpack("mlx5", copies=1, counters=False)
    auxiliary = add_auxiliary_device(host, shared=True)
    host.start(hold_down="1h").expect_port("mlx5_0/1", Health="ok")
    host.tree.unplug("mlx5_0")
    host.expect_device("mlx5_0", Status="gone", Health="unknown")
    assert_silent(host)
    shutil.rmtree(auxiliary)
    host.trapd.wait("rdmaDeviceFault", "mlx5_0")


@pytest.mark.parametrize("driver", ["hv_netvsc", "virtio_net"])
def test_only_the_function_below_netvsc_may_be_taken_for_servicing(host, driver):
    host.tree.unpack("mlx5", copies=1, counters=False)
    synthetic = host.tree.root / "class/net/eth0"
    (synthetic / "device").mkdir(parents=True)
    (synthetic / "device/driver").symlink_to(f"../../../../bus/vmbus/drivers/{driver}")
    master = host.tree.root / "class/net/ib0/master"
    master.symlink_to(synthetic)
    host.start().expect_port("mlx5_0/1", Health="ok")
    if driver != "hv_netvsc":
        host.tree.unplug("mlx5_0")
        host.trapd.wait("rdmaDeviceFault", "mlx5_0")
        return
    assert roles(host) == ["accelerator"]
    master.unlink()  # it goes before the device does
    host.agent.reload(hold_down="1h")
    host.tree.link_down("mlx5_0/1")
    host.expect_port("mlx5_0/1", State="down", Role="accelerator")
    host.tree.unplug("mlx5_0")
    host.expect_device("mlx5_0", Status="away")
    host.agent.stop()
    host.start(ports=1, hold_down=0).expect_device("mlx5_0", Status="away")
    assert_silent(host)


def set_guids(host, *guids):
    for n, guid in enumerate(guids):
        host.tree.write(f"mlx5_{n}", "node_guid", f"0200:0099:0000:{guid:04x}")


def start_cards(host, *guids, reboot=False, **options):
    """The first card is in the first slot, and so on."""
    replace_tree(host, "mlx5", copies=len(guids), counters=False)
    set_guids(host, *guids)
    if reboot:
        into_another_boot(host)
    return host.start(**options)


def into_another_boot(host):
    state = host.agent.state_dir / "state"
    this_boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    state.write_text(state.read_text().replace(this_boot, str(uuid.UUID(int=1))))


def test_an_index_follows_the_card_and_else_the_slot(host):
    start_cards(host, 1, 2, 3)
    before = [host.index(f"mlx5_{n}") for n in range(3)]
    start_cards(host, 2, 1, 9, reboot=True)
    assert [host.index(f"mlx5_{n}") for n in (1, 0, 2)] == before
    assert_silent(host)


def test_a_card_in_a_new_slot_keeps_its_index(host):
    host.start("mlx5-sriov")
    index = host.index("mlx5_0")
    guid = host.tree.read("mlx5_0", "node_guid")
    replace_tree(host, "mlx5", copies=1, counters=False)
    host.tree.write("mlx5_0", "node_guid", guid)
    host.start().expect_device("mlx5_0", PciAddress="0001:00:00.0", Health="ok")
    assert host.index("mlx5_0") == index
    assert_silent(host)


@pytest.mark.parametrize("alarmed", [False, True], ids=["healthy", "with a queued alarm"])
def test_state_from_another_machines_disk_image_is_dropped(host, alarmed):
    start_cards(host, 1, 2, 3).expect_port("mlx5_2/1", Health="ok")
    if alarmed:
        host.snmpd.stop()
        host.tree.link_down("mlx5_0/1")
        host.agent.wait_log("link is down")
    replace_tree(host, "mlx5", copies=2, counters=False)
    set_guids(host, 11, 12)
    host.tree.write("mlx5_0/1", "rate", "200 Gb/sec (4X HDR)")
    host.tree.link_down("mlx5_1/1")
    into_another_boot(host)
    host.start(hold_down="500ms")
    wait_equal(lambda: host.get("rdmaHealth"), "ok")
    host.settle()
    assert host.trapd.names() == ["rdmaAlarmsReset"] * alarmed
    host.tree.link_down("mlx5_0/1")
    host.trapd.wait("rdmaPortDown", "mlx5_0/1")


def test_a_restart_does_not_make_a_disk_images_state_our_own(host):
    start_cards(host, 1, 2).expect_port("mlx5_1/1", Health="ok")
    start_cards(host, 11, reboot=True, ports=2, hold_down="1h").expect_port("mlx5_0/1", Health="ok")
    host.agent.stop()
    host.start(hold_down="500ms")
    assert_silent(host)


@pytest.mark.parametrize("fault, raised, cleared", [
    ("unplug", "rdmaDeviceFault", "rdmaDeviceRecovered"),
    ("link_down", "rdmaPortDown", "rdmaPortUp")])
def test_replacing_the_only_card_clears_its_alarm(host, fault, raised, cleared):
    index = start_cards(host, 1).index("mlx5_0")
    host.expect_port("mlx5_0/1", Health="ok")
    getattr(host.tree, fault)("mlx5_0" if fault == "unplug" else "mlx5_0/1")
    alarm = host.trapd.wait(raised)["rdmaEventAlarmId"]
    host.settle()
    start_cards(host, 2, reboot=True, hold_down="500ms")
    assert host.trapd.wait(cleared)["rdmaEventAlarmId"] == alarm
    assert host.trapd.names() == [raised, "rdmaAlarmsReset", cleared]
    assert host.index("mlx5_0") == index and host.alarms() == []


@pytest.mark.parametrize("left", [(), (7, 2)], ids=["all have died", "one replaced, one dead"])
def test_a_host_that_has_lost_cards_over_a_reboot_still_alarms(host, left):
    start_cards(host, 1, 2, 3)
    replace_tree(host, *["mlx5"] * bool(left), copies=len(left), counters=False)
    host.tree.root.mkdir(exist_ok=True)
    set_guids(host, *left)
    into_another_boot(host)
    host.start(ports=3).trapd.wait("rdmaDeviceFault", "mlx5_2")


def test_a_pattern_of_expect_up_that_matches_no_port(host):
    host.tree.unpack("mlx5", copies=3, counters=False)
    host.tree.unplug("mlx5_2")
    host.start(expect_up=["^mlx5_[01]/", "^mlx5_2/"])
    trap = host.trapd.wait("rdmaExpectedPortAbsent", "host")
    assert trap["rdmaEventSeverity"] == "warning" and "^mlx5_2/" in trap["rdmaEventText"]
    host.agent.stop()
    host.start().agent.reload()
    host.tree.plug("mlx5_2")
    host.trapd.wait("rdmaExpectedPortFound", "host")
    wait_equal(lambda: host.get("rdmaHealth"), "ok")
    assert len(host.trapd.names()) == 2
