#include "cli/ctl/capture_netdevs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/reply.h"
#include "sysfs/discovery.h"

#define DEPTH_LIMIT 4

/* Not the rest of a bond's files, which hold addresses and keys. */
static const struct {
	const char *folder;
	const char *names[8];
} netdev_files[] = {
	{ ".",
	  { "ifindex", "dev_port", "dev_id", "phys_port_name", "speed", "operstate", "carrier" } },
	{ "bonding", { "slaves", "mode", "ad_aggregator" } },
	{ "bonding_slave", { "mii_status", "state", "ad_aggregator_id" } },
	{ "device", { NULL } },
	{ "master/device", { "driver" } },
};

/* With those that it is stacked on. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_LIMIT */
static void copy_netdev(struct sysfs_copy *copy, const char *base, const char *path, unsigned depth)
{
	char *netdev = copy_follow(copy, base, path);
	json_object *listing = netdev && depth < DEPTH_LIMIT ? copy_list(copy, netdev) : NULL, *row;

	for (size_t i = 0; netdev && i < COUNT_OF(netdev_files); i++) {
		char *folder = copy_follow(copy, netdev, netdev_files[i].folder);

		for (const char *const *name = netdev_files[i].names; folder && *name; name++)
			copy_entry(copy, folder, *name);
		free(folder);
	}
	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (!text_starts(name, "lower_"))
			continue;
		char *lower = xasprintf("class/net/%s", name + strlen("lower_"));

		copy_entry(copy, netdev, name);
		copy_netdev(copy, "", lower, depth + 1);
		free(lower);
	}
	json_object_put(listing);
	free(netdev);
}

static void copy_by_name(struct sysfs_copy *copy, const char *name)
{
	char *path = xasprintf("class/net/%s", name);

	if (*name)
		copy_netdev(copy, "", path, 0);
	free(path);
}

void capture_function_netdevs(struct sysfs_copy *copy, const char *device_folder)
{
	char *folder = copy_follow(copy, device_folder, "device/net");
	json_object *listing = folder ? copy_list(copy, folder) : NULL, *name;

	FOR_EACH_ROW (name, listing, "names")
		copy_netdev(copy, folder, json_object_get_string(name), 0);
	json_object_put(listing);
	free(folder);
}

/* Only netlink names the netdev of siw and of an e-switch's ports, so store it as RoCE does. */
static void add_own_netdev(struct sysfs_copy *copy, json_object *port, json_object *device,
			   const char *netdev)
{
	char path[PATH_MAX], line[TEXT_SIZE];
	unsigned number = (unsigned)(number_of(port, "index") % PORTS_PER_INDEX);

	TEXT_FORMAT(path, CLASS_FOLDER "/%s/ports/%u", text_of(device, "name"), number);
	char *folder = copy_follow(copy, "", path);

	if (!folder)
		return;
	char *table = copy_follow(copy, folder, "gid_attrs/ndevs");

	TEXT_FORMAT(path, "%s%s/0", table ? table : folder, table ? "" : "/gid_attrs/ndevs");
	/* An entry that can't be read has been copied as an empty file. */
	if (table)
		unlinkat(copy->folder, path, 0);
	snprintf(line, sizeof(line), "%s\n", netdev);
	copy_add_file(copy, path, line);
	free(table);
	free(folder);
}

void capture_port_netdevs(struct sysfs_copy *copy, json_object *port, json_object *device)
{
	json_object *bond = member_of(port, "bond"), *member;
	const char *interfaces = text_of(port, "interfaces");
	char *names = xstrdup(interfaces), *rest = names;

	for (const char *name; (name = strsep(&rest, ","));)
		copy_by_name(copy, name);
	copy_by_name(copy, text_of(bond, "name"));
	FOR_EACH_ROW (member, bond, "members")
		copy_by_name(copy, text_of(member, "name"));
	if (*interfaces && text_equal(text_of(port, "link_layer"), "ethernet"))
		add_own_netdev(copy, port, device, names);
	free(names);
}
