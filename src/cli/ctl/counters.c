#include "cli/ctl/counters.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/reply.h"
#include "model/catalogue.h"
#include "model/device.h"

/* Beside these, each counter of the MIB's error table is an error. */
static const struct {
	const char *name;
	enum symptom symptom;
} symptoms[] = {
	{ "rx_icrc_encapsulated", SYMPTOM_ERROR },
	{ "req_transport_retries_exceeded", SYMPTOM_ERROR },
	{ "req_rnr_retries_exceeded", SYMPTOM_ERROR },
	{ "uncorrectable_blocks", SYMPTOM_ERROR },
	{ "symbol_errors", SYMPTOM_ERROR },
	{ "storm_errors", SYMPTOM_ERROR },
	{ "local_ack_timeout_err", SYMPTOM_RETRY },
	{ "packet_seq_err", SYMPTOM_RETRY },
	{ "implied_nak_seq_err", SYMPTOM_RETRY },
	{ "rnr_nak_retry_err", SYMPTOM_RETRY },
	{ "roce_adp_retrans", SYMPTOM_RETRY },
	{ "retrans_pkts", SYMPTOM_RETRY }, /* efa */
	{ "RetransSegs", SYMPTOM_RETRY },  /* irdma */
	{ "in_paused_us", SYMPTOM_PAUSE },
	{ "out_paused_us", SYMPTOM_PAUSE },
	{ "in_discards", SYMPTOM_PAUSE }, /* routine on a lossy priority */
	{ "port_xmit_wait", SYMPTOM_WAIT },
	{ "np_cnp_sent", SYMPTOM_CONGESTION_NOTICE },
	{ "rp_cnp_handled", SYMPTOM_CONGESTION_NOTICE },
	{ "rp_cnp_ignored", SYMPTOM_CONGESTION_NOTICE },
};

enum symptom symptom_of(const char *counter)
{
	const char *space = strrchr(counter, ' '), *name = space ? space + 1 : counter;
	const struct catalogue_row *row = catalogue_find(name);

	for (size_t i = 0; i < COUNT_OF(symptoms); i++)
		if (text_equal(symptoms[i].name, name))
			return symptoms[i].symptom;
	return row && row->table == TABLE_ERROR ? SYMPTOM_ERROR : SYMPTOM_NONE;
}

/*
 * Takes whole numbers only, since a netdev's percentages and error ratios are no counters. A
 * counter above INT64_MAX has json-c's type double; see json_new_u64().
 */
static void add_counters(json_object *out, const char *prefix, json_object *object)
{
	struct json_object_iter member;
	char name[TEXT_SIZE];

	if (!json_object_is_type(object, json_type_object))
		return;
	json_object_object_foreachC (object, member) {
		TEXT_FORMAT(name, "%s%s", prefix, member.key);
		if (json_object_is_type(member.val, json_type_int) ||
		    number_of(object, member.key) > INT64_MAX)
			json_object_object_add(out, name, json_object_get(member.val));
	}
}

json_object *counters_of_port(json_object *port)
{
	json_object *out = json_object_new_object(), *netdev, *pause;
	char prefix[TEXT_SIZE];

	add_counters(out, "", member_of(port, "counters"));
	add_counters(out, "", member_of(port, "other_counters"));
	FOR_EACH_ROW (netdev, port, "netdevs") {
		TEXT_FORMAT(prefix, "%s ", text_of(netdev, "name"));
		add_counters(out, prefix, netdev);
		FOR_EACH_ROW (pause, netdev, "pause") {
			TEXT_FORMAT(prefix, "%s %s ", text_of(netdev, "name"),
				    text_of(pause, "name"));
			add_counters(out, prefix, pause);
		}
	}
	return out;
}

bool counter_is_saturated(json_object *port, const char *counter)
{
	char list[TEXT_SIZE + 2], item[TEXT_SIZE];

	TEXT_FORMAT(list, ",%s,", text_of(port, "saturated"));
	TEXT_FORMAT(item, ",%s,", counter);
	return strstr(list, item) != NULL;
}
