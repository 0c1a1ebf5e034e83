"""The dashboards: their queries in the real Prometheus, and their JSON against Grafana's types."""

import json
import re
import shutil
import time
from pathlib import Path

import pytest
import yaml

from fabric.counters_file import Counters
from fabric.fattree import FatTree
from harness import Host, card, checked, run, wait_equal, wait_for
from harness.ctl import Ctl
from harness.nvml_standin import Nvml, place
from noc import SOURCE, Fabric, equip
from prometheus_site import start_prometheus

pytestmark = pytest.mark.slow
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in SOURCE.glob("grafana/*.json")}
NPM_PACKAGES = "@grafana/schema@13.2.3", "typescript@5.9.3"
PATIENCE_S = 120


def test_the_files_fit_grafanas_schema(tmp_path):
    if not shutil.which("npm"):
        pytest.skip("there is no npm to fetch Grafana's schema")
    checked("npm", "install", "--prefix", tmp_path, "--ignore-scripts", "--no-audit",
            "--prefer-offline", *NPM_PACKAGES, timeout=600)
    shutil.copy(Path(__file__).with_name("grafana_schema.ts"), tmp_path)
    texts = {name: json.dumps(document, indent=1) for name, document in DASHBOARDS.items()}
    texts["wrong_key"] = texts["host"].replace('"sortBy"', '"sortedBy"')
    texts["wrong_enum"] = texts["host"].replace('"value_and_name"', '"both"')
    for name, text in texts.items():
        (tmp_path / f"{name}.ts").write_text('import type { Dashboard } from "./grafana_schema";\n'
                                             f"export const dashboard: Dashboard = {text};\n")
    done = run(tmp_path / "node_modules/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck",
               "--module", "preserve", "--lib", "es2020", *(f"{name}.ts" for name in texts),
               cwd=tmp_path, timeout=300)
    refused = set(re.findall(r"(?m)^(\S+)\.ts\(", done.stdout))
    assert refused == {"wrong_key", "wrong_enum"}, done.stdout


def queries(dashboard, title):
    [panel] = [panel for panel in DASHBOARDS[dashboard]["panels"] if panel["title"] == title]
    return [target["expr"] for target in panel["targets"]]


def filled_in(query, host):
    variables = {"$host": host, "$__range": "1h", "$__rate_interval": "4m"}
    return re.sub(r"\$\w+", lambda match: variables[match[0]], query)


def test_a_failed_scrape_shows_and_counts_no_plane(prometheus, tmp_path):
    """Host a, with a port and its plane, stops answering in minute 9. Host b is ok."""
    a, b = (f'job="rdma", instance="{name}"' for name in "ab")
    series = {f"up{{{a}}}": "1x8 0", f"rdmaHealth{{{a}}}": "1x8 stale",
              f"up{{{b}}}": "1x9", f"rdmaHealth{{{b}}}": "1x9"}
    for index, role in (1, 1), (2, 4):
        port = f'{{{a}, rdmaPortIndex="{index}", rdmaPortName="p{index}"}}'
        series |= {f"rdmaPortRole{port}": f"{role}x8 stale",
                   f"rdmaPortOutOctets{port}": "0+60x8 stale",
                   f"rdmaPortInUtilization{port}": "5000x8 stale"}
    expected = [
        (queries("fleet", "Hosts by health")[-1], "{}", 1),
        (queries("fleet", "Hosts that are not ok")[0], '{instance="a"}', 0),
        (queries("host", "$host")[0], f"{{{a}}}", 0),
        (queries("fleet", "Worst ports by load")[0], '{instance="a", rdmaPortName="p1"}', 0.5),
        (f'round({queries("fleet", "Traffic of all hosts")[1]})', "{}", 8),
        (f'round({queries("host", "Traffic of the host")[1]})', "{}", 8)]
    (tmp_path / "test.yml").write_text(yaml.dump({"tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"eval_time": "9m", "expr": filled_in(query, "a"),
                              "exp_samples": [{"labels": labels, "value": value}]}
                             for query, labels, value in expected]}]}))
    checked(prometheus / "usr/bin/promtool", "test", "rules", tmp_path / "test.yml")


