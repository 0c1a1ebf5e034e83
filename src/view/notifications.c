/* Which notification an event is, and what it carries. No Counter64: v1 sinks would drop it. */
#include "view/table.h"

struct object {
	uint32_t arcs[5];
	uint32_t length; /* 0 for no object */
	enum smi_type type;
	bool of_subject; /* a column, in the row of the alarm's subject; else a scalar */
};

/* clang-format off */
#define EVENT_OBJECT(number, type) { { PORT_MIB, OBJECTS, 11, number }, 4, type, false }
#define COLUMN_OF(module, table, number, type) { { module, OBJECTS, table, 1, number }, 5, type, true }

#define EVENT_COUNTER   EVENT_OBJECT(6, SMI_OCTETS)
#define EVENT_VALUE     EVENT_OBJECT(7, SMI_GAUGE)
#define EVENT_LIMIT     EVENT_OBJECT(8, SMI_GAUGE)
#define EVENT_WINDOW    EVENT_OBJECT(9, SMI_GAUGE)
#define DEVICE_STATUS   COLUMN_OF(PORT_MIB, 2, 3, SMI_INTEGER)
#define PORT_STATE      COLUMN_OF(PORT_MIB, 3, 6, SMI_INTEGER)
#define PORT_PHYS_STATE COLUMN_OF(PORT_MIB, 3, 7, SMI_INTEGER)
#define PORT_SPEED      COLUMN_OF(PORT_MIB, 3, 8, SMI_GAUGE)
#define GPU_FACT(number) { { GPU_MIB, OBJECTS, 4, number }, 4, SMI_GAUGE, false }
#define UNDELIVERABLE   { { FABRIC_MIB, OBJECTS, 1, 11 }, 4, SMI_GAUGE, false }

/* A text is the key's counter; the numbers are the finding's facts, in their order. */
static const struct notification {
	uint32_t module, number; /* the number of its clear is the next */
	struct object objects[FACT_COUNT + 1];
} raises[] = {
	[ALARM_LINK]       = { PORT_MIB,   1,  { PORT_STATE, PORT_PHYS_STATE } },
	[ALARM_FLAP]       = { PORT_MIB,   3,  { PORT_STATE, EVENT_VALUE, EVENT_WINDOW } },
	[ALARM_SPEED]      = { PORT_MIB,   5,  { PORT_SPEED, EVENT_LIMIT } },
	[ALARM_THRESHOLD]  = { PORT_MIB,   7,  { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT, EVENT_WINDOW } },
	[ALARM_SATURATION] = { PORT_MIB,   9,  { EVENT_COUNTER } },
	[ALARM_DEVICE]     = { PORT_MIB,   11, { DEVICE_STATUS } },
	[ALARM_PORTS]      = { PORT_MIB,   13, { EVENT_VALUE, EVENT_LIMIT } },
	[ALARM_GPU]        = { GPU_MIB,    1,  { GPU_FACT(1), GPU_FACT(2), GPU_FACT(3) } },
	[ALARM_FABRIC]     = { FABRIC_MIB, 1,  { UNDELIVERABLE } },
};

static const struct notification test = { .module = PORT_MIB, .number = 15 };
static const struct notification suppressed = { PORT_MIB, 16, { EVENT_VALUE } };

static const struct column common_objects[] = {
	FIELD(1, SMI_GAUGE,   event, sequence),
	FIELD(2, SMI_GAUGE,   event, alarm_id),
	FIELD(3, SMI_INTEGER, event, finding.severity),
	FIELD(4, SMI_OCTETS,  event, finding.entity),
	FIELD(5, SMI_OCTETS,  event, finding.text),
};
/* clang-format on */

static const struct notification *notification_of(const struct event *event)
{
	if (event->type == EVENT_TEST)
		return &test;
	if (event->type == EVENT_SUPPRESSED)
		return &suppressed;
	return &raises[event->finding.key.kind];
}

struct oid view_notification_oid(const struct event *event)
{
	const struct notification *notification = notification_of(event);
	uint32_t number = notification->number + (event->type == EVENT_CLEAR);

	return (struct oid){ { notification->module, NOTIFICATIONS, number }, 3 };
}

static void name_varbind(const struct object *object, const struct event *event,
			 struct varbind *out)
{
	out->type = object->type;
	out->name.length = 0;
	for (size_t i = 0; i < object->length; i++)
		oid_append(&out->name, object->arcs[i]);
	oid_append(&out->name, object->of_subject ? event->finding.key.subject : 0);
}

size_t view_notification_varbinds(const struct event *event, struct varbind out[MAX_VARBINDS])
{
	const struct notification *notification = notification_of(event);
	const struct view_clock timeless = { 0 };
	const uint32_t *fact = event->finding.facts;
	size_t count = 0;

	for (; count < COUNT_OF(common_objects); count++) {
		const struct column *column = &common_objects[count];

		name_varbind(&(struct object)EVENT_OBJECT(column->number, column->type), event,
			     &out[count]);
		column->read((const char *)event + column->offset, timeless, &out[count]);
	}
	for (size_t i = 0; i < COUNT_OF(notification->objects) && notification->objects[i].length;
	     i++, count++) {
		name_varbind(&notification->objects[i], event, &out[count]);
		if (out[count].type == SMI_OCTETS)
			cell_text(event->finding.key.counter, timeless, &out[count]);
		else
			out[count].number = *fact++;
	}
	return count;
}
