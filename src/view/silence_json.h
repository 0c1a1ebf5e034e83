#pragma once

#include "view/json_put.h"

void silence_json(const struct silence *silence, json_object *out);
/* Adds the list "silences". */
void silences_json(const struct snapshot *snapshot, json_object *out);
