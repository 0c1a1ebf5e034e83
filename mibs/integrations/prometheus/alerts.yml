# Generated from the MIB modules by mibs/integrations/generate in rdma-snmp's source.
# One alert for each of the agent's alarms, which has already applied its thresholds and hold-down.
# rdmaAlarmKind is the number of RdmaAlarmCategory in RDMA-PORT-MIB.
groups:
  - name: rdma
    rules:
      # While an agent is silent its last alarms stand, so a failed scrape resolves nothing.
      # A walk is not atomic: a row that came or went during it lacks a label, and is left out.
      # On a host with silences, an alarm counts only if its row says that it is not silenced.
      - record: rdma:alarm_severity
        expr: >
          (rdmaAlarmSeverity{rdmaAlarmKind!="", rdmaAlarmEntity!=""}
            unless (rdmaAlarmSeverity and on (job, instance) rdmaSilenceCount > 0
              unless on (job, instance, rdmaAlarmId) rdmaAlarmSilenced == 2))
          or (rdma:alarm_severity unless on (job, instance) rdmaHealth) and on (job, instance) up
      # The text changes while an alarm lasts, so it is looked up and is no label of the alert.
      - record: rdma:alarm_text
        expr: >
          rdmaAlarmText
          or (rdma:alarm_text unless on (job, instance) rdmaHealth) and on (job, instance) up

      - alert: RdmaPortDown
        expr: rdma:alarm_severity{rdmaAlarmKind="1"}
        labels: &severity
          severity: '{{ if eq $value 3.0 }}critical{{ else }}warning{{ end }}'
        annotations: &text
          summary: >-
            {{ with printf "rdma:alarm_text{job=%q,instance=%q,rdmaAlarmId=%q}" $labels.job
            $labels.instance $labels.rdmaAlarmId | query }}{{ . | first | label "rdmaAlarmText"
            }}{{ else }}{{ $labels.rdmaAlarmEntity }}{{ end }}
      - alert: RdmaPortFlapping
        expr: rdma:alarm_severity{rdmaAlarmKind="2"}
        labels: *severity
        annotations: *text
      - alert: RdmaPortDegraded
        expr: rdma:alarm_severity{rdmaAlarmKind="3"}
        labels: *severity
        annotations: *text
      - alert: RdmaThresholdExceeded
        expr: rdma:alarm_severity{rdmaAlarmKind="4"}
        labels: *severity
        annotations: *text
      - alert: RdmaCounterSaturated
        expr: rdma:alarm_severity{rdmaAlarmKind="5"}
        labels: *severity
        annotations: *text
      - alert: RdmaDeviceFault
        expr: rdma:alarm_severity{rdmaAlarmKind="6"}
        labels: *severity
        annotations: *text
      - alert: RdmaPortsMissing
        expr: rdma:alarm_severity{rdmaAlarmKind="7"}
        labels: *severity
        annotations: *text
      - alert: RdmaGpuUnhealthy
        expr: rdma:alarm_severity{rdmaAlarmKind="8"}
        labels: *severity
        annotations: *text
      - alert: RdmaFabricFault
        expr: rdma:alarm_severity{rdmaAlarmKind="9"}
        labels: *severity
        annotations: *text
      - alert: RdmaGpuDegraded
        expr: rdma:alarm_severity{rdmaAlarmKind="11"}
        labels: *severity
        annotations: *text
      - alert: RdmaGpusMissing
        expr: rdma:alarm_severity{rdmaAlarmKind="12"}
        labels: *severity
        annotations: *text
      - alert: RdmaBondDegraded
        expr: rdma:alarm_severity{rdmaAlarmKind="13"}
        labels: *severity
        annotations: *text
      - alert: RdmaExpectedPortAbsent
        expr: rdma:alarm_severity{rdmaAlarmKind="14"}
        labels: *severity
        annotations: *text
      - alert: RdmaPcieFault
        expr: rdma:alarm_severity{rdmaAlarmKind="15"}
        labels: *severity
        annotations: *text
      - alert: RdmaFirmwareFault
        expr: rdma:alarm_severity{rdmaAlarmKind="16"}
        labels: *severity
        annotations: *text
      - alert: RdmaDeviceHot
        expr: rdma:alarm_severity{rdmaAlarmKind="17"}
        labels: *severity
        annotations: *text
      - alert: RdmaPauseFault
        expr: rdma:alarm_severity{rdmaAlarmKind="18"}
        labels: *severity
        annotations: *text
      - alert: RdmaBitErrorsHigh
        expr: rdma:alarm_severity{rdmaAlarmKind="19"}
        labels: *severity
        annotations: *text
      - alert: RdmaFabricCableFault
        expr: rdma:alarm_severity{rdmaAlarmKind="20"}
        labels: *severity
        annotations: *text
      - alert: RdmaFabricSwitchGone
        expr: rdma:alarm_severity{rdmaAlarmKind="21"}
        labels: *severity
        annotations: *text
      - alert: RdmaFabricLidsMissing
        expr: rdma:alarm_severity{rdmaAlarmKind="22"}
        labels: *severity
        annotations: *text
      - alert: RdmaFabricManagerFault
        expr: rdma:alarm_severity{rdmaAlarmKind="23"}
        labels: *severity
        annotations: *text

      # Not "up == 0": the scrape succeeds, empty, when snmpd runs and rdma-snmpd does not.
      - alert: RdmaAgentSilent
        expr: up{job="rdma"} unless on (job, instance) rdmaHealth
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nothing watches this host's RDMA ports; run "rdma-snmpctl doctor" on it
      - alert: RdmaHealthUnknown
        expr: rdmaHealth == 4 and rdmaAlarmCount == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent cannot read something; rdmaHealthReason says what
      - alert: RdmaFabricDumpsOld
        expr: rdmaFabricDataAge > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The fabric's health is that of old files; check rdma-fabric-save.timer
      - alert: RdmaNotificationsDropped
        expr: increase(rdmaEventsDropped[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The agent's queue overflowed, so trap receivers have missed events
