#include "sysfs/identity.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sysfs/netdevs.h"
#include "sysfs/roles.h"

#define READ_TEXT(probe, folder, name, field) probe_text(probe, folder, name, field, sizeof(field))
#define TEXT(file, pci, field)                                                                     \
	{                                                                                          \
		file, pci, NULL, offsetof(struct device_info, field), sizeof(unknown_device.field) \
	}
#define NUMBER(file, pci, field, parse)                                  \
	{                                                                \
		file, pci, parse, offsetof(struct device_info, field), 0 \
	}

static const struct attribute {
	const char *file;
	bool of_pci_function;
	attribute_parser *parse; /* NULL for text */
	size_t field, size;
} attributes[] = {
	NUMBER("node_type", false, node_type, parse_node_type),
	TEXT("node_guid", false, node_guid),
	TEXT("sys_image_guid", false, system_guid),
	TEXT("node_desc", false, description),
	TEXT("hca_type", false, model),
	TEXT("board_id", false, board_id),
	TEXT("fw_ver", false, firmware),
	TEXT("vendor", true, vendor_id),
	TEXT("device", true, product_id),
	NUMBER("numa_node", true, numa_node, parse_int32_or_absent),
	NUMBER("current_link_speed", true, pcie_speed, parse_pcie_speed),
	NUMBER("max_link_speed", true, pcie_max_speed, parse_pcie_speed),
	NUMBER("current_link_width", true, pcie_width, parse_pcie_width),
	NUMBER("max_link_width", true, pcie_max_width, parse_pcie_width),
};

/* Cuts the last part off a path, and returns it. */
static const char *pop_name(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash)
		return path;
	*slash = '\0';
	return slash + 1;
}

static bool parse_slot_name(const char *uevent, void *out)
{
	static const char variable[] = "PCI_SLOT_NAME=";
	struct device_info *info = out;
	const char *value = strstr(uevent, variable);

	if (value) {
		value += strlen(variable);
		TEXT_FORMAT(info->pci_address, "%.*s", (int)strcspn(value, "\n"), value);
	}
	return true;
}

/* The device link leads to a PCI function, or to a sub-function just below one. */
static void locate(struct identity *identity, struct probe *probe, struct device_info *info)
{
	char *path = probe_link(probe, "device");
	const char *last = path ? pop_name(path) : "";
	const char *above = path ? pop_name(path) : "";
	char sub_function[NAME_SIZE] = "";

	identity->pci_folder = "device";
	if (is_pci_address(last)) {
		TEXT_COPY(info->pci_address, last);
	} else if (is_pci_address(above)) {
		TEXT_COPY(info->pci_address, above);
		identity->pci_folder = "device/..";
		/* The number in the folder's name follows the order of creation; sfnum stays. */
		READ_TEXT(probe, "device", "sfnum", sub_function);
	} else {
		/* A copy that followed links has a plain folder here. */
		probe_read(probe, "device", "uevent", NULL, parse_slot_name, info);
	}
	/* A sub-function too comes and goes with its container, and has no cable. */
	info->virtual_function = *sub_function || strstr(last, ".sf.");
	free(path);
	if (*info->pci_address)
		TEXT_FORMAT(info->key, PCI_KEY "%s%s%s", info->pci_address,
			    *sub_function ? " sf " : "", sub_function);
}

static void read_module_version(struct probe *probe, const char *module, struct device_info *info)
{
	char folder[FOLDER_SIZE];

	TEXT_FORMAT(folder, "/module/%.*s", (int)strcspn(module, "."), module);
	READ_TEXT(probe, folder, "version", info->driver_version);
}

static void read_driver(struct identity *identity, struct probe *probe, uint32_t first_port,
			struct device_info *info)
{
	char *link = probe_link(probe, "device/driver");
	struct listing hw_counters = { 0 };
	struct utsname system;
	char folder[FOLDER_SIZE];

	TEXT_COPY(info->driver, link ? pop_name(link) : "");
	free(link);
	TEXT_FORMAT(folder, "ports/%u/hw_counters", first_port);
	probe_list(probe, folder, &hw_counters);
	const struct driver *driver = driver_identify(
		&(struct driver_clues){ info->driver, info->board_id, info->name, &hw_counters });

