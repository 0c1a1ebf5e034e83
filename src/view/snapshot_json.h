/* A snapshot as JSON, for rdma-snmpctl. A hole is null, and an enumeration is the MIB's label. */
#pragma once

#include "model/snapshot.h"
#include "view/json_put.h"

/* Each adds members to `out`. */
void snapshot_json_status(const struct snapshot *snapshot, json_object *out);
void snapshot_json_alarms(const struct snapshot *snapshot, json_object *out);
void snapshot_json_alarm(const struct alarm *alarm, json_object *out);
void silence_json(const struct silence *silence, json_object *out);
