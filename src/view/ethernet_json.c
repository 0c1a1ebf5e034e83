#include "view/json_parts.h"

static const char *const counter_keys[NETDEV_COUNTERS] = {
	[PAUSE_IN_FRAMES] = "in_frames",
	[PAUSE_OUT_FRAMES] = "out_frames",
	[PAUSE_IN_TIME] = "in_paused_us",
	[PAUSE_OUT_TIME] = "out_paused_us",
	[PAUSE_IN_DISCARDS] = "in_discards",
	[NETDEV_STORM_WARNINGS] = "storm_warnings",
	[NETDEV_STORM_ERRORS] = "storm_errors",
	[NETDEV_IN_DISCARDS] = "in_discards",
	[NETDEV_CORRECTED_BITS] = "corrected_bits",
	[NETDEV_UNCORRECTABLE_BLOCKS] = "uncorrectable_blocks",
	[NETDEV_SYMBOL_ERRORS] = "symbol_errors",
};

static void put_shares(json_object *out, const struct optional_u64 *shares)
{
	put_percent(out, "in_paused_percent", shares[DIRECTION_IN]);
	put_percent(out, "out_paused_percent", shares[DIRECTION_OUT]);
}

static void describe_pause(const struct pause *pause, json_object *out)
{
	put_text(out, "name", pause_class_name(pause->class_number));
	for (size_t counter = 0; counter < PAUSE_COUNTERS; counter++)
		put_optional(out, counter_keys[counter], pause->counters[counter]);
	put_shares(out, pause->shares);
}

static void describe_netdev(const struct snapshot *snapshot, const struct netdev *netdev,
			    struct optional_u64 *highest_shares, json_object *out)
{
	put_text(out, "name", netdev->id.name);
	for (size_t counter = PAUSE_COUNTERS; counter < NETDEV_COUNTERS; counter++)
		if (counter_keys[counter])
			put_optional(out, counter_keys[counter], netdev->counters[counter]);
	put_real(out, "raw_ber", netdev->raw_ber, "%.3g");
	put_real(out, "effective_ber", netdev->effective_ber, "%.3g");

	json_object *pauses = put_list(out, "pause");

	for (size_t i = 0; i < snapshot->pause_count; i++) {
		const struct pause *pause = &snapshot->pauses[i];

		if (pause->port_index != netdev->port_index ||
		    pause->netdev.if_index != netdev->id.if_index)
			continue;
		describe_pause(pause, add_row(pauses));
		for (size_t way = 0; way < DIRECTION_COUNT; way++)
			if (pause->shares[way].known &&
			    pause->shares[way].value >= highest_shares[way].value)
				highest_shares[way] = pause->shares[way];
	}
}

void ethernet_json(const struct snapshot *snapshot, uint32_t port_index, json_object *out)
{
	struct optional_u64 highest_shares[DIRECTION_COUNT] = { 0 };
	json_object *netdevs = put_list(out, "netdevs");

	for (size_t i = 0; i < snapshot->netdev_count; i++)
		if (snapshot->netdevs[i].port_index == port_index)
			describe_netdev(snapshot, &snapshot->netdevs[i], highest_shares,
					add_row(netdevs));
	put_shares(out, highest_shares);
}
