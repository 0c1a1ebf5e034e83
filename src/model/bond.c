#include "model/bond.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static size_t size_for(size_t member_count)
{
	return sizeof(struct bond) + member_count * sizeof(struct bond_member);
}

struct bond *bond_create(size_t member_count)
{
	struct bond *bond = xcalloc(1, size_for(member_count));

	bond->member_count = member_count;
	return bond;
}

static bool are_equal(const struct bond *a, const struct bond *b)
{
	if (!a || !b)
		return a == b;
	return a->member_count == b->member_count && !memcmp(a, b, size_for(a->member_count));
}

bool bond_assign(struct bond **copy, const struct bond *bond)
{
	if (are_equal(*copy, bond))
		return false;
	free(*copy);
	*copy = bond ? xcopy(bond, 1, size_for(bond->member_count)) : NULL;
	return true;
}

const char *member_state_name(enum member_state state)
{
	static const char *const names[] = {
		[1] = "unknown", "active", "standby", "down", "notAggregated",
	};

	return names[state];
}
