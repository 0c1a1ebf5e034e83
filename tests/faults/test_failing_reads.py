"""The faults that users of other RDMA monitors report, and the right result for each."""

import errno
import shutil
import time
from pathlib import Path

import pytest

from fault_view import glob_of
from harness import wait_equal, wait_for

PORT = "mlx4_0/1"


def lines_with(host, text):
    return [line for line in host.agent.log.splitlines() if text in line]


def assert_quiet(host):
    host.settle()
    assert (host.alarms(), host.trapd.names()) == ([], [])


def test_every_attribute_is_optional(host, view):
    host.tree.unpack("mlx4")
    for file in "hca_type", "board_id", "fw_ver":
        host.tree.path("mlx4_0", file).unlink()
    host.start("hfi1", "irdma")
    host.expect_device("mlx4_0", Status="present", Model=None, BoardId=None, FirmwareVersion=None)
    host.expect_device("hfi1_0", Health="ok", Model=None, FirmwareVersion="1.27.0")
    host.expect_device("irdma0", Health="ok", BoardId=None, FirmwareVersion="1.72")
    assert_quiet(host)
    assert host.get("rdmaReadErrors") == 0


def test_a_failing_attribute_costs_only_its_value(host, view):
    view.fail(glob_of("mlx4_0", "fw_ver"), errno.EIO)
    host.start("mlx4")
    host.expect_device("mlx4_0", Health="ok", FirmwareVersion=None, BoardId="MT_1090120019")


def test_what_there_is_is_served_without_the_other_folder(host, view):
    host.tree.unpack("mlx4")
    shutil.rmtree(host.tree.path(PORT, "hw_counters"))
    host.start("irdma", "siw")
    host.expect_port(PORT, InOctets=52000000001 * 4, Health="ok")
    host.expect_port("irdma0/1", InOctets=50000001001, SymbolErrors=None, Health="ok")
    host.expect_port("siw0/1", State="active", InOctets=None, Health="ok")
    assert_quiet(host)
    assert host.get("rdmaReadErrors") == 0


def test_no_pma_is_a_hole(host, view):
    host.tree.unpack("mlx4")
    host.tree.write(PORT, "counters/symbol_error", "N/A (no PMA)")
    host.start()
    host.expect_port(PORT, SymbolErrors=None, LinkDowned=0, Health="ok")
    assert_quiet(host)
    assert (host.get("rdmaReadErrors"), lines_with(host, "symbol_error")) == (0, [])
    # Behind that text is a query that failed, so it is backed off like one.
    wait_for(lambda: len(view.reads(glob_of(PORT, "counters/symbol_error"))) >= 3, "three tries")
    _, second, third, *_ = view.reads(glob_of(PORT, "counters/symbol_error"))
    assert third.seconds - second.seconds > 0.99


# mlx5 turns its firmware's refusals into errno values, ENOMEM and EAGAIN among them.
@pytest.mark.parametrize("error", ["EINVAL", "EIO", "ENOMEM", "EAGAIN", "ENODEV", "ENOENT"])
def test_a_failing_counter_is_a_hole_until_it_answers(host, view, error):
    host.start("mlx4")
    host.expect_port(PORT, SymbolErrors=0)
    view.fail(glob_of(PORT, "counters/symbol_error"), getattr(errno, error))
    host.expect_port(PORT, SymbolErrors=None)
    host.tree.add(PORT, "counters/port_rcv_data", 5)
    host.expect_port(PORT, SymbolErrors=None, InOctets=52000000006 * 4, Health="unknown")
    assert host.get("rdmaReadErrors") > 0
    assert len(lines_with(host, "counters/symbol_error")) == 1

    host.tree.write(PORT, "counters/symbol_error", 3)
    view.heal()
    host.expect_port(PORT, SymbolErrors=3)
    assert host.trapd.names() == []


def test_traffic_falls_back_to_hw_counters(host, view):
    host.tree.unpack("mlx4")
    host.tree.unpack("bnxt_re")
    shutil.copytree(host.tree.path(PORT, "counters"), host.tree.path("bnxt_re0/1", "counters"))
    view.fail(glob_of("bnxt_re0/1", "counters/*"), errno.EINVAL)
    host.start()
    host.expect_port("bnxt_re0/1", InOctets=64000000001, OutPkts=15000004, SymbolErrors=None,
                     Health="ok")
    assert_quiet(host)


def test_all_counters_failing_leaves_the_link_watched(host, view):
    view.fail(glob_of("mlx4_0", "*counters/*"), errno.EINVAL)
    host.start("mlx4")
    host.expect_port(PORT, State="active", InOctets=None, SymbolErrors=None)
    host.expect_device("mlx4_0", Status="present")
    host.tree.link_down(PORT)
    host.trapd.wait("rdmaPortDown", PORT)


