/* How another source finds the host's devices and ports, and adds rules of its own to them. */
#pragma once

#include "health/alarms/check.h"
#include "health/counters/columns.h"
#include "health/ports/host.h"

/* Both are valid only during the call that gets them. */
struct device_view {
	uint32_t index;
	enum device_status status;
	const struct device_info *info;
	bool monitored; /* so the rules of host_add_rules() run on it */
};

struct port_view {
	uint32_t index;
	const char *name;
	const struct port_info *info;
	const struct link *link;
	msec_t last_change; /* of its state; 0 if there was none */
	struct device_view device;
	const struct columns *columns; /* its counters from sysfs */
	const struct bond *bond;       /* NULL if it is on none */
};

/* Any function may be NULL. */
struct host_visitor {
	void (*device)(void *context, const struct device_view *device, struct check *check);
	void (*port)(void *context, const struct port_view *port, struct check *check);
	void *context;
	/*
	 * An operator has repaired the port or, if that is NULL, the device: empty the windows,
	 * take the next sample as a baseline, and call check_end_repaired() for each alarm
	 * that would otherwise last until its window has passed.
	 */
	void (*repaired)(void *context, const struct device_view *device,
			 const struct port_view *port, struct check *check);
};

/* Visits all that have rows, in the order of their indexes. `check` is NULL. */
void host_visit(const struct host *host, struct host_visitor visitor);

/*
 * From now on each check of a monitored device or port visits it, after its own rules. For one that
 * is not monitored there is no visit, so its alarms end.
 */
void host_add_rules(struct host *host, struct host_visitor rules);
/* Has the next host_check() check that device and its ports, if it still exists. */
void host_recheck(struct host *host, uint32_t device_index);

/* What a port's driver says of a link that is down. */
struct down_reason {
	const char *text;     /* constant, with its advice; NULL if the driver gives none */
	msec_t awaited_until; /* the alarm waits for the text until then; 0 if it need not */
};

void host_set_down_reason(struct host *host, uint32_t port_index, struct down_reason reason);
