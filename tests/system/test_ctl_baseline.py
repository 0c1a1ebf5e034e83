"""rdma-snmpctl baseline: what it prints for one host, given to a like host."""

import shutil

import pytest

from harness import wait_equal, wait_for
from harness.ctl import Ctl
from harness.nvml_standin import Nvml


def take_baseline(host):
    """Leaves a host that has never run, with the baseline of the one that did."""
    done = Ctl(host).run("baseline")
    (host.folder / "baseline.conf").write_text(done.stdout)
    host.agent.stop()
    shutil.rmtree(host.agent.state_dir)
    host.agent.configure(include=host.folder / "baseline.conf", hold_down=0)
    return done


def alarm_texts(host):
    return [alarm["text"] for alarm in Ctl(host).json("status")["alarms"]]


def assert_fits(host):
    done = host.agent.run("--config", host.agent.config_path, "--check-config")
    assert (done.returncode, done.stderr) == (0, "") and "warning" not in done.stdout
    host.start()
    wait_for(lambda: Ctl(host).run("check", status=None).returncode == 0, "a fit host")
    assert alarm_texts(host) == []


def test_the_same_host_fits_its_baseline(host):
    host.start("mlx4", "hfi1", "efa", "bnxt_re", "siw")
    host.tree.write("mlx4_0/2", "rate", "2.5 Gb/sec (1X SDR)")
    host.tree.set_state("hfi1_0/1", "down")
    host.trapd.wait("rdmaPortDown")
    host.expect_port("mlx4_0/2", Speed=2500)
    lines = Ctl(host).json("baseline")["settings"]
    done = take_baseline(host)
    assert done.stdout.splitlines()[1:] == lines
    assert {'expect-up "^mlx4_0/1$"', 'expect-speed 56G "^mlx4_0/1$"',
            'expect-speed 2500M "^mlx4_0/2$"', 'expect-ports 5'} <= set(lines)
    assert "hfi1_0/1" not in done.stdout
    assert "warning: this host has an alarm" in done.stderr and "hfi1_0/1" in done.stderr
    assert_fits(host)


@pytest.mark.parametrize("spoil, words", [
    (lambda tree: tree.link_down("mlx5_1/1"), ["mlx5_1/1", "down"]),
    (lambda tree: tree.write("mlx5_1/1", "rate", "10 Gb/sec (4X SDR)"), ["mlx5_1/1", "10 Gb/s"]),
    (lambda tree: tree.unplug("mlx5_1"), ["mlx5_1/1", "matches no port"]),
    (lambda tree: tree.write("mlx5_1", "fw_ver", "1.2.3"), ["mlx5_1", "1.2.3"]),
], ids=["down", "slow", "missing", "firmware"])
def test_a_like_host_that_starts_with_a_fault_names_it(host, spoil, words):
    host.tree.unpack("mlx5", copies=2, counters=False)
    host.start()
    assert take_baseline(host).stderr == ""
    spoil(host.tree)
    host.start()
    wait_for(lambda: any(all(word in text for word in words) for text in alarm_texts(host)), words)
    assert not any("mlx5_0" in text for text in alarm_texts(host))


def test_a_like_host_that_lacks_a_gpu_says_so(host):
    nvml = Nvml(host).start("rxe")
    line = take_baseline(host).stdout.splitlines()[-1]
    assert line == "expect-gpus 2 0000:1b:00.0,0000:1c:00.0"
    nvml.remove(nvml.uuids[1])
    nvml.start()
    short = "the host has 1 of 2 GPUs that expect-gpus asks for{}; check the kernel log and lspci"
    wait_equal(lambda: alarm_texts(host), [short.format(", and none is at 0000:1c:00.0")])

    # On a host that has its GPUs in other slots, the addresses say nothing.
    (host.folder / "baseline.conf").write_text("expect-gpus 2 0000:aa:00.0 0000:ab:00.0")
    host.agent.reload()
    wait_equal(lambda: alarm_texts(host), [short.format("")])
    (host.folder / "baseline.conf").write_text("expect-gpus 1 0000:aa:00.0")
    host.agent.reload()
    wait_equal(lambda: alarm_texts(host), [])


@pytest.mark.parametrize("value, message", [
    ("2 0000:1b:00.0", "all 2 GPUs"), ("1 1b:00", "not a PCI address"), ("", "expect-gpus")])
def test_a_wrong_list_of_gpus_is_refused(host, value, message):
    done = host.agent.run("--check-config", "--config=/dev/null", f"--expect-gpus={value}")
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("version, is_kept", [
    ("1.0 #b'c", True), ('1" .*', False), ("1“x", False), ("N/A", False)])
def test_odd_names_and_versions_stay_text(host, version, is_kept):
    name = "a.*b_? \"#[1-10],|"
    host.tree.unpack("mlx4")
    host.tree.write("mlx4_0", "fw_ver", version.encode() + b"\n")
    host.tree.rename("mlx4_0", name)
    host.start()
    output = take_baseline(host).stdout
    assert ("expect-firmware" in output) == is_kept and output.count("expect-up") == 2
    assert_fits(host)


@pytest.mark.parametrize("fixture", ["mlx5-planes", "mlx5-switchdev", "mlx5-sriov"])
def test_only_physical_ports_belong_in_it(host, fixture):
    host.start(fixture)
    ports = Ctl(host).ports()
    physical = {name for name, port in ports.items() if port["role"] == "physical"}
    assert physical and physical != set(ports)
    patterns = {line.split()[-1].strip('"^$') for line in take_baseline(host).stdout.splitlines()
                if line.endswith('$"')}
    assert patterns == physical | {name.split("/")[0] for name in physical}
    assert_fits(host)
