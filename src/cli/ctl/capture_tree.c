/* Chooses what goes into a capture: each device, its PCI function and card, and its netdevs. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/sysfs_copy.h"
#include "model/capture.h"
#include "sysfs/discovery.h"

/* How much of a GID or partition key table is copied. It can have 1,000 entries, most empty. */
#define TABLE_ENTRIES 4
#define FOLDER_DEPTH_LIMIT 6
#define NETDEV_DEPTH_LIMIT 4

/* A list of shell patterns for the names in a folder. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool is_among(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

/* Follows `path` from `base`, and copies what matches in that folder. */
static void copy_files(struct sysfs_copy *copy, const char *base, const char *path,
		       const char *const *patterns)
{
	struct path folder = copy_follow(copy, base, path);
	json_object *listing = copy_list(copy, folder.text), *name;

	FOR_EACH_ROW (name, listing, "names")
		if (is_among(json_object_get_string(name), patterns))
			copy_entry(copy, folder.text, json_object_get_string(name));
	json_object_put(listing);
}

static void add_line(struct sysfs_copy *copy, const char *path, const char *text)
{
	char *line = xasprintf("%s\n", text);

	copy_add_file(copy, path, line);
	free(line);
}

/* Copies a netdev and the netdevs below it, such as a bond's members or a VLAN's parent. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by NETDEV_DEPTH_LIMIT */
static void copy_netdev(struct sysfs_copy *copy, const char *base, const char *path, unsigned depth)
{
	struct path netdev = copy_follow(copy, base, path);

	if (!*netdev.text)
		return;
	copy_files(copy, netdev.text, ".",
		   NAMES("ifindex", "dev_port", "dev_id", "phys_port_name", "speed", "operstate",
			 "carrier"));
	/* Not the rest of a bond's files, which hold addresses and keys. */
	copy_files(copy, netdev.text, "bonding", NAMES("slaves", "mode", "ad_aggregator"));
	copy_files(copy, netdev.text, "bonding_slave",
		   NAMES("mii_status", "state", "ad_aggregator_id"));
	copy_follow(copy, netdev.text, "device");
	copy_files(copy, netdev.text, "master/device", NAMES("driver"));

	json_object *listing = depth < NETDEV_DEPTH_LIMIT ? copy_list(copy, netdev.text) : NULL;
	json_object *row;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (!text_starts(name, "lower_"))
			continue;
		copy_entry(copy, netdev.text, name);
		copy_netdev(copy, "", path_join("class/net", name + strlen("lower_")).text,
			    depth + 1);
	}
	json_object_put(listing);
}

static void copy_netdev_named(struct sysfs_copy *copy, const char *name)
{
	if (*name)
		copy_netdev(copy, "", path_join("class/net", name).text, 0);
}

/*
 * Only netlink names the netdev of a siw or e-switch port, and a capture has no netlink. So this
 * writes the name to gid_attrs/ndevs/0, where a RoCE port has it.
 */
static void add_own_netdev(struct sysfs_copy *copy, json_object *port, json_object *device,
			   const char *netdev)
{
	unsigned number = (unsigned)(number_of(port, "index") % PORTS_PER_INDEX);
	char path[PATH_MAX];

	TEXT_FORMAT(path, CLASS_FOLDER "/%s/ports/%u", text_of(device, "name"), number);
	struct path folder = copy_follow(copy, "", path);

	if (!*folder.text)
		return;
	struct path table = copy_follow(copy, folder.text, "gid_attrs/ndevs");
	struct path entry = *table.text ? path_join(table.text, "0")
					: path_join(folder.text, "gid_attrs/ndevs/0");

	/* An entry that can't be read has been copied as an empty file. */
	if (*table.text)
		copy_remove_file(copy, entry.text);
	add_line(copy, entry.text, netdev);
}

/* Copies the netdevs that a status report names for the port, with its bond and the members. */
static void copy_port_netdevs(struct sysfs_copy *copy, json_object *port, json_object *device)
{
	json_object *bond = member_of(port, "bond"), *member;
	const char *interfaces = text_of(port, "interfaces");
	char *names = xstrdup(interfaces), *rest = names;

	for (const char *name; (name = strsep(&rest, ","));)
		copy_netdev_named(copy, name);
	copy_netdev_named(copy, text_of(bond, "name"));
	FOR_EACH_ROW (member, bond, "members")
		copy_netdev_named(copy, text_of(member, "name"));
	if (*interfaces && text_equal(text_of(port, "link_layer"), "ethernet"))
		add_own_netdev(copy, port, device, names);
	free(names);
}

/* Not its other files, which map the card's memory, or hold serial numbers. */
static void copy_pci_function(struct sysfs_copy *copy, const char *base, const char *path)
{
	copy_files(copy, base, path,
		   NAMES("vendor", "device", "subsystem_vendor", "subsystem_device", "revision",
			 "numa_node", "*_link_speed", "*_link_width", "sfnum", "uevent", "driver",
			 "physfn"));
}

