/* What the files of this folder share about a host. Nothing outside includes this. */
#pragma once

#include "base/alloc.h"
#include "health/counters/thresholds.h"
#include "health/ports/view.h"

/* Link losses, as we saw them and as link_downed counted them. */
struct losses {
	const char *counter; /* "link_downed", interned */
	struct window window;
	msec_t last;	    /* the last loss, or when we began to look */
	uint64_t uncounted; /* seen by us, and not yet counted by the port */
	/*
	 * Set when link_downed has counted a loss that `state` hasn't shown yet. A loss that
	 * `state` shows before this time is the same one, and is not counted again.
	 */
	msec_t counted_ahead_until;
	bool counter_works;
};

struct watched_port {
	uint32_t index;
	char name[ENTITY_SIZE];
	char label[ENTITY_SIZE];
	struct port_info info;
	struct link link;
	struct bond *bond;
	bool missing; /* its device was read, and no longer has it */
	msec_t last_change;
	struct columns columns;

	/* In the state file. */
	bool seen_active;
	uint32_t best_speed;

	/* From the settings. */
	bool ignored, expected_up;
	uint32_t expected_speed;
	struct threshold_states thresholds;

	/*
	 * When the port appeared or its device restarted. A link or a speed that has been fine
	 * since then alarms at once when it fails; otherwise its alarm waits for hold-down.
	 */
	msec_t hold_down_from;
	bool link_was_fine, speed_was_fine;
	bool was_active; /* at the last reading that gave a state */
	bool was_read;
	/* Its link had been up by the last sample, so new errors are not those of link training. */
	bool errors_are_counted;
	msec_t waiting_since;	    /* in INIT or ARMED; else 0 */
	bool bond_was_whole;	    /* since its link came up */
	msec_t bond_degraded_since; /* with the link up; else 0 */
	struct down_reason down_reason;
	bool has_baselines; /* its counters' values have been in the state file */
	struct losses losses;
	struct verdict verdict;
};

struct watched_device {
	uint32_t index;
	char key[ENTITY_SIZE];
	struct device_info info;
	char guid[sizeof(unknown_device.node_guid)]; /* of a card, which keeps it in another slot */
	bool guid_is_new;			     /* not the saved one */
	bool identified;			     /* more than its name is known */
	bool attached;				     /* a name in sysfs is this device's */
	bool has_rows;		/* in the MIB's tables; otherwise only its index is kept */
	bool was_eswitch;	/* at its last reading */
	bool speeds_were_rates; /* release 0.1.0 saved its ports' best speeds, from `rate` */

	enum device_status status;
	enum absence absence;
	int error;
	bool stuck_in_netdev; /* with DEVICE_STUCK: the read that hangs is of a netdev's file */
	msec_t status_since, observed;
	msec_t sampled; /* 0 unless its counters are fresh */
	struct tracker tracker;
	struct threshold_states thresholds;
	struct watched_port *ports; /* by number */
	size_t port_count;
	bool has_baselines;
	struct saved_count *baselines; /* the last run's, its ports' too, until the first sample */
	size_t baseline_count;

	msec_t hold_down_from;
	bool was_fine;
	bool just_repaired; /* so the next sample of its own counters is a baseline */
	bool unchecked;	    /* it has changed, so the next host_check() must look at it */
	msec_t check_at;    /* when time alone could change what a rule says; 0 for never */
	struct verdict verdict;
};

/* Whose the saved state is. */
enum state_origin {
	ORIGIN_OWN,
	ORIGIN_UNCONFIRMED,    /* after a reboot, until a card is attached */
	ORIGIN_ONLY_NEW_CARDS, /* none of the cards attached so far is a saved one */
	ORIGIN_FOREIGN,
};

/* What one expect-up pattern matches. */
struct expectation {
	bool matches;		/* it matches some port */
	bool names_a_card;	/* it matches a port that is no virtual function's */
	msec_t unmatched_since; /* 0 while it matches */
};

struct host {
	const struct settings *settings;
	struct alarms alarms;
	struct watched_device *devices; /* by index */
	size_t device_count;
	uint32_t last_device_index;
	struct host_visitor *added_rules;
	size_t added_rule_count;

