"""GPUs in rdma-snmpctl's status, doctor and clear."""

from harness import wait_equal
from harness.ctl import Ctl
from harness.nvml_standin import NO_DRIVER, UNKNOWN, Nvml


def gpu_findings(host):
    report = Ctl(host).json("doctor", "--snmpd-config", host.snmpd.config_path, status=None)
    return {f["check"]: f for f in report["findings"] if "gpu" in f["check"]}


def test_status_and_doctor_show_a_fault(host):
    nvml = Nvml(host)
    first, second = nvml.uuids
    nvml.partition(second, (1, 0), (2, 0))
    nvml.start("mlx4")
    nvml.xid(first, 79)
    nvml.xid(second, 95, instance=(2, 0))
    host.trapd.wait("rdmaGpuUnhealthy", second)
    status = Ctl(host).json("status")
    assert status["gpu_status"] == "watching"
    assert [(g["uuid"], g["health"], g["last_xid"], g["critical_xids"]) for g in status["gpus"]] \
        == [(first, "critical", 79, 1), (second, "warning", 95, 1)]
    assert [(i["gpu_instance"], i["health"]) for i in status["gpus"][1]["instances"]] \
        == [(1, "ok"), (2, "critical")]
    text = Ctl(host).text("status")
    assert "gpu/1 0000:1b:00.0 NVIDIA H100 80GB HBM3 - 79 critical gpu/2 " in text
    assert text.count("Xid 95 (uncontained memory error)") == 1
    assert set(gpu_findings(host)) == {"gpu", "gpu-fault"}


def test_status_and_doctor_say_why_nothing_is_watched(host):
    nvml = Nvml(host)
    nvml.fail("nvmlInit_v2", NO_DRIVER)
    host.start("mlx4")
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noDriver")
    assert "driver is not loaded" in Ctl(host).text("status")
    assert gpu_findings(host)["gpu-driver"]["mend"][0]["line"].endswith("/systemd/gpu.conf")
    host.agent.reload(gpu_library=host.folder / "absent.so")
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noLibrary")
    assert set(gpu_findings(host)) == {"gpu-library"}
    host.agent.reload(gpu="off")
    assert gpu_findings(host) == {} and "GPU" not in Ctl(host).text("status")


def test_check_ignores_the_kinds_that_health_disable_does(host):
    nvml = Nvml(host)
    faulty, other = nvml.uuids
    nvml.set(faulty, remap_failed=1)
    nvml.start("mlx4", expect_gpus=3)
    wait_equal(lambda: len(host.alarms()), 2)
    for kinds, status in ("gpu", 0), ("gpuState", 2), ("gpuCount", 2), ("gpuState,gpuCount", 0):
        Ctl(host).run("check", "--ignore", kinds, status=status)

    host.agent.reload(hold_down="1h")
    nvml.fail("nvmlDeviceGetNvLinkState", UNKNOWN, other)
    nvml.expect(other, Health="unknown")
    assert other in Ctl(host).run("check", "--ignore", "gpuState,gpuCount", status=3).stdout
    host.agent.reload(health_disable="gpu")
    wait_equal(host.alarms, [])
    Ctl(host).run("check")


def test_clear_by_uuid_index_and_alarm_id(host):
    nvml = Nvml(host).start("mlx4")
    other, gpu = nvml.uuids
    nvml.xid(other, 48)
    for name in gpu, "gpu/2", None:
        nvml.xid(gpu, 48)
        alarm_id = host.trapd.wait("rdmaGpuUnhealthy", gpu)["rdmaEventAlarmId"]
        Ctl(host).run("clear", name or alarm_id)
        assert host.trapd.wait("rdmaGpuHealthy", gpu)["rdmaEventAlarmId"] == alarm_id
        nvml.expect(gpu, Health="ok")
    host.agent.stop()
    nvml.start()
    assert host.alarms() == [("gpu", other)]


def test_clear_retires_a_missing_gpu_but_not_a_blind_one(host):
    nvml = Nvml(host)
    blind, missing = nvml.uuids
    nvml.fail("nvmlDeviceGetSupportedEventTypes", UNKNOWN, blind)
    nvml.start("mlx4").remove(missing)
    host.trapd.wait("rdmaGpuUnhealthy", missing)
    Ctl(host).run("clear", blind, status=1)
    Ctl(host).run("clear", missing)
    wait_equal(lambda: host.column("rdmaGpuHealth"), {1: "unknown"})
    assert host.alarms() == [("gpu", blind)]


def test_missing_gpu_with_a_fault_takes_two_clears(host):
    nvml = Nvml(host).start("mlx4")
    gpu = nvml.uuids[1]
    nvml.xid(gpu, 79)
    host.trapd.wait("rdmaGpuUnhealthy", gpu)
    nvml.remove(gpu)
    host.agent.wait_log("NVML lists 1 GPU")
    Ctl(host).run("clear", gpu)
    assert "no longer lists it" in host.trapd.wait("rdmaGpuUnhealthy", gpu)["rdmaEventText"]
    Ctl(host).run("clear", gpu)
    wait_equal(lambda: host.column("rdmaGpuHealth"), {1: "ok"})
