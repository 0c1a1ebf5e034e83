#include "model/device.h"

#include "base/alloc.h"
#include "base/text.h"

#define HAS_LABEL(labels, number) ((number) < COUNT_OF(labels) && (labels)[number])
#define LABEL(labels, number) (HAS_LABEL(labels, number) ? (labels)[number] : "unknown")

const struct device_info unknown_device = {
	.node_type = ABSENT,
	.numa_node = ABSENT,
	.role = DEVICE_CARD,
	.pcie_speed = ABSENT,
	.pcie_max_speed = ABSENT,
	.pcie_width = ABSENT,
	.pcie_max_width = ABSENT,
};

const struct port_info unknown_port = {
	.layer = LAYER_UNKNOWN,
	.counter_lifespan = ABSENT,
	.role = ROLE_PHYSICAL,
};

const struct link unknown_link = {
	.state = STATE_UNKNOWN,
	.phys_state = PHYS_UNKNOWN,
	.width = ABSENT,
	.lid = ABSENT,
	.sm_lid = ABSENT,
};

static const char *const statuses[] = { [1] = "present", "unreadable", "stuck", "gone", "away" };
static const char *const roles[] = {
	[1] = "physical", "virtualFunction", "representor", "plane", "accelerator",
};
static const char *const layers[] = { [2] = "infiniband", "ethernet", "omniPath" };
static const char *const states[] = { "nop", "down", "init", "armed", "active", "activeDefer" };
static const char *const phys_states[] = {
	[1] = "sleep", "polling",	"disabled", "training",
	"linkUp",      "errorRecovery", "phyTest",  [9] = "offline",
};

const char *device_status_name(enum device_status status)
{
	return LABEL(statuses, status);
}

const char *link_layer_name(enum link_layer layer)
{
	return LABEL(layers, layer);
}

const char *port_role_name(enum port_role role)
{
	return LABEL(roles, role);
}

const char *port_state_name(enum port_state state)
{
	return LABEL(states, state);
}

const char *phys_state_name(enum phys_state state)
{
	return LABEL(phys_states, state);
}

struct command_text port_reset_command(const char *port, bool omni_path)
{
	int device = (int)strcspn(port, "/");
	struct command_text command = { "opapmaquery -o clearportstatus" };

	if (!omni_path)
		TEXT_FORMAT(command.text, "perfquery -R -C %.*s -P %s", device, port,
			    port + device + 1);
	return command;
}

bool port_state_is_known(uint64_t number)
{
	return HAS_LABEL(states, number);
}

bool phys_state_is_known(uint64_t number)
{
	return HAS_LABEL(phys_states, number);
}

bool is_pci_address(const char *name)
{
	/* The domain has four digits, or five behind Intel's VMD. */
	size_t domain = strspn(name, "0123456789abcdef");
	const char *shape = ":xx:xx.x";

	for (name += domain; *shape && *name; shape++, name++)
		if (*shape == 'x' ? !strchr("0123456789abcdef", *name) : *name != *shape)
			return false;
	return domain >= 4 && domain <= 8 && !*shape && !*name;
}

bool guid_is_set(const char *guid)
{
	return guid[strspn(guid, "0:")];
}
