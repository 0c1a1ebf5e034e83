"""Zabbix triggers. The agent judges; these only show its verdict."""

from output import Document
from zabbix_items import TEMPLATE, identity

TRAP_HOLD, NODATA = "{$RDMA.TRAP.HOLD}", "{$RDMA.NODATA}"
PRIORITIES = {"critical": "HIGH", "unknown": "AVERAGE", "warning": "WARNING"}
LEVELS = {"warning": 2, "critical": 3, "unknown": 4}  # of RdmaHealthLevel

# An agent of release 0.1.0. A count of 0 would not do: a poll may see a fault before its silence.
KNOWS_NO_SILENCES = f"count(/{TEMPLATE}/rdmaSilenceCount,#1)=0"
# One poll more than lately() looks at, as the items of a poll come in any order.
ANSWERS_KEY = "rdma.answers"
AGENT_ANSWERS = f'count(/{TEMPLATE}/{ANSWERS_KEY},#3,"eq","0")=0'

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
    # The fabric's health includes its cables and switches, which have problems of their own.
    if entity == "fabric":
        return (f"last({{unsilenced}})={LEVELS[level]}"
                f" or {at_level} and last({{rdmaAlarmSeverity}})={LEVELS[level]}")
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


def lately(item: Document, value: int) -> str:
    """In one of the last two polls. A look-up in the alarm table also fails when the agent has
    stopped, which AGENT_ANSWERS may show only later in the same poll."""
    return f'count({reference(item)},#2,"eq","{value}")>0'


def _settled(item: Document) -> str:
    """A busy Zabbix may judge a trigger as of a moment before the value that has just opened its
    problem, and would close it again. Only nodata() looks at the present."""
    return f"nodata({reference(item)},5s)=1"


def pair(subject: str, level: str, trap: Document, reason: Document,
         polled_bad: str, unsilenced: str, listed: str) -> list[Document]:
    """One problem for one fault, opened by its trap or by a poll, whichever comes first.

    The poll also closes both, so that a lost clear leaves nothing open. The agent sends no trap
    for what is silenced; `unsilenced` says how a poll sees that this is not. A problem stays open
    while `listed` finds its alarm in the alarm table, even if a worse one hides it from the health.
    """
    priority = PRIORITIES[level]
    polled = (f"length(last({reference(reason)}))>0 and ({polled_bad})"
              f" and ({KNOWS_NO_SILENCES} or {unsilenced})")
    left_the_table = f"not ({listed}) and {AGENT_ANSWERS}"

    def raised_within(period: str) -> str:
        # An item without history makes find() unknown, which "and" with a false count absorbs.
        return (f'find({reference(trap)},#1,"regexp","^{level}:")=1'
                f" and count({reference(trap)},{period})>0")

    by_trap = {
        # Only as the trap arrives, or it would open again when polling closes the other problem.
        **trigger(f"{subject}: {level}, by trap", priority,
                  f"{raised_within('10s')} and not ({polled})",
                  "The agent sent a notification. The problem closes when polling agrees that "
                  "the fault is over."),
        "recovery_mode": "RECOVERY_EXPRESSION",
        "recovery_expression": f"not ({raised_within(TRAP_HOLD)}) and not ({polled_bad})"
                               f" and {left_the_table} and {_settled(trap)}",
        "event_name": r'RDMA: {{ITEM.VALUE}.regsub("^\w+: (.*)", \1)}',
    }
    by_poll = {
        **trigger(f"{subject}: {level}", priority, polled,
                  "Polling found a fault of which no notification had told."),
        "recovery_mode": "RECOVERY_EXPRESSION",
        "recovery_expression": f"{left_the_table} and {_settled(reason)}",
        "event_name": "RDMA: {ITEM.VALUE}",
        "dependencies": [{key: by_trap[key]
                          for key in ("name", "expression", "recovery_expression")}],
    }
    return [by_trap, by_poll]
