/* The parts of the status report. Each adds its members to the object. */
#pragma once

#include "base/alloc.h"
#include "view/json_put.h"

void ports_json(const struct snapshot *snapshot, json_object *out);
void card_json(const struct card_report *report, uint32_t device_index, json_object *out);
/* The port's netdevs, and the highest paused share among them each way. */
void ethernet_json(const struct snapshot *snapshot, uint32_t port_index, json_object *out);
void gpu_json(const struct snapshot *snapshot, json_object *out);
void fabric_json(const struct fabric_analysis *analysis, json_object *reply);
