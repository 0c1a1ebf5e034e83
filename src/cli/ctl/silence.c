/* The commands silence and unsilence, and the list of silences in other reports. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "config/values.h"
#include "control/protocol.h"
#include "model/silence.h"

#define MATCHES_SHOWN 16

_Static_assert(CONTROL_REQUEST_LIMIT > 48 + SILENCE_PATTERN_SIZE + TEXT_SIZE,
	       "a silence fits a request");

static void print_silence(const char *label, json_object *silence)
{
	const char *pattern = text_of(silence, "pattern"), *kinds = text_of(silence, "kinds");

	output_item(BOLD, label, INDENT, "%" PRIu64 ": %s alarms of %s, until %s",
		    number_of(silence, "id"), *kinds ? kinds : "all",
		    *pattern ? pattern : "the whole host", local_time_of(silence, "end").text);
	if (member_of(silence, "reason"))
		output_item(PLAIN, "", INDENT, "%s", text_of(silence, "reason"));
}

void print_silences(json_object *report)
{
	json_object *silence;

	if (count_of(report, "silences"))
		output_end_line();
	FOR_EACH_ROW (silence, report, "silences")
		print_silence("silence", silence);
}

static void print_silenced(json_object *reply)
{
	size_t count = count_of(reply, "matches");
	char names[MATCHES_SHOWN * (ENTITY_SIZE + 2)] = "";

	print_silence("silence", member_of(reply, "silence"));
	if (!member_of(member_of(reply, "silence"), "pattern"))
		return;
	for (size_t i = 0; i < count && i < MATCHES_SHOWN; i++)
		TEXT_APPEND(names, "%s%s", i ? ", " : "",
			    json_object_get_string(row_of(reply, "matches", i)));
	if (count > MATCHES_SHOWN)
		output_text("It matches %s and %zu more.", names, count - MATCHES_SHOWN);
	else if (count)
		output_text("It matches %s.", names);
	else
		output_text(
			"It matches nothing on this host now. A pattern is a regular expression on names such as mlx5_0/1.");
}

static bool check_pattern(const char *source, struct error *error)
{
	struct pattern *pattern = NULL;

	if (strlen(source) >= SILENCE_PATTERN_SIZE)
		return fail(error, "a pattern may have %d bytes", SILENCE_PATTERN_SIZE - 1);
	if (strchr(source, ' ') || !text_is_clean(source))
		return fail(
			error,
			"\"%s\" would match no name; join several with |, and give a reason with --reason",
			source);
	bool fine = pattern_add_names(&pattern, source, error);

	pattern_clear(&pattern);
	return fine;
}

static bool make_request(const struct options *options, char *out, size_t size, struct error *error)
{
	const char *pattern = options->arguments[1] ? options->arguments[1] : "";
	const char *reason = options->reason ? options->reason : "";
	uint32_t kinds = 0;
	msec_t duration;

	if (!parse_duration(options->arguments[0], &duration) || duration < SECONDS ||
	    duration > LONGEST_SILENCE)
		return fail(error, "\"%.200s\" is no duration from 1s to %s, such as 90m or 48h",
			    options->arguments[0], format_duration(LONGEST_SILENCE).text);
	if (options->kinds && !parse_alarm_kinds(options->kinds, &kinds, error))
		return fail_at(error, "--kind");
	if (options->kinds && !kinds)
		return fail(error, "--kind names no kind of alarm");
	if (strlen(reason) >= TEXT_SIZE)
		return fail(error, "a reason may have %d bytes", TEXT_SIZE - 1);
	text_format(out, size, "%" PRId64 " %u %s %s", duration, kinds, pattern, reason);
	return check_pattern(pattern, error);
}

int run_silence(const struct options *options)
{
	char request[CONTROL_REQUEST_LIMIT];
	struct error error;

	if (!make_request(options, request, sizeof(request), &error))
		quit(EXIT_BAD_INPUT, "%s", error.text);
	output_report(options, ask_or_quit(options, "silence", request), print_silenced);
	return EXIT_FINE;
}

static void print_ended(json_object *reply)
{
	json_object *silence;

	FOR_EACH_ROW (silence, reply, "ended")
		print_silence("ended", silence);
	output_text("%s", count_of(reply, "ended")
				  ? "What is still wrong, and under no other silence, is sent now."
				  : "Nothing was silenced.");
}

int run_unsilence(const struct options *options)
{
	output_report(options, ask_or_quit(options, "unsilence", options->arguments[0]),
		      print_ended);
	return EXIT_FINE;
}
