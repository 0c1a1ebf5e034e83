/* A status report without the daemon: a child process runs the daemon's sources and rules. */
#pragma once

#include <json.h>

#include "cli/ctl/commands.h"

/* The caller releases the report; NULL on an error. Between calls the worker goes on sampling. */
json_object *direct_status(const struct options *options, struct error *error);
json_object *direct_status_or_quit(const struct options *options);
void direct_stop(void);
