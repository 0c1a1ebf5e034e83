#include "sysfs/identity.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "sysfs/netlink.h"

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
	NUMBER("numa_node", true, numa_node, parse_small),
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
	free(path);
	/* A sub-function too comes and goes with its container, and has no cable. */
	info->virtual_function = *sub_function;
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

static void read_driver(struct identity *identity, struct probe *probe, const char *first_port,
			struct device_info *info)
{
	char *link = probe_link(probe, "device/driver");
	struct listing hw_counters = { 0 };
	struct utsname system;
	char folder[FOLDER_SIZE];

	TEXT_COPY(info->driver, link ? pop_name(link) : "");
	free(link);
	TEXT_FORMAT(folder, "%s/hw_counters", first_port);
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

void identity_read(struct identity *identity, struct probe *probe, const char *first_port,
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
	if (!*info->key && info->node_guid[strspn(info->node_guid, "0:")])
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

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
			return true;
	return false;
}

static int32_t read_number(struct probe *probe, const char *parent, const char *interface,
			   const char *file)
{
	char folder[FOLDER_SIZE];
	int32_t number = 0;

	TEXT_FORMAT(folder, "%s/%s", parent, interface);
	probe_read(probe, folder, file, NULL, parse_small, &number);
	return MAX(number, 0);
}

/* `text` has NAME_SIZE bytes. */
static void read_netdev_text(struct probe *probe, const char *netdev, const char *file, char *text)
{
	char folder[FOLDER_SIZE];

	TEXT_FORMAT(folder, "device/net/%s", netdev);
	probe_optional_text(probe, folder, file, text, NAME_SIZE);
}

/* In switchdev mode a card also has a netdev for each of its functions: "pf0vf1", "c1pf0sf8". */
static bool is_representor(struct probe *probe, const struct listing *netdevs, size_t position)
{
	char role[NAME_SIZE] = "";

	if (netdevs->count > 1)
		read_netdev_text(probe, netdevs->names[position], "phys_port_name", role);
	return strstr(role, "pf");
}

static uint32_t read_if_index(struct probe *probe, const char *interface)
{
	int32_t index = read_number(probe, "/class/net", interface, "ifindex");

	return (uint32_t)(index ? index : read_number(probe, "device/net", interface, "ifindex"));
}

/* The first one added is the port's own, and gives the ifIndex. */
static void add_interface(struct probe *probe, const char *name, struct port_info *info)
{
	size_t used = strlen(info->interfaces);

	if (!*name || strchr(name, '/') || is_listed(info->interfaces, name) ||
	    used + 1 + strlen(name) >= sizeof(info->interfaces))
		return;
	if (!used)
		info->if_index = read_if_index(probe, name);
	TEXT_APPEND(info->interfaces, "%s%s", used ? "," : "", name);
}

static void read_interfaces(const struct identity *identity, struct probe *probe,
			    const char *folder, bool shares_device, struct port_reading *port)
{
	struct listing netdevs = { 0 };
	char name[NAME_SIZE], ndevs[FOLDER_SIZE];

	/* The first GID names a RoCE port's netdev, or its bond. Elsewhere that read fails. */
	if (port->info.layer == LAYER_ETHERNET) {
		TEXT_FORMAT(ndevs, "%s/gid_attrs/ndevs", folder);
		probe_optional_text(probe, ndevs, "0", name, sizeof(name));
		add_interface(probe, name, &port->info);
	}
	probe_text(probe, ".", "parent", name, sizeof(name));
	add_interface(probe, name, &port->info);

	probe_list(probe, "device/net", &netdevs);
	/* The first port of a card in switchdev mode is its uplink. */
	for (size_t i = 0; i < netdevs.count && port->number > 1 && !port->info.representor; i++)
		port->info.representor = is_representor(probe, &netdevs, i);
	for (size_t i = 0; i < netdevs.count && !port->info.representor; i++) {
		const char *netdev = netdevs.names[i];
		/* Old kernels number ports in dev_id, and leave dev_port out or at 0. */
		int32_t position =
			shares_device ? read_number(probe, "device/net", netdev, "dev_port") : 0;

		if (shares_device && !position)
			position = read_number(probe, "device/net", netdev, "dev_id");
		if ((!shares_device || (uint32_t)position + 1 == port->number) &&
		    !is_representor(probe, &netdevs, i))
			add_interface(probe, netdev, &port->info);
	}
	listing_clear(&netdevs);

	if (!*port->info.interfaces && probe->live && port->info.layer == LAYER_ETHERNET &&
	    netlink_port_interface(identity->name, port->number, name))
		add_interface(probe, name, &port->info);
}

void identity_read_port(const struct identity *identity, struct probe *probe, const char *folder,
			bool shares_device, struct port_reading *port)
{
	struct port_info *info = &port->info;
	char below[FOLDER_SIZE];

	*info = unknown_port;
	probe_read(probe, folder, "link_layer", NULL, parse_link_layer, &info->layer);
	if (identity->driver->omni_path)
		info->layer = LAYER_OMNI_PATH;
	TEXT_FORMAT(below, "%s/gids", folder);
	probe_text(probe, below, "0", info->gid, sizeof(info->gid));
	TEXT_FORMAT(below, "%s/hw_counters", folder);
	probe_read(probe, below, "lifespan", NULL, parse_small, &info->counter_lifespan);
	read_interfaces(identity, probe, folder, shares_device, port);
}

static bool netdev_contradicts(struct probe *probe, const char *netdev, uint32_t speed)
{
	char text[NAME_SIZE];
	uint64_t own;

	/* It says -1 without a link, and can't be read while the interface is down. */
	read_netdev_text(probe, netdev, "speed", text);
	if (*text)
		return !parse_decimal(text, &own) || own != speed;
	read_netdev_text(probe, netdev, "operstate", text);
	return text_equal(text, "down");
}

bool identity_speed_is_made_up(const struct identity *identity, struct probe *probe,
			       const struct port_info *info, uint32_t speed)
{
	struct listing netdevs = { 0 };
	size_t own = 0;

	if (info->layer != LAYER_ETHERNET || speed != identity->driver->idle_speed)
		return false;
	probe_list(probe, "device/net", &netdevs);
	while (own < netdevs.count && is_representor(probe, &netdevs, own))
		own++;
	bool made_up = own < netdevs.count && netdev_contradicts(probe, netdevs.names[own], speed);

	listing_clear(&netdevs);
	return made_up;
}
