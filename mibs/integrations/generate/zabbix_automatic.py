"""Zabbix discovery rules and items for the objects that zabbix_rules has no say on."""

from __future__ import annotations

import json
import re
from string import Template

from output import Document
from smi import Mib, Object, groups, name_column
from zabbix_items import RARE, RATE_UNITS, SLOW, discovery_rule, polled, step
from zabbix_rules import ENTITIES, PICKED_UP_TO

ROW = "{#ROW}"
COLUMNS_IN_A_RULE = 5  # and a name: a rule's OIDs must fit in 512 characters

# Names each row by its index, with the first part replaced by the name of the port or other owner.
# The owner's name comes as a row of its own if its index is shorter. $sizes has the arcs in each
# part of the index, or 0 for a text, which begins with its length.
NAME_THE_ROWS = Template("""
var rows = JSON.parse(value), names = {};
rows.forEach(function (row) { names[row['{#SNMPINDEX}']] = row['{#OWNER}']; });
return JSON.stringify(rows.filter(function (row) {
    return Object.keys(row).some(function (macro) { return macro.indexOf('{#C') === 0; });
}).map(function (row) {
    var arcs = row['{#SNMPINDEX}'].split('.'), taken = [], owner;
    var parts = $sizes.map(function (size) {
        var part = arcs.splice(0, size || Number(arcs[0]) + 1);
        taken = taken.concat(part);
        owner = owner || names[taken.join('.')];
        return size ? part.join('.') : String.fromCharCode.apply(null, part.slice(1));
    });
    row['{#ROW}'] = [owner || parts[0] || 'host'].concat(parts.slice(1)).join(' ');
    return row;
}));
""".strip())


def _words(name: str) -> str:
    """rdmaPortInOctets gives "port in octets"."""
    return re.sub("(?=[A-Z])", " ", name.removeprefix("rdma")).strip().lower()


def _owner(mib: Mib, column: Object) -> Object | None:
    """The column that names the port, device or other thing to which a row belongs."""
    names = [mib[name] for name, _ in ENTITIES.values()]
    names += filter(None, (name_column(mib, group) for group in groups(mib)))
    return next((name for name in names
                 if name.indexes and name.indexes == column.indexes[:len(name.indexes)]), None)


def _arcs(index: Object) -> int:
    return index.fixed_size or int(not index.is_text and index.base_type != "OctetString")


def _item(column: Object) -> Document:
    is_rate = column.is_counter and column.units in ("octets", *RATE_UNITS)
    item = polled(column, f"RDMA {ROW}: {_words(column.name).capitalize()}",
                  RARE if column.is_text else SLOW, "{#SNMPINDEX}", is_rate)
    if item.get("units") == "" and column.units:
        item["units"] = f"!{column.units}"  # with no prefix such as K
    if "Integer32" in (column.syntax, column.base_type):
        item["value_type"] = "FLOAT"  # Zabbix's integers are unsigned
    return item


def _rule(mib: Mib, title: str, columns: list[Object]) -> Document:
    indexes, owner = columns[0].indexes, _owner(mib, columns[0])
    script = NAME_THE_ROWS.substitute(sizes=json.dumps([_arcs(mib[name]) for name in indexes]))
    items = [_item(column) for column in columns]
    rule = discovery_rule(title, ROW, {"{#OWNER}": owner.oid} if owner else {},
                          [step("JAVASCRIPT", script)], items, items)
    # A large fabric would give tens of thousands of items, which is for the user to choose.
    return {**rule, "status": "DISABLED"} if "rdmaFabricLinkKey" in indexes else rule


def _is_number_or_text(item: Object) -> bool:
    return item.is_text or not (item.syntax in ("DateAndTime", "AutonomousType")
                                or item.base_type in ("OctetString", "Bits", "ObjectIdentifier"))


def automatic_rules(mib: Mib) -> list[Document]:
    """Objects are only ever appended to a group, so each stays in its rule."""
    rules = []
    for group, members in groups(mib).items():
        first = max((n + 1 for n, item in enumerate(members) if item.name in PICKED_UP_TO),
                    default=0)
        columns = list(filter(_is_number_or_text, members[first:]))
        for number, start in enumerate(range(0, len(columns), COLUMNS_IN_A_RULE), 1):
            rules.append(_rule(mib, f"{_words(group)} {number}",
                               columns[start:start + COLUMNS_IN_A_RULE]))
    return rules
