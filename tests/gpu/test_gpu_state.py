"""A GPU's state and missing GPUs, from the stand-in for NVML to a real snmpd and snmptrapd."""

import re
import shutil
from collections import namedtuple
from pathlib import Path

import pytest

from harness import card, wait_equal
from harness.ctl import Ctl
from harness.nvml_standin import (BARE_LIBRARY, DOUBLE_BIT, NO_DRIVER, NOT_SUPPORTED, OLD_LIBRARY,
                                  UNKNOWN, Nvml, plug, put_in_slot)

IDLE, POWER_CAP, SOFTWARE_THERMAL, THERMAL, POWER_BRAKE = 0x1, 0x4, 0x20, 0x48, 0x88
ROWS, CLOCKS = "nvmlDeviceGetRemappedRows", "nvmlDeviceGetCurrentClocksEventReasons"
COUNT = "nvmlDeviceGetCount_v2"

Fault = namedtuple("Fault", "function bad severity words column value key json")
FAULTS = {
    "remap failed": Fault(ROWS, {"remap_failed": 1}, "critical", "replace the GPU",
                          "RemapFailed", "true", "remap_failed", True),
    "remap pending": Fault(ROWS, {"remap_pending": 1}, "warning", "between jobs, run rdma-snmpctl",
                           "RemapPending", "true", "remap_pending", True),
    "retirement": Fault("nvmlDeviceGetRetiredPagesPendingStatus", {"retirement_pending": 1},
                        "warning", "memory page is pending",
                        "RetirementPending", "true", "retirement_pending", True),
    "ecc": Fault("nvmlDeviceGetTotalEccErrors", {"ecc": 2}, "critical", "2 uncorrected ECC errors",
                 "UncorrectedEccErrors", 2, "uncorrected_ecc_errors", 2),
    "nvlink": Fault("nvmlDeviceGetNvLinkState", {"nvlinks_down": 0b10010}, "warning",
                    "16 NVLinks are active, and it has had 18",
                    "ActiveNvlinks", 16, "active_nvlinks", 16),
    "thermal": Fault(CLOCKS, {"clock_reasons": THERMAL}, "warning", "for heat, at 41 C",
                     "Slowdown", "thermal", "slowdown", "thermal"),
    "power brake": Fault(CLOCKS, {"clock_reasons": POWER_BRAKE}, "warning", "power brake, at 41 C",
                         "Slowdown", "powerBrake", "slowdown", "powerBrake"),
}
each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


def begin(nvml, gpu, fault):
    nvml.set(gpu, **fault.bad)
    trap = nvml.host.trapd.wait("rdmaGpuDegraded", gpu)
    assert trap["rdmaEventSeverity"] == fault.severity and fault.words in trap["rdmaEventText"]
    return trap


def end(nvml, gpu, fault, raised):
    nvml.set(gpu, **dict.fromkeys(fault.bad, 0))
    cleared = nvml.host.trapd.wait("rdmaGpuRestored", gpu)
    assert cleared["rdmaEventAlarmId"] == raised["rdmaEventAlarmId"]
    nvml.expect(gpu, Health="ok")


def reboot(nvml):
    nvml.host.agent.stop()
    state = nvml.host.agent.state_dir / "state"
    state.write_text(re.sub("(?m)^host\t[^\t]*", "host\tan-earlier-boot", state.read_text()))


@each_fault
def test_fault_is_served_outlasts_a_failing_call_and_ends_by_itself(host, fault):
    nvml = Nvml(host).start("mlx4", sample_interval="100ms")
    gpu, other = nvml.uuids
    raised = begin(nvml, gpu, fault)
    nvml.expect(gpu, Health=fault.severity, HealthReason=raised["rdmaEventText"],
                **{fault.column: fault.value})
    assert host.get("rdmaHealth") == fault.severity
    assert Ctl(host).json("status")["gpus"][0][fault.key] == fault.json

    nvml.fail(fault.function, UNKNOWN)
    for uuid in gpu, other:
        trap = host.trapd.wait("rdmaGpuUnhealthy", uuid)
        assert trap["rdmaEventSeverity"] == "unknown" and "error 999" in trap["rdmaEventText"]
    nvml.expect(gpu, Health=fault.severity, Temperature=41, **{fault.column: None})
    nvml.expect(other, Health="unknown")
    assert ("gpuState", gpu) in host.alarms()
    nvml.mend()
    end(nvml, gpu, fault, raised)
    assert host.alarms() == []


