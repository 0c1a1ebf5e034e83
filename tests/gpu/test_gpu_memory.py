"""What is kept of GPUs through a reload, a restart and a reboot."""

import re
import shutil
from pathlib import Path

import pytest

from harness import wait_equal, wait_for
from harness.nvml_standin import LIBRARY, MISMATCH, Nvml


def is_mapped(host):
    return LIBRARY.name in Path(f"/proc/{host.agent.pid}/maps").read_text()


def test_latch_lasts_until_a_reboot(host):
    nvml = Nvml(host).start("mlx4")
    gpu = nvml.uuids[1]
    nvml.xid(gpu, 48)
    raised = host.trapd.wait("rdmaGpuUnhealthy", gpu)
    state = host.agent.state_dir / "state"
    wait_for(lambda: "\nlatch\t" in (text := state.read_text()) and "\nqueue\t" not in text)
    host.agent.kill()
    nvml.fail("nvmlInit_v2", MISMATCH)
    host.start(hold_down="1h")
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noDriver")
    nvml.expect(gpu, Health="critical", HealthReason=raised["rdmaEventText"], LastXid=48)
    nvml.expect(nvml.uuids[0], Health="unknown")

    host.agent.stop()
    state.write_text(re.sub("(?m)^host\t[^\t]*", "host\tan-earlier-boot", state.read_text()))
    nvml.mend()
    nvml.start()
    cleared = host.trapd.wait("rdmaGpuHealthy", gpu)
    assert cleared["rdmaEventAlarmId"] == raised["rdmaEventAlarmId"]
    assert "rebooted" in cleared["rdmaEventText"]
    nvml.expect(gpu, Health="ok", LastXid=None)
    assert len(host.events()) == 2


def test_fault_under_health_disable_shows_later(host):
    nvml = Nvml(host).start("mlx4", health_disable="gpu")
    gpu = nvml.uuids[0]
    nvml.xid(gpu, 48)
    nvml.expect(gpu, Health="notMonitored", CriticalXids=1)
    assert host.events() == []
    host.agent.reload(health_disable=None)
    assert host.trapd.wait("rdmaGpuUnhealthy", gpu)["rdmaGpuEventXid"] == 48


def test_indexes_follow_uuids(host):
    nvml = Nvml(host, gpus=4).start("mlx4")
    first, second, replaced, missing = nvml.uuids
    assert host.column("rdmaGpuUuid") == dict(enumerate(nvml.uuids, 1))
    host.agent.stop()
    for uuid in first, replaced, missing:
        nvml.remove(uuid)
    spare = nvml.add(9, pci="0000:1d:00.0")
    nvml.add(0)
    nvml.start()
    assert host.column("rdmaGpuUuid") == {1: first, 2: second, 4: missing, 5: spare}
    assert "no longer lists it" in host.trapd.wait("rdmaGpuUnhealthy", missing)["rdmaEventText"]
    nvml.add(3)
    host.trapd.wait("rdmaGpuHealthy", missing)
    nvml.expect_events_arrive(missing)


def test_renumbered_bus_hides_no_missing_gpu(host):
    nvml = Nvml(host).start("mlx4")
    dead, moved = nvml.uuids
    host.agent.stop()
    nvml.remove(dead)
    nvml.add(1, pci="0000:1b:00.0")
    nvml.start()
    assert "no longer lists it" in host.trapd.wait("rdmaGpuUnhealthy", dead)["rdmaEventText"]
    nvml.expect(moved, Health="ok", PciAddress="0000:1b:00.0")

    host.agent.stop()
    nvml.add(1)
    spare = nvml.add(9, pci="0000:1b:00.0")
    nvml.start()
    host.trapd.wait("rdmaGpuHealthy", dead)
    assert host.column("rdmaGpuUuid") == {2: moved, 3: spare}


def test_reload_leaves_nvml_alone_and_loses_no_xid(host):
    nvml = Nvml(host).start("mlx4", sample_interval="1h")
    gpu = nvml.uuids[0]
    for count, settings in enumerate([{}, {"gpu_ignore_xids": 63}, {"sample_interval": "2h"}], 1):
        host.agent.reload(**settings)
        nvml.xid(gpu, 63 if settings else 13)
        nvml.expect(gpu, IgnoredXids=count, Health="ok")
    assert len(nvml.calls("nvmlInit_v2")) == len(nvml.calls("nvmlEventSetCreate")) == 1
    assert nvml.calls("nvmlShutdown") == host.events() == []


