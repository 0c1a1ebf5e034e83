"""Zabbix items for MIB objects."""

from __future__ import annotations

import hashlib
import re
import uuid
from collections.abc import Sequence

from alarm_kinds import Kind
from output import Document
from smi import Mib, Object

TEMPLATE = "RDMA by SNMP"
FAST, SLOW, RARE = "{$RDMA.POLL}", "{$RDMA.POLL.SLOW}", "{$RDMA.DISCOVERY}"

# The unit of the MIB: Zabbix's, and the factor between them. A counter is first made a rate.
UNITS = {
    "octets": ("bps", "8"),
    "Mb/s": ("bps", "1000000"),
    "0.01 percent": ("%", "0.01"),
    "seconds": ("s", None),
    "MT/s": ("!MT/s", None),
}
RATE_UNITS = {"packets": "pps", "ticks": "ticks/s"}

ENTITY_VARBIND = r"(\.1\.1\.11\.4|rdmaEventEntity)\.0"

# Takes what the usual trap receivers write, a varbind a line, with or without the MIB loaded.
TRAP_SCRIPT = r"""
function varbind(arc, name) {
    var oid = '(?:\\.1\\.1\\.11\\.' + arc + '|' + name + ')\\.0';
    var found = value.match(oid + '\\s+(?:type=\\d+\\s+value)?=?\\s*(?:INTEGER: |STRING: )?(.*)');
    return found && found[1].replace(/^"(.*)"$/, function (all, text) {
        return text.replace(/\\(.)/g, '$1');
    });
}
var severity = varbind(3, 'rdmaEventSeverity').replace(/\(\d\)/, '');
var labels = {1: 'ok', 2: 'warning', 3: 'critical', 4: 'unknown'};
var unwatched = /^(2|notWatched)/.test(varbind(10, 'rdmaEventClearReason'));
return (unwatched ? 'no longer watched' : labels[severity] || severity) + ': '
    + varbind(5, 'rdmaEventText');
""".strip()


def identity(name: str) -> str:
    """Zabbix recognises a part by a version 4 UUID, which must not change between releases."""
    return uuid.UUID(bytes=hashlib.sha256(f"{TEMPLATE}/{name}".encode()).digest()[:16],
                     version=4).hex


def step(kind: str, parameter: str = "", **handler: str) -> Document:
    return {"type": kind, "parameters": [parameter], **handler}


def value_map(item: Object) -> str:
    return item.syntax or item.name


def value_maps(mib: Mib, used: set[str]) -> list[Document]:
    maps = {value_map(item): item.labels for item in mib.values() if value_map(item) in used}
    return [{"uuid": identity(f"map {name}"), "name": name,
             "mappings": [{"value": str(n), "newvalue": label} for n, label in labels.items()]}
            for name, labels in maps.items()]


def polled(item: Object, title: str, delay: str, entity: str = "",
           as_rate: bool = False) -> Document:
    """A scalar, or an entity's column. A counter gives its rise between polls, or its rate."""
    key, instance = item.name, "0"
    if entity:
        key, instance = f'{item.name}["{entity}"]', "{#SNMPINDEX}"
    units, factor = UNITS.get(item.units, ("", None))
    if item.units == "octets" and not as_rate:
        units, factor = "B", None
    # A value can turn into a hole, as when its device is gone: leave a gap in the history.
    steps = [step("CHECK_NOT_SUPPORTED", error_handler="DISCARD_VALUE")]
    if item.is_counter:
        steps.append(step("CHANGE_PER_SECOND" if as_rate else "SIMPLE_CHANGE"))
    if factor:
        steps.append(step("MULTIPLIER", factor))
    if item.is_text:
        steps.append(step("DISCARD_UNCHANGED_HEARTBEAT", "6h"))
    result: Document = {
        "uuid": identity(key), "name": title, "type": "SNMP_AGENT",
        "snmp_oid": f"{item.oid}.{instance}", "key": key, "delay": delay, "history": "7d",
        "description": f"{item.name}: {item.summary}.", "preprocessing": steps,
    }
    if item.is_text:
        return {**result, "value_type": "CHAR", "trends": "0"}
    if item.labels:
        return {**result, "valuemap": {"name": value_map(item)}, "trends": "0"}
    if as_rate or units == "%":
        return {**result, "value_type": "FLOAT", "units": units or RATE_UNITS[item.units]}
    return {**result, "units": units}


def tagged(item: Document, **tags: str) -> Document:
    tags = {"component": "rdma", **tags}
    return {**item, "tags": [{"tag": tag, "value": value} for tag, value in tags.items()]}


