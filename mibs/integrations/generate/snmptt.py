"""snmptt's definition of each notification."""

import textwrap

from alarm_kinds import alarm_kinds
from output import NOTICE
from smi import Mib, Object

# rdmaEventSeverity is the third varbind: a number, or a label if snmptrapd knows the MIB.
CRITICAL = "(^3|^critical)"


def _event(item: Object, severity: str, *matches: str) -> str:
    lines = [f'EVENT {item.name} .{item.oid} "RDMA" {severity}',
             "FORMAT $N: $5 [$4, alarm $2, event $1]",
             *(f"MATCH $3: {pattern}" for pattern in matches),
             "SDESC", textwrap.fill(item.description, 80), "EDESC"]
    return "\n" + "".join(f"{line}\n" for line in lines)


def _events(item: Object, always_ok: list[Object]) -> str:
    if item in always_ok:
        return _event(item, "Normal")
    return _event(item, "Critical", CRITICAL) + _event(item, "Warning", f"!{CRITICAL}")


def snmptt_conf(mib: Mib) -> str:
    always_ok = [mib["rdmaTestNotification"], *(kind.cleared_by for kind in alarm_kinds(mib))]
    return (NOTICE + "# A raise has two definitions; the severity that it carries picks one.\n"
            + "".join(_events(item, always_ok) for item in mib.values()
                      if item.kind == "notification"))
