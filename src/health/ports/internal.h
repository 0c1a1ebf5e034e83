/* What the files of src/health share about a host. Nothing outside includes this. */
#pragma once

#include "health/counters/columns.h"
#include "health/counters/window.h"
#include "health/ports/host.h"

/* An entity's health apart from its alarms. */
struct standing {
	enum health_level level;
	const char *reason;
};

#define NOT_CHECKED_YET ((struct standing){ HEALTH_UNKNOWN, "not checked yet" })

/* One threshold rule on one port or device. */
struct watch {
	struct alarm_key key;
	struct rate limit;
	enum health_level severity;
	const char *counter; /* interned */
	const struct catalogue_row *row;
	struct window rises;
	msec_t seeing_since; /* 0 while the rule is blind */
};

struct watches {
	struct watch *rules;
	size_t count;
};

/* Link losses, as we saw them and as link_downed counted them. */
struct losses {
	struct window window;
	msec_t last;	    /* the last loss, or when we began to look */
	uint64_t only_seen; /* seen by us, and not yet counted by the port */
	bool counted_ahead; /* the port counted one that we may be about to see */
	bool counter_works;
	bool link_was_up; /* at some time since the last sample */
};

struct watched_port {
	uint32_t index;
	char name[ENTITY_SIZE];
	char label[ENTITY_SIZE];
	struct port_info info;
	struct link link;
	bool missing; /* its device was read, and no longer has it */
	msec_t last_change;
	struct columns columns;

	/* Remembered. */
	bool seen_active;
	uint32_t best_speed;

	/* From the settings. */
	bool ignored, expected_up;
	uint32_t expected_speed;
	struct watches watches;

	/* What has been fine since `found` may alarm at once; the rest waits for hold-down. */
	msec_t found;
	bool link_was_fine, speed_was_fine;
	bool was_active; /* at the last reading that gave a state */
	bool was_read;
	/* Its link had been up by the last sample, so new errors are not those of its training. */
	bool counting;
	msec_t waiting_since; /* in INIT or ARMED; else 0 */
	struct losses losses;
	struct standing standing;
};

struct watched_device {
	uint32_t index;
	char key[ENTITY_SIZE];
	struct device_info info;
	bool identified; /* more than its name is known */
	bool attached;	 /* a name in sysfs is this device's */
	bool expected;	 /* it has rows; otherwise only its index is kept */

	enum device_status status;
	int error;
	msec_t status_since, observed;
	msec_t sampled; /* 0 unless its counters are fresh */
	struct tracker tracker;
	struct watches watches;
	struct watched_port **ports; /* by number */
	size_t port_count;

	msec_t found;
	bool was_fine;
	bool unchecked; /* the next host_check() must look at it */
	struct standing standing;
};

struct host {
	const struct settings *settings;
	struct alarms alarms;
	struct watched_device **devices; /* by index */
	size_t device_count;
	uint32_t last_device_index;
	const char *link_downed; /* interned */

	bool settled; /* host_reconcile() has been called, so what isn't admitted is gone */
	bool undiscoverable;
	msec_t ports_short_since; /* of expect-ports, at every check since then; else 0 */
	struct standing standing;
	uint64_t report_revision, saved_revision;
};

/* One check of one entity. */
struct check {
	struct host *host;
	const struct settings *settings;
	struct alarms *alarms;
	struct moment now;
	const char *entity;
	const char *label; /* how a sentence names it: "mlx5_2/1 (ib2)" */
	msec_t found;
	bool sampled; /* its list of counters is fresh */
	struct standing standing;
};

/* inventory.c */
struct watched_device *inventory_device(const struct host *host, uint32_t index);
/* `index` is above all others. The device is gone until it is observed. */
struct watched_device *inventory_add_device(struct host *host, uint32_t index, msec_t now);
/* Whether one more device fits. At the limit, the oldest that is only remembered makes way. */
bool inventory_make_room(struct host *host);
/* Adds the port if it is new. */
struct watched_port *inventory_port(struct host *host, struct watched_device *device,
				    uint32_t number, msec_t now);
void inventory_drop_port(struct host *host, struct watched_device *device, size_t position,
			 struct moment now);
void inventory_label_port(struct watched_port *port);
void inventory_apply_settings(struct host *host, struct watched_device *device);
void inventory_free(struct host *host);

/* remember.c */
void host_restore(struct host *host, const struct saved_state *saved, msec_t now);

/* observe.c */
void observe_status(struct host *host, struct watched_device *device, enum device_status status,
		    msec_t now);

/* link_rules.c */
void link_observe(struct host *host, struct watched_port *port, const struct link *link,
		  msec_t now);
void link_observe_counter(struct host *host, struct watched_port *port);
void link_check(struct check *check, struct watched_port *port);

/* counter_rules.c. `columns` is NULL for a device's own counters. */
void watches_configure(struct watches *watches, const struct settings *settings,
		       enum alarm_scope scope, uint32_t subject, const char *name);
void watches_observe(struct watches *watches, const struct tracker *tracker,
		     const struct columns *columns);
void watches_check(struct check *check, struct watches *watches, const struct tracker *tracker,
		   const struct columns *columns);
void watches_free(struct watches *watches);
void saturation_check(struct check *check, const struct watched_port *port, const char *counter);

/* host_rules.c */
void device_rule_check(struct check *check, struct watched_device *device);
void ports_rule_check(struct check *check);

/* checks.c */
/* Says why the entity is not ok, unless an earlier rule of this check has. */
void check_not_ok(struct check *check, enum health_level level, const char *reason);
/* Whether something that is wrong may alarm yet. If not, the entity's health is unknown. */
bool check_is_due(struct check *check, bool was_fine, const char *waiting_reason);

static inline bool port_is_in_use(const struct watched_port *port)
{
	return port->seen_active || port->expected_up;
}

static inline uint32_t gauge_of(uint64_t number)
{
	return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}
