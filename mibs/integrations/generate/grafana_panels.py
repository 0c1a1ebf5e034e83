"""Grafana's JSON for the three kinds of panel that the dashboards use."""

import json
from dataclasses import dataclass, field

from output import Document

SOURCE = {"type": "prometheus", "uid": "${source}"}
GRID_WIDTH = 24
NO_ANSWER = "no answer"
COLOURS = {"ok": "green", "warning": "orange", "critical": "red", "unknown": "purple",
           NO_ANSWER: "purple"}
HOST_LINK = {"title": "This host", "url": "/d/rdma-host?var-host=${__value.raw}"
             "&${source:queryparam}&${__url_time_range}"}


@dataclass
class Value:
    """A column of a table, a number of a row of numbers, or the lines of a graph."""
    title: str
    query: str
    unit: str = "none"  # Grafana's name
    names: dict[int, str] = field(default_factory=dict)  # of an enumeration
    label: str = ""  # the exporter serves a text as this label, with the value 1


def _mappings(names: dict[int, str]) -> list[Document]:
    return [{"type": "value", "options": {
        str(number): {"text": name, "color": COLOURS.get(name, "text")}
        for number, name in names.items()}}]


def _override(title: str, properties: Document) -> Document:
    return {"matcher": {"id": "byName", "options": title},
            "properties": [{"id": key, "value": value} for key, value in properties.items()]}


def _format(value: Value) -> Document:
    return {"mappings": _mappings(value.names)} if value.names else {"unit": value.unit}


def _panel(kind: str, title: str, width: int, height: int, targets: list[Document]) -> Document:
    return {"type": kind, "title": title, "gridPos": {"w": width, "h": height},
            "datasource": SOURCE,
            "targets": [{"refId": chr(ord("A") + n), **target} for n, target in enumerate(targets)]}


def numbers(title: str, *values: Value, width: int = GRID_WIDTH) -> Document:
    targets = [{"expr": value.query, "legendFormat": value.title, "instant": True}
               for value in values]
    overrides = [_override(value.title, {**_format(value), "color": {
        "mode": "fixed", "fixedColor": COLOURS.get(value.title, "text")}}) for value in values]
    return {**_panel("stat", title, width, 4, targets),
            "options": {"textMode": "value_and_name", "graphMode": "none",
                        "reduceOptions": {"calcs": ["lastNotNull"]}},
            "fieldConfig": {"defaults": {}, "overrides": overrides}}


def graph(title: str, *values: Value, width: int = GRID_WIDTH // 2) -> Document:
    """The values have one unit, and their titles may name labels, as in {{rdmaPortName}}."""
    targets = [{"expr": value.query, "legendFormat": value.title} for value in values]
    return {**_panel("timeseries", title, width, 8, targets),
            "interval": "1m",  # Prometheus's default period, from which $__rate_interval follows
            "options": {"tooltip": {"mode": "multi", "sort": "desc"}},
            "fieldConfig": {"defaults": {"unit": values[0].unit, "min": 0}, "overrides": []}}


def table(title: str, keys: dict[str, str], *values: Value, worst: int = 0,
          width: int = GRID_WIDTH) -> Document:
    """A row for each set of the labels in `keys`, which gives their titles.

    The first value chooses the rows: all that have it, or the `worst` so many above 0.
    """
    def by_row(value: Value) -> str:
        return f"max by ({', '.join(filter(None, [*keys, value.label]))}) ({value.query})"

    rows = f"topk({worst}, {by_row(values[0])} > 0)" if worst else by_row(values[0])
    queries = [rows] + [f"{by_row(value)} and on ({', '.join(keys)}) {rows}"
                        for value in values[1:]]
    panel = _panel("table", title, width, 9,
                   [{"expr": query, "format": "table", "instant": True} for query in queries])
    # Grafana names a column "Value #A" after its query, or "Value" if no other query answers.
    titles = {**keys, "Value": values[0].title}
    hidden = ["Time"]
    for target, value in zip(panel["targets"], values):
        number = f"Value #{target['refId']}"
        titles[value.label or number] = value.title
        hidden += [number] if value.label else []
    coloured = {"custom.cellOptions": {"type": "color-text"}}
    overrides = [_override(value.title, {**_format(value), **(coloured if value.names else {})})
                 for value in values if not value.label]
    if "instance" in keys:
        overrides.append(_override(keys["instance"], {"links": [HOST_LINK]}))
    order = [{"displayName": values[0].title, "desc": True}] if worst else []
    return {**panel,
            "options": {"sortBy": order},
            "transformations": [
                {"id": "merge", "options": {}},
                {"id": "organize", "options": {
                    "excludeByName": dict.fromkeys(hidden, True), "renameByName": titles,
                    "indexByName": {name: n for n, name in enumerate(titles)}}}],
            "fieldConfig": {"defaults": {}, "overrides": overrides}}


def dashboard(name: str, hosts: str, *panels: Document) -> str:
    """`hosts` is a series whose instances the variable $host offers, or empty for no variable."""
    x = y = row_height = 0
    for number, panel in enumerate(panels, 1):
        place = panel["gridPos"]
        if x + place["w"] > GRID_WIDTH:
            x, y, row_height = 0, y + row_height, 0
        place.update(x=x, y=y)
        panel["id"] = number
        x, row_height = x + place["w"], max(row_height, place["h"])
    variables: list[Document] = [
        {"name": "source", "label": "Prometheus", "type": "datasource", "query": "prometheus"}]
    if hosts:
        variables.append({"name": "host", "label": "Host", "type": "query", "datasource": SOURCE,
                          "query": f"label_values({hosts}, instance)", "refresh": 2, "sort": 1})
    others = {"type": "dashboards", "title": "RDMA", "tags": ["rdma-snmp"], "asDropdown": False,
              "icon": "", "includeVars": False, "keepTime": True, "targetBlank": False,
              "tooltip": ""}
    return json.dumps({
        "uid": f"rdma-{name}", "title": f"RDMA {name}", "tags": ["rdma-snmp"],
        "description": "Generated by mibs/integrations/generate in rdma-snmp's source.",
        "schemaVersion": 39, "time": {"from": "now-1h", "to": "now"}, "refresh": "1m",
        "graphTooltip": 1, "links": [others], "templating": {"list": variables},
        "panels": panels}, indent=1) + "\n"
