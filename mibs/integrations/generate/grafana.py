"""What the Grafana dashboards show."""

from grafana_panels import NO_ANSWER, Value, dashboard, graph, numbers, table
from output import Document
from smi import Mib

HOST = '{instance="$host"}'
RANGE, STEP = "[$__range]", "[$__rate_interval]"
HALF = 12
PORT_ERRORS = ["rdmaPortSymbolErrors", "rdmaPortLinkErrorRecoveries", "rdmaPortLinkDowned",
               "rdmaPortInErrors", "rdmaPortOutDiscards", "rdmaPortRxIcrcEncapsulated",
               "rdmaNetdevUncorrectableBlocks"]
SWITCH_ERRORS = ["rdmaFabricCounterSymbolErrors", "rdmaFabricCounterRecoveries",
                 "rdmaFabricCounterLinkDowns", "rdmaFabricCounterInErrors",
                 "rdmaFabricCounterIntegrityErrors", "rdmaFabricCounterOverruns"]


def _column(mib: Mib, title: str, name: str, of: str = HOST) -> Value:
    """An object as it is served: a text, an enumeration or a plain number."""
    return Value(title, name + of, names=mib[name].labels, label=name if mib[name].is_text else "")


def _silent(of: str) -> str:
    """0 for each host that gives no health. The scrape succeeds if snmpd runs without the agent."""
    target = of.replace("{", '{job="rdma", ') or '{job="rdma"}'
    return f"0 * up{target} unless on (job, instance) rdmaHealth{of}"


def _health(mib: Mib, query: str, of: str) -> Value:
    return Value("Health", f"{query} or ({_silent(of)})",
                 names={0: NO_ANSWER, **mib["rdmaHealth"].labels})


def _once(mib: Mib, query: str, window: str) -> str:
    """Without planes and representors, whose traffic and errors are another port's too.

    The roles are taken from the query's own window, since a rate outlasts a failed scrape.
    """
    copies = " or ".join(f"last_over_time(rdmaPortRole{window}) == {number}"
                         for number, role in mib["rdmaPortRole"].labels.items()
                         if role in ("plane", "representor"))
    return f"({query}) unless on (instance, rdmaPortIndex) ({copies})"


def _rises(counters: list[str], window: str) -> str:
    """Told apart by the label "counter". With "+", one hole would drop the whole port."""
    return " or ".join(f'label_replace(increase({name}{window}), "counter", "{name}", "", "")'
                       for name in counters)


def _traffic(mib: Mib, title: str, of: str) -> Document:
    return graph(title, *(
        Value(way, f"8 * sum({_once(mib, f'rate({counter}{of}{STEP})', of + STEP)})", "bps")
        for way, counter in (("received", "rdmaPortInOctets"), ("sent", "rdmaPortOutOctets"))))


def _alarms(mib: Mib, keys: dict[str, str], of: str) -> Document:
    return table("Open alarms", {**keys, "rdmaAlarmId": "Alarm", "rdmaAlarmEntity": "Entity"},
                 _column(mib, "Severity", "rdmaAlarmSeverity", of),
                 _column(mib, "Kind", "rdmaAlarmKind", of),
                 _column(mib, "Silenced", "rdmaAlarmSilenced", of),
                 _column(mib, "Text", "rdmaAlarmText", of))


def fleet_json(mib: Mib) -> str:
    host = {"instance": "Host"}
    port = {**host, "rdmaPortName": "Port"}

    def worst(title: str, keys: dict[str, str], unit: str, queries: dict[str, str]) -> Document:
        return table(f"Worst ports by {title}", keys,
                     *(Value(name, _once(mib, query, RANGE), unit)
                       for name, query in queries.items()),
                     worst=10, width=HALF)

    def both_ways(query: str, way_in: str, way_out: str) -> dict[str, str]:
        """`query` has {} for In or Out."""
        one, other = query.format("In"), query.format("Out")
        return {"Worse way": f"({one}) > ({other}) or ({other}) or ({one})",
                way_in: one, way_out: other}

    return dashboard(
        "fleet", "",
        numbers("Hosts by health",
                *(Value(name, f"count(rdmaHealth == {number}) or vector(0)")
                  for number, name in mib["rdmaHealth"].labels.items()),
                Value(NO_ANSWER, f"count({_silent('')}) or vector(0)")),
        table("Hosts that are not ok", host, _health(mib, "rdmaHealth != 1", ""),
              _column(mib, "Reason", "rdmaHealthReason", "")),
        _alarms(mib, host, ""),
        worst("errors", port, "short", {"Errors": "sum by (instance, rdmaPortIndex, rdmaPortName)"
                                        f" ({_rises(PORT_ERRORS, RANGE)})"}),
        worst("bit error rate", {**port, "rdmaNetdevName": "Interface"}, "sci", {
            "Before FEC": f"avg_over_time(rdmaNetdevRawBer{RANGE}) / 1e12",
            "After FEC": f"avg_over_time(rdmaNetdevEffectiveBer{RANGE}) / 1e15"}),
        worst("pause", {**port, "rdmaPauseName": "Class"}, "percentunit",
              both_ways(f"rate(rdmaPause{{}}Time{RANGE}) / 1e6", "By the switch", "By the host")),
        worst("send waits", port, "short",
              {"Ticks a second": f"rate(rdmaPortOutWaitTicks{RANGE})"}),
        worst("load", port, "percentunit",
              both_ways(f"avg_over_time(rdmaPort{{}}Utilization{RANGE}) / 1e4", "In", "Out")),
        _traffic(mib, "Traffic of all hosts", ""))


