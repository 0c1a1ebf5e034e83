"""Write the integration files that repeat the MIB modules. Run it after changing a module."""

import argparse
from pathlib import Path

import alerts
import exporter
import grafana
import smi
import snmptt
import zabbix

FILES = {
    "grafana/fabric.json": grafana.fabric_json,
    "grafana/fleet.json": grafana.fleet_json,
    "grafana/host.json": grafana.host_json,
    "prometheus/alerts.yml": alerts.alerts_yml,
    "prometheus/generator.yml.in": exporter.generator_yml,
    "prometheus/snmp.yml.in": exporter.snmp_yml,
    "snmptt/snmptt.conf.in": snmptt.snmptt_conf,
    "zabbix/template.yaml.in": zabbix.template_yaml,
}

parser = argparse.ArgumentParser(prog="generate", description=__doc__)
parser.add_argument("mibs", type=Path, help="the folder of built modules, such as build/mibs")
parser.add_argument("output", type=Path, help="where to write, such as mibs/integrations")
arguments = parser.parse_args()

mib = smi.load(arguments.mibs)
texts = {name: make(mib) for name, make in FILES.items()}  # so that a mistake changes no file
for name, text in texts.items():
    path = arguments.output / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
