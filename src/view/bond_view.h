/* The members of bonds, for SNMP and in JSON. */
#pragma once

#include "view/json_put.h"
#include "view/view.h"

void bond_mib_add(struct view *view);
/* Adds "bond" to a port's object; it is null for a port that is on none. */
void bond_json_add(const struct snapshot *snapshot, const struct port *port, json_object *out);
