#pragma once

#include "view/json_put.h"

/* Adds to a port's object its `netdevs`, and the highest paused share among them each way. */
void ethernet_json_port(const struct snapshot *snapshot, uint32_t port_index, json_object *out);
