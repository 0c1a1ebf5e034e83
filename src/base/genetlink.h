/*
 * Requests to a generic netlink family, such as "devlink" or "ethtool". The kernel runs the driver
 * within the request, so it can hang: call from a pool.
 */
#pragma once

#include <libmnl/libmnl.h>

struct genetlink_request {
	const char *family;
	uint8_t version, command;
	bool is_dump;
	/* Adds the request's attributes, a few hundred bytes at most. May be NULL. */
	void (*put)(struct nlmsghdr *request, void *context);
	/* Gets each message of the answer. */
	void (*take)(const struct nlmsghdr *answer, void *context);
	void *context;
};

/* Returns 0 or an errno value: EPROTONOSUPPORT if the kernel has no such family. */
int genetlink_ask(const struct genetlink_request *request);

/*
 * Each sets `found[type]`, for the types below `count`, to the attribute or to NULL. A `nest` that
 * is NULL has none.
 */
void genetlink_parse(const struct nlmsghdr *answer, const struct nlattr **found, size_t count);
void genetlink_parse_nested(const struct nlattr *nest, const struct nlattr **found, size_t count);

/* False if the attribute is NULL, or is not an unsigned number of 8, 16, 32 or 64 bits. */
bool genetlink_number(const struct nlattr *attribute, uint64_t *value);
/* "" if the attribute is NULL, or is not text. */
const char *genetlink_text(const struct nlattr *attribute);
