"""AER and devlink health on Debian's kernel. It builds a module, so it runs only when named."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from harness import checkout, run
from harness.mib import base_mibs

HERE = Path(__file__).resolve().parent
VM_RUN = HERE.parent / "kernel/vm-run"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
MODULES = CACHE / "rdma-snmp/kernel-6.12/lib/modules"
CANNOT_RUN = 77
TIMEOUT_S = 900
# A card of 2.5 GT/s x1 below a port of 16 GT/s x16. With ACPI's hot-plug, Linux leaves AER alone.
MACHINE = ("-M q35 -global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off "
           "-device pcie-root-port,id=rp,chassis=1 -device e1000e,bus=rp,romfile=")


def in_guest(folder, commands):
    (folder / "script").write_text(commands)
    done = run(VM_RUN, folder / "script", folder / "out", timeout=2 * TIMEOUT_S,
               env={"TIMEOUT": str(TIMEOUT_S), "QEMU_FLAGS": MACHINE, "KERNEL": "6.12"})
    if done.returncode == CANNOT_RUN:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_card_on_a_real_kernel(tmp_path):
    if not MODULES.exists():
        in_guest(tmp_path, "true")  # vm-run fetches the kernel
    release = next(MODULES.iterdir()).name
    built = run(HERE / "module/build", release, tmp_path, timeout=TIMEOUT_S)
    assert built.returncode == 0, built.stdout + built.stderr
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / "fake_firmware.ko").rename(tmp_path / "out/fake_firmware.ko")
    output = in_guest(tmp_path, f"""
        mkdir -p ~/.snmp && ln -s {shlex.quote(base_mibs())} ~/.snmp/mibs
        modprobe -a ib_core aer_inject && insmod /out/fake_firmware.ko address=0000:01:00.0 || exit
        cd {shlex.quote(str(checkout.SOURCE))}
        export BUILD_DIR={shlex.quote(str(checkout.BUILD))} TEST_DEADLINE_S=60
        export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
        {shlex.quote(sys.executable)} -m pytest -v -p no:cacheprovider --tb=short \\
            {shlex.quote(str(HERE / "card_in_guest.py"))}
    """)
    print(output)
    assert " passed" in output and " skipped" not in output
