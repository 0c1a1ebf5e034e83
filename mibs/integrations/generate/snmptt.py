"""snmptt's definition of each notification."""

import textwrap

from alarm_kinds import alarm_kinds
from output import NOTICE
from smi import Mib, Object

# rdmaEventSeverity is the third varbind: a number, or a label if snmptrapd knows the MIB.
CRITICAL = "(^3|^critical)"
NOT_WATCHED = "(^2|^notWatched)"  # of rdmaEventClearReason


def _event(item: Object, severity: str, *matches: str, remark: str = "") -> str:
    lines = [f'EVENT {item.name} .{item.oid} "RDMA" {severity}',
             f"FORMAT $N{remark}: $5 [$4, alarm $2, event $1]",
             *(f"MATCH {match}" for match in matches),
             "SDESC", textwrap.fill(item.description, 80), "EDESC"]
    return "\n" + "".join(f"{line}\n" for line in lines)


def _events(item: Object, always_ok: list[Object]) -> str:
    if "rdmaEventClearReason" in item.objects:
        reason = f"${item.objects.index('rdmaEventClearReason') + 1}"
        return (_event(item, "Normal", f"{reason}: !{NOT_WATCHED}")
                + _event(item, "Normal", f"{reason}: {NOT_WATCHED}", remark=" (no longer watched)"))
    if item in always_ok:
        return _event(item, "Normal")
    return _event(item, "Critical", f"$3: {CRITICAL}") + _event(item, "Warning", f"$3: !{CRITICAL}")


def snmptt_conf(mib: Mib) -> str:
    always_ok = [mib["rdmaTestNotification"], mib["rdmaAlarmsReset"],
                 *(kind.cleared_by for kind in alarm_kinds(mib))]
    return (NOTICE
            + "# Of two definitions, the severity of a raise or the reason of a clear picks one.\n"
            + "".join(_events(item, always_ok) for item in mib.values()
                      if item.kind == "notification"))
