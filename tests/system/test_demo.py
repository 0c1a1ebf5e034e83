"""scripts/demo, as a newcomer runs it."""

import contextlib
import glob
import os
import re
from pathlib import Path

import pytest

from harness import checkout, run, wait_for


def demo(*flags):
    return run(checkout.SOURCE / "scripts/demo", *flags, cwd="/", timeout=600,
               env={"BUILD_DIR": str(checkout.BUILD)})


def processes_in(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):  # it has just ended
            if folder.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


@pytest.mark.skipif(bool(glob.glob("/sys/class/infiniband/*")),
                    reason="with RDMA devices at hand, the demo doesn't use its fixture")
def test_it_shows_tables_and_traps_and_leaves_nothing_behind():
    done = demo()
    assert done.returncode == 0, done.stdout + done.stderr
    for text in ("fixture", "FirmwareVersion", "28.43.1014", "mlx5_bond_0/1", "400000",
                 str(4 * 8104062519370), "rdmaPortDown", "mlx5_2/1 (ib2)", "rdmaPortUp"):
        assert text in done.stdout
    assert "Cannot find module" not in done.stdout + done.stderr
    folder = re.search(r"/tmp/rdma-snmp-demo\.\w+", done.stdout)[0]
    assert not os.path.exists(folder) and processes_in(folder) == []


def test_it_keeps_serving_a_given_tree(host):
    host.tree.unpack("hfi1")
    done = demo("--keep", f"--sysfs={host.tree.root}")
    assert done.returncode == 0, done.stdout + done.stderr
    *_, walk, stop = done.stdout.splitlines()
    pids = [int(pid) for pid in re.match(r"kill ([\d ]+);", stop)[1].split()]
    try:
        walked = run("sh", "-c", walk, env=host.snmpd.env)
    finally:
        stopped = run("sh", "-c", stop)
    assert re.search(r"RDMA-PORT-MIB::rdmaPortName.1001 = STRING: hfi1_0/1", walked.stdout)
    assert walked.stderr == stopped.stderr == "" and len(pids) == 3
    assert "rdmaPortDown" not in done.stdout
    wait_for(lambda: not processes_in(stop.split()[-1]), "the demo's servers to end")


def test_a_tree_without_devices_gets_a_warning(tmp_path):
    done = demo(f"--sysfs={tmp_path}")
    assert done.returncode == 0 and "no class/infiniband" in done.stderr


@pytest.mark.parametrize("flags", [["--sysfs"], ["--sysfs", "/nonexistent"], ["--bogus"]])
def test_wrong_usage(flags):
    done = demo(*flags)
    assert done.returncode == 2 and "usage:" in done.stderr