def host_json(mib: Mib) -> str:
    def columns(titles: dict[str, str]) -> list[Value]:
        return [_column(mib, title, name) for name, title in titles.items()]

    return dashboard(
        "host", "rdmaHealth",
        numbers("$host", _health(mib, f"rdmaHealth{HOST}", HOST),
                *columns({"rdmaPortsActive": "Active ports", "rdmaAlarmCount": "Alarms",
                          "rdmaSilenceCount": "Silences"})),
        _alarms(mib, {}, HOST),
        table("Ports", {"rdmaPortName": "Port"},
              *columns({"rdmaPortHealth": "Health", "rdmaPortState": "State",
                        "rdmaPortRole": "Role"}),
              Value("Speed", f"rdmaPortSpeed{HOST} * 1e6", "bps"),
              *columns({"rdmaPortInterfaces": "Interfaces", "rdmaPortHealthReason": "Reason"})),
        _traffic(mib, "Traffic of the host", HOST),
        graph("Traffic of each port",
              Value("{{rdmaPortName}} received", f"8 * rate(rdmaPortInOctets{HOST}{STEP})", "bps"),
              Value("{{rdmaPortName}} sent", f"8 * rate(rdmaPortOutOctets{HOST}{STEP})")),
        graph("Errors", Value("{{rdmaPortName}} {{counter}}",
                              f"({_rises(PORT_ERRORS, HOST + STEP)}) > 0", "short")),
        graph("Bit error rate",
              Value("{{rdmaNetdevName}} before FEC", f"rdmaNetdevRawBer{HOST} / 1e12", "sci"),
              Value("{{rdmaNetdevName}} after FEC", f"rdmaNetdevEffectiveBer{HOST} / 1e15")),
        graph("Time paused",
              Value("{{rdmaPauseName}}, by the switch", f"rate(rdmaPauseInTime{HOST}{STEP}) / 1e6",
                    "percentunit"),
              Value("{{rdmaPauseName}}, by the host", f"rate(rdmaPauseOutTime{HOST}{STEP}) / 1e6")),
        graph("Send waits, in ticks a second",
              Value("{{rdmaPortName}}", f"rate(rdmaPortOutWaitTicks{HOST}{STEP})", "short")),
        table("Cards", {"rdmaDeviceName": "Device"}, *columns({
            "rdmaDeviceHealth": "Health", "rdmaDeviceFirmwareVersion": "Firmware",
            "rdmaPcieLinkWidth": "PCIe lanes", "rdmaPcieLinkSpeed": "PCIe MT/s",
            "rdmaDeviceHealthReason": "Reason"})),
        table("GPUs", {"rdmaGpuUuid": "GPU"}, *columns({
            "rdmaGpuHealth": "Health", "rdmaGpuName": "Model", "rdmaGpuActiveNvlinks": "NVLinks",
            "rdmaGpuSlowdown": "Slowdown", "rdmaGpuCriticalXids": "Critical Xids",
            "rdmaGpuNearestPort": "Nearest port", "rdmaGpuHealthReason": "Reason"})),
        graph("Temperature of the cards", Value("{{rdmaDeviceName}} {{rdmaSensorName}}",
                                                f"rdmaSensorTemperature{HOST} / 1000", "celsius")),
        graph("Temperature of the GPUs",
              Value("{{rdmaGpuUuid}}", f"rdmaGpuTemperature{HOST}", "celsius")))


def fabric_json(mib: Mib) -> str:
    link = {"rdmaFabricLinkName": "Switch", "rdmaFabricLinkPort": "Port",
            "rdmaFabricLinkPeerName": "To", "rdmaFabricLinkKey": "GUID"}
    legend = "{{rdmaFabricLinkName}}[{{rdmaFabricLinkPort}}] to {{rdmaFabricLinkPeerName}}"
    rate = f"rdmaFabricCounterOutRate{HOST}"

    def share(title: str, series: str) -> Value:
        return Value(title, f"{series} / scalar(sum({series}))", "percentunit")

    sent = Value("Measured", f"{rate} * 1000", "bps")
    measured = [Value("Utilization", f"{rate} / 1000 / rdmaFabricLinkSpeed{HOST}", "percentunit"),
                sent, share("Share of traffic", rate)]
    predicted = [share("Predicted share", f"rdmaFabricLinkRoutes{HOST}"),
                 _column(mib, "Predicted worst flows", "rdmaFabricLinkWorstFlows")]
    return dashboard(
        "fabric", "rdmaFabricHealth",
        numbers("The fabric, as $host sees it",
                _column(mib, "Health", "rdmaFabricHealth"),
                _column(mib, "Switches", "rdmaFabricSwitches"),
                _column(mib, "Hosts", "rdmaFabricHosts"),
                _column(mib, "Cables", "rdmaFabricLinks"),
                _column(mib, "Undeliverable pairs", "rdmaFabricPairsUndeliverable"),
                Value("Age of the dumps", f"rdmaFabricDataAge{HOST}", "s"),
                Value("Age of the counters", f"rdmaFabricCountersAge{HOST}", "s")),
        _alarms(mib, {}, HOST),
        table("Busiest links, as measured", link, *measured, *predicted, worst=20),
        table("Busiest links, as predicted", link, *predicted, *measured, worst=20),
        graph("Traffic of the busiest links", Value(legend, f"topk(10, {sent.query})", "bps"),
              width=2 * HALF),
        table("Worst links by errors", link,
              Value("Errors", f"sum without (counter) ({_rises(SWITCH_ERRORS, HOST + RANGE)})",
                    "short"), worst=10, width=HALF),
        table("Worst links by send waits", link,
              Value("Ticks a second", f"rdmaFabricCounterWaitRate{HOST} * 1000", "short"), sent,
              worst=10, width=HALF),
        table("Faults of the routes", {"rdmaFabricFaultText": "Fault"},
              _column(mib, "Pairs", "rdmaFabricFaultPairs"), worst=20))
