"""One view across vendors: each driver's files fill the same columns. See docs/drivers.md."""

from collections import namedtuple

import pytest

from harness import wait_equal

# What the fixture's first port must give, and a file that counts its received octets.
Driver = namedtuple("Driver", "device in_octets out_octets in_packets out_packets file unit")
DATA = "counters/port_rcv_data"
DRIVERS = {
    "mlx5": Driver("mlx5_0", 4 * 8104062519370, 4 * 7907731846025, 8364120977, 8190455312, DATA, 4),
    "mlx4": Driver("mlx4_0", 4 * 52000000001, 4 * 47000000002, 61000003, 58000004, DATA, 4),
    "qib": Driver("qib0", 4 * 2100000001, 4 * 1900000002, 4100003, 3800004, DATA, 4),
    "hfi1": Driver("hfi1_0", 8 * 33000000001, 8 * 31000000002, 91000003, 88000004, DATA, 8),
    "unknown": Driver("acme0", 4 * 15000000001, 4 * 14000000002, 2200003, 2100004, DATA, 4),
    "irdma": Driver("irdma0", 50000001001, 40000002002, 30000013, 20000024,
                    "hw_counters/ip6InOctets", 1),
    "bnxt_re": Driver("bnxt_re0", 64000000001, 63000000002, 16000003, 15000004,
                      "hw_counters/rx_bytes", 1),
    "bnxt_re-6.12": Driver("bnxt_re1", 64000000001, 63000000002, 16000003, 15000004,
                           "hw_counters/rx_bytes", 1),
    "efa": Driver("efa_0", 27000000001, 26000000002, 3300003, 3200004, "hw_counters/rx_bytes", 1),
    "mana": Driver("mana_0", 18000000001, 17000000002, 4400003, 4300004, "hw_counters/rx_bytes", 1),
    "erdma": Driver("erdma_0", 12000000001, 11000000002, 5500003, 5400004,
                    "hw_counters/rx_bytes_cnt", 1),
    "ionic": Driver("ionic_0", 95000003001, 94000004002, 23000033, 22000044,
                    "hw_counters/rx_rdma_mcast_bytes", 1),
    "rxe": Driver("rxe0", 7300001, 6200002, 7103, 6004, "hw_counters/rcvd_bytes", 1),
    "hns": Driver("hns_0", None, None, 6600003, 6500004, None, None),
    "siw": Driver("siw0", None, None, None, None, None, None),
}
GAUGE_PREFIXES = ("active_", "watermark_", "db_fifo_register", "DRIVER_CtxtsOpen", "current_rate")


@pytest.fixture
def host(host):
    """A host with a card of every kind."""
    for name in DRIVERS:
        host.tree.unpack(name)
    return host


def disguise(tree, device, rename, unlink):
    """Take away what names the driver, as udev or an old kernel does. Return the device's name."""
    if unlink:
        tree.path(device, "device/driver").unlink(missing_ok=True)
    if not rename:
        return device
    name = f"rdmap{[driver.device for driver in DRIVERS.values()].index(device)}s0"
    folder = tree.path(device).resolve()
    tree.path(device).unlink()
    tree.path(name).symlink_to(folder.rename(folder.with_name(name)))
    return name


def hw_counters(host, entities):
    """{(index, file name): value} as counters, and the same as gauges."""
    files = {(index, file.name): int(file.read_text()) for index, entity in entities.items()
             for file in host.tree.path(entity).glob("hw_counters/*") if file.name != "lifespan"}
    gauges = {key: value for key, value in files.items() if key[1].startswith(GAUGE_PREFIXES)}
    return {key: value for key, value in files.items() if key not in gauges}, gauges


