/* The settings: defaults, then the file, then flags. They don't change once loaded. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>

#include "config/pattern.h"
#include "model/alarm.h"
#include "model/pcie.h"

#define DEFAULT_SETTINGS_FILE "/etc/rdma-snmp.conf"
/* Read after that file, so that an older copy of it needs no include line. */
#define DEFAULT_SETTINGS_DROP_INS DEFAULT_SETTINGS_FILE ".d/*.conf"

/* A later origin wins. */
enum origin {
	FROM_DEFAULTS,
	FROM_FILE,
	FROM_FLAG,
};

/* A count within a window of time. A window of 0 is "off". */
struct rate {
	uint64_t count;
	msec_t window;
};

struct threshold {
	char counter[NAME_SIZE];
	struct rate limit;
	enum health_level severity;
	struct pattern *ports; /* NULL for all */
	enum origin origin;
};

struct thresholds {
	struct threshold *rules;
	size_t count;
};

/* A line of expect-speed or of expect-firmware. */
struct expect_rule {
	struct pattern *names; /* of ports or of devices; NULL for all */
	uint32_t speed;	       /* Mb/s */
	char version[NAME_SIZE];
};

struct expect_rules {
	struct expect_rule *rules;
	size_t count;
};

struct numbers {
	uint32_t *values;
	size_t count;
};

struct expected_gpus {
	uint32_t count;
	char (*addresses)[PCI_ADDRESS_SIZE]; /* of each, to name one that is missing; or NULL */
};

enum review_subject {
	/* The text is a pattern for such names. */
	NAME_OF_DEVICE,
	NAME_OF_PORT,
	NAME_OF_PORT_OR_DEVICE,
	NAME_OF_COUNTER,

	EXACT_COUNTER_NAME,
	DOUBTFUL_VALUE, /* the text is the warning */
};

/* A pattern or name for settings_review() to look up on this host, or a warning to pass on. */
struct review_item {
	const char *key;
	char *location; /* "FILE:LINE: KEY" or "--KEY" */
	enum review_subject subject;
	char *text;
};

enum xid_policy {
	XID_POLICY_CATALOGUE,
	XID_POLICY_DEVICE_PLUGIN,
};

struct settings {
	atomic_uint holders;
	struct review_item *to_review;
	size_t review_count;

	char *sysfs, *agentx, *state_dir;
	char *listen, *snmp_config; /* both or neither */
	msec_t lifespan, link_interval, sample_interval;
	uint32_t descriptor_budget;
	struct filter devices, counters;

	struct thresholds thresholds;
	msec_t hold_down;
	struct rate flap, notify_limit;
	struct pattern *expect_up, *ignore_ports;
	struct expect_rules expect_speeds, expect_firmwares;
	uint32_t heat_margin; /* degrees Celsius */
	uint32_t expect_ports;
	uint32_t disabled_kinds; /* a bit for each alarm kind */

	bool gpu;
	char *gpu_library;
	struct numbers gpu_ignore_xids;
	enum xid_policy gpu_xid_policy;
	struct expected_gpus expect_gpus;
	/* The others are used only with a topology, which needs routes unless `fabric_adaptive`. */
	char *fabric_topology, *fabric_routes, *fabric_counters, *fabric_name_map;
	bool fabric_adaptive;
};

struct flag {
	const char *key, *value;
};

/* Where settings come from, kept for a reload. */
struct settings_source {
	const char *file; /* NULL for the default one, which may be missing */
	struct flag *flags;
	size_t flag_count;
};

/* A flag that is not a setting. One of `on`, `duration` and `text` gives its type and target. */
struct program_flag {
	const char *name;
	const char *help;
	const char *commands; /* those that take it, as "a, b"; NULL for all */
	bool *on;
	msec_t *duration;
	const char **text;
	const char *text_name; /* for the help, such as "FILE" */
	bool given;	       /* set by settings_parse_flags() */
};

/* The caller sets `flags` and their count. The rest is filled in, and points into argv. */
struct command_line {
	struct program_flag *flags;
	int flag_count;
	struct settings_source source;
	char **words; /* the arguments that are not flags */
	size_t word_count;
};

/* Stops at the first mistake. A name may have any letter case and _ for -, but no abbreviation. */
bool settings_parse_flags(struct command_line *line, int argc, char **argv, struct error *error);
void settings_print_flags(FILE *out);

/* The file that was named, or else the default one. */
const char *settings_file(const struct settings_source *source);

/* NULL on an error, which names the file and line or the flag. */
struct settings *settings_load(const struct settings_source *source, struct error *error);
/* The same with the file's content in hand: `size` bytes and a NUL, which this overwrites. */
struct settings *settings_parse(const struct settings_source *source, char *content, size_t size,
				struct error *error);

/* Reference counting. Any thread may call these. */
struct settings *settings_hold(struct settings *settings);
void settings_release(struct settings *settings);

static inline bool alarm_is_enabled(const struct settings *settings, enum alarm_kind kind)
{
	return !(settings->disabled_kinds & 1U << kind);
}

/*
 * Whether this rule is in force for the port or device of that name. A later rule for the same
 * counter and name replaces it if that has a later origin, is "off", or is a duplicate.
 */
bool threshold_applies(const struct thresholds *all, const struct threshold *rule,
		       const char *name);
/* In Mb/s; 0 if no expect-speed matches. */
uint32_t settings_expected_speed(const struct settings *settings, const char *port);
/* NULL if no expect-firmware matches. */
const char *settings_expected_firmware(const struct settings *settings, const char *device);
