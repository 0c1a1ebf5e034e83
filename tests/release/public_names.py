"""What managers and NOC tools rely on, in the form in which data/ keeps it."""

import re

from harness.ctl import dump_fabric
from harness.documents import load_yaml
from harness.mib import format_oid
from harness.nvml_standin import Nvml, place
from harness.process import wait_for


def declared(mib):
    """Each name in the modules, with its OID below the root and all that a manager compiles in."""
    text = "".join(file.read_text() for file in mib.files)
    clauses = dict(re.findall(r"(?ms)^(\w+) OBJECT-TYPE$(.*?)^ +DESCRIPTION", text))

    def clause(name, pattern):
        found = re.search(pattern, clauses.get(name, ""))
        return found and found[1]

    def describe(item):
        facts = {"module": item.module, "oid": format_oid(item.oid[len(mib.root):]),
                 "kind": item.kind, "access": item.access, "type": item.wire_type,
                 "syntax": clause(item.name, r"SYNTAX +(\w+)"),
                 "units": clause(item.name, r'UNITS +"(.*)"'),
                 "ranges": [list(bounds) for bounds in item.ranges or []],
                 "labels": {label: number for number, label in (item.labels or {}).items()},
                 "index" if item.kind == "row" else "objects": item.members}
        return {key: value for key, value in facts.items() if value}
    return {name: describe(item) for name, item in mib.objects.items()}


def start_everything(host):
    """A host on which every table has rows."""
    nvml = Nvml(host)
    nvml.partition(nvml.uuids[1], (1, 0))
    host.tree.unpack("mlx5")
    place(host.tree, "pci0000:18/0000:1b:00.0")
    nvml.start("hfi1", "bnxt_re-6.12", **dump_fabric(host, "16-hosts-stale-routes"))
    nvml.xid(nvml.uuids[1], 48, instance=(1, 0))
    wait_for(lambda: len(host.alarms()) == 2, "the alarms of the GPU and the fabric")


def served(host):
    """{OID of an object, below the root: the type on the wire} for all that a walk shows."""
    found = host.snmpd.varbinds("snmpbulkwalk", host.mib.root, flags=["-Cr50"])
    return {format_oid(host.mib[host.mib.decode(varbind).name].oid[len(host.mib.root):]):
            varbind.type for varbind in found if varbind.value is not None}


def _zabbix(part, path=""):
    """Zabbix matches a part by its UUID at an import; users refer to keys, names and macros."""
    if isinstance(part, list):
        for member in part:
            yield from _zabbix(member, path)
    elif isinstance(part, dict):
        if "uuid" in part:
            yield " ".join([path, part["uuid"], part.get("key", ""), part["name"]])
        elif path == "macros":
            yield f"macros {part['macro']}"
        for key, member in part.items():
            yield from _zabbix(member, key)


def _exporter(document):
    for module_name, module in document["modules"].items():
        for metric in module["metrics"]:
            labels = [label["labelname"] for key in ("indexes", "lookups")
                      for label in metric.get(key, [])]
            yield f"{module_name} {metric['name']} {metric['type']} {','.join(labels)}".strip()


def integration_names(source):
    """By tool, from the folder mibs/integrations of a source tree."""
    def text(name):
        return (source / name).read_text()
    alerts = load_yaml(text("prometheus/alerts.yml"))
    names = {
        "zabbix": _zabbix(load_yaml(text("zabbix/template.yaml.in"))),
        "snmp_exporter": _exporter(load_yaml(text("prometheus/snmp.yml.in"))),
        "prometheus": [f"{group['name']} {rule.get('alert') or rule['record']}"
                       for group in alerts["groups"] for rule in group["rules"]],
        "snmptt": re.findall(r"(?m)^EVENT (.*)", text("snmptt/snmptt.conf.in")),
        "icinga": re.findall(r'CheckCommand "(.*?)"', text("icinga/rdma.conf.in")),
        "nagios": re.findall(r"command_name\s+(\S+)", text("nagios/rdma.cfg.in")),
    }
    return {tool: sorted(found) for tool, found in names.items()}
