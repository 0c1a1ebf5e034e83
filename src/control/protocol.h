/*
 * What rdma-snmpctl and the daemon say to each other, one request for each connection.
 *
 * A request is a line: "VERSION COMMAND[ ARGUMENT]". The reply is a line of JSON: an object with
 * "version", and with "error" if the request was refused.
 */
#pragma once

#include <json.h>

#include "base/clock.h"

/* Raise it when a member changes its meaning or leaves. A new one needs no new version. */
#define CONTROL_VERSION 1
#define CONTROL_SOCKET "control"
#define CONTROL_REQUEST_LIMIT 512

/* Each of these returns 0 or an errno value. The sockets don't block. */
int control_listen(const char *state_dir, int *fd);
int control_connect(const char *state_dir, int *fd);

/* Adds the newline. ETIMEDOUT at the deadline. */
int control_send(int fd, const char *line, msec_t deadline);
/* The caller frees the line, which has lost its newline. ECONNRESET if the peer leaves first. */
int control_receive(int fd, size_t limit, msec_t deadline, char **line);

/* An object that has only the version. */
json_object *control_reply(void);
