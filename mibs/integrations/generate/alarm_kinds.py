"""The kinds of alarm, by the convention that RdmaAlarmCategory describes."""

import re
from dataclasses import dataclass

from smi import Mib, Object

SEVERITY = "(?:warning|critical|unknown)"
REFERENCE = re.compile(rf"Kind (\w+); entity ([\w ]+); severity ({SEVERITY}(?: or {SEVERITY})*)\.")
EXAMPLE = 'REFERENCE "Kind threshold; entity port; severity warning or critical."'


@dataclass
class Kind:
    label: str
    number: int
    entity: str  # what its alarms are about, such as "port"
    severities: list[str]
    raised_by: Object
    cleared_by: Object


def alarm_kinds(mib: Mib) -> list[Kind]:
    """In the order of their numbers. Ends the program if the modules break the convention."""
    numbers = {label: n for n, label in mib["rdmaAlarmKind"].labels.items() if label != "none"}
    notifications = {item.oid: item for item in mib.values() if item.kind == "notification"}
    kinds = []
    for item in notifications.values():
        if not (match := REFERENCE.match(item.reference)):
            continue
        label, entity, severities = match.groups()
        parent, _, arc = item.oid.rpartition(".")
        clear = notifications.get(f"{parent}.{int(arc) + 1}")
        if label not in numbers:
            raise SystemExit(f"{item.name}: the kind {label} is not in RdmaAlarmCategory, "
                             "or another notification raises it")
        if int(arc) % 2 == 0 or not clear:
            raise SystemExit(f"{item.name} needs an odd number, and its clear the next one")
        kinds.append(Kind(label, numbers.pop(label), entity, severities.split(" or "), item, clear))
    if numbers:
        raise SystemExit(f"no notification raises the kind {', '.join(numbers)}; "
                         f"give the one that does a clause like {EXAMPLE}")
    return sorted(kinds, key=lambda kind: kind.number)