@pytest.mark.slow
def test_a_failing_file_is_backed_off_and_logged_once(host, view):
    failing, healthy = (glob_of(PORT, f"counters/{n}") for n in ("symbol_error", "link_downed"))
    view.fail(failing, errno.EINVAL)
    host.start("mlx4", sample_interval="200ms")
    wait_for(lambda: len(view.reads(failing)) >= 6, "six tries", timeout=60)
    times = [read.seconds for read in view.reads(failing)]
    pauses = [later - earlier for earlier, later in zip(times, times[1:])]
    assert all(pause > least - 0.01 for pause, least in zip(pauses, [0, 1, 2, 4, 8])), pauses
    assert len(view.reads(healthy)) > 2 * len(times)
    assert host.get("rdmaReadErrors") == len(times)
    assert len(lines_with(host, "symbol_error")) == 1

    # A link that comes back is a reason to try before the pause is over.
    view.heal()
    host.tree.link_down(PORT)
    host.trapd.wait("rdmaPortDown", PORT)
    host.expect_port(PORT, State="down", SymbolErrors=0)
    assert view.reads(failing)[len(times)].seconds - times[-1] < 16


def test_a_port_without_a_rate_is_kept(host, view):
    view.fail(glob_of(PORT, "rate"), errno.EINVAL)
    host.tree.unpack("mlx4")
    host.tree.write("mlx4_0/2", "rate", "0 GB/sec")
    host.start()
    for port in PORT, "mlx4_0/2":
        host.expect_port(port, State="active", Speed=0, InUtilization=None, Health="ok")
    assert_quiet(host)


def test_a_rate_that_stops_answering_is_no_degradation(host, view):
    host.start("mlx4")
    host.expect_port(PORT, Speed=56000)
    view.fail(glob_of(PORT, "rate"), errno.EINVAL)
    host.expect_port(PORT, Speed=0, State="active")
    assert_quiet(host)


def test_a_fractional_rate(host, view):
    host.tree.unpack("mlx4")
    host.tree.write(PORT, "rate", "2.5 Gb/sec (1X SDR)")
    host.start()
    host.expect_port(PORT, Speed=2500, Width=1)


def test_a_dangling_class_link_is_skipped(host, view):
    host.tree.unpack("mlx4")
    host.tree.path("scif0").symlink_to("../../devices/virtual/infiniband/scif0")
    host.start()
    assert_quiet(host)
    assert list(host.column("rdmaDeviceName").values()) == ["mlx4_0"]
    assert host.get("rdmaHealth") == "ok"


@pytest.mark.parametrize("fault", ["ports fails", "ports is absent", "ports is empty",
                                   "every read fails"])
def test_a_firmware_recovery_is_unreadable_and_keeps_its_rows(host, view, fault):
    host.start("mlx4", "irdma")
    before, index = host.expect_port(PORT, Health="ok"), host.index(PORT)
    ports = host.tree.path("mlx4_0", "ports")
    if fault == "ports fails":
        view.fail(glob_of("mlx4_0", "ports"), errno.EIO, "list")
    elif fault == "every read fails":
        view.fail(glob_of("mlx4_0"), errno.EIO)
    else:
        ports.rename(host.tree.root / "ports")
    if fault == "ports is empty":
        ports.mkdir()
    assert host.trapd.wait("rdmaDeviceFault", "mlx4_0")["rdmaDeviceStatus"] == "unreadable"
    host.expect_device("mlx4_0", Status="unreadable", Health="critical", BoardId="MT_1090120019")
    host.expect_port(PORT, State="unknown", Health="unknown", InOctets=None)
    host.expect_port("irdma0/1", Health="ok")

    if fault.startswith("ports is"):
        (host.tree.root / "ports").rename(ports)
    view.heal()
    host.trapd.wait("rdmaDeviceRecovered", "mlx4_0")
    host.expect_port(PORT, Health="ok", InOctets=before["rdmaPortInOctets"], Speed=56000)
    assert host.index(PORT) == index
    assert host.trapd.names() == ["rdmaDeviceFault", "rdmaDeviceRecovered"]


def test_a_dead_firmware_on_an_old_kernel_is_one_fault(host, view):
    """There a failed query of a counter is no error, but the text for a port without a PMA."""
    host.tree.unpack("qib")
    host.start()
    host.expect_port("qib0/1", Health="ok")
    with host.agent.paused():
        view.fail(glob_of("qib0/1", "[lprs]*"), errno.EIO)
        for file in host.tree.path("qib0/1", "counters").iterdir():
            host.tree.write("qib0/1", f"counters/{file.name}", "N/A (no PMA)")
    assert host.trapd.wait("rdmaDeviceFault", "qib0")["rdmaDeviceStatus"] == "unreadable"
    counter = glob_of("qib0/1", "counters/symbol_error")
    tries = len(view.reads(counter))
    wait_for(lambda: len(view.reads(counter)) >= tries + 2, "two more tries")
    assert host.events() == [("rdmaDeviceFault", "qib0", "sent")]


