/* What has changed on each port between two status reports. */
#include "base/text.h"
#include "cli/ctl/counters.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status.h"
#include "view/json_put.h"

struct comparison {
	json_object *before, *now;
	enum continuity continuity;
};

/*
 * Fills `rose`, the worst symptom first. A rise that is not known is null, and so is `rose` if the
 * two have no counter in common.
 */
static enum symptom compare_counters(json_object *old_port, json_object *port,
				     enum continuity continuity, json_object *out)
{
	json_object *before = counters_of_port(old_port), *now = counters_of_port(port);
	json_object *rose = put_object(out, "rose");
	enum symptom worst = SYMPTOM_NONE;
	struct json_object_iter counter;
	bool compared = false;
	bool reset = continuity == REBOOTED ||
		     (continuity == SAME_DAEMON && number_of(old_port, "discontinuity_ms") !=
							   number_of(port, "discontinuity_ms"));

	for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		json_object_object_foreachC (now, counter) {
			if (symptom_of(counter.key) != symptom || !member_of(before, counter.key))
				continue;
			uint64_t old = number_of(before, counter.key),
				 value = json_u64(counter.val);
			bool from_zero = continuity == REBOOTED || value < old;
			uint64_t rise = from_zero ? value : value - old;
			bool known = !from_zero || continuity != OTHER_DAEMON;

			compared = true;
			reset |= from_zero;
			if (rise)
				json_object_object_add(rose, counter.key,
						       known ? json_new_u64(rise) : NULL);
			if (rise && known && symptom < worst)
				worst = symptom;
		}
	if (!compared)
		json_object_object_add(out, "rose", NULL);
	put_flag(out, "reset", compared && reset);
	json_object_put(before);
	json_object_put(now);
	return worst;
}

/* Returns whether the link is the worse for it. */
static bool compare_links(json_object *old, json_object *port, json_object *out)
{
	const char *old_state = text_of(old, "state"), *state = text_of(port, "state");
	uint32_t old_speed = (uint32_t)number_of(old, "speed_mbps");
	uint32_t speed = (uint32_t)number_of(port, "speed_mbps");
	char change[TEXT_SIZE] = "";

	if (!old || !port)
		TEXT_COPY(change, old ? "is gone" : "is new");
	else if (!text_equal(old_state, state))
		TEXT_FORMAT(change, "was %s, is %s", old_state, state);
	else if (old_speed && speed && old_speed != speed)
		TEXT_FORMAT(change, "was at %s, is at %s", format_speed(old_speed).text,
			    format_speed(speed).text);
	put_text(out, "change", change);
	return text_starts(old_state, "active") &&
	       (!text_starts(state, "active") || (speed && speed < old_speed));
}

static bool is_other_card(const struct comparison *reports, json_object *old, json_object *port)
{
	const char *old_guid = text_of(device_of(reports->before, old), "node_guid");
	const char *guid = text_of(device_of(reports->now, port), "node_guid");

	return guid_is_set(old_guid) && guid_is_set(guid) && !text_equal(old_guid, guid);
}

/* One of the two ports may be NULL. The result goes to the list for its worst symptom. */
static void compare_port(const struct comparison *reports, json_object *old, json_object *port,
			 json_object **by_symptom)
{
	json_object *out = json_object_new_object();

	put_text(out, "name", text_of(port ? port : old, "name"));
	if (port && is_other_card(reports, old, port))
		old = NULL;
	bool link_is_worse = compare_links(old, port, out);
	enum symptom worst = compare_counters(old, port, reports->continuity, out);

	if (link_is_worse)
		worst = SYMPTOM_ERROR;
	put_text(out, "saturated", text_of(port, "saturated"));
	put_flag(out, "trouble", worst <= SYMPTOM_RETRY);
	json_object_array_add(by_symptom[worst], out);
}

size_t status_compare(json_object *before, json_object *now, enum continuity continuity,
		      json_object *out)
{
	const struct comparison reports = { before, now, continuity };
	json_object *by_symptom[SYMPTOM_COUNT], *ports = put_list(out, "ports"), *port;
	size_t troubled = 0;

	for (size_t i = 0; i < SYMPTOM_COUNT; i++)
		by_symptom[i] = json_object_new_array();
	FOR_EACH_ROW (port, before, "ports")
		if (!row_named(now, "ports", text_of(port, "name")))
			compare_port(&reports, port, NULL, by_symptom);
	FOR_EACH_ROW (port, now, "ports")
		compare_port(&reports, row_named(before, "ports", text_of(port, "name")), port,
			     by_symptom);
	for (size_t i = 0; i < SYMPTOM_COUNT; i++) {
		for (size_t at = 0; at < json_object_array_length(by_symptom[i]); at++) {
			port = json_object_array_get_idx(by_symptom[i], at);
			troubled += flag_of(port, "trouble");
			json_object_array_add(ports, json_object_get(port));
		}
		json_object_put(by_symptom[i]);
	}
	return troubled;
}
