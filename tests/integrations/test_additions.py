"""What is added to a copy of the MIB reaches every integration, with no other edit."""

import json
import re
import shutil
import sys

import pytest

from debian_packages import Packages
from harness import checked, checkout, run
from harness.documents import load_yaml
from noc import SOURCE
from zabbix_site import Zabbix

TEXT = 'STATUS current DESCRIPTION "For a test."'
# A label, its number, its entity, its severity and its raise.
KINDS = [("hot", 901, "device", "warning", "rdmaTrialHot"),
         ("late", 903, "host", "critical", "rdmaTrialLate"),
         ("slow", 905, "GPU", "warning", "rdmaTrialSlow")]


def object_type(name, syntax, parent, number, access="read-only", clause=""):
    return (f"{name} OBJECT-TYPE SYNTAX {syntax} MAX-ACCESS {access} {TEXT} {clause}"
            f" ::= {{ {parent} {number} }}\n")


def table(name, number, owner, key_syntax, value_syntax):
    """Indexed by its owner and a key of its own."""
    entry, row_type = f"{name}Entry", f"R{name[1:]}Entry"
    return (
        object_type(f"{name}Table", f"SEQUENCE OF {row_type}", "rdmaPortObjects", number,
                    "not-accessible")
        + object_type(entry, row_type, f"{name}Table", 1, "not-accessible",
                      f"INDEX {{ {owner}, {name}Key }}")
        + f"{row_type} ::= SEQUENCE {{ {name}Key {key_syntax.split()[0]},"
          f" {name}Value {value_syntax} }}\n"
        + object_type(f"{name}Key", key_syntax, entry, 1, "not-accessible")
        + object_type(f"{name}Value", value_syntax, entry, 2))


def notification(name, number, clause=""):
    return (f"{name} NOTIFICATION-TYPE OBJECTS {{ rdmaEventSeq }} {TEXT} {clause}"
            f" ::= {{ rdmaPortNotifications {number} }}\n")


def generate(folder, definitions, labels=""):
    for file in (checkout.BUILD / "mibs").glob("RDMA-*-MIB.txt"):
        shutil.copy(file, folder)
    module = folder / "RDMA-PORT-MIB.txt"
    text = module.read_text().replace("none(10)", f"none(10){labels}")
    text = text.replace("RdmaPortErrorEntry ::= SEQUENCE {",
                        "RdmaPortErrorEntry ::= SEQUENCE { rdmaTrialErrors Counter64,")
    column = object_type("rdmaTrialErrors", "Counter64", "rdmaPortErrorEntry", 99)
    module.write_text(f"{text.rpartition('END')[0]}{column}{definitions}END\n")
    return run(sys.executable, "-B", SOURCE / "generate", folder, folder)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Gives a generated file's text."""
    folder = tmp_path_factory.mktemp("additions")
    done = generate(folder, "".join([
        table("rdmaTrialQueue", 98, "rdmaPortIndex", "Unsigned32 (0..7)", "Counter64"),
        table("rdmaTrialSensor", 99, "rdmaDeviceIndex", "SnmpAdminString (SIZE (1..32))",
              "Integer32"),
        object_type("rdmaTrialCount", "Gauge32", "rdmaScalars", 99),
        *(notification(name, number,
                       f'REFERENCE "Kind {label}; entity {entity}; severity {level}."')
          + notification(f"{name}Over", number + 1) for label, number, entity, level, name in KINDS)
    ]), "".join(f", {label}({number})" for label, number, *_ in KINDS))
    assert done.returncode == 0, done.stderr
    return lambda name: (folder / name).read_text().replace("@OID_ROOT@", "1.3.6.1.4.1.32473")


def zabbix_export(generated):
    """The whole export, and the discovery rule of each object."""
    export = load_yaml(generated("zabbix/template.yaml.in"))["zabbix_export"]
    return export, {item["key"].partition("[")[0]: rule
                    for rule in export["templates"][0]["discovery_rules"]
                    for item in rule["item_prototypes"]}


def test_a_kind_gets_an_alert_and_snmptt_events(generated):
    [group] = load_yaml(generated("prometheus/alerts.yml"))["groups"]
    alerts = {rule.get("alert"): rule for rule in group["rules"]}
    events = re.findall(r'(?m)^EVENT (\w+) \S+ "RDMA" (\w+)', generated("snmptt/snmptt.conf.in"))
    for _, number, _, _, name in KINDS:
        alert = "R" + name[1:]
        assert alerts[alert] == {**alerts["RdmaPortDown"], "alert": alert,
                                 "expr": f'rdma:alarm_severity{{rdmaAlarmKind="{number}"}}'}
        assert [event for event in events if event[0].startswith(name)] == [
            (name, "Critical"), (name, "Warning"), (f"{name}Over", "Normal")]


