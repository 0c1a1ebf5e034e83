/* The bond that a RoCE port runs on. Enumerations have the numbers of the MIB. */
#pragma once

#include <stddef.h>

#include "model/device.h"

enum member_state {
	MEMBER_UNKNOWN = 1,
	MEMBER_ACTIVE,
	MEMBER_STANDBY, /* up, and waiting to take over */
	MEMBER_DOWN,
	MEMBER_NOT_AGGREGATED, /* up, but outside the active LACP aggregator */
};

struct bond_member {
	char name[NAME_SIZE];
	uint32_t if_index;
	enum member_state state;
	uint32_t speed; /* Mb/s; 0 unless it is up and its speed is known */
};

/* One allocation, for free(). A port that is on no bond has a NULL pointer. */
struct bond {
	char name[NAME_SIZE];
	uint32_t speed; /* Mb/s that its active members can carry; 0 if that isn't known */
	size_t member_count;
	struct bond_member members[];
};

/* A row of rdmaBondMemberTable. */
struct bond_member_row {
	uint32_t port_index, number;
	char bond[NAME_SIZE];
	struct bond_member member;
};

/* All zero but for the count. */
struct bond *bond_create(size_t member_count);
/* Makes `*copy` equal to `bond`; either may be NULL. Returns whether they differed. */
bool bond_assign(struct bond **copy, const struct bond *bond);

static inline bool member_is_faulty(const struct bond_member *member)
{
	return member->state == MEMBER_DOWN || member->state == MEMBER_NOT_AGGREGATED;
}

const char *member_state_name(enum member_state state);
