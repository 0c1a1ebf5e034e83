/* What differs between drivers. Adding one takes one row in drivers.c. */
#pragma once

#include "base/listing.h"
#include "model/catalogue.h"
#include "model/reading.h"

/* A driver's own name, in hw_counters, for a counter of the catalogue. */
struct spelling {
	const char *counter;
	const char *file, *addend;
};

struct driver {
	const char *name;   /* of the device/driver link */
	const char *module; /* the RDMA module, where it has another name */
	const char *vendor;

	/* Ways to know it without the link, best first. */
	const char *signature;	  /* a file in hw_counters that no driver further down has */
	const char *board_marker; /* a part of board_id */
	const char *prefix;	  /* of the device's name, until udev renames it */

	bool omni_path;	      /* data counts 8-octet flits, and link_layer says InfiniBand */
	bool never_saturates; /* its counters/ wrap */
	bool catalogue_32;    /* the catalogue's 32-bit hw_counters wrap */
	bool own_rate;	      /* `rate` comes from the card, not from the netdev's rounded speed */
	bool always_active;   /* `state` says ACTIVE even without a link */
	bool counts_errors;   /* it has counters of link errors on Ethernet too */
	uint32_t idle_speed;  /* the Mb/s that `rate` makes up for an Ethernet link that is down */
	const char *narrow;   /* a glob of other hw_counters that wrap at 32 bits */
	const char *unfilled; /* a glob of files in counters/ that hold 0 whatever the traffic */
	const char *plane_device_prefix; /* of the name of a device with a port for each plane */

	/* These hold for any device that has such files, whatever its driver seems to be. */
	const struct spelling *spellings; /* ends with an empty one */
	const char *const *gauges;	  /* globs; ends with NULL */
};

extern const struct driver drivers[];
extern const size_t driver_count;

struct driver_clues {
	const char *link, *board_id, *name;
	const struct listing *hw_counters;
};

/* Never NULL: a driver that we don't know gets an empty row. */
const struct driver *driver_identify(const struct driver_clues *clues);

/* How a file in hw_counters behaves. */
enum counter_kind driver_counter_kind(const struct driver *driver, const char *file);

/* By PCI vendor id, as sysfs prints it; NULL if we don't know it. */
const char *vendor_name(const char *id);