@pytest.mark.slow
@each_fault
def test_fault_outlasts_a_hanging_call(host, fault):
    nvml = Nvml(host).start("mlx4")
    gpu, other = nvml.uuids
    raised = begin(nvml, gpu, fault)
    nvml.hang(fault.function)
    assert "has hung" in host.trapd.wait("rdmaGpuUnhealthy", other)["rdmaEventText"]
    nvml.expect(gpu, Health=fault.severity, **{fault.column: None})
    nvml.mend()
    nvml.expect(gpu, Health=fault.severity, **{fault.column: fault.value})
    assert "rdmaGpuRestored" not in [event[0] for event in host.events()]
    end(nvml, gpu, fault, raised)


def test_what_healthy_gpus_show_raises_nothing(host):
    nvml = Nvml(host, gpus=3)
    used, by_design, partitioned = nvml.uuids
    nvml.set(used, correctable_rows=3, uncorrectable_rows=2,
             clock_reasons=IDLE | POWER_CAP | SOFTWARE_THERMAL)
    nvml.set(by_design, nvlinks_down=0b111111)
    nvml.start("mlx4", sample_interval="100ms").partition(partitioned, (1, 0))
    nvml.expect(partitioned, (1, 0), Health="ok")
    nvml.set(partitioned, nvlinks_down=(1 << 18) - 1)
    nvml.wait_looks(used)
    nvml.expect(used, Health="ok", CorrectableRemappedRows=3, UncorrectableRemappedRows=2,
                RemapPending="false", Slowdown="none", UncorrectedEccErrors=0)
    nvml.expect(by_design, Health="ok", ActiveNvlinks=12, ExpectedNvlinks=12)
    assert host.events() == []


@pytest.mark.parametrize("obstacle", ["not supported", "no functions"])
def test_a_value_that_is_not_to_be_had_is_a_hole(host, obstacle):
    nvml = Nvml(host)
    for fault in FAULTS.values():
        nvml.fail(fault.function, NOT_SUPPORTED)
    nvml.start("mlx4", **{"gpu_library": BARE_LIBRARY} if obstacle == "no functions" else {})
    nvml.expect(nvml.uuids[0], Health="ok", **{fault.column: None for fault in FAULTS.values()})
    gpu = Ctl(host).json("status")["gpus"][0]
    assert {gpu[fault.key] for fault in FAULTS.values()} == {None}


def test_an_older_driver_tells_its_slowdown_under_another_name(host):
    nvml = Nvml(host).start("mlx4", gpu_library=OLD_LIBRARY)
    begin(nvml, nvml.uuids[0], FAULTS["thermal"])


def test_faults_from_before_the_start_show_at_the_first_look(host):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    nvml.set(gpu, remap_failed=1, remap_pending=1, ecc=1)
    nvml.start("mlx4", sample_interval="1h", hold_down="1h")
    assert host.alarms() == [("gpuState", gpu)] * 3
    text = Ctl(host).text("status")
    for words in "replace the GPU", "row is pending", "1 uncorrected ECC error":
        assert text.count(words) == 1
    assert "ends when" in Ctl(host).run("clear", gpu, status=1).stderr
    host.agent.stop()
    nvml.start()
    assert len(host.events()) == 3
    host.agent.reload(health_disable="gpuState")
    nvml.expect(gpu, Health="ok", RemapFailed="true")


