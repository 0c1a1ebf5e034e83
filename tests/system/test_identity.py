"""What the device and port tables say of a host."""

import os
import shutil

from harness import wait_equal


def test_a_device_row(host):
    host.start("mlx5")
    host.expect_device(
        "mlx5_4", Status="present", Health="ok", HealthReason="", NodeType="ca",
        NodeGuid="0200:0005:0000:0004", SystemGuid="0200:0005:0000:0004",
        Description="gpu017 mlx5_4", VendorId="0x15b3", ProductId="0x1021", Model="MT4129",
        BoardId="MT_0000000838", FirmwareVersion="28.43.1014", Driver="mlx5_core",
        DriverVersion="24.10-1.1.4", PciAddress="0000:9a:00.0", NumaNode=1,
        IsVirtualFunction="false", PcieSpeed=32000, PcieMaxSpeed=32000, PcieWidth=16,
        PcieMaxWidth=16, Vendor="NVIDIA (Mellanox)")


def test_port_rows(host):
    host.start("mlx5")
    device = host.index("mlx5_2")
    assert host.index("mlx5_2/1") == device * 1000 + 1
    host.expect_port(
        "mlx5_2/1", DeviceIndex=device, Number=1, LinkLayer="infiniband", State="active",
        PhysState="linkUp", Speed=400000, Width=4, Lid=0x13, SmLid=1, Interfaces="ib2", IfIndex=4,
        Gid="fe80:0000:0000:0000:0200:0005:0000:0002", CounterLifespan=12, Health="ok",
        HealthReason="")
    bond = host.expect_port("mlx5_bond_0/1", LinkLayer="ethernet", Speed=100000, Width=2, Lid=0)
    assert "bond0" in bond["rdmaPortInterfaces"].split(",")


def test_scalars(host):
    host.tree.unpack("mlx5")
    host.tree.link_down("mlx5_3/1")
    host.start("mlx4", lifespan="1.5 s")
    expected = {"rdmaDeviceCount": 10, "rdmaPortCount": 11, "rdmaPortsActive": 10,
                "rdmaAlarmCount": 0, "rdmaSnapshotLifespan": 1500, "rdmaReadErrors": 0,
                "rdmaLastEventSeq": 0, "rdmaHealth": "ok"}
    wait_equal(lambda: host.snmpd.get_many(expected), expected)
    assert host.get("rdmaAgentVersion") in host.agent.run("--version").stdout.split()


def test_each_port_of_a_card_has_its_own_netdev(host):
    host.start("mlx4", "rxe")
    host.expect_port("mlx4_0/1", Interfaces="ibs1", IfIndex=2, Lid=0x11)
    host.expect_port("mlx4_0/2", Interfaces="ibs1d1", IfIndex=3, Lid=0x12)
    host.expect_port("rxe0/1", Interfaces="veth0", IfIndex=4)


def test_identity_is_each_devices_own_and_a_missing_value_is_a_hole(host):
    host.start("mlx4", "hfi1", "qib", "irdma", "efa", "rxe")
    host.expect_device("mlx4_0", Driver="mlx4_core", DriverVersion="4.0-0", PcieSpeed=8000,
                       PcieWidth=8, FirmwareVersion="2.42.5000")
    # The release of the kernel that runs the test says nothing about a copied tree.
    host.expect_device("hfi1_0", Driver="hfi1", DriverVersion=None, Model=None,
                       FirmwareVersion="1.27.0", Vendor="Intel")
    host.expect_device("qib0", FirmwareVersion=None, Model="InfiniPath_QLE7340")
    host.expect_device("irdma0", BoardId=None, Vendor="Intel")
    host.expect_device("efa_0", FirmwareVersion=None, NumaNode=None, PcieSpeed=None,
                       NodeType="unspecified")
    host.expect_port("efa_0/1", LinkLayer="unknown", IfIndex=0)
    host.expect_device("rxe0", PciAddress=None, VendorId=None, IsVirtualFunction="false")


def test_a_device_without_any_attribute_still_has_its_rows(host):
    host.tree.path("bare0/1").mkdir(parents=True)
    host.start()
    host.expect_device("bare0", Status="present", NodeGuid=None)
    host.expect_port("bare0/1", State="unknown", PhysState="unknown", Speed=0, InOctets=None,
                     Health="unknown")


