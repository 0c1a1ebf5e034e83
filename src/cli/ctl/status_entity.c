/* status NAME: picks one port, device or GPU from a report, and prints every key that it has. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status.h"
#include "control/protocol.h"
#include "view/json_put.h"

#define VALUE_COLUMN 36
#define STEP 2

static void add_member(json_object *out, const char *key, json_object *value)
{
	json_object_object_add(out, key, json_object_get(value));
}

static bool is_gpu_named(json_object *gpu, const char *name)
{
	char by_index[NAME_SIZE];

	TEXT_FORMAT(by_index, "gpu/%" PRIu64, number_of(gpu, "index"));
	return text_equal(name, by_index) || text_equal(name, text_of(gpu, "uuid"));
}

/* Each of these adds what it picks to `out`, and the entities' names as keys to `names`. */
static void pick_gpu(json_object *status, const char *name, json_object *out, json_object *names)
{
	json_object *gpu, *instance;

	FOR_EACH_ROW (gpu, status, "gpus")
		if (is_gpu_named(gpu, name))
			break;
	add_member(out, "gpu", gpu);
	if (gpu)
		put_flag(names, text_of(gpu, "uuid"), true);
	FOR_EACH_ROW (instance, gpu, "instances")
		put_flag(names, text_of(instance, "uuid"), true);
}

/* A port comes with its device, and a device with its ports. */
static void pick_device(json_object *status, const char *name, json_object *out, json_object *names)
{
	json_object *ports = put_list(out, "ports"), *port;
	json_object *device = row_named(status, "devices", name);

	FOR_EACH_ROW (port, status, "ports") {
		json_object *its_device = device_of(status, port);

		if (!text_equal(name, text_of(port, "name")) &&
		    !text_equal(name, text_of(its_device, "name")))
			continue;
		device = its_device;
		json_object_array_add(ports, json_object_get(port));
		put_flag(names, text_of(port, "name"), true);
	}
	add_member(out, "device", device);
	if (device)
		put_flag(names, text_of(device, "name"), true);
}

/* A silence of the whole host has the empty pattern, which matches every name. */
static bool covers_any(json_object *silence, json_object *names)
{
	struct json_object_iter name;

	json_object_object_foreachC (names, name)
		if (text_has_match(name.key, text_of(silence, "pattern")))
			return true;
	return false;
}

json_object *status_of_entity(json_object *status, const char *name)
{
	json_object *out = control_reply(), *names = json_object_new_object(), *row;

	add_member(out, "note", member_of(status, "note"));
	pick_device(status, name, out, names);
	pick_gpu(status, name, out, names);
	if (!json_object_object_length(names))
		quit(EXIT_FAILED,
		     "there is no port, device or GPU \"%.100s\"; see rdma-snmpctl status%s%s",
		     name, member_of(status, "note") ? ". " : "", text_of(status, "note"));

	json_object *alarms = put_list(out, "alarms"), *silences = put_list(out, "silences");

	FOR_EACH_ROW (row, status, "alarms")
		if (member_of(names, text_of(row, "entity")))
			json_object_array_add(alarms, json_object_get(row));
	FOR_EACH_ROW (row, status, "silences")
		if (covers_any(row, names))
			json_object_array_add(silences, json_object_get(row));
	json_object_put(names);
	return out;
}

/* Leaves out what is not known. Each row of a list is printed under the list's key. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the report, which is a few levels */
static void print_member(const char *key, json_object *value, int indent)
{
	struct json_object_iter member;
	char label[TEXT_SIZE];

	TEXT_FORMAT(label, "%*s%s", indent, "", key);
	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			print_member(key, json_object_array_get_idx(value, i), indent);
	} else if (json_object_is_type(value, json_type_object)) {
		if (!indent)
			output_end_line();
		if (json_object_object_length(value))
			output_item(BOLD, label, 0, "%s", "");
		json_object_object_foreachC (value, member)
			print_member(member.key, member.val, indent + STEP);
	} else if (value) {
		size_t column = MIN(VALUE_COLUMN, output_width() / 2);
		const char *text = json_object_get_string(value);
		bool fits = output_length(label) < column;

		if (!fits)
			output_text("%s", label);
		output_item(PLAIN, fits ? label : "", column, "%s", text);
	}
}

void status_print_entity(json_object *entity)
{
	size_t alarms = count_of(entity, "alarms");
	json_object *alarm;

	if (member_of(entity, "note"))
		output_text("%s", text_of(entity, "note"));
	output_text("%zu alarm%s", alarms, plural(alarms));
	FOR_EACH_ROW (alarm, entity, "alarms")
		status_print_alarm(alarm);
	print_silences(entity);
	print_member("port", member_of(entity, "ports"), 0);
	print_member("device", member_of(entity, "device"), 0);
	print_member("gpu", member_of(entity, "gpu"), 0);
}
