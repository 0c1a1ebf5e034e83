#include "control/server.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "base/thread.h"
#include "control/protocol.h"
#include "view/snapshot_json.h"

/* Any more wait in the kernel's queue. */
#define CLIENT_LIMIT 16
#define REQUEST_WITHIN (2 * SECONDS)
#define REPLY_WITHIN (10 * SECONDS)
/* With no descriptor to accept it by, a waiting client would make the loop spin. */
#define ACCEPT_PAUSE (1 * SECONDS)

struct control {
	struct control_target target;
	char *path;
	int listener, wakeup_fd;
	msec_t paused_until;
	atomic_int client_count;

	pthread_mutex_t lock;
	pthread_cond_t carried_out;
	struct client *waiting; /* for the loop */
};

struct client {
	struct control *control;
	int fd;
	const struct control_command *command;
	struct control_call call;
	struct client *next;
	bool carried_out, succeeded;
};

struct control *control_open(const struct settings *settings, const struct snmp_config *snmp_config,
			     struct collector *collector, struct channel *channel,
			     const struct loop *loop)
{
	struct control *control = xcalloc(1, sizeof(*control));
	int error = control_listen(settings->state_dir, &control->listener);

	control->target = (struct control_target){
		.collector = collector,
		.alarms = host_alarms(collector_host(collector)),
		.channel = channel,
		.agentx = xstrdup(settings->agentx),
		.sysfs = xstrdup(settings->sysfs),
		.started = clock_now(),
		.listen = settings->listen ? xstrdup(settings->listen) : NULL,
		.snmp_config = snmp_config,
	};
	control->path = xasprintf("%s/" CONTROL_SOCKET, settings->state_dir);
	control->wakeup_fd = loop->wakeup_fd;
	pthread_mutex_init(&control->lock, NULL);
	condition_init(&control->carried_out);
	if (error)
		log_warning(
			"cannot listen on %s: %s; monitoring goes on, but rdma-snmpctl can't reach it",
			control->path, strerror(error));
	return control;
}

void control_close(struct control *control)
{
	if (control->listener >= 0)
		unlink(control->path);
}

static void run_commands(struct control *control, struct moment now)
{
	pthread_mutex_lock(&control->lock);
	for (struct client *client; (client = control->waiting);) {
		control->waiting = client->next;
		client->call.now = now;
		client->succeeded = client->command->run(&client->call);
		client->carried_out = true;
		pthread_cond_broadcast(&control->carried_out);
	}
	pthread_mutex_unlock(&control->lock);
}

static bool run_on_loop(struct client *client)
{
	struct control *control = client->control;

	pthread_mutex_lock(&control->lock);
	client->next = control->waiting;
	control->waiting = client;
	wakeup_signal(control->wakeup_fd);
	while (!client->carried_out)
		pthread_cond_wait(&control->carried_out, &control->lock);
	pthread_mutex_unlock(&control->lock);
	return client->succeeded;
}

/* The socket's mode 0600 already keeps other users out, but somebody may change that mode. */
static bool is_trusted(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (!peer.uid || peer.uid == geteuid());
}

static bool carry_out(struct client *client, char *request)
{
	struct error *error = &client->call.error;
	const char *first = strsep(&request, " "), *name = strsep(&request, " ");
	uint64_t version;

	if (!is_trusted(client->fd))
		return fail(error, "only root and the daemon's user may ask");
	if (!parse_decimal(first, &version) || !name)
		return fail(error, "a request is VERSION COMMAND [ARGUMENT]");
	if (version != CONTROL_VERSION)
		return fail(
			error,
			"rdma-snmpd " PACKAGE_VERSION
			" speaks version %d of the control protocol, not %s; restart it after an upgrade",
			CONTROL_VERSION, first);
	client->command = control_command_find(name);
	if (!client->command)
		return fail(error, "rdma-snmpd " PACKAGE_VERSION " has no command \"%s\"", name);
	client->call.argument = request ? request : "";
	return client->command->on_loop ? run_on_loop(client) : client->command->run(&client->call);
}

static void answer(struct client *client, char *request)
{
	json_object *reply = client->call.reply = control_reply();

	if (!carry_out(client, request))
		put_text(reply, "error", client->call.error.text);
	control_send(client->fd, json_line(reply), clock_now() + REPLY_WITHIN);
	json_object_put(reply);
#ifdef M_TRIM_THRESHOLD
	/* A large host's report is megabytes in small pieces, which free() would keep. */
	malloc_trim(0);
#endif
}

static void drop_client(struct client *client)
{
	struct control *control = client->control;

	close(client->fd);
	free(client);
	if (control->client_count-- == CLIENT_LIMIT)
		wakeup_signal(control->wakeup_fd);
}

static void *serve(void *argument)
{
	struct client *client = argument;
	char *request;

	if (!control_receive(client->fd, CONTROL_REQUEST_LIMIT, clock_now() + REQUEST_WITHIN,
			     &request)) {
		answer(client, request);
		free(request);
	}
	drop_client(client);
	return NULL;
}

static void accept_client(struct control *control, msec_t now)
{
	int fd = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0) {
		if (errno != EAGAIN && errno != ECONNABORTED)
			control->paused_until = now + ACCEPT_PAUSE;
		return;
	}
	struct client *client = xcalloc(1, sizeof(*client));

	*client = (struct client){ .control = control, .fd = fd, .call.target = &control->target };
	control->client_count++;
	if (thread_start(NULL, "control", serve, client))
		drop_client(client);
}

static bool can_accept(const struct control *control, struct schedule *schedule)
{
	return control->client_count < CLIENT_LIMIT &&
	       (!control->paused_until || schedule_reached(schedule, control->paused_until));
}

void control_run(struct control *control, struct loop *loop)
{
	if (can_accept(control, &loop->schedule) && loop_readable(loop, control->listener))
		accept_client(control, loop->schedule.now.monotonic);
	run_commands(control, loop->schedule.now);
}
