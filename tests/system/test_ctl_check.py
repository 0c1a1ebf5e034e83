"""rdma-snmpctl check: the gate for jobs, which must fail closed."""

import json
import os

import pytest

from harness import checkout, run, wait_equal
from harness.ctl import Ctl, dump_fabric

PORT = "mlx4_0/1"


def check(host, *words):
    done = Ctl(host).run("check", *words, status=None)
    assert done.stdout.count("\n") == 1 and done.stderr == ""
    return done.returncode, done.stdout.rstrip("\n")


def expect(host, status, *words):
    wait_equal(lambda: check(host, *words)[0], status)
    return check(host, *words)[1]


def test_the_status_follows_the_worst_alarm_that_is_not_ignored(host):
    host.start("mlx4")
    assert expect(host, 0).startswith("OK: ")
    host.agent.reload(expect_speed="400G mlx4_0/1")
    assert expect(host, 1).startswith(f"WARNING: {PORT}")
    host.tree.link_down(PORT)
    line = expect(host, 2)
    assert line.startswith(f"CRITICAL: {PORT}") and line.endswith("(and 1 more alarm)")
    assert check(host, "--ignore", "link")[0] == 1
    assert check(host, "--ignore", "Link,speed")[0] == 0
    report = Ctl(host).json("check", status=2)
    assert (report["health"], report["alarm_count"]) == ("critical", 2)


def test_a_host_with_nothing_to_monitor_is_ok(host):
    host.start()
    assert expect(host, 0) == "OK: 0 ports active"


def test_a_hold_down_is_unknown_also_behind_an_ignored_alarm(host):
    host.start("mlx4", expect_speed="400G mlx4_0/1")
    expect(host, 1)
    host.agent.reload(hold_down="1h")
    host.tree.set_state(PORT, "init")
    assert "waiting" in expect(host, 3, "--ignore", "speed")


def test_a_fabric_that_cannot_be_read_is_unknown_unless_it_is_ignored(host):
    files = dump_fabric(host)
    host.start("mlx4", **files)
    expect(host, 0)
    files["fabric_routes"].unlink()
    assert expect(host, 3).startswith("UNKNOWN: fabric")
    assert (check(host, "--ignore=flap")[0], check(host, "--ignore=fabric")[0]) == (3, 0)


def test_a_dead_or_hung_daemon_is_unknown(host):
    host.start("mlx4")
    expect(host, 0)
    with host.agent.paused():
        done = run(checkout.BUILD / "rdma-snmpctl", "check", "--config", host.agent.config_path)
    assert done.returncode == 3 and "within 4s" in done.stdout
    host.agent.stop()
    assert "not running" in expect(host, 3)
    assert Ctl(host).json("check", status=3)["health"] == "unknown"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_daemon_that_is_out_of_reach_is_unknown(host):
    host.start("mlx4")
    ctl = Ctl(host)
    ctl.become_nobody()
    assert ctl.run("check", status=3).stdout.startswith("UNKNOWN: only root")


@pytest.mark.parametrize("words", [
    ["--ignore", "lnik"], ["--ignore"], ["--bogus|"], ["extra"], ["--watch"],
    ["--config", "/absent"], ["--lifespan", "soon\nOK"],
])
def test_wrong_usage_is_unknown(host, words):
    status, line = check(host, *words)
    assert status == 3 and line.startswith("UNKNOWN: ") and "|" not in line


def test_node_problem_detector_gets_its_own_statuses(host):
    folder = checkout.BUILD / "mibs/integrations/kubernetes"
    plugin = json.loads((folder / "node-problem-detector.json").read_text())
    [rule] = plugin["rules"]
    assert rule["condition"] == plugin["conditions"][0]["type"]
    assert rule["path"].endswith("/share/rdma-snmp/kubernetes/check")
    script = (folder / "check").read_text()
    installed = next(word for word in script.split() if word.endswith("bin/rdma-snmpctl"))
    script = script.replace(installed, str(checkout.BUILD / "rdma-snmpctl"))

    def status():
        return run("sh", "-c", script, "check", "--config", host.agent.config_path).returncode
    assert status() == 2
    host.start("mlx4")
    wait_equal(status, 0)
    host.tree.link_down(PORT)
    expect(host, 2)
    assert status() == 1


def test_settings_that_cannot_be_read_in_time_are_unknown(host):
    os.mkfifo(host.folder / "hanging.conf")
    status, line = check(host, "--config", host.folder / "hanging.conf", "--timeout", "100ms")
    assert status == 3 and "within 100ms; reading the settings may hang" in line
