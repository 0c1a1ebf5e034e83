/* Xids, the NVIDIA driver's numbers for errors: which raise nothing, and what they mean. */
#pragma once

#include "config/settings.h"

#define XID_POLICY_VARIABLE "DP_DISABLE_HEALTHCHECKS"

/* What that variable says to NVIDIA's Kubernetes device plugin. All zero is an unset one. */
struct xid_policy {
	bool checks_off;
	struct numbers ignored; /* the caller frees its values */
};

/* `complain` gets each malformed entry, which is skipped. */
struct xid_policy xid_policy_parse(const char *text, void (*complain)(const char *entry));

bool xid_is_ignored(uint32_t xid, const struct xid_policy *policy, const struct settings *settings);

/* NULL for an uncommon one. */
const char *xid_meaning(uint32_t xid);
