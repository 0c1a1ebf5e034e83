/* The GPUs' part of the status report. */
#pragma once

#include "view/json_put.h"

void gpu_json_status(const struct snapshot *snapshot, json_object *out);
