"""rdma-snmpctl repaired."""

import pytest

from harness import wait_equal
from harness.ctl import Ctl

PORT, OTHER = "mlx4_0/1", "mlx4_0/2"


@pytest.fixture
def ctl(host):
    """Both ports have had a burst of errors, and the first has flapped."""
    host.start("mlx4", threshold="symbol_error 10/1h")
    for port in PORT, OTHER:
        host.wait_sampled(port)
        host.tree.add(port, "counters/symbol_error", 11)
    host.tree.add(PORT, "counters/link_downed", 3)
    wait_equal(host.alarms, [("flap", PORT), ("threshold", PORT), ("threshold", OTHER)])
    return Ctl(host)


def test_it_ends_one_ports_alarms_and_counts_afresh(host, ctl):
    reply = ctl.json("repaired", PORT)
    assert (reply["repaired"], reply["remaining"]) == (PORT, [])
    assert sorted(alarm["kind"] for alarm in reply["ended"]) == ["flap", "threshold"]
    assert "repaired" in host.trapd.wait("rdmaPortStable", PORT)["rdmaEventText"]
    host.trapd.wait("rdmaThresholdCleared", PORT)
    host.settle()
    assert host.alarms() == [("threshold", OTHER)]
    host.tree.add(PORT, "counters/symbol_error", 11)
    wait_equal(host.alarms, [("threshold", PORT), ("threshold", OTHER)])


def test_what_is_still_wrong_stays_and_it_says_so(host, ctl):
    host.tree.link_down(OTHER)
    host.trapd.wait("rdmaPortDown", OTHER)
    text = ctl.text("repaired", "mlx4_0", status=1)
    assert text.count("Ended alarm") == 3 and "still wrong" in text and "link is down" in text
    host.settle()
    assert host.alarms() == [("link", OTHER)]

    for name in "mlx4", "mlx4_0/3", "\x1b[2J%s":
        error = ctl.run("repaired", name, status=1).stderr
        assert "there is no device or port" in error and "\x1b" not in error
