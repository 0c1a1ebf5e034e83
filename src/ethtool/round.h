/* A job for a pool, which asks several netdevs in turn: so there is one ethtool call at a time. */
#pragma once

#include <stdatomic.h>

#include "base/pool.h"
#include "model/ethernet.h"

struct netdev_request {
	uint32_t port_index;
	struct netdev_id netdev;
	bool is_ethernet;
	bool wants_counters, wants_down_reason;

	/* The results. */
	struct netdev_reading reading;
	const char *down_reason;
	msec_t took;
};

struct ethtool_round {
	struct job job; /* must be first: we cast from it to the round */
	char *sysfs;
	struct counter_reading wanted; /* names without values */
	struct netdev_request *requests;
	size_t count;

	/* The loop's own. */
	msec_t began;
	size_t taken; /* how many results it has used */

	/* The loop may use these while the job runs. */
	atomic_size_t done;	   /* how many requests have their results */
	_Atomic msec_t busy_since; /* when the request under way began; else 0 */
	atomic_bool cut_short;	   /* begin no further request */
};

/* It copies both arguments, and has no requests yet. */
struct ethtool_round *ethtool_round_new(const char *sysfs, const struct counter_reading *wanted);
void ethtool_round_free(struct ethtool_round *round);
