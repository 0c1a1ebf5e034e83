/* The monitor's part in watching a fabric: the watcher's life, its alarm, and what is served. */
#pragma once

#include "fabric/watcher.h"
#include "health/ports/host.h"

/* All zero is one that watches nothing. */
struct fabric_duty {
	struct settings *settings; /* held, while they name a fabric */
	struct fabric_watcher *watcher;
	struct fabric_news news;
	msec_t alarm_at; /* until then, a fault may be only one file waiting for the other */
	struct health health;
};

void fabric_duty_configure(struct fabric_duty *duty, struct settings *settings, int wakeup_fd);
/* To be called before each host_check(). */
void fabric_duty_run(struct fabric_duty *duty, struct host *host, struct moment now);
void fabric_duty_report(const struct fabric_duty *duty, struct snapshot *snapshot);
