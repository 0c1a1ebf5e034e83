#include "collect/netdev_list.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "ethtool/requests.h"

#define MAX_NETDEVS 16 /* of one port */

struct listed_netdev {
	struct netdev_id id;
	uint32_t speed;
};

struct update {
	struct netdev_list *list;
	size_t position; /* the ports before it have been visited */
	bool retry;
};

static bool same_id(const struct netdev_id *a, const struct netdev_id *b)
{
	return a->if_index == b->if_index && text_equal(a->name, b->name);
}

struct polled_netdev *polled_port_find(const struct polled_port *port, const struct netdev_id *id)
{
	for (size_t i = 0; i < port->set.count; i++)
		if (same_id(&port->set.netdevs[i]->row.id, id))
			return polled_netdev_at(port, i);
	return NULL;
}

struct polled_port *netdev_list_port(const struct netdev_list *list, uint32_t index)
{
	return ARRAY_FIND(&index, list->ports, list->count, compare_u32);
}

static struct listed_netdev make_listed_netdev(uint32_t if_index, const char *names, uint32_t speed)
{
	struct listed_netdev listed = { .id.if_index = if_index, .speed = speed };

	TEXT_FORMAT(listed.id.name, "%.*s", (int)strcspn(names, ","), names);
	return listed;
}

/* The counters are on the members of a bond, and else on the first of the port's interfaces. */
static size_t list_netdevs(const struct port_view *view, struct listed_netdev *listed)
{
	size_t count = 0;

	for (; view->bond && count < MIN(view->bond->member_count, MAX_NETDEVS); count++) {
		const struct bond_member *member = &view->bond->members[count];

		listed[count] = make_listed_netdev(member->if_index, member->name, member->speed);
	}
	if (!view->bond && view->info->if_index)
		listed[count++] = make_listed_netdev(view->info->if_index, view->info->interfaces,
						     view->link->speed);
	ARRAY_SORT(listed, count, compare_u32);
	return count;
}

static bool list_is_unchanged(const struct polled_port *port, const struct listed_netdev *listed,
			      size_t count)
{
	bool same = count == port->listed_count;

	for (size_t i = 0; i < count && same; i++)
		same = same_id(&port->listed[i], &listed[i].id);
	return same;
}

static void free_netdevs(struct netdev_set set)
{
	for (size_t i = 0; i < set.count; i++) {
		if (set.netdevs[i])
			netdev_free(set.netdevs[i]);
		free(set.netdevs[i]);
	}
	free(set.netdevs);
}

/* From `old` if it is there, even under another name, so that its totals carry on. */
static struct watched_netdev *take_netdev(struct netdev_set old, uint32_t if_index)
{
	for (size_t i = 0; i < old.count; i++) {
		struct watched_netdev *netdev = old.netdevs[i];

		if (netdev && netdev->row.id.if_index == if_index) {
			old.netdevs[i] = NULL;
			return netdev;
		}
	}
	return xcalloc(1, sizeof(struct polled_netdev));
}

static void set_netdevs(struct polled_port *port, const struct listed_netdev *listed, size_t count)
{
	struct netdev_set old = port->set;

	port->set = (struct netdev_set){ 0 };
	port->listed = xreallocarray(port->listed, count + 1, sizeof(*port->listed));
	port->listed_count = count;
	for (size_t i = 0; i < count; i++) {
		port->listed[i] = listed[i].id;
		if (!netdev_is_local(&listed[i].id))
			continue;
		struct watched_netdev *netdev = take_netdev(old, listed[i].id.if_index);

		netdev->row.port_index = port->index;
		netdev->row.id = listed[i].id;
		*ARRAY_APPEND(port->set.netdevs, port->set.count) = netdev;
	}
	free_netdevs(old);
}

static void drop_port(struct netdev_list *list, size_t position)
{
	struct polled_port *port = &list->ports[position];

	free_netdevs(port->set);
	free(port->listed);
	ethernet_rules_free(port->rules);
	ARRAY_REMOVE(list->ports, list->count, position);
}

/* Ports are visited by index, so those that were passed over have left. */
static struct polled_port *next_port(struct update *update, uint32_t index)
{
	struct netdev_list *list = update->list;
	size_t position = update->position++;

	while (position < list->count && list->ports[position].index < index)
		drop_port(list, position);
	if (position == list->count || list->ports[position].index != index)
		ARRAY_INSERT(list->ports, list->count, position)->index = index;
	return &list->ports[position];
}

static void update_port(void *context, const struct port_view *view, struct check *check)
{
	struct update *update = context;
	struct listed_netdev listed[MAX_NETDEVS];

	(void)check;
	/* The physical port has the cable and its counters. */
	if (view->device.info->virtual_function || role_is_duplicate(view->info->role))
		return;
	struct polled_port *port = next_port(update, view->index);
	size_t count = list_netdevs(view, listed);

	port->is_present = view->device.status == DEVICE_PRESENT;
	port->is_ethernet = view->info->layer == LAYER_ETHERNET;
	port->is_down = port->is_ethernet && view->link->state == STATE_DOWN;
	if (!list_is_unchanged(port, listed, count) || (update->retry && port->set.count < count))
		set_netdevs(port, listed, count);
	for (size_t i = 0; i < count; i++) {
		struct polled_netdev *netdev = polled_port_find(port, &listed[i].id);

		if (netdev)
			netdev->link = (struct netdev_link){ link_is_active(view->link),
							     view->last_change, listed[i].speed };
	}
}

void netdev_list_update(struct netdev_list *list, const struct host *host, bool retry)
{
	struct update update = { .list = list, .retry = retry };

	host_visit(host, (struct host_visitor){ .port = update_port, .context = &update });
	while (list->count > update.position)
		drop_port(list, list->count - 1);
}
