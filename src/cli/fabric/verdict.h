/* A report in one line. */
#pragma once

#include "cli/fabric/report.h"

struct verdict {
	const char *level; /* "ok", "unknown", "warning" or "critical", as the daemon's health */
	char text[320];
};

struct verdict verdict_of(const struct report *report);
