"""The MIB modules as libsmi reads them, to name what is served and to check its types."""

import ast
import functools
import re
from collections import namedtuple
from dataclasses import dataclass

from .checkout import SOURCE
from .process import checked, run

# How net-snmp's tools label each SMI type.
WIRE_TYPES = {
    "Integer32": "INTEGER", "Enumeration": "INTEGER", "Unsigned32": "Gauge32",
    "Gauge32": "Gauge32", "Counter32": "Counter32", "Counter64": "Counter64",
    "TimeTicks": "Timeticks", "OctetString": "Hex-STRING", "Bits": "Hex-STRING",
    "ObjectIdentifier": "OID",
}
IMPORTED_TYPES = {
    "SnmpAdminString": {"basetype": "OctetString", "format": "255t",
                        "ranges": [{"min": "0", "max": "255"}]},
    "DisplayString": {"basetype": "OctetString", "format": "255a",
                      "ranges": [{"min": "0", "max": "255"}]},
    "DateAndTime": {"basetype": "OctetString", "ranges": [{"min": "11", "max": "11"}]},
    "TimeStamp": {"basetype": "TimeTicks"},
    "AutonomousType": {"basetype": "ObjectIdentifier"},
    "TruthValue": {"basetype": "Enumeration", "true": {"number": "1"}, "false": {"number": "2"}},
}

# A varbind as it came, and the same with its name, its index and a Python value.
Varbind = namedtuple("Varbind", "oid type value")
Cell = namedtuple("Cell", "name index value")


@dataclass
class Object:
    name: str
    module: str
    oid: tuple
    kind: str  # scalar, column, row, table, node or notification
    access: str = None
    description: str = ""
    wire_type: str = None
    is_text: bool = False
    labels: dict = None
    ranges: list = None
    members: list = None  # a row's index objects, or a notification's objects


def parse_oid(text):
    return tuple(int(arc) for arc in text.strip(".").split("."))


def format_oid(oid):
    return "." + ".".join(map(str, oid))


def parse_varbind(line):
    """Parse what a net-snmp tool prints with -Onx and no MIB. A hole has no value."""
    oid, _, rest = line.partition(" = ")
    kind, _, text = ("Hex-STRING", "", "") if rest == '""' else rest.partition(": ")
    if kind == "Hex-STRING":
        value = bytes.fromhex(text)
    elif kind == "OID":
        value = parse_oid(text)
    elif kind in WIRE_TYPES.values():
        value = int(re.search(r"-?\d+", text)[0])
    else:
        value = text or None
    return Varbind(parse_oid(oid), kind, value)


@functools.cache
def base_mibs():
    """The folder of the standard modules that ours import."""
    return checked(SOURCE / "scripts/base-mibs").strip()


def _syntax(declared, typedefs):
    """Follow a type to its base; what is said nearer to the object wins."""
    if "basetype" not in declared:
        name = declared["name"]
        if name in WIRE_TYPES:
            return {"basetype": name}
        return _syntax(typedefs.get(name) or IMPORTED_TYPES[name], typedefs)
    if parent := declared.get("parent module"):
        base = _syntax({"name": parent["type"]}, typedefs)
        return {**base, **declared, "basetype": base["basetype"]}
    return declared


