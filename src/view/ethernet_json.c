#include "view/ethernet_json.h"

#include "model/ethernet.h"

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

/* With as many digits as `format` gives. The format must outlive the object. */
static void put_real(json_object *out, const char *key, struct optional_double number, char *format)
{
	json_object *value = number.known ? json_object_new_double(number.value) : NULL;

	if (value)
		json_object_set_serializer(value, json_object_double_to_json_string, format, NULL);
	json_object_object_add(out, key, value);
}

static void put_shares(json_object *out, const struct optional_u64 *shares)
{
	static const char *const keys[] = { "in_paused_percent", "out_paused_percent" };

	for (size_t way = 0; way < DIRECTION_COUNT; way++)
		put_real(out, keys[way],
			 (struct optional_double){ (double)shares[way].value / 100,
						   shares[way].known },
			 "%.2f");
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

void ethernet_json_port(const struct snapshot *snapshot, uint32_t port_index, json_object *out)
{
	struct optional_u64 highest_shares[DIRECTION_COUNT] = { 0 };
	json_object *netdevs = put_list(out, "netdevs");

	for (size_t i = 0; i < snapshot->netdev_count; i++)
		if (snapshot->netdevs[i].port_index == port_index)
			describe_netdev(snapshot, &snapshot->netdevs[i], highest_shares,
					add_row(netdevs));
	put_shares(out, highest_shares);
}
