#include "cli/ctl/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/ctl/reply.h"
#include "control/protocol.h"
#include "view/snapshot_json.h"

#define NEVER INT64_MAX

static _Noreturn void serve(const struct worker *worker, int fd)
{
	int null_fd = open("/dev/null", O_RDWR);
	char *request;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Whoever reads our output from a pipe waits until every writer has gone. */
	for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
		dup2(null_fd, standard);
	while (!control_receive(fd, PATH_MAX + NAME_MAX, NEVER, &request)) {
		json_object *reply = control_reply();

		worker->answer(worker->context, request, reply);
		control_send(fd, json_line(reply), NEVER);
		json_object_put(reply);
		free(request);
		if (worker->idle)
			worker->idle(worker->context, fd);
	}
	_exit(EXIT_FINE);
}

static int start(struct worker *worker)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;
	pid_t pid = fork();
	int error = errno;

	if (!pid) {
		close(ends[0]);
		serve(worker, ends[1]);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error;
	}
	worker->pid = pid;
	worker->fd = ends[0];
	return 0;
}

int worker_ask(struct worker *worker, const char *request, msec_t deadline, json_object **reply)
{
	int error = worker->pid ? 0 : start(worker);

	*reply = NULL;
	if (!error)
		error = ask_socket(worker->fd, request, deadline, reply);
	if (error)
		worker_abandon(worker);
	return error;
}

void worker_abandon(struct worker *worker)
{
	if (!worker->pid)
		return;
	kill(worker->pid, SIGKILL);
	close(worker->fd);
	worker->pid = 0;
	/* This reaps those abandoned earlier; one that hangs in the kernel dies only later. */
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
}
