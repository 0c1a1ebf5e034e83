# promtool test rules alerts-test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an alarm fires with its text, outlasts failed scrapes and ends with its row
    interval: 1m
    input_series:
      - {series: 'up{job="rdma",instance="n1"}', values: 1 1 0 0 1 1}
      - {series: 'rdmaHealth{job="rdma",instance="n1"}', values: 1 3 stale _ 3 1}
      - series: 'rdmaAlarmSeverity{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmKind="1",rdmaAlarmEntity="mlx5_0/1"}'
        values: _ 3 stale _ 3 stale
      - series: 'rdmaAlarmText{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmText="check the cable"}'
        values: _ 1 stale _ 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: RdmaPortDown, exp_alerts: []}
      - eval_time: 1m
        alertname: RdmaPortDown
        exp_alerts: &down
          - exp_labels: {job: rdma, instance: n1, rdmaAlarmId: "7", rdmaAlarmKind: "1",
                         rdmaAlarmEntity: mlx5_0/1, severity: critical}
            exp_annotations: {summary: check the cable}
      - {eval_time: 3m, alertname: RdmaPortDown, exp_alerts: *down}
      - {eval_time: 4m, alertname: RdmaPortDown, exp_alerts: *down}
      - {eval_time: 5m, alertname: RdmaPortDown, exp_alerts: []}

  - name: the summary is the alarm's latest text, also long after the host has fallen silent
    interval: 1m
    input_series:
      - {series: 'up{job="rdma",instance="n1"}', values: 1 1 0x90}
      - {series: 'rdmaHealth{job="rdma",instance="n1"}', values: 3 3 stale}
      - series: 'rdmaAlarmSeverity{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmKind="7",rdmaAlarmEntity="host"}'
        values: 3 3 stale
      - series: 'rdmaAlarmText{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmText="1 of 8 ports"}'
        values: 1 stale
      - series: 'rdmaAlarmText{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmText="7 of 8 ports"}'
        values: _ 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: RdmaPortsMissing
        exp_alerts: &latest
          - exp_labels: {job: rdma, instance: n1, rdmaAlarmId: "7", rdmaAlarmKind: "7",
                         rdmaAlarmEntity: host, severity: critical}
            exp_annotations: {summary: 7 of 8 ports}
      - {eval_time: 80m, alertname: RdmaPortsMissing, exp_alerts: *latest}

  - name: a silenced alarm fires only when its silence has ended
    interval: 1m
    input_series:
      - {series: 'rdmaSilenceCount{job="rdma",instance="n1"}', values: 1 1 0}
      - series: 'rdmaAlarmSeverity{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmKind="1",rdmaAlarmEntity="a"}'
        values: 3 3 3
      - {series: 'rdmaAlarmSilenced{job="rdma",instance="n1",rdmaAlarmId="7"}', values: _ 1 2}
      - series: 'rdmaAlarmSeverity{job="rdma",instance="n1",rdmaAlarmId="8",rdmaAlarmKind="1",rdmaAlarmEntity="b"}'
        values: 3 3 3
      - {series: 'rdmaAlarmSilenced{job="rdma",instance="n1",rdmaAlarmId="8"}', values: 2 2 2}
    promql_expr_test:
      - eval_time: 0m
        expr: count by (rdmaAlarmEntity) (ALERTS)
        exp_samples: &other [{labels: '{rdmaAlarmEntity="b"}', value: 1}]
      - {eval_time: 1m, expr: count by (rdmaAlarmEntity) (ALERTS), exp_samples: *other}
      - {eval_time: 2m, expr: count(ALERTS), exp_samples: [{labels: '{}', value: 2}]}

  - name: the alarm of a host that is no longer scraped ends
    interval: 1m
    input_series:
      - {series: 'up{job="rdma",instance="n1"}', values: 1 stale}
      - {series: 'rdmaHealth{job="rdma",instance="n1"}', values: 3 stale}
      - series: 'rdmaAlarmSeverity{job="rdma",instance="n1",rdmaAlarmId="7",rdmaAlarmKind="1",rdmaAlarmEntity="mlx5_0/1"}'
        values: 3 stale
    alert_rule_test:
      - {eval_time: 2m, alertname: RdmaPortDown, exp_alerts: []}

  - name: each kind has its own alert, with the alarm's severity; half a row has none
    interval: 1m
    input_series:
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="1"}', values: 3}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="2",rdmaAlarmEntity="a"}', values: 3}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="3",rdmaAlarmEntity="a"}', values: 2}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="4",rdmaAlarmEntity="a"}', values: 2}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="4",rdmaAlarmEntity="b"}', values: 3}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="5",rdmaAlarmEntity="a"}', values: 2}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="6",rdmaAlarmEntity="a"}', values: 3}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="7",rdmaAlarmEntity="host"}', values: 3}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="8",rdmaAlarmEntity="a"}', values: 3}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="8",rdmaAlarmEntity="b"}', values: 4}
      - {series: 'rdmaAlarmSeverity{rdmaAlarmKind="9",rdmaAlarmEntity="fabric"}', values: 3}
    promql_expr_test:
      - eval_time: 0m
        expr: count by (alertname, severity) (ALERTS)
        exp_samples:
          - {labels: '{alertname="RdmaPortFlapping",severity="critical"}', value: 1}
          - {labels: '{alertname="RdmaPortDegraded",severity="warning"}', value: 1}
          - {labels: '{alertname="RdmaThresholdExceeded",severity="warning"}', value: 1}
          - {labels: '{alertname="RdmaThresholdExceeded",severity="critical"}', value: 1}
          - {labels: '{alertname="RdmaCounterSaturated",severity="warning"}', value: 1}
          - {labels: '{alertname="RdmaDeviceFault",severity="critical"}', value: 1}
          - {labels: '{alertname="RdmaPortsMissing",severity="critical"}', value: 1}
          - {labels: '{alertname="RdmaGpuUnhealthy",severity="critical"}', value: 1}
          - {labels: '{alertname="RdmaGpuUnhealthy",severity="warning"}', value: 1}
          - {labels: '{alertname="RdmaFabricFault",severity="critical"}', value: 1}

  - name: trouble with the agent itself; a healthy host is silent
    interval: 1m
    input_series:
      - {series: 'up{job="rdma",instance="no-snmpd"}', values: 0x10}
      - {series: 'up{job="rdma",instance="no-agent"}', values: 1x10}
      - {series: 'up{job="other",instance="other"}', values: 0x10}
      - {series: 'up{job="rdma",instance="healthy"}', values: 1x10}
      - {series: 'rdmaHealth{job="rdma",instance="healthy"}', values: 1x10}
      - {series: 'rdmaAlarmCount{job="rdma",instance="healthy"}', values: 0x10}
      - {series: 'rdmaEventsDropped{job="rdma",instance="healthy"}', values: 5x10}
      - {series: 'rdmaHealth{job="rdma",instance="blind"}', values: 4x10}
      - {series: 'rdmaAlarmCount{job="rdma",instance="blind"}', values: 0x10}
      - {series: 'rdmaEventsDropped{job="rdma",instance="dropping"}', values: 0x4 9x5}
      - {series: 'rdmaFabricDataAge{job="rdma",instance="healthy"}', values: 1200x10}
      - {series: 'rdmaFabricDataAge{job="rdma",instance="no-timer"}', values: 3590+60x10}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 6m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RdmaAgentSilent",instance="no-snmpd"}', value: 1}
          - {labels: '{alertname="RdmaAgentSilent",instance="no-agent"}', value: 1}
          - {labels: '{alertname="RdmaHealthUnknown",instance="blind"}', value: 1}
          - {labels: '{alertname="RdmaNotificationsDropped",instance="dropping"}', value: 1}
          - {labels: '{alertname="RdmaFabricDumpsOld",instance="no-timer"}', value: 1}
