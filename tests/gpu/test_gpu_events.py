"""GPU events, from the stand-in for NVML to a real snmpd and snmptrapd."""

import re

import pytest

from harness import wait_equal
from harness.nvml_standin import (BARE_LIBRARY, DOUBLE_BIT, GPU_IS_LOST, NO_PERMISSION,
                                  NOT_SUPPORTED, OTHER_EVENT, SINGLE_BIT, WHOLE, XID, Nvml,
                                  put_in_slot)

APPLICATION_XIDS = 13, 31, 43, 45, 68, 109
HARMLESS_XIDS = 13, 31, 32, 43, 45, 63, 68, 69, 83, 92, 93, 94, 106, 107, 121, 137, 141, 160


def cause(trap):
    return tuple(trap[f"rdmaGpuEvent{name}"] for name in ("Xid", "GpuInstance", "ComputeInstance"))


def test_off_by_default(host):
    nvml = Nvml(host)
    host.start("mlx4", gpu=None)
    assert {cell.name: cell.value for cell in host.walk("rdmaGpuMIB")} == {
        "rdmaGpuStatus": "off", "rdmaGpuStatusReason": "the setting gpu is off", "rdmaGpuCount": 0,
        "rdmaGpuOverallHealth": "notMonitored"}
    assert not nvml.calls("nvmlInit_v2")


def test_walk_and_notifications_match_the_mib(host, mib):
    nvml = Nvml(host)
    first = nvml.uuids[0]
    nvml.partition(first, (1, 0))
    host.tree.unpack("mlx5")
    put_in_slot(host.tree, "0000:1b:00.0")
    host.snmpd.sinks = ["v1", "v2c"]
    nvml.start()
    nvml.xid(first, 48)
    traps = [host.trapd.wait("rdmaGpuUnhealthy", first) for _ in host.snmpd.sinks]
    assert len({trap.protocol for trap in traps}) == 2
    assert {cell.name for cell in host.walk("rdmaGpuMIB")} == mib.readable("RDMA-GPU-MIB")
    nvml.set(first, remap_pending=1)
    host.agent.reload(expect_gpus=3)
    wait_equal(lambda: len(host.alarms()), 3)
    host.agent.reload(health_disable="gpu")
    wait_equal(lambda: set(host.trapd.names()), mib.notifications("RDMA-GPU-MIB"))
    assert host.alarms() == []
    nvml.expect(first, Health="notMonitored")


def test_each_gpu_is_registered_for_what_it_supports(host):
    nvml = Nvml(host, gpus=1)
    full = nvml.uuids[0]
    plain = nvml.add(1, pci="10000:af:00.0", events=XID | OTHER_EVENT, name="Tesla \x1b[31m\udcff")
    old, refusing = nvml.add(2, events=OTHER_EVENT), nvml.add(3)
    nvml.fail("nvmlDeviceRegisterEvents", NOT_SUPPORTED, refusing)
    nvml.start("mlx4")
    assert nvml.calls("nvmlDeviceRegisterEvents") == [[full, "11"], [plain, "8"]]
    nvml.expect(full, Name="NVIDIA H100 80GB HBM3", PciAddress="0000:1b:00.0", Health="ok",
                HealthReason="", LastXid=None, LastXidTime=None, SingleBitEccEvents=0)
    nvml.expect(plain, Name="Tesla ?[31m?", PciAddress="10000:af:00.0", Health="ok",
                CriticalXids=0, SingleBitEccEvents=None, DoubleBitEccEvents=None)
    for uuid in old, refusing:
        nvml.expect(uuid, Health="notMonitored", CriticalXids=None)
    assert (host.get("rdmaGpuCount"), host.get("rdmaGpuOverallHealth")) == (4, "ok")
    assert host.alarms() == []


