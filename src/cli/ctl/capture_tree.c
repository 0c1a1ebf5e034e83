#include "cli/ctl/capture_tree.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/reply.h"
#include "sysfs/discovery.h"

/* Of the tables of GIDs and partition keys, which can have a thousand entries, nearly all empty. */
#define TABLE_ENTRIES 4
#define DEPTH_LIMIT 6

/*
 * Of a PCI function only these are taken: its other files map the card's memory, or hold serial
 * numbers.
 */
static const char *const function_files[] = {
	"vendor",
	"device",
	"subsystem_vendor",
	"subsystem_device",
	"revision",
	"numa_node",
	"current_link_speed",
	"current_link_width",
	"max_link_speed",
	"max_link_width",
	"sfnum",
	"uevent",
	"driver",
	"physfn",
};
static const char *const netdev_files[] = {
	"ifindex", "dev_port", "dev_id", "phys_port_name", "speed", "operstate",
};
/* Some reads in mlx4's iov are commands to the subnet manager. */
static const char *const skipped[] = { "device", "subsystem", "power", "iov" };

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static bool is_wanted(const struct replica *replica, const char *folder, const char *name)
{
	static const char *const tables[] = { "gids", "pkeys", "ndevs", "types" };
	static const char *const counters[] = { "counters", "counters_ext", "hw_counters" };
	const char *parent = basename(folder);
	uint64_t entry;

	if (is_among(parent, tables, COUNT_OF(tables)))
		return parse_decimal(name, &entry) && entry < TABLE_ENTRIES;
	if (is_among(parent, counters, COUNT_OF(counters)))
		return text_equal(name, "lifespan") ||
		       filter_passes(&replica->options->settings->counters, name);
	return !is_among(name, skipped, COUNT_OF(skipped));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_LIMIT */
static void copy_folder(struct replica *replica, const char *folder, unsigned depth)
{
	json_object *listing = replica_list(replica, folder), *row;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (is_wanted(replica, folder, name) && replica_copy(replica, folder, name) &&
		    depth < DEPTH_LIMIT) {
			char *below = xasprintf("%s/%s", folder, name);

			copy_folder(replica, below, depth + 1);
			free(below);
		}
	}
	json_object_put(listing);
}

static void copy_files(struct replica *replica, const char *base, const char *path,
		       const char *const *names, size_t count)
{
	char *folder = replica_follow(replica, base, path);

	for (size_t i = 0; folder && i < count; i++)
		replica_copy(replica, folder, names[i]);
	free(folder);
}

static void copy_netdevs(struct replica *replica, const char *device)
{
	char *folder = replica_follow(replica, device, "device/net");
	json_object *listing = folder ? replica_list(replica, folder) : NULL, *name;

	FOR_EACH_ROW (name, listing, "names")
		copy_files(replica, folder, json_object_get_string(name), netdev_files,
			   COUNT_OF(netdev_files));
	json_object_put(listing);
	free(folder);
}

static bool copy_device(struct replica *replica, const char *class, const char *name)
{
	char *folder = replica_follow(replica, class, name);

	if (!folder)
		return false;
	replica->hangs = 0;
	/* A sub-function's PCI function is the folder above it. */
	char *function = replica_follow(replica, folder, "device");

	if (function && strstr(basename(function), ".sf."))
		copy_files(replica, function, "..", function_files, COUNT_OF(function_files));
	free(function);
	copy_files(replica, folder, "device", function_files, COUNT_OF(function_files));
	copy_netdevs(replica, folder);
	copy_folder(replica, folder, 0);
	replica->hangs = 0;
	free(folder);
	return true;
}

static void add_line(struct replica *replica, const char *path, const char *text)
{
	char *line = xasprintf("%s\n", text);

	replica_add(replica, path, line);
	free(line);
}

/* An in-tree driver's version is the kernel's release, which a replay can't ask for. */
static void add_driver_version(struct replica *replica, json_object *device)
{
	const char *driver = text_of(device, "driver");
	char path[PATH_MAX];

	TEXT_FORMAT(path, "module/%.*s/version", (int)strcspn(driver, "./"), driver);
	if (*driver && member_of(device, "driver_version"))
		add_line(replica, path, text_of(device, "driver_version"));
}

static void copy_interfaces(struct replica *replica, json_object *port, json_object *device)
{
	const char *interfaces = text_of(port, "interfaces");
	char *names = xstrdup(interfaces), *rest = names, path[PATH_MAX];

	for (const char *name; (name = strsep(&rest, ",")) && *name;) {
		TEXT_FORMAT(path, "class/net/%s", name);
		copy_files(replica, "", path, netdev_files, COUNT_OF(netdev_files));
	}
	/* siw names its netdev only over netlink; a replay finds it where rxe has it. */
	if (*interfaces && text_equal(text_of(device, "driver"), "siw")) {
		char *folder = replica_follow(replica, CLASS_FOLDER, text_of(device, "name"));

		if (folder) {
			TEXT_FORMAT(path, "%s/parent", folder);
			add_line(replica, path, names);
		}
		free(folder);
	}
	free(names);
}

size_t capture_tree(struct replica *replica, json_object *status)
{
	char *class = replica_follow(replica, "", CLASS_FOLDER);
	json_object *listing = class ? replica_list(replica, class) : NULL, *row;
	size_t devices = 0;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (filter_passes(&replica->options->settings->devices, name))
			devices += copy_device(replica, class, name);
	}
	FOR_EACH_ROW (row, status, "devices")
		add_driver_version(replica, row);
	FOR_EACH_ROW (row, status, "ports")
		copy_interfaces(replica, row, device_of(status, row));
	json_object_put(listing);
	free(class);
	return devices;
}
