"""The built MIB modules as libsmi reads them, with a placeholder for the OID root."""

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
    units: str
    description: str
    readable: bool
    labels: dict[int, str]
    fixed_size: int  # of a string whose length an index leaves out, else 0
    indexes: list[str]  # of a column's row

    @property
    def summary(self) -> str:
        return self.description.split(". ")[0].rstrip(".")

    @property
    def is_text(self) -> bool:
        return self.syntax == "SnmpAdminString"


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
    root = nodes["rdmaRoot"].attrib["oid"]

    def convert(node: ElementTree.Element) -> Object:
        definition = [*node.iterfind("syntax/typedef"), conventions.get(_syntax(node), node)][0]
        return Object(
            name=node.attrib["name"],
            kind=node.tag,
            oid="@OID_ROOT@" + node.attrib["oid"].removeprefix(root),
            syntax=_syntax(node),
            units=node.findtext("units", ""),
            description=" ".join(node.findtext("description", "").split()),
            readable=node.findtext("access") == "readonly",
            labels={int(label.attrib["number"]): label.attrib["name"]
                    for label in definition.iter("namednumber")},
            fixed_size=_fixed_size(definition),
            indexes=[index.attrib["name"] for index in rows.get(node, node).iter("index")])

    ours = [node for node in nodes.values() if f"{node.attrib['oid']}.".startswith(f"{root}.")]
    ours.sort(key=lambda node: [int(arc) for arc in node.attrib["oid"].split(".")])
    return {node.attrib["name"]: convert(node) for node in ours}


def below(mib: Mib, name: str) -> list[Object]:
    """What a walk of a node, table or column shows."""
    prefix = mib[name].oid + "."
    return [item for item in mib.values() if item.readable and f"{item.oid}.".startswith(prefix)]
