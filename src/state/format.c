#include "state/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

#define MAGIC "rdma-snmp-state "

struct field {
	size_t offset, size;
	uint64_t least, most; /* both 0 for text */
};

/* clang-format off */
#define AT(type, member) offsetof(struct type, member), sizeof(((struct type *)NULL)->member)
#define TEXT(type, member) { AT(type, member), 0, 0 }
#define NUMBER(type, member, least, most) { AT(type, member), least, most }
#define FLAG(type, member) NUMBER(type, member, 0, 1)
#define ANY32(type, member) NUMBER(type, member, 0, UINT32_MAX)
#define ANY63(type, member) NUMBER(type, member, 0, INT64_MAX)
#define FINDING(type) \
	NUMBER(type, finding.key.scope, SCOPE_HOST, SCOPE_END - 1), \
	ANY32(type, finding.key.subject), \
	NUMBER(type, finding.key.kind, ALARM_LINK, ALARM_KIND_END - 1), \
	TEXT(type, finding.key.counter), \
	TEXT(type, finding.key.variant), \
	NUMBER(type, finding.severity, HEALTH_OK, HEALTH_UNKNOWN), \
	TEXT(type, finding.entity), \
	TEXT(type, finding.text), \
	ANY32(type, finding.facts[0]), ANY32(type, finding.facts[1]), ANY32(type, finding.facts[2])

static const struct field host_fields[] = {
	TEXT(saved_state, boot_id),
	NUMBER(saved_state, last_device_index, 0, MAX_DEVICE_INDEX),
	ANY32(saved_state, last_alarm_id),
	ANY32(saved_state, last_sequence),
	ANY63(saved_state, events_suppressed),
	ANY63(saved_state, events_dropped),
	ANY32(saved_state, unreported_throttled),
};

static const struct field device_fields[] = {
	NUMBER(saved_device, index, 1, MAX_DEVICE_INDEX),
	TEXT(saved_device, key),
	TEXT(saved_device, name),
	FLAG(saved_device, virtual_function),
	FLAG(saved_device, expected),
};

static const struct field card_fields[] = {
	NUMBER(saved_card, index, 1, MAX_DEVICE_INDEX),
	TEXT(saved_card, guid),
	NUMBER(saved_card, role, DEVICE_CARD, DEVICE_ACCELERATOR),
	FLAG(saved_card, origin_unknown),
};

static const struct field port_fields[] = {
	NUMBER(saved_port, index, PORTS_PER_INDEX, INT32_MAX),
	FLAG(saved_port, seen_active),
	ANY32(saved_port, best_speed),
};

static const struct field gpu_fields[] = {
	NUMBER(saved_gpu, index, 1, INT32_MAX),
	TEXT(saved_gpu, identity.uuid),
	TEXT(saved_gpu, identity.name),
	TEXT(saved_gpu, identity.pci_address),
	FLAG(saved_gpu, expected),
	FLAG(saved_gpu, last_xid.known),
	ANY32(saved_gpu, last_xid.number),
	ANY63(saved_gpu, last_xid.time.monotonic),
	ANY63(saved_gpu, last_xid.time.wall),
};

static const struct field latch_fields[] = {
	NUMBER(gpu_latch, gpu_index, 1, INT32_MAX),
	ANY32(gpu_latch, part.gpu_instance),
	ANY32(gpu_latch, part.compute_instance),
	FLAG(gpu_latch, confined),
	NUMBER(gpu_latch, cause, GPU_XID, GPU_LOST),
	ANY32(gpu_latch, xid),
	ANY32(gpu_latch, later_xid),
};

static const struct field gpu_baseline_fields[] = {
	NUMBER(gpu_baseline, gpu_index, 1, INT32_MAX),
	ANY32(gpu_baseline, nvlinks),
	ANY32(gpu_baseline, contained_ecc),
};

static const struct field alarm_fields[] = {
	NUMBER(alarm, id, 1, UINT32_MAX),
	FLAG(alarm, notified),
	ANY63(alarm, raised.monotonic),
	ANY63(alarm, raised.wall),
	FINDING(alarm),
};

static const struct field event_fields[] = {
	NUMBER(event, sequence, 1, UINT32_MAX),
	ANY32(event, alarm_id),
	NUMBER(event, type, EVENT_RAISE, EVENT_RESET),
	NUMBER(event, delivery, DELIVERY_QUEUED, DELIVERY_DROPPED),
	ANY63(event, time.monotonic),
	ANY63(event, time.wall),
	FINDING(event),
};

static const struct field id_fields[] = {
	NUMBER(saved_id, number, 1, UINT32_MAX),
};

