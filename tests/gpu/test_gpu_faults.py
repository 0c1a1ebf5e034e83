"""NVML missing, failing and hanging."""

import re
import shutil
import time
from pathlib import Path

import pytest

from harness import wait_equal, wait_for
from harness.ctl import Ctl
from harness.nvml_standin import GPU_IS_LOST, LIBRARY, NO_DRIVER, NO_PERMISSION, UNKNOWN, Nvml

WAIT = "nvmlEventSetWait_v2"
COUNT = "nvmlDeviceGetCount_v2"
HANDLE = "nvmlDeviceGetHandleByIndex_v2"


def expect_all_unknown(nvml, words):
    """Returns the alarms' ids."""
    traps = [nvml.host.trapd.wait("rdmaGpuUnhealthy", uuid) for uuid in nvml.uuids]
    for trap in traps:
        assert trap["rdmaEventSeverity"] == "unknown" and words in trap["rdmaEventText"]
    return [trap["rdmaEventAlarmId"] for trap in traps]


def expect_recovery(nvml, alarm_ids):
    traps = [nvml.host.trapd.wait("rdmaGpuHealthy", uuid) for uuid in nvml.uuids]
    assert [trap["rdmaEventAlarmId"] for trap in traps] == alarm_ids
    nvml.wait_watching()


def test_library_that_comes_late(host):
    nvml = Nvml(host)
    late = host.folder / "libnvidia-ml.so.1"
    host.start("mlx4", gpu_library=late)
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noLibrary")
    assert str(late) in host.get("rdmaGpuStatusReason")
    assert host.get("rdmaGpuOverallHealth") == "notMonitored"
    wait_equal(lambda: host.get("rdmaHealth"), "ok")
    shutil.copy(LIBRARY, host.folder / "copy")
    (host.folder / "copy").rename(late)
    nvml.expect(nvml.uuids[0], Health="ok")
    assert host.events() == []


def test_library_that_is_not_nvml(host):
    host.start("mlx4", gpu="on", gpu_library="libm.so.6")
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noLibrary")
    assert "lacks nvmlInit_v2" in host.get("rdmaGpuStatusReason")


def test_driver_that_comes_late_to_a_host_with_a_gpu(host):
    nvml = Nvml(host)
    nvml.fail("nvmlInit_v2", NO_DRIVER)
    card = host.tree.root / "bus/pci/devices/0000:1b:00.0"
    card.mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    host.start("mlx4")
    wait_for(lambda: len(nvml.calls("nvmlInit_v2")) >= 2, "another try")
    assert host.get("rdmaGpuStatus") == "noDriver"
    wait_equal(lambda: host.get("rdmaHealth"), "unknown")
    assert "driver is not loaded" in host.get("rdmaHealthReason")
    nvml.mend()
    wait_equal(lambda: host.get("rdmaHealth"), "ok")
    assert host.agent.log.count("driver is not loaded") == 1


def test_too_many_gpus(host):
    Nvml(host, gpus=65)
    host.start("mlx4")
    wait_equal(lambda: host.get("rdmaGpuStatus"), "failing")
    assert "at most 64" in host.get("rdmaGpuStatusReason")


@pytest.mark.parametrize("function, result", [
    (HANDLE, NO_PERMISSION), ("nvmlDeviceGetSupportedEventTypes", UNKNOWN),
    ("nvmlDeviceRegisterEvents", UNKNOWN)])
def test_gpu_that_cannot_be_watched(host, function, result):
    nvml = Nvml(host, gpus=3)
    before, bad, after = nvml.uuids
    entity = "unidentified-1" if function == HANDLE else bad
    nvml.fail(function, result, bad)
    nvml.start("mlx4")
    trap = host.trapd.wait("rdmaGpuUnhealthy", entity)
    assert trap["rdmaEventSeverity"] == "unknown" and f"error {result}" in trap["rdmaEventText"]
    nvml.expect(entity, Health="unknown")
    assert host.get("rdmaHealth") == "unknown"
    for uuid in before, after:
        nvml.expect_events_arrive(uuid)
    nvml.mend()
    host.trapd.wait("rdmaGpuHealthy", entity)
    nvml.expect_events_arrive(bad)
    assert host.get("rdmaGpuCount") == 3 and len(host.events()) == 2


def test_retry_of_one_gpu_loses_no_event_of_another(host):
    nvml = Nvml(host)
    good, bad = nvml.uuids
    nvml.fail("nvmlDeviceRegisterEvents", UNKNOWN, bad)
    nvml.start("mlx4").hang("nvmlDeviceRegisterEvents", bad)
    nvml.xid(good, 48)
    nvml.fail("nvmlDeviceRegisterEvents", UNKNOWN, bad)
    nvml.expect(good, Health="critical", CriticalXids=1)


