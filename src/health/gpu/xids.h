/* Xids, the NVIDIA driver's numbers for errors: what they mean, and how much they weigh. */
#pragma once

#include "config/settings.h"

/* The environment variables of NVIDIA's Kubernetes device plugin. */
#define DISABLE_VARIABLE "DP_DISABLE_HEALTHCHECKS"
#define ENABLE_VARIABLE "DP_ENABLE_HEALTHCHECKS"

#define XID_DOUBLE_BIT 48
#define XID_FALLEN_OFF_BUS 79
#define XID_CONTAINED 94

/* What an Xid asks for. */
enum xid_action {
	XID_INSPECT, /* a procedure that depends on the kernel log; also for an unknown Xid */
	XID_NOTHING,
	XID_RESTART_JOB,
	XID_RESET_IF_REPEATED,
	XID_RESET,
	XID_REBOOT,
};

/* The value of one variable. All zero is an unset one. */
struct xid_list {
	bool all;
	struct numbers xids; /* the caller frees its values */
};

struct xid_overrides {
	struct xid_list disabled, enabled;
};

/* `complain` gets each malformed entry, which is skipped. */
struct xid_list xid_list_parse(const char *variable, const char *text,
			       void (*complain)(const char *variable, const char *entry));

/* Whether the variables turn every check off. */
bool xid_checks_are_off(const struct xid_overrides *overrides);
/* Whether an alarm for this Xid, if it has one, is a warning and not critical. */
bool xid_only_warns(uint32_t xid, const struct xid_overrides *overrides);
bool xid_is_ignored(uint32_t xid, const struct xid_overrides *overrides,
		    const struct settings *settings);

enum xid_action xid_action(uint32_t xid);
/* NULL for an unknown one. */
const char *xid_meaning(uint32_t xid);
