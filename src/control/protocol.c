#include "control/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "view/snapshot_json.h"

#define BACKLOG 128

typedef int socket_step(int fd, const struct sockaddr_un *address);

static int start_listening(int fd, const struct sockaddr_un *address)
{
	/* The state folder is locked, so a socket that is there is a dead daemon's. */
	unlink(address->sun_path);
	/* Linux gives the file this mode, so there is no moment in which others can open it. */
	return fchmod(fd, 0600) || bind(fd, (const struct sockaddr *)address, sizeof(*address)) ||
	       listen(fd, BACKLOG);
}

static int start_talking(int fd, const struct sockaddr_un *address)
{
	return connect(fd, (const struct sockaddr *)address, sizeof(*address));
}

static int open_socket(const char *state_dir, socket_step *start, int *fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t room = sizeof(address.sun_path);
	int folder = -1, error = 0;

	*fd = -1;
	if ((size_t)snprintf(address.sun_path, room, "%s/" CONTROL_SOCKET, state_dir) >= room) {
		folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (folder < 0)
			return errno;
		snprintf(address.sun_path, room, "/proc/self/fd/%d/" CONTROL_SOCKET, folder);
	}
	int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (opened < 0 || start(opened, &address))
		error = errno;
	if (!error)
		*fd = opened;
	else if (opened >= 0)
		close(opened);
	if (folder >= 0)
		close(folder);
	return error;
}

int control_listen(const char *state_dir, int *fd)
{
	return open_socket(state_dir, start_listening, fd);
}

int control_connect(const char *state_dir, int *fd)
{
	return open_socket(state_dir, start_talking, fd);
}

static bool wait_until_ready(int fd, short events, msec_t deadline)
{
	struct pollfd input = { .fd = fd, .events = events };
	msec_t left;

	while ((left = deadline - clock_now()) > 0)
		if (poll(&input, 1, (int)MIN(left, HOURS)) > 0)
			return true;
	return false;
}

static int send_all(int fd, const char *bytes, size_t size, msec_t deadline)
{
	while (size) {
		ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent >= 0) {
			bytes += sent;
			size -= (size_t)sent;
		} else if (errno != EAGAIN) {
			return errno;
		} else if (!wait_until_ready(fd, POLLOUT, deadline)) {
			return ETIMEDOUT;
		}
	}
	return 0;
}

int control_send(int fd, const char *line, msec_t deadline)
{
	int error = send_all(fd, line, strlen(line), deadline);

	return error ? error : send_all(fd, "\n", 1, deadline);
}

int control_receive(int fd, size_t limit, msec_t deadline, char **line)
{
	size_t size = 0, room = 0;
	char *text = NULL;
	int error = 0;

	while (!error) {
		if (size == limit) {
			error = EMSGSIZE;
			break;
		}
		if (size == room) {
			room = MIN(MAX(room * 2, 4096), limit);
			text = xreallocarray(text, room, 1);
		}
		ssize_t got = recv(fd, text + size, room - size, MSG_DONTWAIT);
		char *end = got > 0 ? memchr(text + size, '\n', (size_t)got) : NULL;

		if (end) {
			*end = '\0';
			*line = text;
			return 0;
		}
		if (got > 0)
			size += (size_t)got;
		else if (!got || errno != EAGAIN)
			error = got ? errno : ECONNRESET;
		else if (!wait_until_ready(fd, POLLIN, deadline))
			error = ETIMEDOUT;
	}
	free(text);
	return error;
}

json_object *control_reply(void)
{
	json_object *reply = json_object_new_object();

	put_number(reply, "version", CONTROL_VERSION);
	return reply;
}
