"""Counters, rates and the snapshot's lifespan."""

import re
import time

import pytest

from harness import wait_equal, wait_for

PORT = "mlx5_0/1"
RX_DATA = "counters/port_rcv_data"


@pytest.fixture
def host(host):
    host.tree.unpack("mlx5", copies=1)
    return host


def test_each_column_has_the_file_that_its_description_names(host, mib):
    sources = {
        item.name: re.search(r"Source: ((?:hw_)?counters/\w+)", item.description)[1]
        for item in mib.objects.values()
        if item.name.startswith("rdmaPort") and item.wire_type == "Counter64"
        and "Total" not in item.name
    }
    assert len(set(sources.values())) == 52
    expected = {}
    for value, (name, file) in enumerate(sources.items(), 1):
        host.tree.write(PORT, file, value)
        expected[name] = value * (4 if file.endswith("_data") else 1)
    expected["rdmaPortTotalOctets"] = expected["rdmaPortInOctets"] + expected["rdmaPortOutOctets"]
    expected["rdmaPortTotalPkts"] = expected["rdmaPortInPkts"] + expected["rdmaPortOutPkts"]
    host.start()
    wait_equal(lambda: host.snmpd.get_many(expected, host.index(PORT)), expected)


def test_a_bad_file_costs_only_its_own_value(host):
    bad = {
        "SymbolErrors": ("counters/symbol_error", b""),
        "LinkDowned": ("counters/link_downed", "-1"),
        "InErrors": ("counters/port_rcv_errors", "N/A (no PMA)"),
        "InPkts": ("counters/port_rcv_packets", 2**64),
        "OutDiscards": ("counters/port_xmit_discards", "12abc"),
        "Vl15Dropped": ("counters/VL15_dropped", "1" * 10000),
        "OutWaitTicks": ("counters/port_xmit_wait", b"1\x002\n"),
        "OutOfBuffer": ("hw_counters/out_of_buffer", "1.5"),
        "OutOfSequence": ("hw_counters/out_of_sequence", ""),
    }
    for file, content in bad.values():
        host.tree.write(PORT, file, content)
    host.tree.write(PORT, "counters/port_xmit_packets", b"77")
    host.start()
    host.expect_port(PORT, **dict.fromkeys(bad), TotalPkts=None, OutPkts=77, RxReadRequests=204466)
    assert host.get("rdmaDriverCounterValue", host.index(PORT), "out_of_buffer") is None
    assert host.get("rdmaReadErrors") >= len(bad)


def test_a_file_that_turns_bad_is_a_hole_and_then_carries_on(host):
    host.start()
    host.expect_port(PORT, OutOfBuffer=3)
    host.tree.write(PORT, "hw_counters/out_of_buffer", "garbage")
    host.expect_port(PORT, OutOfBuffer=None)
    host.tree.write(PORT, "hw_counters/out_of_buffer", 8)
    host.expect_port(PORT, OutOfBuffer=8)


def test_all_64_bits_are_served(host):
    host.tree.write(PORT, "counters/port_rcv_packets", 2**64 - 2)
    host.tree.write(PORT, RX_DATA, 2**61 + 1)
    host.start().expect_port(PORT, InPkts=2**64 - 2, InOctets=2**63 + 4)


def test_a_wrap_is_extended(host):
    host.tree.write(PORT, "hw_counters/rx_write_requests", 2**32 - 10)
    host.start().expect_port(PORT, RxWriteRequests=2**32 - 10)
    host.tree.write(PORT, "hw_counters/rx_write_requests", 5)
    host.expect_port(PORT, RxWriteRequests=2**32 + 5)
    assert host.get("rdmaDriverCounterValue", host.index(PORT), "rx_write_requests") == 2**32 + 5


def test_after_a_reset_a_counter_carries_on_from_where_it_was(host):
    host.tree.write(PORT, RX_DATA, 1000)
    host.tree.write(PORT, "counters/symbol_error", 100)
    host.start()
    host.settle()
    before = host.expect_port(PORT, InOctets=4000, SymbolErrors=100)
    host.tree.write(PORT, RX_DATA, 10)
    host.tree.write(PORT, "counters/symbol_error", 3)
    after = host.expect_port(PORT, InOctets=4040, SymbolErrors=103)
    assert after["rdmaPortDiscontinuityTime"] > before["rdmaPortDiscontinuityTime"] + 50
    host.tree.add(PORT, RX_DATA, 5)
    host.expect_port(PORT, InOctets=4060)


