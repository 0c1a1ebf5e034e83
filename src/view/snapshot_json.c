#include "view/snapshot_json.h"

#include "view/json_parts.h"

void silence_json(const struct silence *silence, json_object *out)
{
	char kinds[TEXT_SIZE];

	silence_kinds(silence, kinds, sizeof(kinds));
	put_number(out, "id", silence->id);
	put_text(out, "pattern", silence->pattern);
	put_text(out, "kinds", kinds);
	put_text(out, "reason", silence->reason);
	put_time(out, "end", silence->end);
}

static void describe_host(const struct snapshot *snapshot, json_object *out)
{
	put_health(out, &snapshot->health);
	put_number(out, "alarm_count", snapshot->alarm_count);
	put_number(out, "events_queued", snapshot->events_queued);
	put_number(out, "events_suppressed", snapshot->events_suppressed);
	put_number(out, "events_throttled", snapshot->events_throttled);
	put_number(out, "events_dropped", snapshot->events_dropped);

	json_object *silences = put_list(out, "silences"), *alarms = put_list(out, "alarms");

	FOR_EACH (silence, snapshot->silences, snapshot->silence_count)
		silence_json(silence, add_row(silences));
	FOR_EACH (alarm, snapshot->alarms, snapshot->alarm_count)
		snapshot_json_alarm(alarm, add_row(alarms));
}

void snapshot_json_status(const struct snapshot *snapshot, json_object *out)
{
	describe_host(snapshot, out);
	put_number(out, "ports_active", snapshot->ports_active);
	put_number(out, "ports_counted", snapshot->ports_counted);
	ports_json(snapshot, out);
	gpu_json(snapshot, out);
	fabric_json(&snapshot->fabric, out);
}

static void describe_finding(const struct finding *finding, struct moment time, json_object *out)
{
	put_time(out, "time", time);
	put_text(out, "kind", alarm_kind_name(finding->key.kind));
	put_text(out, "severity", health_name(finding->severity));
	put_text(out, "entity", finding->entity);
	put_text(out, "text", finding->text);
}

void snapshot_json_alarm(const struct alarm *alarm, json_object *out)
{
	put_number(out, "id", alarm->id);
	put_flag(out, "silenced", alarm->silenced);
	describe_finding(&alarm->finding, alarm->raised, out);
}

static void describe_event(const struct event *event, json_object *out)
{
	static const char *const types[] = {
		[EVENT_RAISE] = "raise", "clear", "test", "notice", "reset"
	};

	put_number(out, "sequence", event->sequence);
	put_text(out, "type", types[event->type]);
	put_if(out, "alarm_id", event->alarm_id, event->alarm_id != 0);
	put_text(out, "delivery", delivery_name(event->delivery));
	put_text(out, "clear_reason", clear_reason_name(event->clear_reason));
	describe_finding(&event->finding, event->time, out);
}

void snapshot_json_alarms(const struct snapshot *snapshot, json_object *out)
{
	describe_host(snapshot, out);

	json_object *events = put_list(out, "events");

	for (size_t i = 0; i < snapshot->log_count; i++)
		describe_event(&snapshot->log[i], add_row(events));
}
