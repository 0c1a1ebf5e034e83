"""rdma-snmpctl release-gpus, which lets a GPU be reset."""

import pytest

from harness import wait_equal
from harness.ctl import Ctl
from harness.nvml_standin import UNKNOWN, Nvml


def test_release_neither_ends_nor_raises_alarms(host):
    nvml = Nvml(host, gpus=4)
    faulty, pending, unwatched, healthy = nvml.uuids
    nvml.set(pending, remap_pending=1)
    nvml.fail("nvmlDeviceGetSupportedEventTypes", UNKNOWN, unwatched)
    nvml.start("mlx4", expect_gpus=5).xid(faulty, 62)
    wait_equal(lambda: len(host.alarms()), 4)
    alarms = host.alarms()

    assert "for 5m" in Ctl(host).text("release-gpus")
    assert len(nvml.calls("nvmlShutdown")) == len(nvml.calls("nvmlInit_v2")) == 1
    host.agent.reload()
    assert host.get("rdmaGpuStatus") == "released"
    assert list(host.column("rdmaGpuHealth").values()) \
        == ["critical", "warning", "unknown", "notMonitored"]
    nvml.expect(pending, RemapPending=None)
    assert host.alarms() == alarms and len(nvml.calls("nvmlInit_v2")) == 1

    Ctl(host).run("release-gpus", 0)
    nvml.wait_watching()
    nvml.expect_events_arrive(healthy)
    assert host.alarms() == alarms and len(host.events()) == 4


def test_no_job_starts_during_a_release(host):
    nvml = Nvml(host).start("mlx4")
    ctl = Ctl(host)
    ctl.run("release-gpus")
    assert "released by" in ctl.run("check", status=3).stdout
    ctl.run("check", "--ignore", "gpu")
    assert host.get("rdmaHealth") == "ok"
    nvml.fail("nvmlInit_v2", "hang")
    ctl.run("release-gpus", 0)
    nvml.wait_hanging("nvmlInit_v2")
    ctl.run("check", status=3)
    nvml.mend()
    nvml.wait_watching()
    ctl.run("check")


def test_reset_as_the_advice_says_and_the_release_ends_by_itself(host):
    nvml = Nvml(host).start("mlx4")
    gpu = nvml.uuids[0]
    nvml.xid(gpu, 48)
    assert "rdma-snmpctl release-gpus" in host.trapd.wait("rdmaGpuUnhealthy", gpu)["rdmaEventText"]
    nvml.set(gpu, ecc=1)
    nvml.wait_looks(gpu)
    assert Ctl(host).json("release-gpus", "1h")["released_ms"] == 3600000
    nvml.set(gpu, ecc=0)
    Ctl(host).run("clear", gpu)
    Ctl(host).run("release-gpus", "1s", status=None)  # a slow client may miss so short a time
    nvml.expect(gpu, Health="ok", UncorrectedEccErrors=0)
    assert [event[0] for event in host.events()] == ["rdmaGpuUnhealthy", "rdmaGpuHealthy"]


@pytest.mark.parametrize("function", ["nvmlDeviceGetNvLinkState", "nvmlShutdown"])
def test_release_fails_while_nvml_hangs(host, function):
    nvml = Nvml(host).start("mlx4")
    nvml.fail(function, "hang")
    if function != "nvmlShutdown":
        nvml.wait_hanging(function)
    assert "may hang" in Ctl(host).run("release-gpus", "--timeout", "2s", status=1).stderr
    nvml.mend()
    wait_equal(lambda: host.get("rdmaGpuStatus"), "released")


def test_release_refuses_bad_input(host):
    host.start("mlx4")
    for text in "soon", "25h":
        assert "not a duration" in Ctl(host).run("release-gpus", text, status=2).stderr
    assert "gpu is off" in Ctl(host).run("release-gpus", status=1).stderr
