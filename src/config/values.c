/* The values that are one word or one list; rules.c has the others. */
#include "config/values.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "model/device.h"

#define LIST_SEPARATORS ", \t"
#define UDP_ADDRESS "([_0-9a-z][-_.0-9a-z]*|\\[[-_.:%0-9a-z]+])(:[0-9]+)?"

void add_review_item(const struct value_context *context, enum review_subject subject,
		     const char *text)
{
	struct settings *settings = context->settings;

	if (context->origin != FROM_DEFAULTS && *text)
		*ARRAY_APPEND(settings->to_review, settings->review_count) =
			(struct review_item){ context->key, xstrdup(context->location), subject,
					      xstrdup(text) };
}

static void clear_text(void *field)
{
	free(*(char **)field);
	*(char **)field = NULL;
}

static bool parse_path(void *field, char *text, const struct value_context *context)
{
	if (!*text)
		return fail(context->error, "the path is empty");
	if (strlen(text) >= PATH_MAX / 2)
		return fail(context->error, "the path is longer than %d bytes", PATH_MAX / 2 - 1);
	clear_text(field);
	*(char **)field = xstrdup(text);
	return true;
}

/* The result always names its transport: net-snmp would try a bare path as a TCP host too. */
static bool parse_socket(void *field, char *text, const struct value_context *context)
{
	static const char *const transports[] = { "unix:", "tcp:", "tcp6:" };
	const size_t longest = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1;
	const char *transport = NULL;

	for (size_t i = 0; i < COUNT_OF(transports) && !transport; i++)
		if (!strncasecmp(text, transports[i], strlen(transports[i])))
			transport = transports[i];
	if (!transport && text[strcspn(text, ":/")] == ':')
		return fail(context->error, "\"%.200s\" is not a path, unix:PATH or tcp:HOST:PORT",
			    text);
	text += transport ? strlen(transport) : 0;
	if (!*text || strlen(text) > longest)
		return fail(context->error, "a socket's address has 1 to %zu bytes", longest);
	clear_text(field);
	*(char **)field = xasprintf("%s%s", transport ? transport : transports[0], text);
	return true;
}

char *udp_address(const char *typed)
{
	bool has_transport = word_matches(typed, "udp(6|v6|ipv6)?:.*");
	const char *address = has_transport ? strchr(typed, ':') + 1 : typed;
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	uint64_t number;

	if (!word_matches(address, UDP_ADDRESS) || word_matches(address, "tcp6?:.*") ||
	    (word_matches(port, "[0-9]+") &&
	     (!parse_decimal(port, &number) || !number || number > UINT16_MAX)))
		return NULL;
	bool is_ipv6 = *address == '[' || (has_transport && !word_matches(typed, "udp:.*"));

	return xasprintf("%s:%s", is_ipv6 ? "udp6" : "udp", address);
}

static bool parse_listen(void *field, char *text, const struct value_context *context)
{
	char **all = field;

	for (const char *word; (word = strtok_r(text, LIST_SEPARATORS, &text));) {
		char *address = udp_address(word), *before = *all;

		if (!address)
			return fail(
				context->error,
				"\"%.200s\" is no UDP address, such as 161, 10.0.0.5:161 or [::1]:161",
				word);
		*all = xasprintf("%s%s%s", before ? before : "", before ? "," : "", address);
		free(before);
		free(address);
	}
	return true;
}

static bool parse_bounded_duration(void *field, char *text, const struct value_context *context)
{
	msec_t *duration = field;

	if (!parse_duration(text, duration))
		return fail(context->error,
			    "\"%.200s\" is not a duration; write it like 500ms, 1.5s, 10m or 1h",
			    text);
	if (*duration < context->min || *duration > context->max)
		return fail(context->error, "%.200s is not between %s and %s", text,
			    format_duration(context->min).text, format_duration(context->max).text);
	return true;
}

static bool parse_count(void *field, char *text, const struct value_context *context)
{
	uint64_t count;

	if (!parse_decimal(text, &count) || count > (uint64_t)context->max)
		return fail(context->error, "\"%.200s\" is not a whole number from 0 to %" PRId64,
			    text, context->max);
	*(uint32_t *)field = (uint32_t)count;
	return true;
}

static bool parse_switch(void *field, char *text, const struct value_context *context)
{
	*(bool *)field = word_matches(text, "on|yes|true|1");
	return *(bool *)field || word_matches(text, "off|no|false|0") ||
	       fail(context->error, "\"%.200s\" is neither on nor off", text);
}

static bool parse_xid_policy(void *field, char *text, const struct value_context *context)
{
	bool as_plugin = !strcasecmp(text, "device-plugin");

	*(enum xid_policy *)field = as_plugin ? XID_POLICY_DEVICE_PLUGIN : XID_POLICY_CATALOGUE;
	return as_plugin || !strcasecmp(text, "catalogue") ||
	       fail(context->error, "\"%.200s\" is neither catalogue nor device-plugin", text);
}