def test_critical_xid_and_double_bit_error(host):
    nvml = Nvml(host, gpus=3).start("mlx4")
    first, second, third = nvml.uuids
    nvml.xid(first, 74)
    trap = host.trapd.wait("rdmaGpuUnhealthy", first)
    assert (trap["rdmaEventSeverity"], cause(trap)) == ("critical", (74, WHOLE, WHOLE))
    assert trap["rdmaEventText"].startswith(f"{first} (0000:1b:00.0): Xid 74 (NVLink error); ")
    row = nvml.expect(first, Health="critical", HealthReason=trap["rdmaEventText"], LastXid=74,
                      CriticalXids=1, IgnoredXids=0)
    assert row["LastXidTime"] > 0
    assert host.get("rdmaHealth") == "critical"

    nvml.xid(first, 74)
    nvml.xid(first, 4242)
    nvml.event(second, DOUBLE_BIT)
    trap = host.trapd.wait("rdmaGpuUnhealthy", second)
    assert "double-bit ECC error" in trap["rdmaEventText"] and cause(trap)[0] == 0
    nvml.expect(second, Health="critical", DoubleBitEccEvents=1, CriticalXids=0, LastXid=None)
    row = nvml.expect(first, LastXid=4242, CriticalXids=3)
    assert "Xid 74 (NVLink error), then Xid 4242;" in row["HealthReason"]
    nvml.expect(third, Health="ok")
    assert host.events() == [("rdmaGpuUnhealthy", uuid, "sent") for uuid in (first, second)]


def test_harmless_events_are_only_counted(host):
    nvml = Nvml(host)
    first = nvml.uuids[0]
    host.agent.env["DP_DISABLE_HEALTHCHECKS"] = " 94 ,,seven, -3,119"
    nvml.start("mlx4", gpu_ignore_xids="63,64", gpu_xid_policy="device-plugin")
    for number in *APPLICATION_XIDS, 63, 64, 94, 119:
        nvml.xid(first, number)
    nvml.xid("GPU-of-another-host", 13)
    nvml.event(first, SINGLE_BIT, times=5000)
    nvml.expect(first, SingleBitEccEvents=5000, IgnoredXids=10, CriticalXids=0, LastXid=119,
                Health="ok")
    assert host.events() == []
    assert re.findall('DP_DISABLE_HEALTHCHECKS: "(.*)"', host.agent.log) == ["seven", "-3"]


def test_each_xid_weighs_what_it_asks_for(host):
    reset, reboot = "run rdma-snmpctl release-gpus, reset it, then", "drain the host, then reboot"
    advice = {62: reset, 119: reset, 79: reboot, 4242: "see the kernel log"}
    nvml = Nvml(host, gpus=5).start("mlx4")
    *faulty, healthy = nvml.uuids
    for number in HARMLESS_XIDS:
        nvml.xid(healthy, number)
    for uuid, (number, words) in zip(faulty, advice.items()):
        nvml.xid(uuid, number)
        trap = host.trapd.wait("rdmaGpuUnhealthy", uuid)
        assert trap["rdmaEventSeverity"] == "critical" and words in trap["rdmaEventText"]
    nvml.expect(healthy, Health="ok", IgnoredXids=len(HARMLESS_XIDS), CriticalXids=0)
    for number in 79, 120:
        nvml.xid(faulty[0], number)
    assert reboot in nvml.expect(faulty[0], CriticalXids=3)["HealthReason"]


def test_xid_109_warns_and_hides_no_fault(host):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    nvml.partition(gpu, (1, 0), (2, 0))
    nvml.start("mlx4").xid(gpu, 109, instance=(1, 0))
    trap = host.trapd.wait("rdmaGpuUnhealthy", gpu)
    assert trap["rdmaEventSeverity"] == "warning"
    assert ", GPU instance " not in nvml.expect(gpu, Health="warning")["HealthReason"]
    assert host.get("rdmaHealth") == "warning"
    nvml.xid(gpu, 95, instance=(2, 0))
    host.trapd.wait("rdmaGpuUnhealthy", gpu)
    assert ", GPU instance " in nvml.expect(gpu, Health="warning", LastXid=95)["HealthReason"]
    nvml.xid(gpu, 62)
    trap = host.trapd.wait("rdmaGpuUnhealthy", gpu)
    assert (trap["rdmaEventSeverity"], cause(trap)) == ("critical", (62, WHOLE, WHOLE))
    nvml.xid(gpu, 109)
    nvml.expect(gpu, Health="critical", HealthReason=trap["rdmaEventText"], LastXid=109)


@pytest.mark.parametrize("disabled, ignored", [("94", 13), ("all", 62)])
def test_enabled_xids_count_although_they_would_be_ignored(host, disabled, ignored):
    nvml = Nvml(host)
    host.agent.env.update(DP_DISABLE_HEALTHCHECKS=disabled, DP_ENABLE_HEALTHCHECKS="94, 109,x")
    nvml.start("mlx4", gpu_ignore_xids=94)
    for uuid, number in zip(nvml.uuids, (94, 109)):
        nvml.xid(uuid, ignored)
        nvml.xid(uuid, number)
        trap = host.trapd.wait("rdmaGpuUnhealthy", uuid)
        assert (trap["rdmaEventSeverity"], cause(trap)[0]) == ("critical", number)
    assert 'DP_ENABLE_HEALTHCHECKS: "x"' in host.agent.log


