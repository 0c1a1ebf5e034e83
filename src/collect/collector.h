/* The host and its sources, as one thing that a loop runs. See source.h for each function. */
#pragma once

#include "collect/source.h"

struct collector;

/* Both end with NULL. The second is for rdma-snmpctl without a daemon. */
extern const struct source *const all_sources[], *const sysfs_sources[];

/* It lasts as long as the process, since a source's thread may never return. */
struct collector *collector_create(const struct source *const *sources, struct settings *settings,
				   const struct saved_state *saved, struct loop *loop);
void collector_configure(struct collector *collector, struct settings *settings, msec_t now);
void collector_run(struct collector *collector, struct loop *loop);
struct host *collector_host(const struct collector *collector);

void collector_refresh(struct collector *collector);
bool collector_is_refreshed(const struct collector *collector);
struct snapshot *collector_report(const struct collector *collector);
void collector_save(const struct collector *collector, struct saved_state *saved);
bool collector_clear(struct collector *collector, const struct alarm *alarm, struct moment now,
		     struct error *error);
bool collector_forget(struct collector *collector, const char *name, struct moment now);
/* Ends the alarms on past errors of a device, port or GPU. False if there is no such. */
bool collector_repaired(struct collector *collector, const char *name, struct moment now);
bool collector_release(struct collector *collector, msec_t until);
bool collector_stop(struct collector *collector, msec_t deadline);
