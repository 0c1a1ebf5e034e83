"""json-c before 0.14 has no unsigned numbers, and a double has only 53 bits."""

import pytest

from harness.ctl import Ctl

PORT = "mlx4_0/1"


@pytest.mark.parametrize("source", ["daemon", "sysfs"])
def test_counters_of_64_bits_are_exact_in_json(host, source):
    counters = {"port_rcv_packets": 2**64 - 2, "port_xmit_packets": 2**63 + 1,
                "unicast_rcv_packets": 2**63 - 1}
    host.tree.unpack("mlx4")
    for file, value in counters.items():
        host.tree.write(PORT, f"counters/{file}", value)
    if source == "daemon":
        host.start().expect_port(PORT, InPkts=2**64 - 2)

    report = Ctl(host).json("status")
    assert bool(report["daemon"]) == (source == "daemon")
    [port] = [port for port in report["ports"] if port["name"] == PORT]
    assert set(counters.values()) <= set(port["counters"].values())
