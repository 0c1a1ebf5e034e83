"""Prometheus's rules: alerts-template.yml, with an alert for each kind of alarm."""

from pathlib import Path

from alarm_kinds import alarm_kinds
from output import NOTICE
from smi import Mib

ALERT = """\
      - alert: {name}
        expr: rdma:alarm_severity{{rdmaAlarmKind="{number}"}}
"""
# The first alert spells these out, and the others refer to them.
DETAILS = """\
        labels: &severity
          severity: '{{ if eq $value 3.0 }}critical{{ else }}warning{{ end }}'
        annotations: &text
          summary: >-
            {{ with printf "rdma:alarm_text{job=%q,instance=%q,rdmaAlarmId=%q}" $labels.job
            $labels.instance $labels.rdmaAlarmId | query }}{{ . | first | label "rdmaAlarmText"
            }}{{ else }}{{ $labels.rdmaAlarmEntity }}{{ end }}
"""
SAME_DETAILS = """\
        labels: *severity
        annotations: *text
"""


def alerts_yml(mib: Mib) -> str:
    alerts = "".join(ALERT.format(name="R" + kind.raised_by.name[1:], number=kind.number)
                     + (SAME_DETAILS if position else DETAILS)
                     for position, kind in enumerate(alarm_kinds(mib)))
    template = Path(__file__).with_name("alerts-template.yml").read_text()
    return NOTICE + template.replace("      # @ALARMS@\n", alerts)
