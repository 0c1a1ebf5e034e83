"""Captures of real hosts, held against their own files by rules that share no code with ours."""

import csv
import json
import re

import pytest

from harness import checked, wait_equal

PORTS = {"gpud-h100": 9, "hwloc-mlx4-scif": 1, "node_exporter": 3, "procfs": 4, "rxe-siw": 3}
RXE_FILES = {"rdmaPortInPkts": "rcvd_pkts", "rdmaPortOutPkts": "sent_pkts",
             "rdmaPortLinkDowned": "link_downed"}


def start_on(host, shared, name):
    host.tree.extract(shared / f"sysfs/{name}.tar.gz", name)
    host.start()


def number(path):
    text = path.read_text().strip() if path.is_file() else ""
    return int(text) if text.isdigit() else None


def expected_counters(shared, port, folder):
    with open(shared / "counters.tsv") as table:
        files = {row["object"]: row["file"] for row in csv.DictReader(table, delimiter="\t")}
    expected = {}
    for column, file in files.items():
        name = file.partition("/")[2]
        standard = [file, f"counters/port_{name}"]
        extended = [f"counters_ext/{name}_64", f"counters_ext/port_{name}"]
        is_wide = (folder / "counters/unicast_rcv_packets").exists()
        places = standard + extended if is_wide else extended + standard
        if port.startswith("rxe") and column in RXE_FILES:
            places = [f"hw_counters/{RXE_FILES[column]}"]
        value = next((number(folder / p) for p in places if (folder / p).exists()), None)
        if value and name.endswith("_data"):
            value *= 8 if port.startswith("hfi1") else 4
        expected[column] = value
    return expected


@pytest.mark.parametrize("name", PORTS)
def test_every_port_and_counter_equals_its_file(host, shared, name):
    start_on(host, shared, name)
    ports = host.column("rdmaPortName")
    assert sorted(ports.values()) == host.tree.ports() and len(ports) == PORTS[name]

    driver_counters = {}
    for index, port in ports.items():
        folder = host.tree.path(port)
        expected = expected_counters(shared, port, folder)
        active = host.tree.read(port, "state").startswith("4")
        gbps = float(re.match(r"[\d.]+", host.tree.read(port, "rate"))[0])
        expected.update(rdmaPortState="active" if active else "down",
                        rdmaPortSpeed=gbps * 1000 if active else 0)
        wait_equal(lambda: host.snmpd.get_many(expected, index), expected)
        driver_counters.update({(index, file.name): number(file)
                                for file in folder.glob("hw_counters/*")
                                if file.name != "lifespan"})
    assert host.column("rdmaDriverCounterValue") == driver_counters
    assert len(host.walk()) > 20 * len(ports)


def test_soft_roce_equals_what_the_rdma_tool_saw(host, shared):
    start_on(host, shared, "rxe-siw")
    seen = checked("tar", "-xOf", shared / "sysfs/rxe-siw.tar.gz",
                   "rxe-siw.meta/rdma-statistic-show-rxe0.json")
    statistics = json.loads(seen)[0]
    host.expect_port("rxe0/1", InPkts=statistics["rcvd_pkts"], OutPkts=statistics["sent_pkts"],
                     Interfaces="ve0", IfIndex=number(host.tree.root / "class/net/ve0/ifindex"))


def test_an_old_kernel_gives_identity_despite_its_dangling_links(host, shared):
    start_on(host, shared, "hwloc-mlx4-scif")
    assert list(host.column("rdmaDeviceName").values()) == ["mlx4_0"]
    host.expect_device("mlx4_0", Driver="mlx4_core", PciAddress="0000:82:00.0",
                       NodeGuid=host.tree.read("mlx4_0", "node_guid"))
    host.expect_port("mlx4_0/1", Interfaces="ib0")


def test_the_h100_host_is_told_of_its_saturated_counters(host, shared):
    start_on(host, shared, "gpud-h100")
    assert "link_downed" in host.port("mlx5_1/1")["rdmaPortSaturatedCounters"].split(",")
    trap = host.trapd.wait("rdmaCounterSaturated", "mlx5_1/1")
    assert trap["rdmaEventCounter"] == "link_downed"
    assert {kind for kind, _ in host.alarms()} == {"saturation"}