def test_a_device_that_only_says_n_a_has_no_error_called_success(host):
    host.start("qib")
    with host.agent.paused():
        for file in filter(Path.is_file, host.tree.path("qib0/1").rglob("*")):
            file.write_text("N/A\n")
    assert "(No data available)" in host.trapd.wait("rdmaDeviceFault", "qib0")["rdmaEventText"]


def test_a_state_that_cannot_be_read_is_neither_ok_nor_down(host, view):
    host.start("mlx4")
    view.fail(glob_of(PORT, "state"), errno.EIO)
    host.expect_port(PORT, State="unknown", Health="unknown")
    assert host.get("rdmaHealth") == "unknown"
    view.heal()
    host.expect_port(PORT, State="active", Health="ok")
    assert host.trapd.names() == []


def test_a_list_of_devices_that_fails_makes_none_gone(host, view):
    host.start("mlx4")
    view.fail("/class/infiniband", errno.EIO, "list")
    wait_equal(lambda: host.get("rdmaHealth"), "unknown")
    host.tree.link_down(PORT)
    host.trapd.wait("rdmaPortDown", PORT)
    assert host.trapd.names() == ["rdmaPortDown"]
    assert len(lines_with(host, "cannot list")) == 1


def test_a_port_that_is_down_from_boot_raises_no_alarm(host, view):
    host.tree.unpack("mlx4")
    host.tree.link_down("mlx4_0/2")
    view.fail(glob_of("mlx4_0/2", "rate"), errno.EINVAL)  # as on an uncabled mlx5
    host.start()
    host.expect_port("mlx4_0/2", State="down", Speed=0, Health="notMonitored")
    assert_quiet(host)
    assert host.get("rdmaReadErrors") == 0


def test_a_bond_whose_members_are_unseen_may_pass_its_members_rate(host, view):
    bond = "mlx5_bond_0/1"
    host.start("mlx5", ports=1, device_include="bond")
    with host.tree.traffic({(bond, "counters/port_rcv_data"): 200e9 / 8 / 4}):
        wait_for(lambda: (host.port(bond)["rdmaPortInUtilization"] or 0) > 15000, "150 %")


def test_missing_counter_folders_are_explained_once(host, view):
    host.tree.unpack("mlx4", counters=False)
    host.start("irdma")
    host.expect_port(PORT, State="active", InOctets=None)
    host.agent.reload()
    host.settle()
    [line] = lines_with(host, "network namespace")
    assert "mlx4_0" in line


def test_devices_appear_when_their_driver_loads(host, view):
    host.start()
    host.settle()
    assert host.table("rdmaDeviceTable") == host.table("rdmaPortTable") == {}
    assert len(lines_with(host, "class/infiniband")) == 1
    host.tree.unpack("mlx4")
    host.expect_port(PORT, State="active", Health="ok")


def test_a_device_that_is_replaced_under_its_name_is_read_afresh(host, view):
    """Its old files give ENODEV for good, and the agent holds them open."""
    host.start("mlx4")
    octets, index = host.port(PORT)["rdmaPortInOctets"], host.index(PORT)
    port = host.tree.path(PORT)
    shutil.copytree(port / "counters", host.tree.root / "counters")
    (host.tree.root / "counters/port_rcv_data").write_text("10\n")
    (port / "counters").rename(host.tree.root / "old")
    (host.tree.root / "counters").rename(port / "counters")
    host.expect_port(PORT, InOctets=octets + 40)
    assert host.index(PORT) == index


def test_devices_that_swap_names_keep_their_indexes(host, view):
    host.start("mlx5", ports=2, device_include="mlx5_[01]")
    first, second = host.index("mlx5_0"), host.index("mlx5_1")
    # The agent finds the first of them under its new name while it is still reading the second.
    view.delay(glob_of("mlx5_0", "node_desc"), 0.2)
    with host.agent.paused():
        for old, new in ("mlx5_0", "spare"), ("mlx5_1", "mlx5_0"), ("spare", "mlx5_1"):
            host.tree.rename(old, new)
        time.sleep(1)  # the view's cache of names
    wait_equal(lambda: host.column("rdmaDeviceName"), {first: "mlx5_1", second: "mlx5_0"})
    assert_quiet(host)


def test_a_slow_device_that_is_renamed_is_not_gone(host, view):
    host.start("mlx4")
    index = host.index("mlx4_0")
    host.expect_device("mlx4_0", Health="ok")
    view.delay(glob_of("mlx4_0", "node_desc"), 1.5)  # too long to keep others from their rows
    with host.agent.paused():
        host.tree.rename("mlx4_0", "ibp4s0")
        time.sleep(1)  # the view's cache of names
    wait_equal(lambda: host.column("rdmaDeviceName"), {index: "ibp4s0"})
    assert_quiet(host)
