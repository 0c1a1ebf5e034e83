#include "model/card.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

bool card_reading_has_values(const struct card_reading *reading)
{
	return pcie_has_values(&reading->pcie) || reading->reporter_count || reading->sensor_count;
}

struct card_reading *card_reading_copy(const struct card_reading *reading)
{
	struct card_reading *copy = xcopy(reading, 1, sizeof(*reading));

	copy->reporters = xcopy(copy->reporters, copy->reporter_count, sizeof(*copy->reporters));
	copy->sensors = xcopy(copy->sensors, copy->sensor_count, sizeof(*copy->sensors));
	return copy;
}

void card_reading_free(struct card_reading *reading)
{
	if (!reading)
		return;
	free(reading->reporters);
	free(reading->sensors);
	free(reading);
}

int card_name_compare(const void *left, const void *right)
{
	const struct counter_file a = { .name = *(const char *const *)left };
	const struct counter_file b = { .name = *(const char *const *)right };

	return counter_file_compare(&a, &b);
}

bool reporter_is_firmware(const struct reporter *reporter)
{
	return text_equal(reporter->name, "fw") || text_starts(reporter->name, "fw_");
}