def test_loss_of_one_gpu_loses_no_event_of_another(host):
    nvml = Nvml(host).start("mlx4")
    fallen, peer = nvml.uuids
    nvml.fail_only({("*", fallen): GPU_IS_LOST, (COUNT, "*"): "hang"})
    nvml.wait_hanging(COUNT)
    nvml.xid(peer, 74)
    nvml.fail_only({("*", fallen): GPU_IS_LOST})
    nvml.expect(peer, Health="critical", LastXid=74)


def test_new_gpu_loses_no_event_of_another(host):
    nvml = Nvml(host, gpus=1).start("mlx4")
    nvml.fail(HANDLE, "hang")
    new = nvml.add(1)
    nvml.wait_hanging(HANDLE)
    nvml.xid(nvml.uuids[0], 48)
    nvml.mend()
    nvml.expect(nvml.uuids[0], Health="critical", CriticalXids=1)
    nvml.expect_events_arrive(new)


def test_gpu_that_has_just_told_its_uuid_keeps_its_fault(host):
    """Its event comes during the rescan that found it, which the next GPUs hold up."""
    nvml = Nvml(host, gpus=3)
    first, second, third = nvml.uuids
    nvml.fail(HANDLE, NO_PERMISSION)
    nvml.start("mlx4").fail_only({(HANDLE, first): "hang", (HANDLE, "*"): NO_PERMISSION})
    nvml.wait_hanging(HANDLE)
    nvml.fail_only({(HANDLE, second): "hang", (HANDLE, third): "hang"})
    wait_for(lambda: len(nvml.calls("nvmlDeviceRegisterEvents")) == 2, "both registrations")
    nvml.xid(first, 48)
    nvml.fail_only({(HANDLE, third): "hang"})
    nvml.expect(first, Health="critical", CriticalXids=1)
    nvml.mend()


def test_retry_does_not_wait_for_the_sample_interval(host):
    nvml = Nvml(host)
    bad = nvml.uuids[0]
    nvml.fail("nvmlDeviceGetSupportedEventTypes", UNKNOWN, bad)
    nvml.start("mlx4", sample_interval="1h").expect(bad, Health="unknown")
    nvml.mend()
    nvml.expect(bad, Health="ok")


def test_failing_wait_loses_no_event(host):
    nvml = Nvml(host).start("mlx4")
    nvml.fail(WAIT, UNKNOWN)
    wait_equal(lambda: host.get("rdmaGpuStatus"), "failing")
    nvml.xid(nvml.uuids[0], 13)
    nvml.mend()
    expect_recovery(nvml, expect_all_unknown(nvml, "cannot wait for events"))
    nvml.expect(nvml.uuids[0], IgnoredXids=1, Health="ok")


def test_restart_does_not_clear_a_failing_wait(host):
    nvml = Nvml(host).start("mlx4")
    nvml.fail(WAIT, UNKNOWN)
    expect_all_unknown(nvml, "cannot wait for events")
    host.agent.stop()
    nvml.fail(WAIT, "hang")
    host.start()
    wait_equal(lambda: host.get("rdmaGpuStatus"), "stuck")
    assert len(host.events()) == 2


def test_wait_that_keeps_failing_has_nvml_loaded_anew(host):
    nvml = Nvml(host).start("mlx4")
    nvml.fail(WAIT, UNKNOWN)
    alarm_ids = expect_all_unknown(nvml, "cannot wait for events")
    wait_for(lambda: nvml.calls("nvmlShutdown"), "the release of NVML")
    assert set(host.column("rdmaGpuHealth").values()) == {"unknown"}
    nvml.mend()
    expect_recovery(nvml, alarm_ids)
    nvml.expect_events_arrive(nvml.uuids[0])
    assert len(host.events()) == 4


@pytest.mark.parametrize("result, words", [(UNKNOWN, "cannot wait"), ("hang", "has hung")])
def test_wait_that_has_never_worked(host, result, words):
    nvml = Nvml(host)
    nvml.fail("nvmlInit_v2", NO_DRIVER)
    host.start("mlx4", hold_down="1h")
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noDriver")
    nvml.fail_only({(WAIT, "*"): result})
    for uuid in nvml.uuids:
        wait_for(lambda: words in nvml.expect(uuid, Health="unknown")["HealthReason"], words)


