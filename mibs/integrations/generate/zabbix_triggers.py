"""Zabbix triggers. The agent judges; these only show its verdict."""

from output import Document
from zabbix_items import TEMPLATE, identity

TRAP_HOLD, NODATA = "{$RDMA.TRAP.HOLD}", "{$RDMA.NODATA}"
PRIORITIES = {"critical": "HIGH", "unknown": "AVERAGE", "warning": "WARNING"}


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
         polled_bad: str) -> list[Document]:
    """One problem for one fault: opened by the trap if that comes, else by the next poll.

    The poll also closes both, so that a lost clear leaves nothing open. A trap item without
    history makes find() unknown, which "and" with a count of 0 turns into false.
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
                  f"length(last({reference(reason)}))>0 and ({polled_bad})",
                  "Polling found a fault of which no notification had told."),
        "event_name": "RDMA: {ITEM.VALUE}",
        "dependencies": [{key: by_trap[key]
                          for key in ("name", "expression", "recovery_expression")}],
    }
    return [by_trap, by_poll]
