#include "base/genetlink.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <stdalign.h>

/* The kernel makes no message of a dump larger than this. */
#define BUFFER_SIZE 32768

struct attribute_table {
	const struct nlattr **found;
	size_t count;
};

static int take_attribute(const struct nlattr *attribute, void *context)
{
	const struct attribute_table *table = context;
	uint16_t type = mnl_attr_get_type(attribute);

	if (type < table->count)
		table->found[type] = attribute;
	return MNL_CB_OK;
}

static struct attribute_table empty_table(const struct nlattr **found, size_t count)
{
	for (size_t type = 0; type < count; type++)
		found[type] = NULL;
	return (struct attribute_table){ found, count };
}

void genetlink_parse(const struct nlmsghdr *answer, const struct nlattr **found, size_t count)
{
	struct attribute_table table = empty_table(found, count);

	mnl_attr_parse(answer, GENL_HDRLEN, take_attribute, &table);
}

void genetlink_parse_nested(const struct nlattr *nest, const struct nlattr **found, size_t count)
{
	struct attribute_table table = empty_table(found, count);

	if (nest)
		mnl_attr_parse_nested(nest, take_attribute, &table);
}

bool genetlink_number(const struct nlattr *attribute, uint64_t *value)
{
	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case sizeof(uint8_t):
		*value = mnl_attr_get_u8(attribute);
		return true;
	case sizeof(uint16_t):
		*value = mnl_attr_get_u16(attribute);
		return true;
	case sizeof(uint32_t):
		*value = mnl_attr_get_u32(attribute);
		return true;
	case sizeof(uint64_t):
		*value = mnl_attr_get_u64(attribute);
		return true;
	default:
		return false;
	}
}

const char *genetlink_text(const struct nlattr *attribute)
{
	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
		return "";
	return mnl_attr_get_str(attribute);
}

static int take_answer(const struct nlmsghdr *answer, void *context)
{
	const struct genetlink_request *request = context;

	request->take(answer, request->context);
	return MNL_CB_OK;
}

/* An acknowledgement and the end of a dump both start with a status; libmnl ignores the dump's. */
static int take_status(const struct nlmsghdr *answer, void *context)
{
	const int *status = mnl_nlmsg_get_payload(answer);

	(void)context;
	errno = mnl_nlmsg_get_payload_len(answer) < sizeof(*status) ? EBADMSG : -*status;
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

static int exchange(struct mnl_socket *socket, uint16_t family_id, struct genetlink_request request)
{
	mnl_cb_t endings[NLMSG_MIN_TYPE] = {
		[NLMSG_ERROR] = take_status, [NLMSG_DONE] = take_status
	};
	alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	int status = MNL_CB_OK;

	message->nlmsg_type = family_id;
	message->nlmsg_flags = NLM_F_REQUEST | (request.is_dump ? NLM_F_DUMP : NLM_F_ACK);
	header->cmd = request.command;
	header->version = request.version;
	if (request.put)
		request.put(message, request.context);
	if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0)
		return errno;
	while (status == MNL_CB_OK) {
		ssize_t size = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		if (size < 0)
			return errno;
		status = mnl_cb_run2(buffer, (size_t)size, 0, 0, take_answer, &request, endings,
				     NLMSG_MIN_TYPE);
	}
	return status == MNL_CB_STOP ? 0 : errno;
}

struct family {
	const char *name;
	uint64_t id;
};

static void put_family_name(struct nlmsghdr *request, void *context)
{
	const struct family *family = context;

	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, family->name);
}

static void take_family_id(const struct nlmsghdr *answer, void *context)
{
	struct family *family = context;
	const struct nlattr *found[CTRL_ATTR_FAMILY_ID + 1];

	genetlink_parse(answer, found, MNL_ARRAY_SIZE(found));
	genetlink_number(found[CTRL_ATTR_FAMILY_ID], &family->id);
}

int genetlink_ask(const struct genetlink_request *request)
{
	/* A family's number changes when its module is reloaded, so it is never kept. */
	struct family family = { .name = request->family };
	struct genetlink_request resolve = { .version = 1,
					     .command = CTRL_CMD_GETFAMILY,
					     .put = put_family_name,
					     .take = take_family_id,
					     .context = &family };
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	int error;

	if (!socket)
		return errno;
	error = exchange(socket, GENL_ID_CTRL, resolve);
	if (error == ENOENT)
		error = EPROTONOSUPPORT;
	else if (!error)
		error = exchange(socket, (uint16_t)family.id, *request);
	mnl_socket_close(socket);
	return error;
}