def of_alarm(mib: Mib, column: str, entity: str, title: str, kind: Kind | None = None) -> Document:
    """A column of the first alarm of an entity or, if that is given, the most urgent of a kind."""
    item = polled(mib[column], title, FAST, entity)
    without_alarm = "" if mib[column].is_text else "1"  # the severity ok, or silenced
    item["preprocessing"][0].update(error_handler="CUSTOM_VALUE",
                                    error_handler_params=without_alarm)
    searched, value = "rdmaAlarmEntity", entity
    if kind:
        # There is only one alarm of the kind "ports", and release 0.1.0 lacks the other column.
        searched = "rdmaAlarmKind" if kind.label == "ports" else "rdmaAlarmLeadsKind"
        value = str(kind.number)
    return {**item, "snmp_oid": f'{mib[column].oid}["index","{mib[searched].oid}","{value}"]'}


def entity_pattern(entity: str) -> str:
    """Matches every notification about that entity."""
    return rf"{ENTITY_VARBIND}\s(.*\s)?\x22?\Q{entity}\E\x22?$"


def kind_pattern(kind: Kind) -> str:
    """Matches a kind's raise and clear. Receivers spell the OID root in various ways."""
    names = [spelling for item in (kind.raised_by, kind.cleared_by)
             for spelling in (re.escape(item.oid.removeprefix("@OID_ROOT@")), item.name)]
    return rf"({'|'.join(names)})$(?s:.*){ENTITY_VARBIND}"


def trapped(name: str, title: str, pattern: str) -> Document:
    """Every notification that matches the pattern, as "critical: text"."""
    return {"uuid": identity(f"trap {name}"), "name": title, "type": "SNMP_TRAP",
            "key": f'snmptrap["{pattern}"]', "delay": "0", "history": "30d", "trends": "0",
            "value_type": "TEXT", "preprocessing": [step("JAVASCRIPT", TRAP_SCRIPT)]}


def or_reset(mib: Mib, trap: Document) -> Document:
    """The same notifications and rdmaAlarmsReset, which ends whatever they have opened."""
    reset = mib["rdmaAlarmsReset"]
    oid = re.escape(reset.oid.removeprefix("@OID_ROOT@"))
    pattern = rf"({oid}|{reset.name})$(?s:.*){ENTITY_VARBIND}"
    return {**trap, "uuid": identity(f"reset {trap['uuid']}"), "history": "1d",
            "name": trap["name"].replace(": Notifications", ": Last word"),
            "key": trap["key"].replace('["', f'["{pattern}|', 1)}


def _override(number: int, item: Document, graphs: Sequence[Document]) -> Document:
    """Discover no item for a hole, nor a graph that needs it."""
    parts = [("ITEM_PROTOTYPE", item)] + [
        ("GRAPH_PROTOTYPE", graph) for graph in graphs
        if any(line["item"]["key"] == item["key"] for line in graph["graph_items"])]
    return {
        "name": f"No {item['key'].partition('[')[0]}", "step": str(number),
        "filter": {"conditions": [
            {"macro": f"{{#C{number}}}", "value": "", "operator": "NOT_EXISTS", "formulaid": "A"}]},
        "operations": [{"operationobject": kind, "operator": "REGEXP",
                        "value": f": {part['name'].partition(': ')[2]}$", "discover": "NO_DISCOVER"}
                       for kind, part in parts],
    }


def discovery_rule(title: str, entity: str, walked: dict[str, str], steps: list[Document],
                   items: list[Document], optional: list[Document],
                   triggers: Sequence[Document] = (), graphs: Sequence[Document] = ()) -> Document:
    """`walked` gives macros their OIDs. The `optional` ones of the items may be holes."""
    walked = walked | {f"{{#C{number}}}": item["snmp_oid"].removesuffix(".{#SNMPINDEX}")
                       for number, item in enumerate(optional, 1)}
    return {
        "uuid": identity(f"rule {title}"), "name": f"RDMA {title}", "type": "SNMP_AGENT",
        "snmp_oid": f"discovery[{','.join(f'{macro},{oid}' for macro, oid in walked.items())}]",
        "key": "rdma." + title.replace(" ", ".").lower(), "delay": RARE, "preprocessing": steps,
        "item_prototypes": [tagged(item, entity=entity) for item in items],
        "trigger_prototypes": [tagged(item, entity=entity) for item in triggers],
        "graph_prototypes": list(graphs),
        "overrides": [_override(number, item, graphs) for number, item in enumerate(optional, 1)],
    }
