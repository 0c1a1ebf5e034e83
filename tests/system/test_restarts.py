"""After any restart no sequence number names two events, and the receiver ends up right."""

import os
import random
import resource
import shutil
import uuid
from pathlib import Path

import pytest

from fabric.fattree import FatTree
from harness import checked, wait_equal, wait_for

PORT, OTHER = "mlx4_0/1", "mlx4_0/2"
RESET = "rdmaAlarmsReset"


@pytest.fixture(scope="module")
def slow_disk_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("slow-disk") / "slow_disk.so"
    checked("cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("slow_disk.c"))
    return library


class Disk:
    """The one below the agent's state folder."""

    def __init__(self, host, library):
        self.agent, self.flag = host.agent, host.folder / "slow"
        options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        host.agent.env |= {"LD_PRELOAD": str(library), "SLOW_DISK": str(self.flag),
                           "ASAN_OPTIONS": options}

    def fill(self):
        """Until the agent ends."""
        resource.prlimit(self.agent.pid, resource.RLIMIT_FSIZE, (0, 0))

    def stall(self):
        self.flag.touch()

    def mend(self):
        self.flag.unlink(missing_ok=True)


@pytest.fixture
def disk(host, slow_disk_library):
    disk = Disk(host, slow_disk_library)
    yield disk
    disk.mend()


def believed(host):
    """The ports that a receiver takes to be down. It checks each number on the way."""
    events, alarms = {}, {}
    for trap in host.trapd.received():
        event = trap.name, dict(trap)
        if trap["rdmaEventSeq"] in events:
            assert events[trap["rdmaEventSeq"]] == event, "a number names two events"
            continue
        assert trap["rdmaEventSeq"] > max(events, default=0)
        events[trap["rdmaEventSeq"]] = event
        if trap.name == RESET:
            alarms.clear()
        elif trap["rdmaEventSeverity"] == "ok":
            alarms.pop(trap["rdmaEventAlarmId"], None)
        else:
            alarms[trap["rdmaEventAlarmId"]] = trap.entity
    return sorted(alarms.values())


def wait_saved(host, text, count=1):
    state = host.agent.state_dir / "state"
    wait_for(lambda: state.exists() and state.read_text().count(text) >= count, f"{text} on disk")


def start_and_save(host, **settings):
    host.start("mlx4", **{"flap": "off", "notify_limit": "off", **settings})
    wait_saved(host, "\t56000\n", 2)


def change(host, port, trap):
    (host.tree.link_up if trap == "rdmaPortUp" else host.tree.link_down)(port)
    host.trapd.wait(trap, port)


def reboot(host):
    state = host.agent.state_dir / "state"
    this_boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    state.write_text(state.read_text().replace(this_boot, str(uuid.UUID(int=1))))


@pytest.mark.parametrize("trouble, end", [("fill", "stop"), ("fill", "kill"), ("stall", "kill")])
def test_events_that_the_disk_missed_are_put_right(host, disk, trouble, end):
    start_and_save(host)
    change(host, PORT, "rdmaPortDown")
    wait_saved(host, "\nalarm\t")
    getattr(disk, trouble)()
    change(host, PORT, "rdmaPortUp")
    change(host, OTHER, "rdmaPortDown")
    getattr(host.agent, end)()
    disk.mend()
    host.tree.link_down(PORT)
    host.tree.link_up(OTHER)
    host.start().trapd.wait(RESET)
    wait_equal(lambda: believed(host), [PORT])

    host.agent.stop()
    host.start().settle()
    assert host.trapd.names().count(RESET) == 1


def test_a_saved_alarm_that_is_over_pages_nobody_after_the_reset(host, disk):
    start_and_save(host)
    change(host, PORT, "rdmaPortDown")
    wait_saved(host, "\nalarm\t")
    disk.fill()
    change(host, PORT, "rdmaPortUp")
    host.agent.stop()
    host.start().settle()
    assert host.trapd.names() == ["rdmaPortDown", "rdmaPortUp", RESET, "rdmaPortUp"]


@pytest.mark.parametrize("trouble", ["fill", "stall", None])
def test_a_healthy_host_stays_silent(host, disk, trouble):
    start_and_save(host)
    if trouble:
        getattr(disk, trouble)()
    host.agent.kill()
    host.start().settle()
    assert host.trapd.names() == []


@pytest.mark.parametrize("mode", ["listen"])
def test_a_stalled_disk_gets_the_boot_count_late_and_holds_back_no_trap(host, disk, mode):
    engine = host.agent.state_dir / "snmp-engine"
    disk.stall()
    host.start("mlx4")
    change(host, PORT, "rdmaPortDown")
    assert "the disk has not answered yet" in host.agent.log and not engine.exists()
    disk.mend()
    wait_for(engine.exists, "the engine's file")
    assert engine.read_text().endswith("boots 1\n")


@pytest.mark.parametrize("end, traps", [("stop", []), ("kill", [RESET, "rdmaPortDown"])])
def test_only_a_reboot_without_a_stop_needs_a_reset(host, end, traps):
    start_and_save(host)
    change(host, PORT, "rdmaPortDown")
    host.settle()
    getattr(host.agent, end)()
    reboot(host)
    host.start().settle()
    wait_equal(host.trapd.names, ["rdmaPortDown", *traps])
    assert believed(host) == [PORT]


@pytest.mark.parametrize("lost", [["state"], ["last-event"], []])
def test_a_lost_or_damaged_file(host, lost):
    start_and_save(host, expect_up=".")
    change(host, PORT, "rdmaPortDown")
    host.agent.stop()
    if not lost:
        (host.agent.state_dir / "state").write_text("junk")
    for name in lost:
        (host.agent.state_dir / name).unlink()
    host.tree.link_up(PORT)
    host.tree.link_down(OTHER)
    host.start().trapd.wait(RESET)
    wait_equal(lambda: believed(host), [OTHER])


def test_without_a_writable_folder_a_reset_goes_before_the_first_event(host):
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True  # root could write anyway
    host.agent.state_dir.chmod(0o555)
    host.start("mlx4").settle()
    assert host.trapd.names() == []
    change(host, PORT, "rdmaPortDown")
    host.settle()
    host.agent.stop()
    host.tree.link_up(PORT)
    host.start().settle()
    change(host, OTHER, "rdmaPortDown")
    assert believed(host) == [OTHER]


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4))])
def test_random_faults_kills_and_restarts(host, disk, seed):
    dice, down = random.Random(seed), set()
    start_and_save(host, link_interval="10ms")

    def toggle():
        port = dice.choice([PORT, OTHER])
        down.symmetric_difference_update([port])
        (host.tree.link_down if port in down else host.tree.link_up)(port)

    for _ in range(12):
        for _ in range(dice.randrange(4)):
            dice.choice([disk.fill, disk.stall, disk.mend, disk.mend])()
            toggle()
            if dice.random() < 0.7:  # else the end comes in the middle of it
                wait_equal(lambda: believed(host), sorted(down))
        if dice.random() < 0.3:
            disk.mend()
            host.agent.stop()
        else:
            host.agent.kill()
            if dice.random() < 0.3:
                reboot(host)
        for _ in range(dice.randrange(3)):
            toggle()
        host.start()
        wait_equal(lambda: believed(host), sorted(down))
    host.settle()
    assert believed(host) == sorted(down) == [entity for _, entity in host.alarms()]
    assert RESET in host.trapd.names()


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_burst_just_before_a_restart_alarms(host, end):
    start_and_save(host, flap="3/10m", sample_interval="30s", lifespan="1m")
    wait_saved(host, "\tlink_downed\t", 2)
    host.tree.add(PORT, "counters/symbol_error", 200)
    host.tree.add(OTHER, "counters/link_downed", 3)
    getattr(host.agent, end)()
    host.start()
    wait_equal(host.alarms, [("flap", OTHER), ("threshold", PORT)])


def test_counters_of_an_earlier_boot_are_no_baseline(host):
    start_and_save(host)
    wait_saved(host, "\tsymbol_error\t", 2)
    host.agent.stop()
    reboot(host)
    host.tree.add(PORT, "counters/symbol_error", 200)
    host.start().settle()
    assert host.trapd.names() == []


def test_a_stop_does_not_wait_for_ever_to_save_the_cables(host, disk):
    topology = host.folder / "topology"
    topology.write_text("".join(FatTree(leaves=2, hosts=1, uplinks=1).topology_lines()))
    obstacle = host.agent.state_dir / "cables.new"
    obstacle.mkdir(parents=True)
    host.start("mlx4", fabric_topology=topology, fabric_routing="adaptive")
    host.agent.wait_log("cables")  # the write has failed, so the stop tries again
    obstacle.rmdir()
    disk.stall()
    host.agent.stop()
    assert obstacle.is_file() and "may lack its last change" in host.agent.log
