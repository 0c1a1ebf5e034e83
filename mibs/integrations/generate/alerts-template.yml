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

      # @ALARMS@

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
