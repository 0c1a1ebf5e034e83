#include "health/card/standing.h"

#include <stdlib.h>

#include "base/text.h"

void standing_keep(struct check *check, const struct alarm_key *like)
{
	size_t count;
	struct alarm *all = alarms_copy(check->alarms, &count);

	for (size_t i = 0; i < count; i++) {
		const struct alarm_key *key = &all[i].finding.key;

		if (key->scope == like->scope && key->subject == like->subject &&
		    key->kind == like->kind &&
		    (!*like->variant || text_equal(key->variant, like->variant)))
			alarms_keep(check->alarms, key);
	}
	free(all);
}

bool standing_anywhere(const struct check *check, const struct alarm_key *key)
{
	size_t count;
	struct alarm *all = alarms_copy(check->alarms, &count);
	bool found = false;

	for (size_t i = 0; i < count; i++) {
		const struct alarm_key *other = &all[i].finding.key;

		found |= text_equal(other->counter, key->counter) &&
			 text_equal(other->variant, key->variant);
	}
	free(all);
	return found;
}
