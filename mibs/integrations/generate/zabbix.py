"""Puts the Zabbix template together, from zabbix_rules and the MIB."""

from alarm_kinds import Kind, alarm_kinds
from output import NOTICE, Document, to_yaml
from smi import Mib
from zabbix_automatic import automatic_rules
from zabbix_items import (FAST, RARE, SLOW, TEMPLATE, discovery_rule, entity_pattern, identity,
                          kind_pattern, of_alarm, or_reset, polled, step, tagged, trapped,
                          value_maps)
from zabbix_rules import ENTITIES, RULES, SCALARS, Rule
from zabbix_triggers import (ANSWERS_KEY, KNOWS_NO_SILENCES, LEVELS, NODATA, PRIORITIES, TRAP_HOLD,
                             condition, lately, pair, polled_fault, reference, trigger,
                             while_listed)

GROUP = {"uuid": "36bff6c29af64692839d077febfc7079", "name": "Templates/Network devices"}
COLOURS = ["1A7C11", "2774A4", "6C59DC", "A54F10"]
ERROR_COLOURS = ["F63100", "F7941D", "611F27", "6C59DC", "FC6EA3"]

FALSE = 2  # of TruthValue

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


def _graph(name: str, items: list[Document]) -> Document:
    # Over a long period, an average would hide a short burst of errors.
    colours, function = (ERROR_COLOURS, "MAX") if "errors" in name else (COLOURS, "AVG")
    return {"uuid": identity(f"graph {name}"), "name": name, "ymin_type_1": "FIXED",
            "show_work_period": "NO",
            "graph_items": [{"sortorder": str(n), "color": colours[n], "drawtype": "BOLD_LINE",
                             "calc_fnc": function, "item": {"host": TEMPLATE, "key": item["key"]}}
                            for n, item in enumerate(items)]}


def _problems(mib: Mib, entity: str, subject: str, items: dict[str, Document],
              host_health: Document) -> list[Document]:
    """One for each severity that an alarm about this entity can have."""
    _, reason = ENTITIES[entity]
    health = next(item for column, item in items.items() if column.endswith("Health"))
    levels = [level for level in PRIORITIES if any(
        kind.entity == entity and level in kind.severities for kind in alarm_kinds(mib))]
    triggers = []
    for level in levels:
        polled_bad = condition(polled_fault(entity, level, levels), items)
        triggers += pair(subject, level, items["last word"], items[reason],
                         while_listed(polled_bad, health, host_health),
                         f"last({reference(items['unsilenced'])})={LEVELS[level]}",
                         lately(items["unsilenced"], LEVELS[level]))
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
    optional = list(items.values()) if rule.optional else []
    graphs = [_graph(f"{subject}: {title}", [items[column] for column in shown])
              for title, shown in rule.graphs.items()]
    if is_fabric:
        for column, title in (reason, "Alarm text"), ("rdmaAlarmSeverity", "Alarm severity"):
            items[column] = of_alarm(mib, column, macro, f"{subject}: {title}")
    triggers = []
    if reason in items:
        items["trap"] = trapped(macro, f"{subject}: Notifications", entity_pattern(macro))
        items["last word"] = or_reset(mib, items["trap"])
        items["unsilenced"] = of_alarm(mib, "rdmaAlarmWorstUnsilenced", macro,
                                       f"{subject}: Worst alarm that is not silenced")
        triggers = _problems(mib, rule.entity, subject, items, host_health)
    return discovery_rule(rule.title, macro, {macro: mib[name_column].oid},
                          [NAME_THE_FABRIC] if is_fabric else [], list(items.values()), optional,
                          triggers, graphs)


def _kind_alarm(mib: Mib, kind: Kind, name: str, pattern: str,
                levels: list[str]) -> tuple[list[Document], list[Document]]:
    subject = f"RDMA {name}"
    trap = trapped(name, f"{subject}: Notifications", pattern)
    severity = of_alarm(mib, "rdmaAlarmSeverity", name, f"{subject}: Alarm severity", kind)
    text = of_alarm(mib, "rdmaAlarmText", name, f"{subject}: Alarm text", kind)
    silenced = of_alarm(mib, "rdmaAlarmSilenced", name, f"{subject}: Alarm is silenced", kind)
    last_word = or_reset(mib, trap)  # it shares the list of preprocessing steps
    return [trap, last_word, severity, text, silenced], [
        problem for level in levels for problem in
        pair(subject, level, last_word, text, f"last({reference(severity)})={LEVELS[level]}",
             f"last({reference(silenced)})={FALSE}",
             f"{lately(severity, LEVELS[level])}"
             f" and ({KNOWS_NO_SILENCES} or {lately(silenced, FALSE)})")]


def _alarms_without_a_row(mib: Mib) -> tuple[list[Document], list[Document]]:
    """No discovered row has their health, so each kind is looked up in the alarm table."""
    ports, *others = [kind for kind in alarm_kinds(mib) if kind.entity not in ENTITIES]
    # Too few active ports. Its trap item also takes the warning that notifications were held back.
    items, triggers = _kind_alarm(mib, ports, "host", entity_pattern("host"),
                                  ["critical", "warning"])
    for kind in others:
        # Or a notification about the host would open two problems.
        items[0]["preprocessing"].insert(0, step("NOT_MATCHES_REGEX", f"(?m){kind_pattern(kind)}",
                                                 error_handler="DISCARD_VALUE"))
        its_items, its_triggers = _kind_alarm(mib, kind, f"{kind.label} alarm", kind_pattern(kind),
                                              kind.severities)
        items += its_items
        triggers += its_triggers
    return items, triggers


def _answers(mib: Mib) -> Document:
    """Tells an empty alarm table from that of an agent that has stopped while snmpd answers."""
    return {**polled(mib["rdmaHealth"], "RDMA: The agent answers", FAST),
            "uuid": identity(ANSWERS_KEY), "key": ANSWERS_KEY,
            "description": "rdmaHealth, or 0 if snmpd answers without it.",
            "preprocessing": [step("CHECK_NOT_SUPPORTED", error_handler="CUSTOM_VALUE",
                                   error_handler_params="0")]}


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
    items, triggers = _alarms_without_a_row(mib)
    items += [*scalars.values(), _answers(mib)]
    triggers += _agent_triggers(scalars)
    rules = [_discovery(mib, rule, scalars["rdmaHealth"]) for rule in RULES]
    rules += automatic_rules(mib)
    everything = items + [item for rule in rules for item in rule["item_prototypes"]]
    template = {
        "uuid": identity("template"), "template": TEMPLATE, "name": TEMPLATE,
        "description": "RDMA ports, GPUs and fabric routes, as rdma-snmp @VERSION@ serves them.",
        "groups": [{"name": GROUP["name"]}],
        "macros": [{"macro": macro, "value": value, "description": description}
                   for macro, value, description in MACROS],
        "items": [tagged(item) for item in items],
        "discovery_rules": [{key: part for key, part in rule.items() if part} for rule in rules],
        "valuemaps": value_maps(mib, {item["valuemap"]["name"] for item in everything
                                      if "valuemap" in item}),
    }
    return NOTICE + to_yaml({"zabbix_export": {
        "version": "6.0", "groups": [GROUP], "templates": [template], "triggers": triggers}})
