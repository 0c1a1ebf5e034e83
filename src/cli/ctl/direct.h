/* A status report without the daemon: its own readers and rules, run in a worker. */
#pragma once

#include <json.h>

#include "cli/ctl/commands.h"

/* For the caller to put; NULL on an error. Between calls the worker goes on sampling. */
json_object *direct_status(const struct options *options, struct error *error);
json_object *direct_status_or_quit(const struct options *options);
void direct_stop(void);