def test_contained_errors_raise_nothing_also_after_a_restart(host):
    nvml = Nvml(host).start("mlx4", sample_interval="1h")
    contained, failed = nvml.uuids
    nvml.xid(contained, 94)
    nvml.event(failed, DOUBLE_BIT)
    host.trapd.wait("rdmaGpuUnhealthy", failed)
    for uuid in nvml.uuids:
        nvml.set(uuid, ecc=1)
    host.agent.reload()
    nvml.expect(contained, UncorrectedEccErrors=1, ContainedEccErrors=1)
    host.agent.stop()
    nvml.start().expect(contained, Health="ok", ContainedEccErrors=1)
    assert host.alarms() == [("gpu", failed)]
    reboot(nvml)
    nvml.start().expect(contained, Health="critical", ContainedEccErrors=0)


def test_nvlinks_are_remembered_through_a_reboot_until_forgotten(host):
    nvml = Nvml(host).start("mlx4")
    gpu = nvml.uuids[1]
    reboot(nvml)
    nvml.set(gpu, nvlinks_down=1)
    nvml.start()
    assert "forget gpu/2" in host.trapd.wait("rdmaGpuDegraded", gpu)["rdmaEventText"]
    Ctl(host).run("forget", "gpu/2")
    host.trapd.wait("rdmaGpuRestored", gpu)
    nvml.expect(gpu, Health="ok", ExpectedNvlinks=17)


def test_pcie_link_is_judged_by_its_width_alone(host):
    nvml = Nvml(host)
    narrow, idle = nvml.uuids
    slot = put_in_slot(host.tree, "0000:1b:00.0")
    card.set_link(put_in_slot(host.tree, "0000:1c:00.0", slot=(32, 8)), (2.5, 8))
    nvml.start("mlx4").expect(idle, Health="ok", PcieWidth=8, PcieMaxWidth=8)
    card.set_link(slot, (32, 4))
    trap = host.trapd.wait("rdmaGpuDegraded", narrow)
    assert trap["rdmaEventSeverity"] == "warning" and "runs at x4" in trap["rdmaEventText"]
    nvml.expect(narrow, Health="warning", PcieWidth=4, PcieMaxWidth=16)
    assert Ctl(host).json("status")["gpus"][0]["pcie_width"] == 4
    card.put(slot / "current_link_width", "Unknown")
    nvml.expect(narrow, Health="warning", PcieWidth=None)
    card.set_link(slot, (2.5, 16))
    host.trapd.wait("rdmaGpuRestored", narrow)
    assert len(host.events()) == 2


def test_aer_errors_count_only_while_the_gpu_is_watched(host):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    slot = put_in_slot(host.tree, "0000:1b:00.0")
    card.set_errors(slot, corrected=9000, fatal=1)
    nvml.start("mlx4", threshold="pcie_fatal_errors 0/2s critical")
    Ctl(host).run("release-gpus")
    card.set_errors(slot, fatal=2)
    Ctl(host).run("release-gpus", 0)
    nvml.wait_looks(gpu)
    nvml.expect(gpu, Health="ok", PcieCorrectedErrors=9000, PcieFatalErrors=2)
    assert host.events() == []
    card.set_errors(slot.parent, fatal=1)
    trap = host.trapd.wait("rdmaGpuDegraded", gpu)
    assert trap["rdmaEventSeverity"] == "critical"
    assert "pcie_fatal_errors rose by 1" in trap["rdmaEventText"]
    assert Ctl(host).json("status")["gpus"][0]["pcie_fatal_errors"] == 3
    host.trapd.wait("rdmaGpuRestored", gpu)


def test_aer_totals_never_fall(host):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    slot = put_in_slot(host.tree, "0000:1b:00.0")
    card.set_errors(slot, corrected=9000)
    card.set_errors(slot.parent, corrected=500)
    nvml.start("mlx4").expect(gpu, PcieCorrectedErrors=9500)
    card.set_errors(slot, corrected=2)  # the function was removed and found again
    nvml.expect(gpu, PcieCorrectedErrors=9502)
    (slot.parent / card.AER_FILES["corrected"][0]).unlink()
    card.set_errors(slot, corrected=3)
    nvml.expect(gpu, PcieCorrectedErrors=9503)


