/* rdma-fabric's command line. */
#pragma once

#include <stddef.h>

#include "base/clock.h"
#include "base/error.h"

struct options {
	const char *topology, *routes;
	bool live;
	const char *adapter;
	unsigned adapter_port;
	const char *save, *name_map, *routing;
	bool adaptive; /* from `routing` */
	bool counters;
	msec_t interval; /* between their two readings; 0 if it isn't given */

	const char *pattern, *pairs, *order, *hosts;
	unsigned lid_offset;
	const char *trace_source, *trace_destination;

	bool fair, dump, dot, json, help, version;
	unsigned top; /* how many lines a list has; 0 for all */
};

extern const char options_help[];

bool options_parse(int argc, char **argv, struct options *options, struct error *error);
