"""Zabbix triggers. The agent judges; these only show its verdict."""

from output import Document
from zabbix_items import TEMPLATE, identity

TRAP_HOLD, NODATA = "{$RDMA.TRAP.HOLD}", "{$RDMA.NODATA}"
PRIORITIES = {"critical": "HIGH", "unknown": "AVERAGE", "warning": "WARNING"}
LEVELS = {"warning": 2, "critical": 3, "unknown": 4}  # of RdmaHealthLevel

# A device's health includes that of its ports, which have problems of their own. A reason begins
# with its entity, and only a port's name has a slash. The status alone won't do: a device whose
# port's state can't be read has an alarm and is still present. The reason from before that
# alarm is passed over, since it may be polled later than the health, and names the problem.
OWN_REASON = 'find({rdmaDeviceHealthReason},#1,"regexp","^(?!.*: can.t be read$)[^/ ]+[ :]")=1'
ABOUT_AN_INSTANCE = 'find({rdmaGpuHealthReason},#1,"like",", GPU instance ")'


def polled_fault(entity: str, level: str, levels: list[str]) -> str:
    """How a poll sees that an entity, whose alarms have these levels, has one of this level."""
    health = f"last({{rdma{entity.capitalize()}Health}})"
    at_level = f"{health}={LEVELS[level]}"
    if entity == "device":
        return f"{at_level} and (last({{rdmaDeviceStatus}})<>1 or {OWN_REASON})"
    # A critical alarm of a MIG instance leaves its GPU in the state warning.
    if entity == "GPU" and level == "critical":
        of_instance = f" and {ABOUT_AN_INSTANCE}=1" if "warning" in levels else ""
        return f"{at_level} or {health}=2{of_instance}"
    if entity == "GPU" and level == "warning":
        return f"{at_level} and {ABOUT_AN_INSTANCE}=0"
    return at_level


def reference(item: Document) -> str:
    return f"/{TEMPLATE}/{item['key']}"


def condition(text: str, items: dict[str, Document]) -> str:
    """Replace each {name} by a reference to that item."""
    return text.format_map({name: reference(item) for name, item in items.items()})


def while_listed(text: str, of_row: Document, of_host: Document) -> str:
    """The last value of a row that has left the tables, as after "forget", stands for good.

    It stops counting once the host has gone on answering without it. While the whole agent is
    silent it does count, so that an outage closes nothing.
    """
    row, host = (f"count({reference(item)},{NODATA})" for item in (of_row, of_host))
    return f"({text}) and ({row}>0 or {host}<3)"


def trigger(name: str, priority: str, expression: str, description: str) -> Document:
    return {"uuid": identity(f"trigger {name}"), "name": name, "priority": priority,
            "expression": expression, "description": description,
            "tags": [{"tag": "component", "value": "rdma"}]}


def pair(subject: str, level: str, trap: Document, reason: Document,
         polled_bad: str, unsilenced: str) -> list[Document]:
    """One problem for one fault: opened by the trap if that comes, else by the next poll.

    The poll also closes both, so that a lost clear leaves nothing open. A trap item without
    history makes find() unknown, which "and" with a count of 0 turns into false. The agent
    sends no trap for what is silenced; `unsilenced` says how a poll sees that this is not.
    """
    priority = PRIORITIES[level]
    by_trap = {
        **trigger(f"{subject}: {level}, by trap", priority,
                  f'find({reference(trap)},#1,"regexp","^{level}:")=1'
                  f" and count({reference(trap)},{TRAP_HOLD})>0",
                  "The agent sent a notification. The problem closes when polling agrees that "
                  "the fault is over."),
        "recovery_mode": "RECOVERY_EXPRESSION",
        "recovery_expression": f"not ({polled_bad})",
        "event_name": r'RDMA: {{ITEM.VALUE}.regsub("^\w+: (.*)", \1)}',
    }
    by_poll = {
        **trigger(f"{subject}: {level}", priority,
                  f"length(last({reference(reason)}))>0 and ({polled_bad})"
                  f" and (last(/{TEMPLATE}/rdmaSilenceCount)=0 or {unsilenced})",
                  "Polling found a fault of which no notification had told."),
        "event_name": "RDMA: {ITEM.VALUE}",
        "dependencies": [{key: by_trap[key]
                          for key in ("name", "expression", "recovery_expression")}],
    }
    return [by_trap, by_poll]
