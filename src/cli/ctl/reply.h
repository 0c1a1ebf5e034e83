/* Requests to the daemon's control socket, and accessors for the JSON of its replies. */
#pragma once

#include <json.h>

#include "base/number.h"
#include "cli/ctl/commands.h"

enum no_reply_cause {
	DAEMON_NOT_RUNNING,
	DAEMON_NO_PERMISSION,
	DAEMON_NO_ANSWER,
	DAEMON_REFUSED, /* it did answer, with an error or in another version */
};

struct no_reply {
	enum no_reply_cause kind;
	struct error error;
};

/* The reply, which the caller releases; or NULL, with `why` set. `argument` may be NULL. */
json_object *ask_daemon(const struct options *options, const char *command, const char *argument,
			struct no_reply *why);
json_object *ask_or_quit(const struct options *options, const char *command, const char *argument);
/* Repeats that until a reply `is_done` or the timeout ends, and returns the last reply. */
json_object *ask_until(const struct options *options, const char *command, const char *argument,
		       bool (*is_done)(json_object *reply));
/* Sends a request and parses the reply. Returns 0 or an errno value. */
int ask_socket(int fd, const char *request, msec_t deadline, json_object **reply);

/* A member that is missing, null or of another type gives NULL, "", 0 or false. */
json_object *member_of(json_object *object, const char *key);
const char *text_of(json_object *object, const char *key);
uint64_t number_of(json_object *object, const char *key);
bool flag_of(json_object *object, const char *key);
struct number_text local_time_of(json_object *object, const char *key);
size_t count_of(json_object *object, const char *list);
/* NULL past the end. */
json_object *row_of(json_object *object, const char *list, size_t position);
/* NULL if no row has that name. */
json_object *row_named(json_object *object, const char *list, const char *name);

#define FOR_EACH_ROW(row, object, list) \
	for (size_t row##_at = 0; ((row) = row_of(object, list, row##_at)); row##_at++)

/* A port's device in a status report. */
json_object *device_of(json_object *status, json_object *port);

/* The silences of a report, if it has any. */
void print_silences(json_object *report);
