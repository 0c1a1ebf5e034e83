/* The MIB modules as data: from an OID to a typed value, and from an event to its varbinds. */
#pragma once

#include "model/snapshot.h"

/* Room for the longest: a column, a port's index and a counter's name. */
#define OID_CAPACITY 80

/* An OID below the project's root. */
struct oid {
	uint32_t arcs[OID_CAPACITY];
	size_t length;
};

struct varbind {
	struct oid name;
	enum smi_type type;
	uint64_t number;
	char octets[TEXT_SIZE];
	size_t size;
	struct oid oid;
};

/* The moment of a request, and that at which snmpd's sysUpTime was zero. */
struct view_clock {
	msec_t now, master_start;
};

enum lookup {
	LOOKUP_FOUND,
	LOOKUP_NO_INSTANCE,
	LOOKUP_NO_OBJECT,
};

struct view;

struct view *view_create(void);
void view_destroy(struct view *view);

enum lookup view_get(const struct view *view, const struct snapshot *snapshot,
		     struct view_clock clock, const struct oid *name, struct varbind *out);

/* A place among the cells, from which they are read in the order of their OIDs. */
struct view_walk {
	const struct view *view;
	const struct snapshot *snapshot;
	struct view_clock clock;
	size_t column, row;
};

struct view_walk view_walk_after(const struct view *view, const struct snapshot *snapshot,
				 struct view_clock clock, const struct oid *name);
/* The next cell, holes skipped. False at the end. */
bool view_walk_next(struct view_walk *walk, struct varbind *out);
/* The first cell after `name`, holes skipped. False at the end. */
bool view_next(const struct view *view, const struct snapshot *snapshot, struct view_clock clock,
	       const struct oid *name, struct varbind *out);

/* The five that every notification has, the facts, a counter's name, and a clear's reason. */
#define MAX_VARBINDS (5 + FACT_COUNT + 2)

struct oid view_notification_oid(const struct event *event);
/* Returns how many of `out` it filled. */
size_t view_notification_varbinds(const struct event *event, struct varbind out[MAX_VARBINDS]);

int oid_compare(const struct oid *a, const struct oid *b);