@pytest.mark.parametrize("result", [UNKNOWN, pytest.param("hang", marks=pytest.mark.slow)])
def test_pcie_alarms_outlast_a_call_that_fails_or_hangs(host, result):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    slot = put_in_slot(host.tree, "0000:1b:00.0")
    card.set_link(slot, (32, 8))
    nvml.start("mlx4", threshold="pcie_fatal_errors 0/1h critical")
    card.set_errors(slot, fatal=1)
    wait_equal(host.alarms, [("gpuState", gpu)] * 2)
    nvml.fail("nvmlDeviceGetUUID", result, gpu)
    host.trapd.wait("rdmaGpuUnhealthy", gpu)
    nvml.expect(gpu, Health="critical", PcieWidth=None)
    nvml.mend()
    nvml.expect(gpu, Health="critical", PcieWidth=8)
    assert "rdmaGpuRestored" not in [event[0] for event in host.events()]


def test_repaired_ends_the_alarm_on_pcie_errors_alone(host):
    nvml = Nvml(host)
    gpu = nvml.uuids[0]
    slot = put_in_slot(host.tree, "0000:1b:00.0")
    nvml.set(gpu, remap_pending=1)
    nvml.start("mlx4", threshold="pcie_fatal_errors 0/1h critical")
    card.set_errors(slot, fatal=1)
    wait_equal(host.alarms, [("gpuState", gpu)] * 2)
    reply = Ctl(host).json("repaired", "gpu/1", status=1)
    assert (len(reply["ended"]), len(reply["remaining"])) == (1, 1)
    assert "pcie_fatal_errors" in host.trapd.wait("rdmaGpuRestored", gpu)["rdmaEventText"]
    nvml.wait_looks(gpu)
    nvml.expect(gpu, Health="warning")
    card.set_errors(slot, fatal=2)
    nvml.expect(gpu, Health="critical")


def test_a_query_that_fails_for_less_than_hold_down_pages_nobody(host):
    nvml = Nvml(host).start("mlx4", hold_down="1h", sample_interval="100ms")
    gpu = nvml.uuids[0]
    nvml.fail(ROWS, UNKNOWN)
    nvml.expect(gpu, Health="unknown")
    nvml.mend()
    nvml.expect(gpu, Health="ok")
    assert host.events() == []


def test_what_waits_for_hold_down_is_not_ok(host):
    nvml = Nvml(host).start("mlx4", hold_down="1h")
    plug(host.tree, "0000:1d:00.0")
    wait_equal(lambda: host.get("rdmaGpuOverallHealth"), "unknown")
    nvml.set(nvml.uuids[0], nvlinks_down=1)
    assert "NVLinks" in nvml.expect(nvml.uuids[0], Health="unknown")["HealthReason"]
    assert host.events() == []


def test_gpu_on_the_bus_that_nvml_does_not_list(host):
    nvml = Nvml(host)
    for address in "0000:1b:00.0", "0000:1c:00.0":
        plug(host.tree, address)
    plug(host.tree, "0000:05:00.0", "nvidia-nvswitch", kind="0x068000")
    plug(host.tree, "0000:2a:00.0", "vfio-pci")
    (plug(host.tree, "0000:1b:00.4") / "physfn").symlink_to("../0000:1b:00.0")
    nvml.start("mlx4", expect_gpus=3)
    assert (host.get("rdmaGpusFound"), host.get("rdmaGpusUnlisted"), host.events()) == (3, "", [])

    plug(host.tree, "0000:1d:00.0")
    trap = host.trapd.wait("rdmaGpusMissing", "host")
    assert (trap["rdmaEventSeverity"], trap["rdmaGpusFound"], trap["rdmaGpusExpected"]) \
        == ("critical", 3, 4)
    assert "NVML does not list 0000:1d:00.0 " in trap["rdmaEventText"]
    assert (host.get("rdmaHealth"), host.get("rdmaGpusUnlisted")) == ("critical", "0000:1d:00.0")
    assert "0000:1d:00.0" in Ctl(host).text("status")
    assert Ctl(host).json("status")["gpus_unlisted"] == "0000:1d:00.0"
    nvml.add(2)
    assert host.trapd.wait("rdmaGpusComplete", "host")["rdmaGpusFound"] == 4


