/* A status report as text for a person. */
#pragma once

#include <json.h>

void status_print(json_object *status);