	bool reconciled; /* host_reconcile() has been called, so what isn't attached is gone */
	bool undiscoverable;
	enum state_origin origin;
	msec_t started;
	msec_t ports_short_since; /* fewer than expect-ports have been active; else 0 */
	struct expectation *expectations;
	size_t expectation_count;
	uint64_t matched_revision; /* the saved_revision at the last matching */
	struct verdict verdict;
	uint64_t report_revision, saved_revision;
};

/* inventory.c. Adding or removing a device or a port moves the others. */
struct watched_device *inventory_device(const struct host *host, uint32_t index);
/* `index` is above all others. The device is gone until it is observed. */
struct watched_device *inventory_add_device(struct host *host, uint32_t index, msec_t now);
/* Whether one more device fits. At the limit, this removes the oldest device without rows. */
bool inventory_make_room(struct host *host);
/* Adds the port if it is new. */
struct watched_port *inventory_port(struct host *host, struct watched_device *device,
				    uint32_t number, msec_t now);
void inventory_drop_port(struct host *host, struct watched_device *device, size_t position,
			 struct moment now);
/*
 * Frees the ports and counters of a virtual function that has left, since thousands may come and
 * go. It keeps its index.
 */
void inventory_free_readings(struct host *host, struct watched_device *device);
void inventory_label_port(struct watched_port *port);
void inventory_apply_settings(struct host *host, struct watched_device *device);
void inventory_free(struct host *host);

/* view.c. `port` is NULL for the device itself. */
void added_rules_check(const struct host *host, const struct watched_device *device,
		       const struct watched_port *port, struct check *check);
void added_rules_repaired(const struct host *host, const struct watched_device *device,
			  const struct watched_port *port, struct check *check);

/* attach.c */
void attach_identity(struct host *host, struct watched_device *device,
		     const struct device_info *info);
void forget_device(struct host *host, struct watched_device *device, struct moment now);

/* origin.c. After a reboot, events are held until a known card shows or hold-down has passed. */
void origin_restore(struct host *host, const struct saved_state *saved, msec_t now);
void origin_note_card(struct host *host, bool was_known);
void origin_check(struct host *host, struct schedule *schedule);

/* checks.c: why no rule applies to the device itself; NULL if some do. */
const char *device_exemption(const struct watched_device *device);

/* absence.c, on devices that are not attached */
/* Whether it is too early to call the device gone. */
bool absence_is_undecided(const struct check *check, const struct watched_device *device);

/* bond_rules.c. Observe the link first. */
void bond_observe(struct host *host, struct watched_port *port, const struct bond *bond,
		  msec_t now);
bool bond_is_degraded(const struct watched_port *port);
void bond_check(struct check *check, const struct watched_port *port);

/* expectations.c. Match first, and before the ports are checked. */
void expectations_match(struct host *host, msec_t now);
void expectations_check(struct check *check, const struct host *host);

/* history.c */
void history_save(struct watched_device *device, struct saved_state *saved);
void history_restore(struct host *host, const struct saved_state *saved, msec_t now);
/* Call it after each sample. */
void history_observe(struct host *host, struct watched_device *device);

/* observe.c */
void observe_status(struct host *host, struct watched_device *device, enum device_status status,
		    msec_t now);

/* link_rules.c */
void link_observe(struct host *host, struct watched_port *port, const struct link *link,
		  msec_t now);
void link_observe_counter(struct host *host, struct watched_port *port);
void link_count_losses(const struct host *host, struct losses *losses, uint64_t count, msec_t from,
		       msec_t to);
void link_check(struct check *check, struct watched_port *port);
/* The one rule on a port that is not in use. */
void link_check_unused(struct check *check, const struct watched_port *port);
void link_restart_flap(struct check *check, struct watched_port *port);
void saturation_check(struct check *check, const struct watched_port *port, const char *counter);

/* host_rules.c */
void device_rule_check(struct check *check, const struct host *host, struct watched_device *device);
void ports_rule_check(struct check *check, struct host *host);

static inline bool port_is_in_use(const struct watched_port *port)
{
	return port->seen_active || port->expected_up;
}

static inline bool device_is_expected_up(const struct watched_device *device)
{
	FOR_EACH (port, device->ports, device->port_count)
		if (port->expected_up)
			return true;
	return false;
}

/* It has no cable of its own: another device on its card is monitored in its place. */
static inline bool device_is_dependent(const struct watched_device *device)
{
	return device->info.virtual_function || device->info.role == DEVICE_PLANES;
}
