"""A fixture's device on a real PCI function. Only on_kernel.py runs this, as root of a guest."""

import shutil
import struct
from pathlib import Path

import pytest

from harness import card, wait_equal
from harness.process import checked

if "/run/stage2" not in Path("/proc/1/cmdline").read_text():
    pytest.skip("this injects errors, so it runs only under vm-run", allow_module_level=True)

DEVICE = "mlx4_0"
FUNCTION = Path("/sys/bus/pci/devices/0000:01:00.0")
BAD_TLP, COMPLETER_ABORT, MALFORMED_TLP = 0x40, 0x8000, 0x40000


def inject(corrected=0, uncorrected=0):
    """A struct aer_error_inj, for bus 1."""
    Path("/dev/aer_inject").write_bytes(struct.pack("3B7I", 1, 0, 0, uncorrected, corrected,
                                                    0, 0, 0, 0, 0))


def firmware(event):
    Path("/sys/module/fake_firmware/parameters/event").write_text(event)


@pytest.fixture
def host(host):
    """No RDMA driver binds to QEMU's card, so the fixture's device is mounted into /sys."""
    host.tree.unpack("mlx4")
    folder = host.tree.path(DEVICE).resolve()
    (folder / "device").unlink()
    (folder / "device").symlink_to(FUNCTION)
    host.tree.path(DEVICE).unlink()
    host.tree.path(DEVICE).symlink_to(folder)
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True
    host.agent.state_dir.chmod(0o777)
    checked("mount", "--bind", host.tree.devices, "/sys/class/infiniband")
    yield host
    checked("umount", "-l", "/sys/class/infiniband")


def wait_trap(host, notification, counter, severity):
    wait_equal(lambda: (notification, counter, severity) in card.traps(host), True)


def test_errors_of_the_link_and_the_firmware(host):
    firmware("recover")
    inject(uncorrected=COMPLETER_ABORT)
    wait_equal(lambda: (FUNCTION / "aer_dev_nonfatal").read_text().split()[-1], "1")
    host.start(sysfs="/sys", threshold="pcie_corrected_errors 0/1h")
    index = host.index(DEVICE)
    wait_equal(lambda: host.get("rdmaPcieNonfatalErrors", index), 1)
    assert card.parts(host, "Reporter", "State", "Errors", "Recoveries") == [
        ("fw", "healthy", 1, 1)]
    host.settle()
    # The old errors are no alarm, nor is QEMU's made-up link of 2 Gb/s for a port of 56.
    assert host.alarms() == []
    assert host.get("rdmaPcieLinkWidth", index) is None

    inject(corrected=BAD_TLP)
    wait_trap(host, "rdmaPcieFault", "pcie_corrected_errors", "warning")
    inject(uncorrected=COMPLETER_ABORT)
    wait_trap(host, "rdmaPcieFault", "pcie_nonfatal_errors", "warning")

    firmware("fail")
    wait_trap(host, "rdmaFirmwareFault", "", "critical")
    firmware("heal")
    wait_trap(host, "rdmaFirmwareRecovered", "", "ok")
    wait_trap(host, "rdmaFirmwareFault", "firmware_errors", "warning")

    inject(uncorrected=MALFORMED_TLP)
    wait_trap(host, "rdmaPcieFault", "pcie_fatal_errors", "critical")


def test_another_tree_never_shows_this_kernels_devlink(host):
    host.start()
    wait_equal(lambda: host.get("rdmaPcieFatalErrors", host.index(DEVICE)) is None, False)
    assert host.table("rdmaReporterTable") == {}
