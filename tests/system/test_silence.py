"""rdma-snmpctl silence and unsilence."""

import time
from datetime import datetime

import pytest

from harness import wait_equal
from harness.ctl import Ctl
from test_restarts import OTHER, PORT, reboot


@pytest.fixture
def ctl(host):
    return Ctl(host)


def marks(host):
    return sorted((row["rdmaAlarmEntity"], row["rdmaAlarmSilenced"],
                   row["rdmaAlarmWorstUnsilenced"])
                  for row in host.table("rdmaAlarmTable").values() if len(row) == 9)


def test_it_holds_back_raises_through_a_reboot_and_the_tables_stay_true(host, ctl):
    host.start("mlx4")
    reply = ctl.json("silence", "2h", "/1$", "--reason", "new cable")
    assert reply["matches"] == [PORT]
    end = datetime.strptime(reply["silence"]["end"], "%Y-%m-%dT%H:%M:%S%z")
    assert 7000 < end.timestamp() - time.time() <= 7201
    for port in PORT, OTHER:
        host.tree.link_down(port)
    host.trapd.wait("rdmaPortDown", OTHER)
    host.agent.stop()
    reboot(host)
    host.start().settle()

    assert host.trapd.names(PORT) == []
    host.expect_port(PORT, Health="critical")
    assert marks(host) == [(PORT, "true", "ok"), (OTHER, "false", "critical")]
    assert host.get("rdmaSilenceCount") == 1
    assert host.column("rdmaSilenceReason") == {1: "new cable"}
    assert ctl.json("status")["silences"] == [reply["silence"]]
    assert {alarm["entity"]: alarm["silenced"] for alarm in ctl.json("alarms")["alarms"]} == {
        PORT: True, OTHER: False}
    assert f"1: all alarms of /1$, until {end:%Y-%m-%d %H:%M:%S} UTC new cable" in ctl.text(
        "status")

    assert ctl.json("unsilence", "1")["ended"] == [reply["silence"]]
    host.trapd.wait("rdmaPortDown", PORT)
    assert host.get("rdmaSilenceCount") == 0


def test_the_most_urgent_alarm_of_a_kind_is_marked(host, ctl):
    def leaders():
        return [row.get("rdmaAlarmEntity") for row in host.table("rdmaAlarmTable").values()
                if row.get("rdmaAlarmLeadsKind")]

    host.start("mlx4", threshold=["port_rcv_errors 0/1h warning", "VL15_dropped 0/1h critical"])
    host.settle()
    host.tree.add(PORT, "counters/port_rcv_errors", 1)
    wait_equal(leaders, [PORT])
    host.tree.add(OTHER, "counters/VL15_dropped", 1)
    wait_equal(leaders, [OTHER])
    ctl.run("silence", "1h", OTHER)
    wait_equal(leaders, [PORT])


def test_a_silenced_alarm_still_fails_the_check(host, ctl):
    host.start("mlx4")
    ctl.run("silence", "1h")
    host.tree.link_down(PORT)
    wait_equal(lambda: ctl.run("check", status=None).returncode, 2)


def test_it_covers_only_its_kinds_and_ends_by_itself(host, ctl):
    host.start("mlx4")
    assert "link,flap alarms of the whole host" in ctl.text("silence", "1h", "--kind", "flap,link")
    host.tree.write(PORT, "rate", "14 Gb/sec (1X FDR)")
    host.trapd.wait("rdmaPortDegraded")
    host.tree.link_down(PORT)
    wait_equal(lambda: marks(host), [(PORT, "false", "warning"), (PORT, "true", "warning")])
    assert host.trapd.names() == ["rdmaPortDegraded"]
    assert ctl.json("silence", "1s", "--kind", "link,flap")["silence"]["id"] == 1
    host.trapd.wait("rdmaPortDown")


def test_gpu_and_fabric_stand_for_all_their_kinds(host, ctl):
    host.start("mlx4")
    for typed, kinds in (("gpu", "gpu,gpuState,gpuCount"), ("gpuState,lid", "gpuState,lid"),
                         ("fabric", "fabric,cable,switch,lid,manager")):
        assert ctl.json("silence", "1h", "--kind", typed)["silence"]["kinds"] == kinds


def test_a_reason_stays_text(host, ctl):
    host.start("mlx4")
    ctl.run("silence", "1h", "--reason", 'a "b"\t%s $(id) \033[2Jé\nend')
    host.agent.stop()
    clean = 'a "b"?%s $(id) ?[2Jé?end'
    assert clean in host.agent.log
    assert host.start().column("rdmaSilenceReason") == {1: clean}
    assert clean in ctl.text("status")


def test_unsilence_takes_a_pattern_or_ends_all(host, ctl):
    host.start("mlx4")
    assert "matches nothing" in ctl.text("silence", "1h", "mlx5")
    assert "matches mlx4_0, mlx4_0/1, mlx4_0/2." in ctl.text("silence", "1h", "mlx4")
    ctl.run("silence", "1h")
    assert "no silence has" in ctl.run("unsilence", "mlx", status=1).stderr
    assert [row["id"] for row in ctl.json("unsilence", "mlx4")["ended"]] == [2]
    assert [row["id"] for row in ctl.json("unsilence")["ended"]] == [1, 3]
    assert ctl.text("unsilence") == "Nothing was silenced."


@pytest.mark.parametrize("words, message", [
    (["mlx4_0"], "no duration"), (["0"], "no duration"), (["9999h"], "no duration"),
    (["1h", "("], "bad pattern"), (["1h", "new cable"], "--reason"),
    (["1h", "a" * 160], "159 bytes"), (["1h", "--kind", "lnik"], "no alarm kind"),
    (["1h", "--kind", "none"], "no kind"), (["1h", "--reason", "a" * 256], "255 bytes"),
])
def test_mistakes_are_named(ctl, words, message):
    assert message in ctl.run("silence", *words, status=2).stderr
