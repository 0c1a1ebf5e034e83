#include "pci/devlink.h"

#include <errno.h>
#include <limits.h>
#include <linux/devlink.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/genetlink.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/text.h"
#include "model/capture.h"

#define MAX_REPORTERS 32

/* The headers of Linux before 5.1 lack these. */
#define CMD_HEALTH_REPORTER_GET 52
#define REPORTER_STATE_HEALTHY 0

enum attribute {
	REPORTER = 114,
	REPORTER_NAME,
	REPORTER_STATE,
	REPORTER_ERR_COUNT,
	REPORTER_RECOVER_COUNT,
	ATTRIBUTE_END,
};

/* Each of a function's ports can have a reporter of the same name, and they count as one. */
static void add_reporter(struct card_reading *reading, const char *name, struct reporter found)
{
	if (!*name || strlen(name) >= NAME_SIZE || !text_is_clean(name) || strchr(name, '/'))
		return;
	found.name = intern(name);
	for (size_t i = 0; i < reading->reporter_count; i++) {
		struct reporter *same = &reading->reporters[i];

		if (same->name == found.name) {
			same->in_error |= found.in_error;
			same->errors += found.errors;
			same->recoveries += found.recoveries;
			return;
		}
	}
	if (!found.name || reading->reporter_count == MAX_REPORTERS)
		return;
	*ARRAY_APPEND(reading->reporters, reading->reporter_count) = found;
	qsort(reading->reporters, reading->reporter_count, sizeof(found), card_name_compare);
}

static void forget_reporters(struct card_reading *reading)
{
	free(reading->reporters);
	reading->reporters = NULL;
	reading->reporter_count = 0;
}

struct query {
	const char *address;
	struct card_reading *reading;
};

static void put_device(struct nlmsghdr *request, void *context)
{
	const struct query *query = context;

	mnl_attr_put_strz(request, DEVLINK_ATTR_BUS_NAME, "pci");
	mnl_attr_put_strz(request, DEVLINK_ATTR_DEV_NAME, query->address);
}

static void take_reporter(const struct nlmsghdr *answer, void *context)
{
	const struct query *query = context;
	const struct nlattr *device[ATTRIBUTE_END], *fields[ATTRIBUTE_END];
	struct reporter found = { 0 };
	uint64_t state;

	genetlink_parse(answer, device, COUNT_OF(device));
	genetlink_parse_nested(device[REPORTER], fields, COUNT_OF(fields));
	/* Older kernels dump every device, whichever was asked for. */
	if (!text_equal(genetlink_text(device[DEVLINK_ATTR_BUS_NAME]), "pci") ||
	    !text_equal(genetlink_text(device[DEVLINK_ATTR_DEV_NAME]), query->address) ||
	    !genetlink_number(fields[REPORTER_STATE], &state) ||
	    !genetlink_number(fields[REPORTER_ERR_COUNT], &found.errors) ||
	    !genetlink_number(fields[REPORTER_RECOVER_COUNT], &found.recoveries))
		return;
	found.in_error = state != REPORTER_STATE_HEALTHY;
	add_reporter(query->reading, genetlink_text(fields[REPORTER_NAME]), found);
}

void devlink_ask_kernel(const char *address, struct card_reading *reading)
{
	struct query query = { address, reading };

	forget_reporters(reading);
	int error = genetlink_ask(&(struct genetlink_request){
		.family = DEVLINK_GENL_NAME,
		.version = DEVLINK_GENL_VERSION,
		.command = CMD_HEALTH_REPORTER_GET,
		.is_dump = true,
		.put = put_device,
		.take = take_reporter,
		.context = &query,
	});

	if (error)
		forget_reporters(reading);
	/* These say that the kernel or the driver has no reporters. */
	reading->reporters_known =
		!error || error == EPROTONOSUPPORT || error == ENODEV || error == EOPNOTSUPP;
}

static bool parse_reporter(const char *text, void *out)
{
	struct reporter *reporter = out;

	reporter->in_error = text_starts(text, "error ");
	if (!reporter->in_error && !text_starts(text, "healthy "))
		return false;
	text = scan_unsigned(strchr(text, ' ') + 1, 10, &reporter->errors);
	return text && *text == ' ' && parse_decimal(text + 1, &reporter->recoveries);
}

void devlink_read_capture(struct probe *probe, const char *function, struct card_reading *reading)
{
	struct listing files = { 0 };
	char folder[PATH_MAX];

	forget_reporters(reading);
	TEXT_FORMAT(folder, "%s/" CAPTURED_REPORTERS, function);
	int error = probe_list(probe, folder, &files);

	reading->reporters_known = !error || error == ENOENT;
	for (size_t i = 0; i < files.count; i++) {
		struct reporter found;

		if (probe_read(probe, folder, files.names[i], NULL, parse_reporter, &found))
			add_reporter(reading, files.names[i], found);
		else
			reading->reporters_known = false;
	}
	listing_clear(&files);
}
