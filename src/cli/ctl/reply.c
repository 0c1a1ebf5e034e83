#include "cli/ctl/reply.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/output.h"
#include "control/protocol.h"

#define REPLY_LIMIT ((size_t)256 << 20)
#define POLL_INTERVAL_US 20000

int ask_socket(int fd, const char *request, msec_t deadline, json_object **reply)
{
	char *line = NULL;
	int error = control_send(fd, request, deadline);

	*reply = NULL;
	if (!error)
		error = control_receive(fd, REPLY_LIMIT, deadline, &line);
	if (error)
		return error;
	*reply = json_parse(line);
	free(line);
	return *reply ? 0 : EBADMSG;
}

static void explain(const struct options *options, int error, struct no_reply *why)
{
	const char *folder = options->settings->state_dir;

	if (error == ENOENT || error == ECONNREFUSED || error == ENOTDIR) {
		why->kind = DAEMON_NOT_RUNNING;
		fail(&why->error,
		     "rdma-snmpd is not running: nothing listens on %s/" CONTROL_SOCKET, folder);
	} else if (error == EACCES || error == EPERM) {
		why->kind = DAEMON_NO_PERMISSION;
		fail(&why->error,
		     "only root and rdma-snmpd's user may open %s/" CONTROL_SOCKET "; try sudo",
		     folder);
	} else {
		why->kind = DAEMON_NO_ANSWER;
		fail(&why->error, "rdma-snmpd gives no answer on %s/" CONTROL_SOCKET, folder);
		if (error == ETIMEDOUT)
			TEXT_APPEND(why->error.text, " within %s",
				    format_duration(options->timeout).text);
		else
			TEXT_APPEND(why->error.text, " (%s)", strerror(error));
	}
}

json_object *ask_daemon(const struct options *options, const char *command, const char *argument,
			struct no_reply *why)
{
	char request[CONTROL_REQUEST_LIMIT];
	json_object *reply = NULL;
	int fd, error = control_connect(options->settings->state_dir, &fd);

	TEXT_FORMAT(request, "%d %s %s", CONTROL_VERSION, command, argument ? argument : "");
	if (!error) {
		error = ask_socket(fd, request, clock_now() + options->timeout, &reply);
		close(fd);
	}
	why->kind = DAEMON_REFUSED;
	if (error)
		explain(options, error, why);
	else if (member_of(reply, "error"))
		fail(&why->error, "%s", text_of(reply, "error"));
	else if (number_of(reply, "version") != CONTROL_VERSION)
		fail(&why->error,
		     "rdma-snmpd speaks another version of the control protocol; restart it after an upgrade");
	else
		return reply;
	json_object_put(reply);
	return NULL;
}

json_object *ask_or_quit(const struct options *options, const char *command, const char *argument)
{
	struct no_reply why;
	json_object *reply = ask_daemon(options, command, argument, &why);

	if (!reply)
		quit(EXIT_FAILED, "%s", why.error.text);
	return reply;
}

json_object *ask_until(const struct options *options, const char *command, const char *argument,
		       bool (*is_done)(json_object *reply))
{
	msec_t deadline = clock_now() + options->timeout;

	for (;;) {
		usleep(POLL_INTERVAL_US);
		json_object *reply = ask_or_quit(options, command, argument);

		if (is_done(reply) || clock_now() >= deadline)
			return reply;
		json_object_put(reply);
	}
}

json_object *member_of(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static json_object *typed_member(json_object *object, const char *key, json_type type)
{
	json_object *member = member_of(object, key);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *text_of(json_object *object, const char *key)
{
	json_object *text = typed_member(object, key, json_type_string);

	return text ? json_object_get_string(text) : "";
}

uint64_t number_of(json_object *object, const char *key)
{
	return json_u64(member_of(object, key));
}

bool flag_of(json_object *object, const char *key)
{
	return json_object_get_boolean(typed_member(object, key, json_type_boolean));
}

struct number_text local_time_of(json_object *object, const char *key)
{
	struct number_text out = { "" };
	struct tm parts = { 0 };

	if (strptime(text_of(object, key), "%Y-%m-%dT%H:%M:%SZ", &parts)) {
		time_t seconds = timegm(&parts);

		if (localtime_r(&seconds, &parts))
			strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S %Z", &parts);
	}
	return out;
}

size_t count_of(json_object *object, const char *list)
{
	json_object *rows = typed_member(object, list, json_type_array);

	return rows ? json_object_array_length(rows) : 0;
}

json_object *row_of(json_object *object, const char *list, size_t position)
{
	if (position >= count_of(object, list))
		return NULL;
	return json_object_array_get_idx(member_of(object, list), position);
}

json_object *row_named(json_object *object, const char *list, const char *name)
{
	json_object *row;

	FOR_EACH_ROW (row, object, list)
		if (text_equal(text_of(row, "name"), name))
			break;
	return row;
}

json_object *device_of(json_object *status, json_object *port)
{
	uint64_t index = number_of(port, "device_index");
	json_object *device;

	FOR_EACH_ROW (device, status, "devices")
		if (number_of(device, "index") == index)
			break;
	return device;
}