def test_reload_brings_a_new_sample_interval(host):
    nvml = Nvml(host).start("mlx4", sample_interval="1h")
    host.agent.reload(sample_interval="200ms")
    for number in 2, 3:  # the reload's own rescan may find the first
        nvml.expect(nvml.add(number), Health="ok")
    assert len(nvml.calls("nvmlInit_v2")) == 1


def test_another_library_and_gpu_off_release_nvml(host):
    nvml = Nvml(host).start("mlx4")
    gpu = nvml.uuids[0]
    nvml.xid(gpu, 62)
    host.trapd.wait("rdmaGpuUnhealthy", gpu)
    another_name = host.folder / "libnvidia-ml.so.1"
    another_name.symlink_to(LIBRARY)
    host.agent.reload(gpu_library=another_name)
    wait_equal(lambda: len(nvml.calls("nvmlDeviceRegisterEvents")), 4)
    assert len(nvml.calls("nvmlShutdown")) == len(nvml.calls("nvmlEventSetFree")) == 1
    nvml.expect_events_arrive(nvml.uuids[1])
    assert is_mapped(host) and len(host.events()) == 1

    host.agent.reload(gpu="off")
    assert "no longer monitored" in host.trapd.wait("rdmaGpuHealthy", gpu)["rdmaEventText"]
    wait_for(lambda: not is_mapped(host), "the library to be unloaded")
    assert len(nvml.calls("nvmlShutdown")) == len(nvml.calls("nvmlEventSetFree")) == 2
    assert host.table("rdmaGpuTable") == {}

    host.agent.reload(gpu="on")
    assert host.trapd.wait("rdmaGpuUnhealthy", gpu)["rdmaGpuEventXid"] == 62


def test_a_spare_replaces_the_gpu_at_its_own_address(host):
    nvml = Nvml(host, gpus=3).start("mlx4")
    dead, moved, swapped = nvml.uuids
    host.agent.stop()
    nvml.remove(dead)
    nvml.remove(swapped)
    nvml.add(1, pci="0000:1b:00.0")
    spare = nvml.add(9, pci="0000:1d:00.0")
    nvml.start()
    host.trapd.wait("rdmaGpuUnhealthy", dead)
    assert host.column("rdmaGpuUuid") == {1: dead, 2: moved, 4: spare}


def test_a_spare_that_tells_its_address_late_still_replaces(host):
    nvml = Nvml(host).start("mlx4")
    dead, other = nvml.uuids
    host.agent.stop()
    nvml.remove(dead)
    spare = nvml.add(9, pci="0000:1b:00.0")
    nvml.fail("nvmlDeviceGetPciInfo_v3", 999, spare)
    host.start()
    host.trapd.wait("rdmaGpuUnhealthy", dead)
    nvml.mend()
    host.agent.reload()
    host.trapd.wait("rdmaGpuHealthy", dead)
    assert host.column("rdmaGpuUuid") == {2: other, 3: spare}


@pytest.mark.parametrize("call", ["nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetPciInfo_v3"])
def test_a_gpu_that_at_last_tells_its_uuid_or_address_is_no_spare(host, call):
    nvml = Nvml(host)
    dead, shy = nvml.uuids
    nvml.fail(call, 999, shy)
    host.start("mlx4")
    wait_equal(lambda: len(host.column("rdmaGpuUuid")), 2)
    host.agent.stop()
    nvml.remove(dead)
    nvml.add(1, pci="0000:1b:00.0")
    nvml.mend()
    host.start()
    host.trapd.wait("rdmaGpuUnhealthy", dead)
    assert list(host.column("rdmaGpuUuid").values()) == [dead, shy]


def test_gpus_of_another_machines_disk_image_are_not_missed(host):
    nvml = Nvml(host).start("mlx4")
    host.settle()
    host.agent.stop()
    state = host.agent.state_dir / "state"
    state.write_text(re.sub("(?m)^host\t[^\t]*", "host\tan-earlier-boot", state.read_text()))
    shutil.rmtree(host.tree.root / "class/infiniband")
    for uuid in nvml.uuids:
        nvml.remove(uuid)
    own = nvml.add(9)
    nvml.start("mlx5", hold_down="1s")
    wait_equal(lambda: host.column("rdmaGpuUuid"), {3: own})
    host.settle()
    assert host.alarms() == [] and "rdmaGpuUnhealthy" not in host.trapd.names()
