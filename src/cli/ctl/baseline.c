/* The baseline command: the expect-* settings that describe this host as it is now. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status.h"
#include "config/values.h"
#include "control/protocol.h"
#include "view/json_put.h"

#define VALUE_SIZE 4096

struct quoted_pattern {
	char text[4 * ENTITY_SIZE + 4];
};

/*
 * A quoted pattern that matches only this name. Special characters become \xNN, so that the parser
 * takes none for a quote, and settings_review() none for a glob.
 */
static struct quoted_pattern pattern_for(const char *name)
{
	struct quoted_pattern out = { "\"^" };

	for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
		if (isalnum(*c) || strchr("_/-", *c))
			TEXT_APPEND(out.text, "%c", *c);
		else
			TEXT_APPEND(out.text, "\\x%02x", *c);
	}
	TEXT_APPEND(out.text, "$\"");
	return out;
}

/* Adds a line to the list `settings` or `warnings`. */
__attribute__((format(printf, 3, 4))) static void add_line(json_object *out, const char *list,
							   const char *format, ...)
{
	char line[VALUE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	text_vformat(line, sizeof(line), format, arguments);
	va_end(arguments);
	json_object_array_add(member_of(out, list), json_object_new_string(line));
}

static bool is_physical(json_object *port)
{
	return text_equal(text_of(port, "role"), port_role_name(ROLE_PHYSICAL));
}

static void add_ports(const struct settings *settings, json_object *status, json_object *out)
{
	size_t active = 0;
	json_object *port;

	FOR_EACH_ROW (port, status, "ports") {
		const char *name = text_of(port, "name");
		uint64_t speed = number_of(port, "speed_mbps");

		if (!is_physical(port) || !text_starts(text_of(port, "state"), "active"))
			continue;
		active++;
		if (pattern_matches(settings->ignore_ports, name))
			continue;
		/* A line for each port, so that the alarm on a missing card names it. */
		add_line(out, "settings", "expect-up %s", pattern_for(name).text);
		if (speed)
			add_line(out, "settings", "expect-speed %" PRIu64 "%c %s",
				 speed % 1000 ? speed : speed / 1000, speed % 1000 ? 'M' : 'G',
				 pattern_for(name).text);
	}
	if (active)
		add_line(out, "settings", "expect-ports %zu", active);
	else
		add_line(out, "warnings", "no physical port is active, so none is expected");
}

/* A settings file has no escapes, and takes curly quotes for plain ones. */
static bool can_be_quoted(const char *text)
{
	return !text_has_match(text, "[^[:print:]]|\"");
}

static void add_firmware(json_object *status, json_object *device, json_object *out)
{
	const char *name = text_of(device, "name"), *version = text_of(device, "firmware");
	json_object *port;

	FOR_EACH_ROW (port, status, "ports")
		if (is_physical(port) &&
		    number_of(port, "device_index") == number_of(device, "index"))
			break;
	if (!port || !*version ||
	    !text_equal(text_of(device, "status"), device_status_name(DEVICE_PRESENT)))
		return;
	if (is_firmware_version(version) && can_be_quoted(version))
		add_line(out, "settings", "expect-firmware \"%s\" %s", version,
			 pattern_for(name).text);
	else
		add_line(out, "warnings", "%s: expect-firmware can't take the version \"%s\"", name,
			 version);
}

static void add_gpus(const struct settings *settings, json_object *status, json_object *out)
{
	uint64_t found = number_of(status, "gpus_found"), located = 0;
	char addresses[MAX_GPUS * PCI_ADDRESS_SIZE] = "";
	json_object *gpu;

	/* So that the alarm on a missing GPU names it. */
	FOR_EACH_ROW (gpu, status, "gpus")
		if (*text_of(gpu, "pci_address"))
			TEXT_APPEND(addresses, "%c%s", located++ ? ',' : ' ',
				    text_of(gpu, "pci_address"));
	if (found)
		add_line(out, "settings", "expect-gpus %" PRIu64 "%s", found,
			 located == found ? addresses : "");
	else if (settings->gpu && !member_of(status, "gpus_found"))
		add_line(out, "warnings", "the GPUs can't be counted now, so none is expected");
}

static void add_health(json_object *status, json_object *out)
{
	json_object *alarm;

	if (!member_of(status, "daemon"))
		add_line(out, "warnings", "%s", text_of(status, "note"));
	else if (!count_of(status, "alarms") &&
		 colour_of_health(text_of(status, "health")) == YELLOW)
		add_line(out, "warnings", "this host is not ok: %s", text_of(status, "reason"));
	FOR_EACH_ROW (alarm, status, "alarms")
		add_line(out, "warnings", "this host has an alarm, so it may be a bad model: %s",
			 text_of(alarm, "text"));
}

int run_baseline(const struct options *options)
{
	json_object *status = status_fetch(options), *out = control_reply(), *row;

	put_list(out, "settings");
	put_list(out, "warnings");
	add_health(status, out);
	add_ports(options->settings, status, out);
	FOR_EACH_ROW (row, status, "devices")
		add_firmware(status, row, out);
	add_gpus(options->settings, status, out);
	if (options->json) {
		output_json(out, false);
	} else {
		printf("# rdma-snmpctl baseline on %s, %s\n", text_of(status, "host"),
		       text_of(status, "time"));
		FOR_EACH_ROW (row, out, "settings")
			puts(json_object_get_string(row));
	}
	FOR_EACH_ROW (row, out, "warnings")
		print_error("warning: %s", json_object_get_string(row));
	json_object_put(out);
	json_object_put(status);
	return EXIT_FINE;
}