class Mib:
    def __init__(self, folder):
        self.folder = folder
        self.files = sorted(folder.glob("RDMA-*-MIB.txt"))
        assert self.files, f"no MIB in {folder}: build first, or set BUILD_DIR"
        self.smi_env = {"SMIPATH": f"{folder}:{base_mibs()}"}
        modules = [self._dump(file) for file in self.files]
        typedefs = {k: v for module in modules for k, v in module.get("typedefs", {}).items()}
        self.objects = {
            name: self._object(name, node, typedefs) for module in modules
            for name, node in {**module["nodes"], **module.get("notifications", {})}.items()
        }
        self._by_oid = {item.oid: item for item in self.objects.values()}
        self.root = self["rdmaAgentVersion"].oid[:-4]

    def _dump(self, file):
        done = run("smidump", "-k", "-f", "python", file, env=self.smi_env)
        assert "MIB = " in done.stdout, done.stderr
        return ast.literal_eval(done.stdout[done.stdout.index("MIB = {") + 6:])

    @staticmethod
    def _object(name, node, typedefs):
        item = Object(name, node["moduleName"], parse_oid(node["oid"]), node["nodetype"],
                      node.get("access"), " ".join(node.get("description", "").split()))
        item.members = list(node.get("linkage") or node.get("objects") or [])
        if "syntax" in node:
            syntax = _syntax(node["syntax"]["type"], typedefs)
            item.wire_type = WIRE_TYPES[syntax["basetype"]]
            item.is_text = syntax.get("format") in ("255t", "255a")
            item.ranges = [(int(r["min"]), int(r["max"])) for r in syntax.get("ranges", [])]
            if syntax["basetype"] == "Enumeration":
                item.labels = {int(v["number"]): label for label, v in syntax.items()
                               if isinstance(v, dict) and "number" in v}
        return item

    def __getitem__(self, name):
        return self.objects[name]

    def oid(self, name, *index):
        """An object's OID, followed by an index of numbers and strings."""
        oid = self[name].oid
        for part in index:
            oid += (len(part.encode()), *part.encode()) if isinstance(part, str) else (part,)
        return oid

    def name(self, oid):
        return self._by_oid[oid].name if oid in self._by_oid else format_oid(oid)

    def readable(self, module):
        """The names that a walk of a module can show."""
        return {o.name for o in self.objects.values()
                if o.module == module and o.access == "readonly"}

    def notifications(self, module):
        return {o.name for o in self.objects.values()
                if o.module == module and o.kind == "notification"}

    def decode(self, varbind):
        """Make a Cell, and fail unless the MIB declares just such an object, index and value."""
        oid = varbind.oid
        longest_first = (oid[:length] for length in range(len(oid), 0, -1))
        item = next((self._by_oid[start] for start in longest_first if start in self._by_oid), None)
        assert item and item.wire_type, f"{format_oid(oid)} is not declared"
        assert item.access != "noaccess", f"{item.name} is not-accessible"
        assert varbind.type == item.wire_type, f"{item.name} has the wrong type"
        return Cell(item.name, self._index(item, oid[len(item.oid):]),
                    self._value(item, varbind.value))

    def _value(self, item, value):
        size = len(value) if isinstance(value, bytes) else value
        assert not item.ranges or any(low <= size <= high for low, high in item.ranges), \
            f"{item.name}: {value!r} is out of range"
        if item.labels:
            assert value in item.labels, f"{item.name}: {value} has no label"
            return item.labels[value]
        if item.is_text:
            text = value.decode()
            assert not re.search("[\0-\x1f\x7f-\x9f]", text), f"{item.name}: {text!r}"
            return text
        return self.name(value) if item.wire_type == "OID" else value

    def _index(self, item, arcs):
        if item.kind == "scalar":
            assert arcs == (0,), f"{item.name} is a scalar"
            return 0
        index = []
        for part in map(self.objects.get, self._by_oid[item.oid[:-1]].members):
            assert arcs, f"{item.name} lacks {part.name}"
            sizes = {size for bounds in part.ranges for size in bounds}
            if part.wire_type == "Hex-STRING" and len(sizes) == 1:
                size = sizes.pop()  # fixed, so the index doesn't hold it
                value, arcs = bytes(arcs[:size]), arcs[size:]
            elif part.wire_type == "Hex-STRING":
                value, arcs = bytes(arcs[1:1 + arcs[0]]), arcs[1 + arcs[0]:]
            else:
                value, arcs = arcs[0], arcs[1:]
            index.append(self._value(part, value))
        assert not arcs, f"{item.name} has too long an index"
        return index[0] if len(index) == 1 else tuple(index)