@pytest.mark.parametrize("rename", [False, True], ids=["own name", "renamed"])
@pytest.mark.parametrize("unlink", [False, True], ids=["driver link", "no driver link"])
def test_every_driver_fills_the_same_columns(host, rename, unlink):
    ports = {name: disguise(host.tree, driver.device, rename, unlink) + "/1"
             for name, driver in DRIVERS.items()}
    host.start(sample_interval="1s")
    for name, driver in DRIVERS.items():
        host.expect_port(ports[name], InOctets=driver.in_octets, OutOctets=driver.out_octets,
                         InPkts=driver.in_packets, OutPkts=driver.out_packets, Health="ok",
                         TotalOctets=driver.in_octets and driver.in_octets + driver.out_octets)

    host.expect_port(ports["hfi1"], LinkLayer="omniPath")
    host.expect_port(ports["rxe"], LinkDowned=1, DuplicateRequest=5)
    host.expect_port(ports["unknown"], SymbolErrors=0, InMulticastPkts=1200)
    host.expect_port(ports["irdma"], RpCnpHandled=71, RpCnpIgnored=72, NpCnpSent=73,
                     NpEcnMarkedRocePackets=74)
    for spelling in "bnxt_re", "bnxt_re-6.12":
        host.expect_port(
            ports[spelling], LocalAckTimeoutErr=101, PacketSeqErr=102, RnrNakRetryErr=103,
            ImpliedNakSeqErr=104, ReqRemoteInvalidRequest=105, ReqRemoteAccessErrors=106,
            DuplicateRequest=107, RespLocalLengthError=108, OutOfSequence=109,
            RxAtomicRequests=110, RxReadRequests=111, RxWriteRequests=112, OutOfBuffer=113,
            NpCnpSent=114, RpCnpHandled=115, NpEcnMarkedRocePackets=116)

    for table, names in ("Driver", "rdmaPortName"), ("Device", "rdmaDeviceName"):
        counters, gauges = hw_counters(host, host.column(names))
        assert counters and gauges
        assert host.column(f"rdma{table}CounterValue") == counters
        assert host.column(f"rdma{table}CounterLevel") == gauges
        assert host.column(f"rdma{table}CounterName") == {k: k[1] for k in counters | gauges}
    assert host.events() == []


def test_every_driver_that_counts_octets_has_a_bit_rate(host):
    counting = [driver for driver in DRIVERS.values() if driver.file]
    host.start(sample_interval="1s")
    with host.tree.traffic({(f"{d.device}/1", d.file): 10**7 // d.unit for d in counting}):
        for driver in counting:
            host.expect_port(f"{driver.device}/1", InBitRate=pytest.approx(80000, rel=0.05),
                             OutBitRate=0)
    host.expect_port("hns_0/1", InBitRate=None, InPktRate=0)
    host.expect_port("mana_0/1", Speed=0, State="active", InUtilization=None)


def test_a_gauge_may_fall(host):
    host.start(sample_interval="1s")
    port, device = host.index("bnxt_re1/1"), host.index("hfi1_0")
    before = host.expect_port("bnxt_re1/1", InPkts=16000003)["rdmaPortDiscontinuityTime"]
    host.tree.write("bnxt_re1/1", "hw_counters/active_qps", 2)
    host.tree.write("hfi1_0", "hw_counters/DRIVER_CtxtsOpen", 1)
    wait_equal(lambda: host.get("rdmaDriverCounterLevel", port, "active_qps"), 2)
    wait_equal(lambda: host.get("rdmaDeviceCounterLevel", device, "DRIVER_CtxtsOpen"), 1)
    assert host.get("rdmaPortDiscontinuityTime", port) == pytest.approx(before, abs=2)


def test_without_usable_standard_counters_traffic_comes_from_the_drivers_own(host):
    host.tree.path("bnxt_re0/1", "counters").mkdir()
    for name in "rcv_data", "xmit_data", "rcv_packets", "xmit_packets":
        host.tree.write("bnxt_re0/1", f"counters/port_{name}", "N/A (no PMA)")
    host.start(sample_interval="1s")
    host.expect_port("bnxt_re0/1", InOctets=64000000001, OutPkts=15000004)