static bool parse_routing(void *field, char *text, const struct value_context *context)
{
	*(bool *)field = !strcasecmp(text, "adaptive");
	return *(bool *)field || !strcasecmp(text, "static") ||
	       fail(context->error, "\"%.200s\" is neither static nor adaptive", text);
}

static void clear_pattern(void *field)
{
	pattern_clear(field);
}

/* An empty pattern would match everything; here it lets a flag undo the file's patterns. */
static bool parse_counter_pattern(void *field, char *text, const struct value_context *context)
{
	add_review_item(context, NAME_OF_COUNTER, text);
	return !*text || pattern_add(field, text, context->error);
}

static bool parse_device_pattern(void *field, char *text, const struct value_context *context)
{
	add_review_item(context, NAME_OF_DEVICE, text);
	return !*text || pattern_add_names(field, text, context->error);
}

static bool parse_port_pattern(void *field, char *text, const struct value_context *context)
{
	add_review_item(context, NAME_OF_PORT, text);
	return !*text || pattern_add_names(field, text, context->error);
}

static void clear_kinds(void *field)
{
	*(uint32_t *)field = 0;
}

bool parse_alarm_kinds(const char *list, uint32_t *kinds, struct error *error)
{
	char *copy = xstrdup(list), *text = copy;
	bool ok = true;

	for (const char *word; ok && (word = strtok_r(text, LIST_SEPARATORS, &text));) {
		uint32_t named = strcasecmp(word, "all") ? 0 : EVERY_ALARM_KIND;
		char choices[TEXT_SIZE] = "all";

		for (enum alarm_kind kind = ALARM_LINK; kind < ALARM_KIND_END; kind++) {
			TEXT_APPEND(choices, ", %s", alarm_kind_name(kind));
			if (!strcasecmp(word, alarm_kind_name(kind)))
				named = 1U << kind;
		}
		ok = named ||
		     fail(error, "\"%.200s\" is no alarm kind; they are %s", word, choices);
		if (named == 1U << ALARM_GPU)
			named = alarm_kinds_of(SCOPE_GPU);
		if (named == 1U << ALARM_FABRIC)
			named = alarm_kinds_of(SCOPE_FABRIC);
		/* "none" is a kind that no rule raises, so it adds nothing. */
		*kinds |= named & EVERY_ALARM_KIND;
	}
	free(copy);
	return ok;
}

static bool parse_kinds(void *field, char *text, const struct value_context *context)
{
	return parse_alarm_kinds(text, field, context->error);
}

static void clear_numbers(void *field)
{
	struct numbers *numbers = field;

	free(numbers->values);
	*numbers = (struct numbers){ 0 };
}

static bool parse_numbers(void *field, char *text, const struct value_context *context)
{
	struct numbers *numbers = field;

	for (char *word; (word = strtok_r(text, LIST_SEPARATORS, &text));)
		if (!parse_count(ARRAY_APPEND(numbers->values, numbers->count), word, context))
			return false;
	return true;
}

static void clear_gpus(void *field)
{
	struct expected_gpus *gpus = field;

	free(gpus->addresses);
	*gpus = (struct expected_gpus){ 0 };
}

static bool parse_gpus(void *field, char *text, const struct value_context *context)
{
	struct expected_gpus *gpus = field;
	size_t listed = 0;

	clear_gpus(gpus);
	if (!parse_count(&gpus->count, strsep(&text, " \t"), context))
		return false;
	for (const char *word; text && (word = strtok_r(text, LIST_SEPARATORS, &text));) {
		if (!is_pci_address(word))
			return fail(context->error,
				    "\"%.200s\" is not a PCI address, such as 0000:1b:00.0", word);
		text_format(*ARRAY_APPEND(gpus->addresses, listed), PCI_ADDRESS_SIZE, "%s", word);
	}
	return !listed || listed == gpus->count ||
	       fail(context->error, "give the addresses of all %u GPUs, or of none", gpus->count);
}

const struct value_type path_value = { "PATH", parse_path, clear_text, false };
const struct value_type socket_value = { "SOCKET", parse_socket, clear_text, false };
const struct value_type listen_value = { "ADDRESS,...", parse_listen, clear_text, true };
const struct value_type duration_value = { "DURATION", parse_bounded_duration, NULL, false };
const struct value_type count_value = { "NUMBER", parse_count, NULL, false };
const struct value_type switch_value = { "on|off", parse_switch, NULL, false };
const struct value_type routing_value = { "static|adaptive", parse_routing, NULL, false };
const struct value_type counter_pattern_value = { "PATTERN", parse_counter_pattern, clear_pattern,
						  true };
const struct value_type device_pattern_value = { "PATTERN", parse_device_pattern, clear_pattern,
						 true };
const struct value_type port_pattern_value = { "PATTERN", parse_port_pattern, clear_pattern, true };
const struct value_type xid_policy_value = { "POLICY", parse_xid_policy, NULL, false };
const struct value_type kinds_value = { "all|KIND,...", parse_kinds, clear_kinds, true };
const struct value_type numbers_value = { "NUMBER,...", parse_numbers, clear_numbers, true };
const struct value_type gpus_value = { "NUMBER [PCI,...]", parse_gpus, clear_gpus, false };