def test_a_kind_gets_zabbix_problems(generated):
    export, rules = zabbix_export(generated)
    triggers = export["triggers"] + [trigger for column in ("rdmaDeviceHealth", "rdmaGpuHealth")
                                     for trigger in rules[column]["trigger_prototypes"]]
    priorities = {trigger["name"]: trigger["priority"] for trigger in triggers}
    for name, priority in [("RDMA device {#DEVICE}: warning", "WARNING"),
                           ("RDMA {#GPU}: warning", "WARNING"),
                           ("RDMA late alarm: critical", "HIGH")]:
        assert priorities[name] == priorities[f"{name}, by trap"] == priority

    items = {item["name"]: item for item in export["templates"][0]["items"]}
    assert items["RDMA late alarm: Alarm severity"]["snmp_oid"].endswith('.1.1.9.1.10","903"]')
    pattern = re.fullmatch(r'snmptrap\["(.*)"]', items["RDMA late alarm: Notifications"]["key"])[1]
    trap = 'snmpTrapOID.0 = .1.3.6.1.4.1.32473.1.0.{}\nrdmaEventEntity.0 = "host"\n'
    assert [number for number in range(900, 907)
            if re.search(pattern, trap.format(number), re.MULTILINE)] == [903, 904]


def test_tables_columns_and_scalars_get_metrics_and_items(generated):
    module = load_yaml(generated("prometheus/snmp.yml.in"))["modules"]["rdma"]
    added = [metric for metric in module["metrics"] if metric["name"].startswith("rdmaTrial")]
    assert {metric["name"]: [metric["type"], *(label["labelname"] for label in
                                               metric.get("lookups", []))] for metric in added} == {
        "rdmaTrialCount": ["gauge"], "rdmaTrialErrors": ["counter", "rdmaPortName"],
        "rdmaTrialQueueValue": ["counter", "rdmaPortName"],
        "rdmaTrialSensorValue": ["gauge", "rdmaDeviceName"]}
    _, rules = zabbix_export(generated)
    for metric in added:
        assert any(metric["oid"].startswith(f"{oid}.") for oid in module["walk"])
        assert metric["oid"] in rules[metric["name"]]["snmp_oid"]
    assert rules["rdmaTrialSensorValue"]["item_prototypes"][0]["value_type"] == "FLOAT"
    assert "rdmaTrialQueueTable" in generated("prometheus/generator.yml.in")


@pytest.mark.parametrize("definitions, message", [
    ("", "no notification raises the kind hot"),
    (notification("rdmaTrialHot", 901, 'REFERENCE "Kind hot; entity port; severity warning."'),
     "its clear the next one"),
], ids=["no raise", "no clear"])
def test_half_a_kind_is_refused(tmp_path, definitions, message):
    done = generate(tmp_path, definitions, ", hot(901)")
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.slow
def test_promtool_takes_the_additions(generated, tmp_path):
    (tmp_path / "alerts.yml").write_text(generated("prometheus/alerts.yml"))
    checked(Packages("prometheus", "prometheus-snmp-exporter") / "usr/bin/promtool", "check",
            "rules", tmp_path / "alerts.yml")


@pytest.mark.slow
def test_zabbix_imports_the_additions_and_names_their_rows(generated, noc):
    zabbix = Zabbix(noc)
    zabbix.import_template(generated("zabbix/template.yaml.in"))
    _, rules = zabbix_export(generated)
    for column, owner, index, name in [
            ("rdmaTrialQueueValue", "1001", "1001.3", "mlx5_0/1 3"),
            ("rdmaTrialSensorValue", "1", "1.4.97.115.105.99", "mlx5_0 asic"),
            ("rdmaTrialCount", "1", "0", "host")]:
        walked = [{"{#SNMPINDEX}": owner, "{#OWNER}": name.split()[0]},
                  {"{#SNMPINDEX}": index, "{#C1}": "7"}]
        script = noc.write("rows.js", rules[column]["preprocessing"][0]["parameters"][0])
        rows = checked(zabbix.debian / "usr/bin/zabbix_js", "-s", script, "-p", json.dumps(walked),
                       env=zabbix.debian.env)
        assert json.loads(rows) == [{**walked[1], "{#ROW}": name}]
