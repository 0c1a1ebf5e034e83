/*
 * What sysfs says about a device and its ports. All text is clean. An empty text or a negative
 * number is a value that the device doesn't give. Enumerations have the numbers of the MIB.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ABSENT (-1)

#define NAME_SIZE 64 /* of a device or a counter, as in the kernel */
#define ENTITY_SIZE 96
#define TEXT_SIZE 256 /* an SnmpAdminString */

/* How the key of a device that is known by its PCI address begins. */
#define PCI_KEY "pci "

#define MAX_DEVICES 4096
#define MAX_DEVICE_INDEX 2147482 /* so that its ports' indexes fit an Integer32 */
#define PORTS_PER_INDEX 1000

enum device_status {
	DEVICE_PRESENT = 1,
	DEVICE_UNREADABLE,
	DEVICE_STUCK,
	DEVICE_GONE,
	DEVICE_AWAY, /* it has left sysfs for a reason that is no fault */
};

/* The state file holds these numbers. A virtual function has a flag of its own. */
enum device_role {
	DEVICE_CARD = 1,
	DEVICE_ESWITCH,	    /* a card in switchdev mode */
	DEVICE_PLANES,	    /* manages the planes of another device on its PCI function */
	DEVICE_ACCELERATOR, /* a cloud guest's, which its host takes away for servicing */
};

enum port_role {
	ROLE_PHYSICAL = 1, /* it has a cable, or nothing says otherwise */
	ROLE_VIRTUAL_FUNCTION,
	ROLE_REPRESENTOR,
	ROLE_PLANE,
	ROLE_ACCELERATOR,
};

enum link_layer {
	LAYER_UNKNOWN = 1,
	LAYER_INFINIBAND,
	LAYER_ETHERNET,
	LAYER_OMNI_PATH,
};

enum port_state {
	STATE_NOP,
	STATE_DOWN,
	STATE_INIT,
	STATE_ARMED,
	STATE_ACTIVE,
	STATE_ACTIVE_DEFER,
	STATE_UNKNOWN = 255,
};

enum phys_state {
	PHYS_LINK_UP = 5,
	PHYS_UNKNOWN = 255,
};

struct device_info {
	char name[NAME_SIZE];
	/*
	 * Identifies the device across renames and restarts, so that it keeps its index:
	 * "pci ...", "guid ...", or empty if there is only the name.
	 */
	char key[ENTITY_SIZE];
	int32_t node_type;
	char node_guid[24];
	char system_guid[24];
	char description[72];
	char vendor_id[8];
	char product_id[8];
	char vendor[24];
	char model[NAME_SIZE];
	char board_id[128];
	char firmware[NAME_SIZE];
	char driver[NAME_SIZE];
	char driver_version[NAME_SIZE];
	char pci_address[24];
	int32_t numa_node;
	bool virtual_function;
	enum device_role role;
	int32_t pcie_speed, pcie_max_speed; /* MT/s */
	int32_t pcie_width, pcie_max_width;
};

struct port_info {
	enum link_layer layer;
	char gid[40];
	char interfaces[TEXT_SIZE];
	uint32_t if_index;
	int32_t counter_lifespan;
	enum port_role role;
	bool speed_from_netdev; /* or from its bond, where they give one; else from `rate` */
	bool counts_errors;	/* it ought to have counters of link errors */
};

struct link {
	enum port_state state;
	enum phys_state phys_state;
	uint32_t speed; /* Mb/s; 0 unless the link is up and its rate is known */
	int32_t width;
	int32_t lid, sm_lid;
};

extern const struct device_info unknown_device;
extern const struct port_info unknown_port;
extern const struct link unknown_link;

/* ACTIVE_DEFER is an active port that is riding out errors; it has not lost its link. */
static inline bool link_is_active(const struct link *link)
{
	return link->state == STATE_ACTIVE || link->state == STATE_ACTIVE_DEFER;
}

/* The cable works, and the port waits to be configured. */
static inline bool link_is_waiting(const struct link *link)
{
	return (link->state == STATE_INIT || link->state == STATE_ARMED) &&
	       (link->phys_state == PHYS_LINK_UP || link->phys_state == PHYS_UNKNOWN);
}

static inline bool layer_has_subnet_manager(enum link_layer layer)
{
	return layer == LAYER_INFINIBAND || layer == LAYER_OMNI_PATH;
}

/* Its state and its traffic are another port's too, so no sum over a host counts it. */
static inline bool role_is_duplicate(enum port_role role)
{
	return role == ROLE_REPRESENTOR || role == ROLE_PLANE;
}

/* The labels of the MIB. A number that has none is "unknown". */
const char *device_status_name(enum device_status status);
const char *link_layer_name(enum link_layer layer);
const char *port_role_name(enum port_role role);
const char *port_state_name(enum port_state state);
const char *phys_state_name(enum phys_state state);

struct command_text {
	char text[2 * ENTITY_SIZE];
};

/* The command that resets the counters of the port of that name. */
struct command_text port_reset_command(const char *port, bool omni_path);

bool port_state_is_known(uint64_t number);
bool phys_state_is_known(uint64_t number);

/* Whether `name` is like 0000:3b:00.1. */
bool is_pci_address(const char *name);
/* False for an empty one, and for one of zeros. */
bool guid_is_set(const char *guid);