static bool is_wanted(const struct sysfs_copy *copy, const char *folder, const char *name)
{
	uint64_t entry;

	if (is_among(basename(folder), NAMES("gids", "pkeys", "ndevs", "types")))
		return parse_decimal(name, &entry) && entry < TABLE_ENTRIES;
	if (is_among(basename(folder), NAMES("counters", "counters_ext", "hw_counters")))
		return text_equal(name, "lifespan") ||
		       filter_passes(&copy->options->settings->counters, name);
	/* Some reads in mlx4's iov are commands to the subnet manager. */
	return !is_among(name, NAMES("device", "subsystem", "power", "iov"));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by FOLDER_DEPTH_LIMIT */
static void copy_folder(struct sysfs_copy *copy, const char *folder, unsigned depth)
{
	json_object *listing = copy_list(copy, folder), *row;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (is_wanted(copy, folder, name) && copy_entry(copy, folder, name) &&
		    depth < FOLDER_DEPTH_LIMIT)
			copy_folder(copy, path_join(folder, name).text, depth + 1);
	}
	json_object_put(listing);
}

static bool copy_device(struct sysfs_copy *copy, const char *class, const char *name)
{
	struct path folder = copy_follow(copy, class, name);

	if (!*folder.text)
		return false;
	copy->hangs = 0;
	struct path function = copy_follow(copy, folder.text, "device");

	/* A sub-function's PCI function is the folder above it. */
	if (strstr(basename(function.text), ".sf."))
		copy_pci_function(copy, function.text, "..");
	copy_pci_function(copy, folder.text, "device");

	struct path netdevs = copy_follow(copy, folder.text, "device/net");
	json_object *listing = copy_list(copy, netdevs.text), *netdev;

	FOR_EACH_ROW (netdev, listing, "names")
		copy_netdev(copy, netdevs.text, json_object_get_string(netdev), 0);
	json_object_put(listing);
	copy_folder(copy, folder.text, 0);
	copy->hangs = 0;
	return true;
}

/* Those of the function, and of each bridge up to the root port. */
static void copy_pcie_links(struct sysfs_copy *copy, struct path folder)
{
	char *slash;

	do {
		copy_files(copy, folder.text, ".",
			   NAMES("vendor", "device", "*_link_speed", "*_link_width", "aer_*"));
		slash = strrchr(folder.text, '/');
		if (slash)
			*slash = '\0';
	} while (slash && is_pci_address(basename(folder.text)));
}

static void copy_sensors(struct sysfs_copy *copy, const char *function)
{
	struct path chips = copy_follow(copy, function, "hwmon");
	json_object *listing = copy_list(copy, chips.text), *chip;

	FOR_EACH_ROW (chip, listing, "names")
		copy_files(copy, chips.text, json_object_get_string(chip),
			   NAMES("name", "temp*_input", "temp*_label", "temp*_max", "temp*_crit",
				 "temp*_emergency"));
	json_object_put(listing);
}

/* Devlink's health reporters come over netlink, so the capture has to store them as files. */
static void add_reporters(struct sysfs_copy *copy, const char *function, json_object *device)
{
	char path[PATH_MAX], line[TEXT_SIZE];
	json_object *row;

	FOR_EACH_ROW (row, device, "reporters") {
		TEXT_FORMAT(path, "%s/" CAPTURED_REPORTERS "/%s", function, text_of(row, "name"));
		TEXT_FORMAT(line, "%s %" PRIu64 " %" PRIu64, text_of(row, "state"),
			    number_of(row, "errors"), number_of(row, "recoveries"));
		add_line(copy, path, line);
	}
}

static void copy_card(struct sysfs_copy *copy, json_object *device)
{
	char link[PATH_MAX];

	TEXT_FORMAT(link, CLASS_FOLDER "/%s/device", text_of(device, "name"));
	struct path function = copy_follow(copy, "", link);

	copy->hangs = 0;
	if (!*function.text)
		return;
	copy_pcie_links(copy, function);
	copy_sensors(copy, function.text);
	add_reporters(copy, function.text, device);
	copy->hangs = 0;
}

/* An in-tree driver's version comes from uname(), so the capture has to store it as a file. */
static void add_driver_version(struct sysfs_copy *copy, json_object *device)
{
	const char *driver = text_of(device, "driver");
	char path[PATH_MAX];

	TEXT_FORMAT(path, "module/%.*s/version", (int)strcspn(driver, "./"), driver);
	if (*driver && member_of(device, "driver_version"))
		add_line(copy, path, text_of(device, "driver_version"));
}

size_t capture_tree(struct sysfs_copy *copy, json_object *status)
{
	struct path class = copy_follow(copy, "", CLASS_FOLDER);
	json_object *listing = copy_list(copy, class.text), *row;
	size_t devices = 0;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (filter_passes(&copy->options->settings->devices, name))
			devices += copy_device(copy, class.text, name);
	}
	FOR_EACH_ROW (row, status, "devices") {
		add_driver_version(copy, row);
		if (member_of(row, "pci_address") && !flag_of(row, "virtual_function"))
			copy_card(copy, row);
	}
	FOR_EACH_ROW (row, status, "ports")
		copy_port_netdevs(copy, row, device_of(status, row));
	json_object_put(listing);
	return devices;
}
