/*
 * The flap rule and the rules of thresholds.h, on switch ports. A fabric has too many ports to give
 * each a `struct threshold_state`, so only a counter that rose has a window.
 */
#pragma once

#include "health/counters/thresholds.h"
#include "model/fabric.h"

struct recent_errors {
	struct recent_rises *rises; /* by port, counter and the window's length */
	size_t count;
	struct window_length *lengths; /* that the rules needed at the last sweep */
	size_t length_count;
	msec_t swept; /* the time of that sweep, as `elapsed` */
};

/* Adds the rises of the analysis' latest sweep. */
void recent_errors_add(struct recent_errors *recent, const struct fabric_analysis *analysis,
		       const struct settings *settings);
void recent_errors_forget(struct recent_errors *recent, struct node_port port);
void recent_errors_clear(struct recent_errors *recent);
bool recent_errors_has(const struct recent_errors *recent, struct node_port port);

/* One end of a cable, as of the latest sweep. */
struct port_errors {
	const struct recent_errors *recent;
	const struct switch_counters *counters;
	const struct settings *settings;
	struct node_port id;
	const char *name; /* for the rules' port patterns */
	bool to_host;
};

struct breach {
	enum health_level severity; /* 0 if no rule is broken */
	bool flapping;		    /* else a threshold */
	enum switch_counter counter;
	struct threshold_input input;
};

/* The most severe rule that the port breaks. */
struct breach port_errors_breach(const struct port_errors *port);

/* From the least to the most reason to keep an alarm. */
enum recovery {
	RECOVERY_NO_RULE,
	RECOVERY_DONE,	  /* a whole window was seen, and was quiet enough */
	RECOVERY_PENDING, /* also while the counter can't show a rise */
};

enum recovery port_errors_recovery(const struct port_errors *port, enum switch_counter counter);
