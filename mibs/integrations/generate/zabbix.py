"""Puts the Zabbix template together, from the tables of zabbix_rules."""

from output import NOTICE, Document, to_yaml
from smi import Mib
from zabbix_items import (FAST, RARE, SLOW, TEMPLATE, identity, of_alarm, polled, step, trapped,
                          value_maps)
from zabbix_rules import ENTITIES, RULES, SCALARS, Rule
from zabbix_triggers import NODATA, TRAP_HOLD, condition, pair, reference, trigger, while_listed

GROUP = {"uuid": "36bff6c29af64692839d077febfc7079", "name": "Templates/Network devices"}
COLOURS = ["1A7C11", "2774A4", "6C59DC", "A54F10"]
ERROR_COLOURS = ["F63100", "F7941D", "611F27", "6C59DC", "FC6EA3"]

FABRIC_AGE = "{$RDMA.FABRIC.AGE}"
MACROS = [
    (FAST, "1m", "How often health and traffic are polled."),
    (SLOW, "5m", "How often error and congestion counters are polled."),
    (RARE, "1h", "How often discovery runs and inventory is polled."),
    (TRAP_HOLD, "3m", "How long a trap counts without a poll that agrees. "
     "At least twice {$RDMA.POLL}."),
    (NODATA, "5m", "How long the agent may be silent, and a problem outlasts its row. "
     "At least four times {$RDMA.POLL}."),
    (FABRIC_AGE, "1h", "How old the fabric's dumps may be."),
]

# The fabric is a set of scalars that few hosts have. It is discovered as one row.
NAME_THE_FABRIC = step("JAVASCRIPT", "return JSON.stringify(JSON.parse(value).map(function (row) {"
                       " row['{#FABRIC}'] = 'fabric'; return row; }));")


def _tagged(item: Document, **tags: str) -> Document:
    tags = {"component": "rdma", **tags}
    return {**item, "tags": [{"tag": tag, "value": value} for tag, value in tags.items()]}


def _graph(name: str, items: list[Document]) -> Document:
    # Over a long period, an average would hide a short burst of errors.
    colours, function = (ERROR_COLOURS, "MAX") if "errors" in name else (COLOURS, "AVG")
    return {"uuid": identity(f"graph {name}"), "name": name, "ymin_type_1": "FIXED",
            "show_work_period": "NO",
            "graph_items": [{"sortorder": str(n), "color": colours[n], "drawtype": "BOLD_LINE",
                             "calc_fnc": function, "item": {"host": TEMPLATE, "key": item["key"]}}
                            for n, item in enumerate(items)]}


def _override(rule: Rule, number: int, column: str) -> Document:
    """Discover no item for a hole, nor a graph that needs it."""
    parts = [("ITEM_PROTOTYPE", rule.columns[column])]
    parts += [("GRAPH_PROTOTYPE", title) for title, shown in rule.graphs.items() if column in shown]
    return {
        "name": f"No {column}", "step": str(number),
        "filter": {"conditions": [
            {"macro": f"{{#C{number}}}", "value": "", "operator": "NOT_EXISTS", "formulaid": "A"}]},
        "operations": [{"operationobject": kind, "operator": "REGEXP", "value": f": {title}$",
                        "discover": "NO_DISCOVER"} for kind, title in parts],
    }


def _problems(rule: Rule, subject: str, items: dict[str, Document],
              host_health: Document) -> list[Document]:
    _, reason = ENTITIES[rule.entity]
    triggers = []
    for level, polled_bad in rule.problems.items():
        health = next(item for column, item in items.items() if column.endswith("Health"))
        triggers += pair(subject, level, items["trap"], items[reason],
                         while_listed(condition(polled_bad, items), health, host_health))
    if age := items.get("rdmaFabricDataAge"):
        triggers.append(trigger(
            f"{subject}: the dumps are old", "WARNING",
            while_listed(f"last({reference(age)})>{FABRIC_AGE}", age, host_health),
            "The fabric's health is that of old files. Check rdma-fabric-save.timer."))
    return triggers


