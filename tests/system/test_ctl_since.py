"""rdma-snmpctl status --since: what rose between a job's prolog and its epilog."""

import json

import pytest

from harness import wait_equal
from harness.ctl import Ctl

PORT, QUIET, ERRORS = "mlx4_0/2", "mlx4_0/1", "counters/symbol_error"


class Job:
    def __init__(self, host):
        self.host, self.ctl, self.file = host, Ctl(host), host.folder / "prolog.json"
        host.tree.unpack("mlx4")
        host.tree.write(PORT, ERRORS, 100)

    def set_errors(self, value, total):
        """Waits until the daemon has counted to `total`."""
        self.host.tree.write(PORT, ERRORS, value)
        wait_equal(lambda: self.ctl.ports()[PORT]["counters"].get("symbol_error"), total)

    def begin(self, edit=lambda report: None):
        report = self.ctl.json("status")
        edit(report)
        self.file.write_text(json.dumps(report))

    def changes(self):
        return self.ctl.json("status", "--since", self.file)

    def first(self):
        port = self.changes()["ports"][0]
        return port["name"], port["trouble"], port["reset"], port["rose"]

    def text(self):
        return self.ctl.text("status", "--since", self.file)


@pytest.fixture
def job(host):
    return Job(host)


def test_trouble_comes_first_and_the_daemon_counts_through_a_reset(host, job):
    host.start()
    job.set_errors(100, 100)
    job.begin()
    assert "trouble on 0 of 2 ports" in job.text()
    host.tree.add(QUIET, "counters/port_xmit_wait", 5000)
    host.tree.add(QUIET, "counters/port_xmit_data", 1000)
    job.set_errors(103, 103)
    assert job.first() == (PORT, True, False, {"symbol_error": 3})
    assert job.text().endswith(f"trouble {PORT}: symbol_error +3 "
                               f"{QUIET}: port_xmit_wait +5000 out_octets +4.00 kB")
    job.set_errors(2, 105)
    assert job.first() == (PORT, True, True, {"symbol_error": 5}) and job.changes()["exact"]
    assert "counters were reset" in job.text()


def test_a_link_that_fell_and_a_card_that_left_are_trouble(host, job):
    host.start("rxe")
    job.begin()
    host.tree.link_down(PORT)
    alarm = host.trapd.wait("rdmaPortDown")["rdmaEventText"]
    assert [new["text"] for new in job.changes()["alarms"]] == [alarm]
    host.agent.stop()
    host.tree.unplug("rxe0")
    assert [(port["name"], port["change"], port["trouble"]) for port in job.changes()["ports"]] == [
        ("rxe0/1", "is gone", True), (PORT, "was active, is down", True), (QUIET, None, False)]


def test_a_reset_before_a_file_made_without_the_daemon_is_no_rise(host, job):
    host.start()
    job.set_errors(100, 100)
    job.set_errors(10, 110)
    job.file.write_text(job.ctl.run("status", "--json", "--state-dir", host.folder).stdout)
    job.set_errors(14, 114)
    assert job.first() == (PORT, True, False, {"symbol_error": 4})
    job.set_errors(1, 115)
    assert job.first() == (PORT, True, True, {"symbol_error": 1})


def test_a_restart_of_the_daemon_invents_no_rise(host, job):
    host.start()
    job.set_errors(100, 100)
    job.begin()
    job.set_errors(107, 107)
    host.agent.stop()
    host.start()
    assert job.first() == (PORT, True, False, {"symbol_error": 7})
    job.set_errors(10, 117)
    job.begin()
    host.agent.stop()
    changes = job.changes()
    assert not changes["exact"] and changes["ports_in_trouble"] == 0
    assert changes["ports"][1]["rose"] == {"symbol_error": None}


def test_after_a_reboot_counters_count_from_zero(host, job):
    host.start()
    job.begin(lambda report: report.update(boot_id="another"))
    job.set_errors(150, 150)
    assert job.changes()["ports"][-1]["reset"] and "has rebooted" in job.text()
    assert "symbol_error +150" in job.text()


def test_a_file_of_release_0_1_0_and_the_largest_numbers(host, job):
    job.file.write_text(json.dumps({
        "version": 1, "daemon": {"version": "0.1.0", "pid": 1},
        "devices": [{"name": "mlx4_0", "index": 1, "node_guid": None}],
        "ports": [{"name": PORT, "device_index": 1, "state": "active",
                   "counters": {"symbol_error": 99, "in_packets": 1,
                                "port_rcv_packets": 2**64 - 5}}]}))
    host.tree.write(PORT, "counters/port_rcv_packets", 2**64 - 2)
    assert job.first() == (PORT, True, False, {"symbol_error": 1, "port_rcv_packets": 3})
    assert job.changes()["alarms"] is None and f"{QUIET} is new: no counters to" in job.text()


def test_an_alarm_that_only_the_daemon_knew_of_is_not_new(host, job):
    host.start()
    host.tree.link_down(QUIET)
    host.trapd.wait("rdmaPortDown")
    job.begin(lambda report: report.update(daemon=None, alarms=[], time="2999-01-01T00:00:00Z"))
    assert "0 new alarms" in job.text()


def test_a_foreign_or_damaged_file_is_refused(host, job):
    host.start()
    good = job.ctl.run("status", "--json").stdout
    report = json.loads(good)
    for content, message in [
            (json.dumps({**report, "host": "n2\033[2J", "boot_id": "x"}), "another host, n2?[2J"),
            (good.replace(report["devices"][0]["node_guid"], "0001:0002:0003:0004"),
             "another host"),
            (good[:len(good) // 2], "cut short"), ("", "not JSON"), (good + good, "not JSON"),
            (job.ctl.run("status").stdout, "not JSON"), ("[1]", "not a report"),
            (job.ctl.run("alarms", "--json").stdout, "not a report"),
            (json.dumps({**report, "version": 2}), "version 1"),
            (json.dumps({**report, "time": "noon"}), "damaged"),
            (json.dumps({**report, "ports": [7]}), "damaged"),
            (good.replace('"symbol_error": 100', '"symbol_error": -1'), "damaged")]:
        job.file.write_text(content)
        done = job.ctl.run("status", "--since", job.file, status=2)
        assert message in done.stderr and str(job.file) in done.stderr and not done.stdout
