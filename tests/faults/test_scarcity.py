"""Too little disk, descriptors or CPU. The step of the wall clock is in tests/kernel."""

import contextlib
import errno
import os
import resource
import time
from pathlib import Path

import pytest

from harness import Process, run, wait_equal

PORT = "mlx5_3/1"
OWN_MOUNTS = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)


def assert_monitoring(host):
    host.tree.add(PORT, "counters/port_rcv_data", 1000)
    host.expect_port(PORT, InOctets=int(host.tree.read(PORT, "counters/port_rcv_data")) * 4)
    host.tree.link_down(PORT)
    host.trapd.wait("rdmaPortDown", PORT)
    assert host.alarms() == [("link", PORT)]
    host.tree.link_up(PORT)
    host.trapd.wait("rdmaPortUp", PORT)


def test_a_full_disk_stops_nothing_and_loses_nothing(host):
    # The small disk is mounted for the agent alone, and so it goes when the agent does.
    mount = f"mount -t tmpfs -o size=256k tmpfs {host.agent.state_dir}"
    if (trial := run(*OWN_MOUNTS, "sh", "-c", mount)).returncode:
        pytest.skip(f"a private tmpfs can't be mounted here: {trial.stderr.strip()}")
    host.agent.wrapper = [*OWN_MOUNTS, "sh", "-c", f'{mount} && exec "$@"', "sh"]
    host.start("mlx5")
    disk = Path(f"/proc/{host.agent.pid}/root{host.agent.state_dir}")
    host.agent.wait_until(lambda: (disk / "state").exists() and
                          "mlx5_bond_0" in (disk / "state").read_text(), "the first save")
    host.settle()
    saved = (disk / "state").read_bytes()
    with pytest.raises(OSError) as full:
        (disk / "filler").write_bytes(bytes(1 << 20))
    assert full.value.errno == errno.ENOSPC

    assert_monitoring(host)
    host.agent.wait_log("No space left on device")
    assert host.agent.log.count("No space left on device") == 1
    assert (disk / "state").read_bytes() == saved

    (disk / "filler").unlink()
    host.agent.wait_log("is written again")
    assert (disk / "state").read_bytes() != saved


def test_a_log_on_a_full_disk_stops_nothing(host):
    host.agent.wrapper = ["sh", "-c", 'exec "$@" 2>/dev/full', "sh"]
    host.start("mlx5")
    assert_monitoring(host)


@pytest.mark.parametrize("limit", [40, 300])  # with 300 some files stay open, and not all
def test_a_low_descriptor_limit(host, limit):
    host.agent.wrapper = ["prlimit", f"--nofile={limit}"]
    host.start("mlx5")
    assert_monitoring(host)
    host.snmpd.kill()
    host.snmpd.start()
    host.wait_served()
    assert len(host.column("rdmaPortInOctets")) == 9
    assert host.get("rdmaReadErrors") == 0


@contextlib.contextmanager
def spare_descriptors(host, spare):
    """Lower the running agent's limit to what it holds for good, and so many more."""
    pid = host.agent.pid
    held = set.intersection(*({int(fd) for fd in os.listdir(f"/proc/{pid}/fd")}
                              for _ in range(50) if host.get("rdmaPortCount")))
    free = [fd for fd in range(len(held) + spare + 1) if fd not in held]
    old = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (free[spare], old[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, old)


def test_one_spare_descriptor_is_enough(host):
    host.start("mlx5", descriptor_budget=0, sample_interval="1s")
    with spare_descriptors(host, 1):
        assert_monitoring(host)


def test_no_descriptors_is_unknown_and_blames_no_device(host):
    host.start("mlx5", descriptor_budget=0, sample_interval="1s")
    with spare_descriptors(host, 0):
        wait_equal(lambda: host.get("rdmaHealth"), "unknown")
        host.agent.wait_log("out of file descriptors")
    wait_equal(lambda: host.get("rdmaHealth"), "ok")
    assert host.events() == []
    assert_monitoring(host)


@pytest.mark.slow
def test_threads_do_not_pile_up_on_a_starved_cpu(host):
    """Readers that wait for a CPU look much like readers that hang."""
    host.tree.unpack("mlx5", copies=1000)
    host.start(link_interval="1s", sample_interval="2s", lifespan="1s")
    tasks = Path(f"/proc/{host.agent.pid}/task")
    core = min(os.sched_getaffinity(0))
    job = Process(host.folder / "job.log")
    try:
        job.spawn(["taskset", "-c", core, "sh", "-c", "while :; do :; done"])
        for task in tasks.iterdir():  # new threads inherit both
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(task.name), {core})
                os.setpriority(os.PRIO_PROCESS, int(task.name), 19)
        counts = [len(os.listdir(tasks)) for _ in range(100) if not time.sleep(0.1)]
    finally:
        job.kill()
    print(f"at most {max(counts)} threads")
    assert max(counts) <= 40
    assert "raised" not in host.agent.log