def _discovery(mib: Mib, rule: Rule, host_health: Document) -> Document:
    name_column, reason = ENTITIES[rule.entity]
    macro = f"{{#{rule.entity.upper()}}}"
    is_fabric = rule.entity == "fabric"
    names_its_kind = is_fabric or rule.entity == "GPU"  # a UUID begins with "GPU-"
    subject = f"RDMA {macro}" if names_its_kind else f"RDMA {rule.entity} {macro}"
    items = {column: polled(mib[column], f"{subject}: {title}", rule.delay, macro, rule.as_rate)
             for column, title in rule.columns.items()}
    if is_fabric:
        items[reason] = of_alarm(mib, reason, macro, f"{subject}: Alarm text", "")
    if rule.problems:
        items["trap"] = trapped(macro, f"{subject}: Notifications")
    triggers = _problems(rule, subject, items, host_health)

    optional = list(enumerate(rule.columns, 1)) if rule.optional else []
    walked = "".join(f",{{#C{number}}},{mib[column].oid}" for number, column in optional)
    return {
        "uuid": identity(f"rule {rule.title}"), "name": f"RDMA {rule.title}", "type": "SNMP_AGENT",
        "snmp_oid": f"discovery[{macro},{mib[name_column].oid}{walked}]",
        "key": "rdma." + rule.title.replace(" ", ".").lower(), "delay": RARE,
        "preprocessing": [NAME_THE_FABRIC] if is_fabric else [],
        "item_prototypes": [_tagged(item, entity=macro) for item in items.values()],
        "trigger_prototypes": [_tagged(item, entity=macro) for item in triggers],
        "graph_prototypes": [_graph(f"{subject}: {title}", [items[column] for column in shown])
                             for title, shown in rule.graphs.items()],
        "overrides": [_override(rule, number, column) for number, column in optional],
    }


def _host_alarm(mib: Mib) -> tuple[list[Document], list[Document]]:
    """Too few active ports, and the notice that notifications were suppressed."""
    entity, subject = "host", "RDMA host"
    items = [trapped(entity, f"{subject}: Notifications"),
             of_alarm(mib, "rdmaAlarmSeverity", entity, f"{subject}: Alarm severity", "1"),
             of_alarm(mib, "rdmaAlarmText", entity, f"{subject}: Alarm text", "")]
    trap, severity, text = items
    return items, [*pair(subject, "critical", trap, text, f"last({reference(severity)})=3"),
                   *pair(subject, "warning", trap, text, f"last({reference(severity)})=2")]


def _agent_triggers(scalars: dict[str, Document]) -> list[Document]:
    health, alarms, dropped = (reference(scalars[name]) for name in
                               ("rdmaHealth", "rdmaAlarmCount", "rdmaEventsDropped"))
    return [
        trigger("RDMA: the agent does not answer", "AVERAGE",
                f"nodata({health},{NODATA})=1",
                "Nothing watches this host's ports. Run 'rdma-snmpctl doctor' on it."),
        trigger("RDMA: health is unknown", "WARNING",
                f"min({health},#5)=4 and max({health},#5)=4 and last({alarms})=0",
                "Something cannot be read; the item 'Health reason' says what."),
        trigger("RDMA: notifications were dropped", "WARNING", f"max({dropped},1h)>0",
                "The agent's queue overflowed while snmpd took no notifications."),
    ]


def template_yaml(mib: Mib) -> str:
    scalars = {name: polled(mib[name], f"RDMA: {title}", delay)
               for name, (title, delay) in SCALARS.items()}
    items, triggers = _host_alarm(mib)
    items += scalars.values()
    triggers += _agent_triggers(scalars)
    rules = [_discovery(mib, rule, scalars["rdmaHealth"]) for rule in RULES]
    everything = items + [item for rule in rules for item in rule["item_prototypes"]]
    template = {
        "uuid": identity("template"), "template": TEMPLATE, "name": TEMPLATE,
        "description": "RDMA ports, GPUs and fabric routes, as rdma-snmp @VERSION@ serves them.",
        "groups": [{"name": GROUP["name"]}],
        "macros": [{"macro": macro, "value": value, "description": description}
                   for macro, value, description in MACROS],
        "items": [_tagged(item) for item in items],
        "discovery_rules": [{key: part for key, part in rule.items() if part} for rule in rules],
        "valuemaps": value_maps(mib, {item["valuemap"]["name"] for item in everything
                                      if "valuemap" in item}),
    }
    return NOTICE + to_yaml({"zabbix_export": {
        "version": "6.0", "groups": [GROUP], "templates": [template], "triggers": triggers}})