def test_last_event_before_a_release_makes_no_gpu_healthy(host):
    nvml = Nvml(host).start("mlx4", sample_interval="200ms")
    faulty, other = nvml.uuids
    nvml.fail(COUNT, "hang")
    alarm_ids = expect_all_unknown(nvml, "has hung")
    nvml.xid(faulty, 48)
    nvml.fail_only({(COUNT, "*"): UNKNOWN, ("nvmlShutdown", "*"): "hang"})
    nvml.expect(faulty, Health="critical")
    nvml.expect(other, Health="unknown")
    assert [event[0] for event in host.events()] == ["rdmaGpuUnhealthy"] * 3
    nvml.mend()
    expect_recovery(nvml, alarm_ids)


def test_hanging_wait_holds_up_nothing_else(host):
    """No sample wakes the loop, so it must look for the hang by itself."""
    nvml = Nvml(host).start("mlx4", sample_interval="1h")
    host.expect_port("mlx4_0/1", Health="ok")
    nvml.fail(WAIT, "hang")
    alarm_ids = expect_all_unknown(nvml, "has hung")
    assert host.get("rdmaGpuStatus") == "stuck"
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown", "mlx4_0/1")
    nvml.mend()
    expect_recovery(nvml, alarm_ids)
    nvml.expect_events_arrive(nvml.uuids[0])


def wait_loop_sleeps(host, seconds):
    """Until it has neither woken nor spun for so long. Each wake-up starts the count anew."""
    task = Path(f"/proc/{host.agent.pid}/task/{host.agent.pid}")
    first_seen = {}

    def has_slept():
        asked = time.monotonic()
        activity = (*re.findall(r"ctxt_switches:.*", (task / "status").read_text()),
                    *(task / "stat").read_text().split()[13:15])
        return asked - first_seen.setdefault(activity, time.monotonic()) >= seconds
    wait_for(has_slept, f"the loop to sleep for {seconds} s")


def test_loop_sleeps_while_gpus_are_watched_and_after_a_hang(host):
    # On a busy machine, a link check that is late would wake the loop.
    nvml = Nvml(host).start("mlx4", sample_interval="1h", link_interval="1h")
    wait_loop_sleeps(host, 3.5)  # longer than a watchdog would
    nvml.fail(WAIT, "hang")
    expect_all_unknown(nvml, "has hung")
    wait_loop_sleeps(host, 1.5)


def test_pause_of_the_agent_is_no_hang(host):
    nvml = Nvml(host).start("mlx4")
    nvml.hang(WAIT)
    with host.agent.paused():
        time.sleep(5.5)  # longer than a call may take
    assert Ctl(host).json("status")["gpu_status"] == "watching"
    nvml.mend()
    nvml.expect_events_arrive(nvml.uuids[0])
    assert host.events() == []


def test_agent_reloads_and_stops_while_nvml_hangs(host):
    nvml = Nvml(host)
    nvml.fail("nvmlInit_v2", "hang")
    host.start("mlx4")
    nvml.wait_hanging("nvmlInit_v2")
    host.agent.reload(gpu="off")
    assert host.get("rdmaGpuStatus") == "off"
    host.agent.reload(gpu="on")
    assert host.get("rdmaGpuOverallHealth") == "unknown"
    host.agent.stop()
    assert len(nvml.calls("nvmlInit_v2")) == 1


def test_event_of_no_known_gpu(host):
    nvml = Nvml(host).start("mlx4")
    nvml.xid("GPU-of-another-host", 79)
    expect_recovery(nvml, expect_all_unknown(nvml, "Xid 79 for no known GPU"))
    nvml.expect(nvml.uuids[0], Health="ok", CriticalXids=0)


@pytest.mark.parametrize("sign", ["xid", "silence", "wait"])
def test_gpu_off_the_bus_fails_alone(host, sign):
    nvml = Nvml(host).start("mlx4", sample_interval="200ms" if sign == "silence" else "1h")
    fallen, other = nvml.uuids
    nvml.fail("*", GPU_IS_LOST, fallen)
    if sign == "wait":
        nvml.fail(WAIT, GPU_IS_LOST)
    if sign == "xid":
        nvml.xid(fallen, 79)
    assert "fallen off the bus" in host.trapd.wait("rdmaGpuUnhealthy", fallen)["rdmaEventText"]
    if sign != "xid":
        wait_equal(lambda: [uuid for uuid, _ in nvml.calls("nvmlDeviceRegisterEvents")],
                   [fallen, other, other])
    nvml.expect_events_arrive(other)

    host.agent.stop()
    nvml.start()
    nvml.expect(fallen, Health="critical", PciAddress="0000:1b:00.0")
    nvml.expect(other, Health="ok")
    assert host.events() == [("rdmaGpuUnhealthy", fallen, "sent")]
