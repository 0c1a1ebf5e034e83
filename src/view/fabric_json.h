/* The fabric's part of the status report. */
#pragma once

#include "view/json_put.h"

void fabric_json_status(const struct fabric_analysis *analysis, json_object *reply);