static const struct field run_fields[] = {
	FLAG(saved_run, stopped),
};

static const struct field count_fields[] = {
	NUMBER(saved_count, scope, SCOPE_DEVICE, SCOPE_PORT),
	ANY32(saved_count, subject),
	TEXT(saved_count, counter),
	NUMBER(saved_count, window, 0, INT64_MAX / 4),
	NUMBER(saved_count, from, 0, INT64_MAX / 4),
	NUMBER(saved_count, to, 0, INT64_MAX / 4),
	NUMBER(saved_count, amount, 0, UINT64_MAX),
};

static const struct field silence_fields[] = {
	NUMBER(silence, id, 1, INT32_MAX),
	ANY32(silence, kinds),
	TEXT(silence, pattern),
	TEXT(silence, reason),
	NUMBER(silence, end.monotonic, 0, INT64_MAX / 4),
	NUMBER(silence, end.wall, 0, INT64_MAX / 4),
	NUMBER(silence, duration, 1, LONGEST_SILENCE),
	FLAG(silence, by_wall_clock),
};

#define LIST(fields, array, count) \
	fields, COUNT_OF(fields), offsetof(struct saved_state, array), offsetof(struct saved_state, count), \
	sizeof(*((struct saved_state *)NULL)->array)

static const struct record_type {
	const char *name;
	const struct field *fields;
	size_t field_count;
	size_t array, count, size; /* where `saved_state` keeps them; size 0 for itself */
	size_t limit;
	bool ascending; /* by the first field */
} record_types[] = {
	{ "host",   host_fields, COUNT_OF(host_fields), 0, 0, 0, 1,           false },
	{ "device", LIST(device_fields, devices, device_count),  MAX_DEVICES, true },
	{ "card",   LIST(card_fields, cards, card_count),        MAX_DEVICES, true },
	{ "port",   LIST(port_fields, ports, port_count),        SIZE_MAX,    true },
	{ "gpu",    LIST(gpu_fields, gpus, gpu_count),           MAX_SAVED_GPUS, true },
	{ "latch",  LIST(latch_fields, gpu_latches, gpu_latch_count), SIZE_MAX, false },
	{ "gpu-baseline", LIST(gpu_baseline_fields, gpu_baselines, gpu_baseline_count), MAX_SAVED_GPUS, true },
	{ "alarm",  LIST(alarm_fields, alarms, alarm_count),     SIZE_MAX,    true },
	{ "log",    LIST(event_fields, log, log_count),          LOG_SIZE,    true },
	{ "queue",  LIST(event_fields, queue, queue_count),      QUEUE_LIMIT, false },
	{ "unwatched", LIST(id_fields, unwatched, unwatched_count), QUEUE_LIMIT + LOG_SIZE, true },
	{ "outdated",  LIST(id_fields, outdated, outdated_count),   SIZE_MAX, true },
	{ "run",       LIST(run_fields, runs, run_count),             1,        false },
	{ "silence",   LIST(silence_fields, silences, silence_count), MAX_SILENCES, true },
	{ "baseline",  LIST(count_fields, baselines, baseline_count), SIZE_MAX, false },
	{ "rise",      LIST(count_fields, rises, rise_count),         SIZE_MAX, false },
};
/* clang-format on */

/* The arrays of `struct saved_state` differ in type, so their pointers are copied as bytes. */
static char *get_array(const struct saved_state *saved, const struct record_type *type,
		       size_t *count)
{
	char *array = (char *)saved;

	*count = 1;
	if (type->size) {
		memcpy(&array, (const char *)saved + type->array, sizeof(array));
		memcpy(count, (const char *)saved + type->count, sizeof(*count));
	}
	return array;
}

static char *add_record(struct saved_state *saved, const struct record_type *type)
{
	size_t count;
	char *array = get_array(saved, type, &count);

	if (!type->size)
		return array;
	array = xinsert(array, count, type->size, count);
	memcpy((char *)saved + type->array, &array, sizeof(array));
	memcpy((char *)saved + type->count, &(size_t){ count + 1 }, sizeof(count));
	return array + count * type->size;
}

void saved_state_clear(struct saved_state *saved)
{
	size_t count;

	FOR_EACH (type, record_types, COUNT_OF(record_types))
		if (type->size)
			free(get_array(saved, type, &count));
	*saved = (struct saved_state){ 0 };
}

static bool is_text(const struct field *field)
{
	return !field->most;
}

static uint64_t get_number(const char *record, const struct field *field)
{
	const void *at = record + field->offset;

	if (field->size == sizeof(uint64_t))
		return *(const uint64_t *)at;
	if (field->size == sizeof(uint32_t))
		return *(const uint32_t *)at;
	return *(const bool *)at;
}

