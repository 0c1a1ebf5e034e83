"""What the agent reads, and in which order. On mlx5 a read is a command to the firmware."""

import contextlib
import errno
import itertools
import os
import time
from pathlib import Path

import pytest

from fault_view import glob_of
from harness import wait_equal, wait_for

READS_A_MINUTE = 450
MANY_DEVICES = 40
# The default intervals, ten times as fast, so that six samples stand for a minute.
TENFOLD = {"link_interval": "100ms", "sample_interval": "1s"}


def test_an_excluded_device_is_never_opened(host, view):
    host.start("mlx4", "irdma", ports=2, device_exclude="irdma")
    host.agent.reload()
    host.settle()
    host.walk()
    assert view.reads(glob_of("mlx4_0"))
    assert view.accesses("*irdma0*") == view.accesses("*0000:31:00.0*") == []


def test_an_excluded_counter_is_never_opened(host, view):
    host.start("mlx4", counter_exclude="symbol_error|rq_num")
    host.settle()
    assert view.reads("*/sq_num_lle")
    assert view.accesses("*/symbol_error") == view.accesses("*/rq_num*") == []


def test_rx_write_requests_is_the_first_of_each_pass(host, view):
    port = "mlx5_0/1"
    host.start("mlx5", ports=1, device_include="mlx5_0")
    host.agent.reload()
    host.settle()
    names = {file.name for file in host.tree.path(port, "hw_counters").iterdir()} - {"lifespan"}
    reads = [read.path for read in view.reads(glob_of(port)) if "lifespan" not in read.path]
    passes = [[path.rsplit("/", 1)[1] for path in run] for inside, run
              in itertools.groupby(reads, lambda path: "/hw_counters/" in path) if inside]
    assert len(passes) > 3
    for files in passes[:-1]:  # the last may not have ended
        assert files[0] == "rx_write_requests"
        assert sorted(files) == sorted(names)


def accesses_in_a_minute(view, device):
    """Over six samples, each of which lists ports/."""
    def samples():
        return view.accesses(glob_of(device, "ports"), "list")
    first = len(samples()) + 2
    wait_for(lambda: len(samples()) > first + 6, "a minute's samples")
    began, ended = samples()[first].seconds, samples()[first + 6].seconds
    assert ended - began > 4, "link checks list ports/ too"
    # A busy machine can stretch those six seconds, and then there are more link checks in them.
    allowance = max(0, (ended - began - 6) * 10)
    return [access for access in view.accesses() if began <= access.seconds < ended], allowance


@pytest.mark.slow
@pytest.mark.parametrize("device", ["mlx5_0", "mlx5_bond_0"])
def test_an_unpolled_port_stays_within_its_reads(host, view, device, record_property):
    host.start("mlx5", ports=1, device_include=device, **TENFOLD)
    accesses, allowance = accesses_in_a_minute(view, device)
    reads = [access for access in accesses if access.operation == "read"]
    record_property("reads_a_minute", len(reads))
    print(f"{device}: {len(reads)} reads a minute")
    assert 6 * 48 < len(reads) <= READS_A_MINUTE + allowance
    assert [access for access in accesses if access.operation == "open"] == []


@pytest.mark.slow
def test_an_unreadable_device_is_read_less_than_a_healthy_one(host, view):
    host.start("mlx5", ports=1, device_include="mlx5_0", **TENFOLD)
    view.fail(glob_of("mlx5_0/1"), errno.EIO)
    host.trapd.wait("rdmaDeviceFault", "mlx5_0")
    accesses, _ = accesses_in_a_minute(view, "mlx5_0")
    assert len([access for access in accesses if access.operation == "read"]) < 6 * 48


def test_a_link_check_lists_the_devices_once_and_not_their_ports(host, view):
    host.start("mlx4", link_interval="20ms", sample_interval="1s")
    began = time.monotonic()

    def listings(folder):
        return [access for access in view.accesses(folder, "list") if access.seconds > began]
    wait_for(lambda: len(listings(glob_of("mlx4_0", "ports"))) > 2, "three samples")
    assert len(listings(glob_of("mlx4_0", "ports"))) <= time.monotonic() - began + 3
    assert 0 < len(listings("*class/infiniband")) <= (time.monotonic() - began) * (50 + 1) + 3