def test_rates_and_states_as_kernels_print_them(host):
    cases = [
        ("rate", "2.5 Gb/sec (1X SDR)", dict(Speed=2500, Width=1)),
        ("rate", "800 Gb/sec (4X XDR)", dict(Speed=800000, Width=4)),
        ("rate", "10 Gb/sec (4X)", dict(Speed=10000, Width=4)),
        ("rate", "120 Gb/sec (12X QDR)", dict(Speed=120000, Width=12)),
        ("rate", "0 GB/sec", dict(Speed=0, State="active")),
        ("rate", "fast", dict(Speed=0, State="active")),
        ("state", "1: DOWN", dict(State="down", Speed=0, Width=None)),
        ("state", "5: ACTIVE_DEFER", dict(State="activeDefer")),
        ("state", "4: WHATEVER", dict(State="active")),
        ("state", "77: ACTIVE", dict(State="unknown")),
        ("phys_state", "9: <unknown>", dict(PhysState="offline")),
        ("phys_state", "8: <unknown>", dict(PhysState="unknown")),
        ("lid", "0xffff", dict(Lid=65535)),
    ]
    host.tree.unpack("mlx5", copies=len(cases), counters=False)
    for n, (file, text, _) in enumerate(cases):
        host.tree.write(f"mlx5_{n}/1", file, text)
    host.tree.write("mlx5_6/1", "phys_state", "2: Polling")
    host.start()
    for n, (_, _, columns) in enumerate(cases):
        host.expect_port(f"mlx5_{n}/1", **columns)


def test_a_change_of_state_is_stamped(host):
    host.start("mlx4")
    host.settle()
    before = host.port("mlx4_0/1")["rdmaPortLastChange"]
    host.tree.link_down("mlx4_0/1")
    changed = host.expect_port("mlx4_0/1", State="down")["rdmaPortLastChange"]
    up_time = host.snmpd.varbinds("snmpget", "1.3.6.1.2.1.1.3.0")[0].value
    assert before + 50 < changed <= up_time + 10


def test_text_from_sysfs_stays_text(host):
    """The harness fails on any text that is not UTF-8 or has a control character."""
    host.tree.unpack("mlx4")
    host.tree.write("mlx4_0", "node_desc", "k\u00f6ln \x1b[2J%s%n\nnext".encode() + b" \xff\xc3\n")
    os.rename(host.tree.path("mlx4_0"), os.fsencode(host.tree.devices) + b"/ib\x1b\xff0")
    host.start()
    (description,) = host.column("rdmaDeviceDescription").values()
    assert description.startswith("k\u00f6ln ") and "%s%n" in description
    host.tree.link_down(host.tree.ports()[0])
    assert host.trapd.wait("rdmaPortDown").entity in host.column("rdmaPortName").values()
    assert "\x1b" not in host.agent.log


def test_a_dangling_class_link_is_skipped(host):
    host.tree.unpack("mlx4")
    host.tree.path("scif0").symlink_to("../../devices/scif_dma_0/infiniband/scif0")
    host.start()
    host.settle()
    assert list(host.column("rdmaDeviceName").values()) == ["mlx4_0"]
    assert host.events() == []


def test_devices_appear_when_the_driver_loads(host):
    host.start()
    host.settle()
    assert host.get("rdmaDeviceCount") == 0 and host.walk("rdmaPortTable") == []
    assert host.get("rdmaHealth") == "notMonitored"
    assert host.agent.log.count("class/infiniband") == 1
    host.tree.unpack("mlx4")
    host.expect_port("mlx4_0/2", State="active")


def test_a_port_without_counter_folders_is_served(host):
    host.tree.unpack("mlx4")
    for folder in "counters", "hw_counters":
        shutil.rmtree(host.tree.path("mlx4_0/1", folder))
    host.start()
    host.expect_port("mlx4_0/2", InPkts=7000007, SaturatedCounters="")
    host.expect_port("mlx4_0/1", State="active", InPkts=None, SaturatedCounters=None)