static bool set_field(char *record, const struct field *field, const char *text)
{
	void *at = record + field->offset;
	uint64_t number;

	if (is_text(field)) {
		text_copy(at, field->size, text);
		return text_equal(at, text);
	}
	if (!parse_decimal(text, &number) || number < field->least || number > field->most)
		return false;
	if (field->size == sizeof(uint64_t))
		*(uint64_t *)at = number;
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)at = (uint32_t)number;
	else
		*(bool *)at = number;
	return true;
}

static void format_record(FILE *out, const struct record_type *type, const char *record)
{
	fputs(type->name, out);
	FOR_EACH (field, type->fields, type->field_count) {
		if (is_text(field)) {
			fprintf(out, "\t%s", record + field->offset);
			continue;
		}
		uint64_t number = get_number(record, field);

		/* A clock set before 1970 must not make the file unreadable. */
		fprintf(out, "\t%" PRIu64, number <= field->most ? number : field->least);
	}
	fputc('\n', out);
}

char *state_format(const struct saved_state *saved, size_t *size)
{
	char *text = NULL;
	FILE *out = open_memstream(&text, size);

	if (!out)
		abort();
	fprintf(out, MAGIC "%d\n", STATE_VERSION);
	FOR_EACH (type, record_types, COUNT_OF(record_types)) {
		size_t count;
		const char *array = get_array(saved, type, &count);

		for (size_t i = 0; i < count; i++)
			format_record(out, type, array + i * type->size);
	}
	fputs("end\n", out);
	fclose(out);
	return text;
}

static bool parse_record(char *line, struct saved_state *saved, struct error *error)
{
	const char *name = strsep(&line, "\t");
	const struct record_type *type = record_types;
	size_t count;

	while (!text_equal(type->name, name))
		if (++type == record_types + COUNT_OF(record_types))
			return fail(error, "unknown record \"%.40s\"", name);
	char *record = add_record(saved, type);

	for (size_t i = 0; i < type->field_count; i++)
		if (!line || !set_field(record, &type->fields[i], strsep(&line, "\t")))
			return fail(error, "field %zu of this %s is wrong", i + 1, name);
	if (line)
		return fail(error, "this %s has too many fields", name);
	get_array(saved, type, &count);
	if (count > type->limit)
		return fail(error, "more than %zu %s records", type->limit, name);
	if (type->ascending && count > 1 &&
	    get_number(record, type->fields) <= get_number(record - type->size, type->fields))
		return fail(error, "this %s is out of order", name);
	return true;
}

/* Raises and clears have an alarm's kind, and other events have none. */
static bool event_is_possible(const struct event *event)
{
	return (event->finding.key.kind == ALARM_NONE) == (event->type > EVENT_CLEAR);
}

/* What the fields can't check one by one. */
static bool check_whole(const struct saved_state *saved, struct error *error)
{
	bool fine = !saved->device_count ||
		    saved->devices[saved->device_count - 1].index <= saved->last_device_index;

	fine &= !saved->log_count ||
		saved->log[saved->log_count - 1].sequence <= saved->last_sequence;
	for (size_t i = 0; i < saved->alarm_count; i++)
		fine &= saved->alarms[i].finding.key.kind != ALARM_NONE;
	for (size_t i = 0; i < saved->log_count; i++)
		fine &= event_is_possible(&saved->log[i]);
	for (size_t i = 0; i < saved->queue_count; i++)
		fine &= event_is_possible(&saved->queue[i]);
	return fine || fail(error, "its records contradict each other");
}

static bool parse_lines(char *text, struct saved_state *saved, struct error *error)
{
	const char *header = strsep(&text, "\n");
	uint64_t version;

	if (!text_starts(header, MAGIC) || !parse_decimal(header + strlen(MAGIC), &version))
		return fail(error, "it is not a state file");
	if (version != STATE_VERSION)
		return fail(error, "it has format %" PRIu64 ", and this release reads format %d",
			    version, STATE_VERSION);
	for (size_t number = 2; text && *text; number++) {
		if (text_equal(text, "end\n"))
			return check_whole(saved, error);
		if (!parse_record(strsep(&text, "\n"), saved, error))
			return fail_at(error, "line %zu", number);
	}
	return fail(error, "it is cut short");
}

bool state_parse(char *text, size_t size, struct saved_state *saved, struct error *error)
{
	*saved = (struct saved_state){ 0 };
	if (strlen(text) != size)
		return fail(error, "it is not text");
	if (parse_lines(text, saved, error))
		return true;
	saved_state_clear(saved);
	return false;
}