def test_reading_the_identity_again_reopens_no_counter(host, view):
    host.start("mlx4").settle()
    opens, reads = view.accesses("*/symbol_error", "open"), len(view.reads("*/fw_ver"))
    host.agent.reload()
    wait_for(lambda: len(view.reads("*/fw_ver")) > reads, "the identity to be read")
    host.settle()
    assert opens and view.accesses("*/symbol_error", "open") == opens


def test_requests_within_the_lifespan_read_nothing(host, view):
    host.tree.unpack("mlx4")
    host.agent.configure(lifespan="1h", link_interval="1h", sample_interval="1h")
    host.start()
    time.sleep(1)  # on a busy machine the first request's refresh can outlast its answer
    before = len(view.reads())
    for _ in range(3):
        assert len(host.walk()) > 100
    assert len(view.reads()) == before


def test_on_a_large_host_links_are_checked_before_the_samples(host, view):
    host.tree.unpack("mlx5", copies=MANY_DEVICES, counters=False)
    host.start(link_interval="2s", sample_interval="2s")
    began = time.monotonic()

    def most_states_in_a_row():
        paths = [read.path for read in view.reads() if read.seconds > began]
        runs = itertools.groupby(paths, lambda path: path.endswith("/state"))
        return max((len(set(run)) for is_state, run in runs if is_state), default=0)
    wait_for(lambda: most_states_in_a_row() == MANY_DEVICES, "a round of link checks alone")


def test_on_a_large_host_link_checks_do_not_starve_the_samples(host, view):
    host.tree.unpack("mlx5", copies=MANY_DEVICES, counters=False)
    view.delay(glob_of("*", "state"), 0.02)
    host.start(link_interval="10ms")
    port = host.tree.ports()[-1]
    host.tree.write(port, "lid", "0x77")
    host.expect_port(port, Lid=0x77)


def held_files(host):
    """Those that stay open from one look to the next, unlike a file that is being read."""
    def look():
        host.settle()
        found = set()
        for fd in Path(f"/proc/{host.agent.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if "/infiniband/" in (target := os.readlink(fd)):
                    found.add((fd.name, target))
        return found
    return [Path(target).name for _, target in look() & look() & look()]


@pytest.mark.parametrize("budget, states", [(60, 12), (5, 5)])
def test_states_are_held_before_other_files(host, budget, states):
    """Also those of ports that appear when the first device has taken the whole budget."""
    host.tree.unpack("mlx5", copies=12)
    late = [port.split("/")[0] for port in host.tree.ports()[2:]]
    for device in late:
        host.tree.unplug(device)
    host.start(descriptor_budget=budget)
    wait_equal(lambda: len(held_files(host)), budget)
    for device in late:
        host.tree.plug(device)
    wait_equal(lambda: (len(held := held_files(host)), held.count("state")), (budget, states))


@pytest.mark.slow
def test_link_checks_go_on_during_a_long_round_of_samples(host, view):
    host.tree.unpack("mlx5", copies=100, counters=False)
    host.start(link_interval="1s", sample_interval="1h", lifespan="10ms")
    view.delay(glob_of("*", "rate"), 0.3)  # which only a sample reads
    time.sleep(0.1)  # or the request counts as part of a walk, and starts no refresh
    began = time.monotonic()
    host.get("rdmaHealth")

    def reads(file):
        return [read for read in view.reads(glob_of("*", file)) if read.seconds > began]
    wait_for(lambda: len(reads("rate")) >= 100, "the last sample")
    first, last = reads("rate")[0], reads("rate")[99]
    for port in first, last:
        checks = [read for read in reads("state") if read.seconds < last.seconds and
                  read.path == port.path.replace("/rate", "/state")]
        assert len(checks) >= int(last.seconds - first.seconds) - 1