	listing_clear(&hw_counters);
	identity->driver = driver;
	if (!*info->driver && driver->name)
		TEXT_COPY(info->driver, driver->name);
	if (*info->driver)
		read_module_version(probe, info->driver, info);
	if (!*info->driver_version && driver->module)
		read_module_version(probe, driver->module, info);
	/* A driver in the kernel's tree has no version of its own. */
	if (!*info->driver_version && probe->live && !uname(&system))
		TEXT_COPY(info->driver_version, system.release);
}

static void read_device(struct identity *identity, struct probe *probe, uint32_t first_port,
			struct device_info *info)
{
	*info = unknown_device;
	TEXT_COPY(info->name, identity->name);
	locate(identity, probe, info);
	for (const struct attribute *at = attributes; at < attributes + COUNT_OF(attributes);
	     at++) {
		const char *in = at->of_pci_function ? identity->pci_folder : ".";
		char *field = (char *)info + at->field;

		if (at->parse)
			probe_read(probe, in, at->file, NULL, at->parse, field);
		else
			probe_text(probe, in, at->file, field, at->size);
	}
	/* A virtual function's GUID is zero until somebody sets it. */
	if (!*info->key && guid_is_set(info->node_guid))
		TEXT_FORMAT(info->key, "guid %s", info->node_guid);

	char *physical = probe_link(probe, "device/physfn");

	info->virtual_function |= physical != NULL;
	free(physical);

	read_driver(identity, probe, first_port, info);
	const char *vendor = vendor_name(info->vendor_id);

	if (!vendor && !*info->vendor_id)
		vendor = identity->driver->vendor;
	TEXT_COPY(info->vendor, vendor ? vendor : "");
}

static void read_port(const struct identity *identity, struct probe *probe,
		      struct port_reading *port)
{
	const struct driver *driver = identity->driver;
	struct port_info *info = &port->info;
	char folder[FOLDER_SIZE];

	*info = unknown_port;
	TEXT_FORMAT(folder, "ports/%u", port->number);
	probe_read(probe, folder, "link_layer", NULL, parse_link_layer, &info->layer);
	if (driver->omni_path)
		info->layer = LAYER_OMNI_PATH;
	info->speed_from_netdev = info->layer == LAYER_ETHERNET && !driver->own_rate;
	info->counts_errors = layer_has_subnet_manager(info->layer) || driver->counts_errors;
	TEXT_FORMAT(folder, "ports/%u/gids", port->number);
	probe_text(probe, folder, "0", info->gid, sizeof(info->gid));
	TEXT_FORMAT(folder, "ports/%u/hw_counters", port->number);
	probe_read(probe, folder, "lifespan", NULL, parse_int32_or_absent, &info->counter_lifespan);
	netdevs_add_named(probe, identity->name, port);
}

/* An e-switch's uplinks are on several PCI functions, and its numbers are not dev_port's. */
static void add_netdevs(struct probe *probe, const struct listing *netdevs,
			const struct device_reading *reading, struct port_reading *port)
{
	bool is_uplink = reading->info.role == DEVICE_ESWITCH;

	if (!role_is_duplicate(port->info.role) && !(is_uplink && *port->info.interfaces))
		netdevs_add_of_function(probe, netdevs, reading->port_count > 1 && !is_uplink,
					port);
}

void identity_read(struct identity *identity, struct probe *probe, struct device_reading *reading)
{
	struct listing netdevs = { 0 };

	read_device(identity, probe, reading->port_count ? reading->ports[0]->number : 1,
		    &reading->info);
	for (size_t i = 0; i < reading->port_count; i++)
		read_port(identity, probe, reading->ports[i]);
	bool has_representors = netdevs_of_function(probe, &netdevs);

	roles_decide(probe, &(struct role_clues){ identity->driver, &netdevs, has_representors },
		     reading);
	for (size_t i = 0; i < reading->port_count; i++)
		add_netdevs(probe, &netdevs, reading, reading->ports[i]);
	listing_clear(&netdevs);
}
