#pragma once

#include "view/json_put.h"

/* Adds "pcie", "reporters" and "sensors" to the object of the device with that index. */
void card_json(const struct card_report *report, uint32_t index, json_object *out);