def start_troubled(noc, host):
    """A host with something to show in every panel. Returns a function that sweeps its fabric."""
    nvml, fabric, counters = Nvml(host), Fabric(host), Counters(FatTree(4, 4, 4))
    function, netdev = equip(host)
    place(host.tree, f"{function.parent.relative_to(host.tree.root / 'devices')}/0000:1b:00.0")

    def sweep(errors):
        counters.set("leaf001", 5, port_xmit_data=errors * 300 * 1_250_000_000,  # 40 Gb/s
                     port_xmit_wait=errors * 10**9, symbol_error=errors * 60000)
        card.put(host.folder / "counters", counters.sweep().rstrip())
        wait_for(lambda: abs(time.time() - (host.get("rdmaFabricCountersAge") or 0)
                             - counters.time_s) < 100, "the sweep")

    host.start(fabric_counters=host.folder / "counters", sample_interval="500ms", lifespan=None,
               link_interval=None, expect_gpus=3)
    fabric.wait_analysed()
    sweep(0)
    fabric.pull_cable()
    netdev.rise(rx_prio3_pause_duration=100_000, rx_corrected_bits_phy=1000)
    card.set_link(function, (32, 8))
    nvml.set(nvml.uuids[0], remap_pending=1)
    Ctl(host).run("silence", "1h", "mlx5_7")
    host.tree.link_down("mlx5_7/1")
    noc.enter_context(host.tree.traffic({
        ("mlx5_0/1", "counters/port_xmit_data"): 10**9, ("mlx5_0/1", "counters/symbol_error"): 1,
        ("mlx5_0/1", "counters/port_xmit_wait"): 1000}))
    return sweep


def start_with_copies(noc, mib, fixture):
    """Each port sends, also those that are planes or representors."""
    host = noc.enter_context(Host(mib)).start(fixture, lifespan=None, link_interval=None)
    file = "counters/port_xmit_data"
    for port in host.tree.ports():
        card.put(host.tree.path(port, file), 0)
    host.agent.reload()
    noc.enter_context(host.tree.traffic({(port, file): 10**8 for port in host.tree.ports()}))
    return host


def test_every_query_has_data_and_new_kinds_alert(noc, prometheus, exporter, mib):
    host = noc.enter_context(Host(mib))
    sweep = start_troubled(noc, host)
    planes, switchdev = (start_with_copies(noc, mib, f"mlx5-{name}")
                         for name in ("planes", "switchdev"))
    api = start_prometheus(noc, prometheus, exporter, [host, planes, switchdev], [host], "10s")

    def ask(query, of=host, **when):
        return api("query", query=filled_in(query, str(of.snmpd.address)), **when)["result"]

    def values(dashboard, title, of=host, **when):
        """Of each query's first series."""
        return [float(ask(query, of, **when)[0]["value"][1]) for query in queries(dashboard, title)]

    def without_data():
        return [(name, panel["title"], target["refId"]) for name, document in DASHBOARDS.items()
                for panel in document["panels"] for target in panel["targets"]
                if not ask(target["expr"])]

    wait_for(lambda: ask("rdmaFabricCounterSymbolErrors"), "a scrape of the fabric", PATIENCE_S)
    sweep(1)
    assert sorted(DASHBOARDS) == ["fabric", "fleet", "host"]
    wait_equal(without_data, [], PATIENCE_S)
    # Each host is scraped at its own moment, and a rate takes two scrapes.
    wait_equal(lambda: len(ask("sum by (instance) (rate(rdmaPortOutOctets[4m]))")), 3, PATIENCE_S)
    for name, count in ("host", 3), ("fabric", 1):
        offered = DASHBOARDS[name]["templating"]["list"][1]["query"]
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", offered).groups()
        assert len(api(f"label/{label}/values", **{"match[]": series})) == count

    wait_equal(lambda: values("fleet", "Hosts by health"), [2, 0, 1, 0, 0, 0], PATIENCE_S)
    assert values("fabric", "Busiest links, as measured")[:3] == [0.4, 40e9, 1]
    assert values("fleet", "Worst ports by bit error rate")[0] == pytest.approx(5e-9, rel=0.5)

    # A scrape's samples bear the time of its start, so the past changes until it has ended.
    now = {"time": time.time()}
    wait_equal(lambda: len(ask(f'timestamp(up{{job="rdma"}}) > {now["time"]}')), 3, PATIENCE_S)

    def sent(selector, of=host):
        query = f"8 * sum(rate(rdmaPortOutOctets{{{selector}}}[$__rate_interval]))"
        return float(ask(query, of, **now)[0]["value"][1])

    total = sent('instance="$host"')
    for other, cable in (planes, "mlx5_0/1"), (switchdev, "mlx5_0/4"):
        own = sent(f'instance="$host", rdmaPortName="{cable}"', other)
        assert 0 < own < sent('instance="$host"', other) / 2
        assert values("host", "Traffic of the host", other, **now)[1] == pytest.approx(own)
        total += own
    assert values("fleet", "Traffic of all hosts", **now)[1] == pytest.approx(total)

    def alerts():
        return {alert["metric"]["alertname"] for alert in ask('ALERTS{alertstate="firing"}')}
    wait_for(lambda: alerts() >= {"RdmaPcieFault", "RdmaGpuDegraded", "RdmaGpusMissing",
                                  "RdmaFabricCableFault"}, "the alerts", PATIENCE_S)
    wait_for(lambda: ask('rdmaAlarmSilenced{rdmaAlarmEntity="mlx5_7/1"} == 1'), "the silence")
    assert ask('last_over_time(ALERTS{alertname="RdmaPortDown"}[1h])') == []