@pytest.mark.parametrize("instance", [(0, 0), (1, 0)], ids=["without MIG", "with MIG"])
def test_one_xid_is_one_alarm(host, instance):
    nvml = Nvml(host)
    fallen, other = nvml.uuids
    if instance[0]:
        nvml.partition(fallen, instance)
    nvml.start("mlx4").xid(fallen, 79, instance=instance)
    trap = host.trapd.wait("rdmaGpuUnhealthy", fallen)
    assert cause(trap) == (79, WHOLE, WHOLE) and "instance" not in trap["rdmaEventText"]
    nvml.fail("*", GPU_IS_LOST, fallen)
    nvml.wait_looks(other)
    nvml.xid(other, 62, instance=(0, 0))
    assert cause(host.trapd.wait("rdmaGpuUnhealthy", other)) == (62, WHOLE, WHOLE)
    assert host.alarms() == [("gpu", fallen), ("gpu", other)]


def test_device_plugin_variable_turns_the_checks_off(host):
    nvml = Nvml(host)
    host.agent.env["DP_DISABLE_HEALTHCHECKS"] = "ALL"
    nvml.start("mlx4")
    nvml.xid(nvml.uuids[0], 79)
    nvml.event(nvml.uuids[0], DOUBLE_BIT)
    row = nvml.expect(nvml.uuids[0], IgnoredXids=1, DoubleBitEccEvents=1, Health="notMonitored")
    assert "DP_DISABLE_HEALTHCHECKS" in row["HealthReason"]
    assert host.events() == []


def test_mig_events_count_for_their_instances(host):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    nvml.partition(gpu, (2, 1), (1, 0), (2, 0))
    nvml.start("mlx4", sample_interval="1h", gpu_xid_policy="device-plugin")

    def critical():
        healths = host.column("rdmaGpuInstanceHealth")
        assert set(healths.values()) <= {"ok", "critical"}
        return [index[1:] for index, health in healths.items() if health == "critical"]

    nvml.partition(gpu, (2, 1), (1, 0), (2, 0), (5, 0))  # made just before its event
    nvml.xid(gpu, 94, instance=(5, 0))
    trap = host.trapd.wait("rdmaGpuUnhealthy", gpu)
    assert (trap["rdmaEventSeverity"], cause(trap)) == ("critical", (94, 5, 0))
    assert "GPU instance 5, compute instance 0: Xid 94" in trap["rdmaEventText"]
    assert critical() == [(5, 0)]
    nvml.expect(gpu, (5, 0), LastXid=94, CriticalXids=1, Uuid=f"MIG-{gpu}/5/0")
    nvml.expect(gpu, (1, 0), LastXid=None, CriticalXids=0)
    nvml.expect(gpu, Health="warning", CriticalXids=1)
    assert host.get("rdmaGpuOverallHealth") == "critical"

    nvml.xid(gpu, 151, instance=(2, WHOLE))
    assert cause(host.trapd.wait("rdmaGpuUnhealthy", gpu)) == (151, 2, WHOLE)
    host.agent.stop()
    nvml.start()
    assert critical() == [(2, 0), (2, 1), (5, 0)]

    nvml.xid(gpu, 95)
    assert cause(host.trapd.wait("rdmaGpuUnhealthy", gpu)) == (95, WHOLE, WHOLE)
    nvml.expect(gpu, (1, 0), Health="critical", LastXid=95, CriticalXids=1)
    nvml.expect(gpu, Health="critical")


@pytest.mark.parametrize("obstacle", ["no permission", "no functions"])
def test_mig_event_counts_for_the_gpu_without_a_list(host, obstacle):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    nvml.partition(gpu, (1, 0), (2, 0))
    if obstacle == "no permission":
        nvml.fail("nvmlDeviceGetMigDeviceHandleByIndex", NO_PERMISSION)
    else:
        host.agent.configure(gpu_library=BARE_LIBRARY)
    nvml.start("mlx4")
    nvml.xid(gpu, 95, instance=(2, 0))
    assert cause(host.trapd.wait("rdmaGpuUnhealthy", gpu)) == (95, 2, 0)
    nvml.expect(gpu, Health="critical")
    nvml.expect(nvml.uuids[1], Health="ok")
    assert host.table("rdmaGpuInstanceTable") == {}
