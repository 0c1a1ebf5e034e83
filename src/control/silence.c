/* The commands that begin and end silences. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "control/commands.h"
#include "view/snapshot_json.h"

static bool parse_silence(char *text, struct silence *silence, struct error *error)
{
	const char *duration = strsep(&text, " "), *kinds = strsep(&text, " ");
	const char *pattern = strsep(&text, " ");
	uint64_t milliseconds, bits;

	if (!text || !parse_decimal(duration, &milliseconds) || !milliseconds ||
	    milliseconds > LONGEST_SILENCE || !parse_decimal(kinds, &bits) ||
	    (bits & ~(uint64_t)EVERY_ALARM_KIND) || strlen(pattern) >= sizeof(silence->pattern))
		return fail(error, "a silence is MILLISECONDS KINDS PATTERN REASON");
	silence->duration = (msec_t)milliseconds;
	silence->kinds = bits == EVERY_ALARM_KIND ? 0 : (uint32_t)bits;
	TEXT_COPY(silence->pattern, pattern);
	TEXT_COPY(silence->reason, text);
	return true;
}

struct match {
	const struct silences *silences;
	size_t position;
	json_object *names; /* as keys, so that each is there once */
};

static void try_entity(const struct match *match, enum alarm_scope scope, uint32_t subject,
		       const char *name)
{
	if (silence_names(match->silences, match->position, scope, subject, name))
		json_object_object_add(match->names, name, NULL);
}

/* So that the operator sees at once if the pattern is wider or narrower than was meant. */
static void put_matches(const struct control_call *call, uint32_t id)
{
	struct match match = { &call->target->alarms->silences, 0, json_object_new_object() };
	struct snapshot *now = collector_report(call->target->collector);
	json_object *list = put_list(call->reply, "matches");
	struct json_object_iter name;

	while (match.silences->list[match.position].id != id)
		match.position++;
	try_entity(&match, SCOPE_HOST, 0, "host");
	for (size_t i = 0; i < now->device_count; i++)
		try_entity(&match, SCOPE_DEVICE, 0, now->devices[i].info.name);
	for (size_t i = 0; i < now->port_count; i++)
		try_entity(&match, SCOPE_PORT, 0, now->ports[i].name);
	FOR_EACH (gpu, now->gpu.gpus, now->gpu.gpu_count)
		try_entity(&match, SCOPE_GPU, gpu->index, gpu->identity.uuid);
	if (now->fabric.status != FABRIC_OFF)
		try_entity(&match, SCOPE_FABRIC, 0, "fabric");
	for (size_t i = 0; i < now->alarm_count; i++) {
		const struct finding *finding = &now->alarms[i].finding;

		try_entity(&match, finding->key.scope, finding->key.subject, finding->entity);
	}
	json_object_object_foreachC (match.names, name)
		json_object_array_add(list, json_object_new_string(name.key));
	json_object_put(match.names);
	snapshot_release(now);
}

bool control_silence(struct control_call *call)
{
	struct alarms *alarms = call->target->alarms;
	char *text = xstrdup(call->argument);
	struct silence silence = { 0 };
	bool added = parse_silence(text, &silence, &call->error) &&
		     silences_add(&alarms->silences, &silence, call->now, &call->error);

	free(text);
	if (!added)
		return false;
	alarms_apply_silences(alarms);
	log_info("rdma-snmpctl has silenced %s for %s%s%s",
		 *silence.pattern ? silence.pattern : "the host",
		 format_duration(silence.duration).text, *silence.reason ? ": " : "",
		 silence.reason);
	silence_json(&silence, put_object(call->reply, "silence"));
	put_matches(call, silence.id);
	channel_expire(call->target->channel);
	return true;
}

/* A pattern may look like a number, so it is tried only if no silence has that id. */
static bool has_id(const struct silences *silences, uint64_t id)
{
	for (size_t i = 0; i < silences->count; i++)
		if (silences->list[i].id == id)
			return true;
	return false;
}

bool control_unsilence(struct control_call *call)
{
	struct alarms *alarms = call->target->alarms;
	struct silences *silences = &alarms->silences;
	json_object *ended = put_list(call->reply, "ended");
	uint64_t id;
	bool by_id = parse_decimal(call->argument, &id) && has_id(silences, id);

	for (size_t position = 0; position < silences->count;) {
		const struct silence *silence = &silences->list[position];

		if (by_id ? silence->id != id
			  : *call->argument && !text_equal(silence->pattern, call->argument)) {
			position++;
			continue;
		}
		log_info("rdma-snmpctl has ended silence %u", silence->id);
		silence_json(silence, add_row(ended));
		silences_remove(silences, position);
	}
	if (*call->argument && !json_object_array_length(ended))
		return fail(&call->error,
			    "no silence has the id or pattern \"%s\"; see rdma-snmpctl status",
			    call->argument);
	alarms_apply_silences(alarms);
	channel_expire(call->target->channel);
	return true;
}
