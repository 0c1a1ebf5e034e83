"""snmp_exporter and Prometheus."""

import contextlib
import re

import pytest
import yaml

from harness import Host, checked, checkout, wait_equal
from harness.mib import base_mibs
from harness.nvml_standin import Nvml
from noc import BUILT, SOURCE, Fabric, fetch
from prometheus_site import start_prometheus

pytestmark = pytest.mark.slow
FLEET = ["mlx5", "mlx4", "hfi1", "rxe", "irdma"] + ["mlx4"] * 15


def is_own_index(metric):
    """The generator lists some not-accessible columns, which are never served."""
    return any(index["labelname"] == metric["name"] for index in metric.get("indexes", []))


def modules(path):
    """What matters in either format: the help texts and the access settings may differ."""
    document = yaml.safe_load(path.read_text())
    return {name: (sorted(module["walk"]),
                   {metric["name"]: [metric.get(key) or None
                                     for key in ("oid", "type", "indexes", "lookups")]
                    for metric in module["metrics"] if not is_own_index(metric)})
            for name, module in document.get("modules", document).items()}


def scrape(exporter, host, module="rdma"):
    """{metric: [(labels, value)]}"""
    series = {}
    page = fetch(f"http://{exporter}/snmp?module={module}&target={host.snmpd.address}")
    for name, labels, value in re.findall(r"^(rdma\w+)(\{.*\})? (\S+)$", page, re.MULTILINE):
        series.setdefault(name, []).append(
            (dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value)))
    return series


def test_rules(prometheus):
    checked(prometheus / "usr/bin/promtool", "test", "rules", SOURCE / "prometheus/alerts-test.yml")


def test_both_ready_files_are_what_the_generator_makes(exporter_root, prometheus, tmp_path):
    checked(exporter_root / "usr/bin/prometheus-snmp-generator", "generate",
            "-o", tmp_path / "snmp.yml", cwd=BUILT / "prometheus",
            env={**prometheus.env, "MIBDIRS": f"{base_mibs()}:{checkout.BUILD / 'mibs'}"})
    for name in "snmp.yml", "snmp-before-0.23.yml":
        assert modules(BUILT / "prometheus" / name) == modules(tmp_path / "snmp.yml")


def test_series_equal_a_walk_and_have_names(exporter, host):
    host.start("mlx4", "hfi1", "irdma", "bnxt_re", "siw")
    series = scrape(exporter, host)
    names = host.column("rdmaPortName")
    for column in "rdmaPortInOctets", "rdmaPortSymbolErrors", "rdmaPortSpeed", "rdmaPortState":
        numbers = {label: n for n, label in (host.mib[column].labels or {}).items()}
        served = {names[index]: numbers.get(value, value)
                  for index, value in host.column(column).items()}
        assert served and {labels["rdmaPortName"]: n for labels, n in series[column]} == served
    assert {(labels["rdmaPortName"], labels["rdmaDriverCounterKey"]): n
            for labels, n in series["rdmaDriverCounterValue"]} == {
        (names[index], key): n for (index, key), n in host.column("rdmaDriverCounterValue").items()}
    assert {labels["rdmaDeviceName"]: labels["rdmaDeviceFirmwareVersion"]
            for labels, _ in series["rdmaDeviceFirmwareVersion"]}["mlx4_0"] == "2.42.5000"


def test_gpus_and_fabric_links_have_names(exporter, host):
    nvml, fabric = Nvml(host), Fabric(host)
    nvml.partition(nvml.uuids[1], (1, 0), (2, 0))
    host.start("mlx5")
    nvml.wait_watching()
    nvml.xid(nvml.uuids[1], 48, instance=(2, 0))
    host.trapd.wait("rdmaGpuUnhealthy")
    fabric.pull_cable()

    series = scrape(exporter, host)
    assert {(labels["rdmaGpuUuid"], labels["rdmaGpuInstanceGpuInstance"]): health
            for labels, health in series["rdmaGpuInstanceHealth"]} == {
        (nvml.uuids[1], "1"): 1, (nvml.uuids[1], "2"): 3}
    assert series["rdmaFabricPairsUndeliverable"] == [({}, 24)]
    assert sorted(labels["rdmaAlarmKind"] for labels, _ in series["rdmaAlarmSeverity"]) == [
        "8", "9"]

    series = scrape(exporter, host, "rdma_fabric")
    assert sorted((labels["rdmaFabricLinkName"], int(labels["rdmaFabricLinkPort"]),
                   labels["rdmaFabricLinkPeerName"], routes)
                  for labels, routes in series["rdmaFabricLinkRoutes"]) == sorted(
        (row["rdmaFabricLinkName"], port, row["rdmaFabricLinkPeerName"],
         row["rdmaFabricLinkRoutes"])
        for (_, port), row in host.table("rdmaFabricLinkTable").items())
    assert sum(pairs for _, pairs in series["rdmaFabricFaultPairs"]) == 24


def test_one_pulled_link_among_twenty_hosts_fires_one_alert(noc, prometheus, exporter, mib):
    with contextlib.ExitStack() as stack:
        hosts = [stack.enter_context(Host(mib)).start(
            name, lifespan=None, link_interval=None, sample_interval=None) for name in FLEET]
        api = start_prometheus(noc, prometheus, exporter, hosts)

        def alerts():
            return [(a["labels"]["alertname"], a["labels"]["instance"], a["labels"]["severity"],
                     a["labels"]["rdmaAlarmEntity"], a["annotations"]["summary"])
                    for a in api("alerts")["alerts"] if a["state"] == "firing"]

        wait_equal(lambda: len(api("query", query="rdmaHealth == 1")["result"]), len(FLEET), 120)
        assert alerts() == []

        victim = hosts[7]
        victim.tree.link_down("mlx4_0/2")
        text = victim.trapd.wait("rdmaPortDown")["rdmaEventText"]
        wait_equal(alerts, [("RdmaPortDown", str(victim.snmpd.address), "critical", "mlx4_0/2",
                             text)], 120)
        victim.tree.link_up("mlx4_0/2")
        wait_equal(alerts, [], 120)
        ever = api("query", query='last_over_time(ALERTS{alertstate="firing"}[1h])')["result"]
        assert len(ever) == 1
