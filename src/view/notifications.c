/* Which notification an event is, and what it carries.  */
#include "view/table.h"

/* clang-format off */
static const struct column common_objects[] = {
	FIELD(1, SMI_GAUGE,   event, sequence),
	FIELD(2, SMI_GAUGE,   event, alarm_id),
	FIELD(3, SMI_INTEGER, event, finding.severity),
	FIELD(4, SMI_OCTETS,  event, finding.entity),
	FIELD(5, SMI_OCTETS,  event, finding.text),
};
static const struct column clear_object = FIELD(10, SMI_INTEGER, event, clear_reason);
/* clang-format on */

static const struct notification *notification_of(const struct event *event)
{
	if (event->type == EVENT_TEST)
		return &test_notification;
	if (event->type == EVENT_SUPPRESSED)
		return &suppressed_notification;
	if (event->type == EVENT_RESET)
		return &reset_notification;
	return &alarm_kinds[event->finding.key.kind].raise;
}

struct oid view_notification_oid(const struct event *event)
{
	const struct notification *notification = notification_of(event);
	uint32_t number = notification->number + (event->type == EVENT_CLEAR);

	return (struct oid){ { notification->module, NOTIFICATIONS, number }, 3 };
}

static void name_varbind(struct notification_object object, const struct event *event,
			 struct varbind *out)
{
	out->type = object.type;
	out->name = (struct oid){ { object.module, OBJECTS, object.table }, 3 };
	if (object.is_column)
		oid_append(&out->name, 1);
	oid_append(&out->name, object.number);
	oid_append(&out->name, object.is_column ? event->finding.key.subject : 0);
}

static void read_event_object(const struct column *column, const struct event *event,
			      struct varbind *out)
{
	const struct notification_object object = { PORT_MIB, EVENT_OBJECTS, column->number,
						    column->type, false };

	name_varbind(object, event, out);
	column->read((const char *)event + column->offset, out);
}

size_t view_notification_varbinds(const struct event *event, struct varbind out[MAX_VARBINDS])
{
	const struct notification *notification = notification_of(event);
	const uint32_t *fact = event->finding.facts;
	size_t count = 0;

	for (; count < COUNT_OF(common_objects); count++)
		read_event_object(&common_objects[count], event, &out[count]);
	for (size_t i = 0; i < COUNT_OF(notification->objects) && notification->objects[i].module;
	     i++, count++) {
		name_varbind(notification->objects[i], event, &out[count]);
		if (out[count].type == SMI_OCTETS)
			cell_text(event->finding.key.counter, &out[count]);
		else
			out[count].number = *fact++;
	}
	if (event->type == EVENT_CLEAR)
		read_event_object(&clear_object, event, &out[count++]);
	return count;
}