def test_rates_and_utilization(host):
    host.start(sample_interval="500ms")
    words = 100 * 10**9 // 32  # 100 Gb/s, a quarter of the link
    with host.tree.traffic({(PORT, RX_DATA): words, (PORT, "counters/port_xmit_data"): 2 * words,
                            (PORT, "counters/port_rcv_packets"): 30000,
                            (PORT, "counters/port_xmit_packets"): 70000}):
        rates = dict(InBitRate=10**8, OutBitRate=2 * 10**8, InPktRate=30000, OutPktRate=70000,
                     InUtilization=2500, OutUtilization=5000)
        host.expect_port(PORT, **{k: pytest.approx(v, rel=0.02) for k, v in rates.items()})
    host.expect_port(PORT, **dict.fromkeys(rates, 0))
    host.tree.link_down(PORT)
    host.expect_port(PORT, InBitRate=0, InUtilization=None)


def test_a_rate_is_a_hole_until_there_are_two_samples(host):
    host.start(sample_interval="1h")
    host.settle()
    host.expect_port(PORT, InPkts=8364120977, InBitRate=None, InPktRate=None, InUtilization=None)


def test_a_rate_is_a_hole_while_its_counter_is_saturated(host):
    host.start("qib")
    host.tree.write("qib0/1", RX_DATA, 2**32 - 1)
    host.expect_port("qib0/1", SaturatedCounters="port_rcv_data", InOctets=4 * (2**32 - 1),
                     InBitRate=None, InUtilization=None, OutBitRate=0)
    host.tree.write("qib0/1", RX_DATA, 0)
    host.expect_port("qib0/1", SaturatedCounters="", InOctets=4 * (2**32 - 1), InBitRate=0)


def test_a_wide_counter_is_not_saturated_at_32_bits(host):
    host.tree.write(PORT, RX_DATA, 2**32 - 1)
    host.start().expect_port(PORT, SaturatedCounters="", InBitRate=0)


def test_an_old_vendor_stack_has_its_wide_counters_in_counters_ext(host):
    host.tree.unpack("qib")
    host.tree.path("qib0/1", "counters_ext").mkdir()
    host.tree.write("qib0/1", RX_DATA, 2**32 - 1)
    host.tree.write("qib0/1", "counters_ext/port_rcv_data_64", 2**40)
    host.tree.write("qib0/1", "counters_ext/port_unicast_rcv_packets", 55)
    host.start().expect_port("qib0/1", InOctets=2**42, InUnicastPkts=55, InBitRate=0)


def test_within_the_lifespan_a_value_is_the_old_one(host):
    host.start(lifespan="1h", sample_interval="1h")
    host.expect_port(PORT, OutOfBuffer=3)
    host.tree.write(PORT, "hw_counters/out_of_buffer", 4)
    time.sleep(0.5)
    assert host.port(PORT)["rdmaPortOutOfBuffer"] == 3
    assert host.get("rdmaSnapshotAge") >= 500


def test_the_first_request_after_the_lifespan_has_the_new_value(host):
    host.start(lifespan="300ms", sample_interval="1h")
    index = host.index(PORT)

    def ask():
        host.tree.add(PORT, "hw_counters/out_of_buffer", 1)
        time.sleep(0.9)
        start = time.monotonic()
        value = host.get("rdmaPortOutOfBuffer", index)
        # Only a request that has waited out its 500 ms, on a stalled machine, may get the old one.
        return time.monotonic() - start < 0.45 and [value]
    for _ in range(2):
        assert wait_for(ask) == [int(host.tree.read(PORT, "hw_counters/out_of_buffer"))]


def test_an_unpolled_agent_refreshes_no_counters(host):
    host.start(sample_interval="1h")
    host.expect_port(PORT, OutOfBuffer=3)
    wait_for(lambda: host.get("rdmaSnapshotAge") < 400, "a refresh that leaves no read pending")
    # Had this been read, going back would count as a reset, and add to the value.
    host.tree.write(PORT, "hw_counters/out_of_buffer", 1000)
    time.sleep(0.5)
    host.tree.write(PORT, "hw_counters/out_of_buffer", 4)
    host.expect_port(PORT, OutOfBuffer=4)