def test_gpu_that_goes_to_a_virtual_machine_is_not_missing(host):
    nvml = Nvml(host).start("mlx4", expect_gpus=2)
    stays, leaves = nvml.uuids
    plug(host.tree, "0000:1c:00.0", "vfio-pci")
    nvml.remove(leaves)
    nvml.expect(leaves, Health="notMonitored")
    nvml.wait_looks(stays)
    assert host.events() == []


def test_gpus_without_addresses_are_not_missing(host):
    nvml = Nvml(host)
    for address in "0000:1b:00.0", "0000:1c:00.0":
        plug(host.tree, address)
    nvml.start("mlx4", gpu_library=BARE_LIBRARY)
    assert host.events() == []
    plug(host.tree, "0000:1d:00.0")
    assert "2 of 3 GPUs" in host.trapd.wait("rdmaGpusMissing", "host")["rdmaEventText"]


@pytest.mark.parametrize("result", [UNKNOWN, pytest.param("hang", marks=pytest.mark.slow)])
@pytest.mark.parametrize("sign", ["expect-gpus", "bus"])
def test_missing_gpu_outlasts_a_count_that_fails_or_hangs(host, sign, result):
    nvml = Nvml(host)
    plug(host.tree, "0000:1d:00.0" if sign == "bus" else "0000:1b:00.0")
    nvml.start("mlx4", expect_gpus=3 if sign == "expect-gpus" else None)
    assert "2 of 3 GPUs" in host.trapd.wait("rdmaGpusMissing", "host")["rdmaEventText"]
    nvml.fail(COUNT, result)
    host.trapd.wait("rdmaGpuUnhealthy", nvml.uuids[0])
    assert host.get("rdmaGpusFound") is None and ("gpuCount", "host") in host.alarms()
    nvml.add(2)
    nvml.mend()
    host.trapd.wait("rdmaGpusComplete", "host")
    wait_equal(host.alarms, [])


def test_expected_gpus_are_missing_from_a_host_that_has_none(host):
    nvml = Nvml(host)
    nvml.fail("nvmlInit_v2", NO_DRIVER)
    host.start("mlx4", expect_gpus=8)
    assert "0 of 8 GPUs" in host.trapd.wait("rdmaGpusMissing", "host")["rdmaEventText"]
    host.agent.reload(gpu="off")
    host.trapd.wait("rdmaGpusComplete", "host")


def test_latched_fault_of_the_release_stays(host):
    """52ed347 wrote this file after Xid 94, which raises nothing today."""
    nvml = Nvml(host)
    gpu = nvml.uuids[1]
    state = shutil.copyfile(Path(__file__).with_name("released-state"),
                            host.agent.state_dir / "state")
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    state.write_text(re.sub("(?m)^host\t[^\t]*", f"host\t{boot}", state.read_text()))
    host.tree.unpack("mlx4")
    for _ in range(2):  # the second start reads what the first has saved
        host.agent.stop()
        row = nvml.start().expect(gpu, Health="critical", LastXid=94)
        assert "Xid 94 (contained memory error)" in row["HealthReason"]
        assert host.column("rdmaAlarmEntity") == {1: gpu} and len(host.events()) == 1
    Ctl(host).run("clear", gpu)
    assert host.trapd.wait("rdmaGpuHealthy", gpu)["rdmaEventAlarmId"] == 1
