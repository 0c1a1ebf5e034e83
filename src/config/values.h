/* The kinds of value that a setting can have. */
#pragma once

#include "config/settings.h"

struct value_context {
	int64_t min, max; /* of a duration; `max` also limits a count, or the number of rules */
	enum origin origin;
	struct error *error;
	struct settings *settings;
	const char *key, *location;
};

/* Keeps the text for settings_review(), unless it is empty or a default. */
void add_review_item(const struct value_context *context, enum review_subject subject,
		     const char *text);

/*
 * Adds a bit to `kinds` for each that a list such as "link,flap" or "all" names. "gpu" and "fabric"
 * stand for every kind of alarm on GPUs and on the fabric.
 */
bool parse_alarm_kinds(const char *list, uint32_t *kinds, struct error *error);

/*
 * Returns the address with "udp:" or "udp6:" before it, so that net-snmp tries no other transport;
 * the caller frees it. NULL if it is not UDP: over a stream, a peer that stops reading would block
 * the SNMP thread.
 */
char *udp_address(const char *typed);
bool is_firmware_version(const char *text);

struct value_type {
	const char *usage;
	bool (*parse)(void *field, char *text, const struct value_context *context);
	/* Frees the field and leaves it empty; NULL if it holds no memory. */
	void (*clear)(void *field);
	/* Repeated lines add to the value. The first flag for the key discards the file's lines. */
	bool is_list;
};

extern const struct value_type path_value, socket_value, duration_value, count_value, switch_value,
	routing_value, rate_value, counter_pattern_value, device_pattern_value, port_pattern_value,
	kinds_value, numbers_value, gpus_value, xid_policy_value, threshold_value, speed_value,
	firmware_value, listen_value;
