/* The repaired command: says which alarms that has ended, and what is still wrong. */
#include <inttypes.h>

#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"

#define INDENT 10

static void print_outcome(json_object *reply)
{
	size_t remaining = count_of(reply, "remaining");
	json_object *alarm;

	FOR_EACH_ROW (alarm, reply, "ended")
		output_text("Ended alarm %" PRIu64 " (%s) of %s.", number_of(alarm, "id"),
			    text_of(alarm, "kind"), text_of(alarm, "entity"));
	output_text("%s counts afresh. %s", text_of(reply, "repaired"),
		    remaining ? "This is still wrong, so its alarm stays:" : "It has no alarm.");
	FOR_EACH_ROW (alarm, reply, "remaining")
		output_item(colour_of_health(text_of(alarm, "severity")),
			    text_of(alarm, "severity"), INDENT, "%s", text_of(alarm, "text"));
}

int run_repaired(const struct options *options)
{
	struct no_reply why;
	json_object *reply = ask_daemon(options, "repaired", options->arguments[0], &why);

	if (!reply)
		return print_error("%s", why.error.text);
	bool still_wrong = count_of(reply, "remaining") > 0;

	if (options->json)
		output_json(reply, false);
	else
		print_outcome(reply);
	json_object_put(reply);
	return still_wrong ? EXIT_FAILED : EXIT_FINE;
}
