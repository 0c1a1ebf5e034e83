"""The built MIB modules as libsmi reads them, with a placeholder for the OID root."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

KINDS = ("node", "scalar", "table", "row", "column", "notification")
BASE_MIBS = Path(__file__).resolve().parents[3] / "scripts/base-mibs"


@dataclass
class Object:
    name: str
    kind: str
    oid: str
    syntax: str
    base_type: str  # libsmi's, such as Integer32 or OctetString; empty for an imported type
    units: str
    description: str
    reference: str
    readable: bool
    labels: dict[int, str]
    fixed_size: int  # of a string whose length an index leaves out, else 0
    indexes: list[str]  # of a column's row
    objects: list[str]  # of a notification
    group: str  # the table of a column, or the node of a scalar

    @property
    def summary(self) -> str:
        return self.description.split(". ")[0].rstrip(".")

    @property
    def is_text(self) -> bool:
        return self.syntax in ("SnmpAdminString", "DisplayString")

    @property
    def is_counter(self) -> bool:
        return self.syntax in ("Counter32", "Counter64")


Mib = dict[str, Object]


def _dump(file: Path, search_path: str) -> ElementTree.Element:
    return ElementTree.fromstring(subprocess.check_output(
        ["smidump", "-f", "xml", file], env={**os.environ, "SMIPATH": search_path}))


def _syntax(node: ElementTree.Element) -> str:
    named = [*node.iterfind("syntax/type"), *node.iterfind("syntax/typedef/parent")]
    return named[0].attrib["name"] if named else ""


def _fixed_size(node: ElementTree.Element) -> int:
    sizes = {int(size) for item in node.iter("range") for size in item.attrib.values()
             if node.get("basetype") == "OctetString"}
    return sizes.pop() if len(sizes) == 1 else 0


def load(folder: Path) -> Mib:
    files = sorted(folder.glob("RDMA-*-MIB.txt"))
    if not files:
        raise SystemExit(f"{folder} holds no MIB module; run make first")
    base = subprocess.check_output(BASE_MIBS, text=True).strip()
    modules = ElementTree.Element("modules")
    modules.extend([_dump(file, f"{folder}:{base}") for file in files])

    nodes = {node.attrib["name"]: node for node in modules.iter() if node.tag in KINDS}
    conventions = {t.attrib["name"]: t for t in modules.iterfind("*/typedefs/typedef")}
    rows = {column: row for row in modules.iter("row") for column in row}
    names = {node.attrib["oid"]: name for name, node in nodes.items()}
    root = nodes["rdmaRoot"].attrib["oid"]

    def indexes(row: ElementTree.Element) -> list[str]:
        for augmented in row.iter("augments"):
            return indexes(nodes[augmented.attrib["name"]])
        return [index.attrib["name"] for index in row.iter("index")]

    def convert(node: ElementTree.Element) -> Object:
        definition = [*node.iterfind("syntax/typedef"), conventions.get(_syntax(node), node)][0]
        return Object(
            name=node.attrib["name"],
            kind=node.tag,
            oid="@OID_ROOT@" + node.attrib["oid"].removeprefix(root),
            syntax=_syntax(node),
            base_type=definition.get("basetype", ""),
            units=node.findtext("units", ""),
            description=" ".join(node.findtext("description", "").split()),
            reference=" ".join(node.findtext("reference", "").split()),
            readable=node.findtext("access") == "readonly",
            labels={int(label.attrib["number"]): label.attrib["name"]
                    for label in definition.iter("namednumber")},
            fixed_size=_fixed_size(definition),
            indexes=indexes(rows[node]) if node in rows else [],
            objects=[item.attrib["name"] for item in node.iterfind("objects/object")],
            group=names.get(rows.get(node, node).attrib["oid"].rpartition(".")[0], ""))

    ours = [node for node in nodes.values() if f"{node.attrib['oid']}.".startswith(f"{root}.")]
    ours.sort(key=lambda node: [int(arc) for arc in node.attrib["oid"].split(".")])
    return {node.attrib["name"]: convert(node) for node in ours}


def groups(mib: Mib) -> dict[str, list[Object]]:
    """What a walk can show, by table or node of scalars, in the order of the OIDs."""
    found: dict[str, list[Object]] = {}
    for item in mib.values():
        if item.readable:
            found.setdefault(item.group, []).append(item)
    return found


def name_column(mib: Mib, table: str) -> Object | None:
    """The column that names a table's rows, if it has one: xName for xTable."""
    return mib.get(table.removesuffix("Table") + "Name")
