#include "control/check.h"

struct health check_fitness(const struct snapshot *snapshot, uint32_t ignored, size_t *alarm_count)
{
	struct health health = { HEALTH_OK, "" };

	*alarm_count = 0;
	for (size_t i = 0; i < snapshot->alarm_count; i++) {
		const struct finding *finding = &snapshot->alarms[i].finding;

		if (ignored & 1U << finding->key.kind)
			continue;
		health_worsen(&health, finding->severity, finding->text);
		++*alarm_count;
	}
	/* What can't be seen must count even where an ignored alarm is the worse of the two. */
	if (snapshot->unknown.level)
		health_worsen(&health, HEALTH_UNKNOWN, snapshot->unknown.reason);
	if (!(ignored & 1U << ALARM_GPU) && snapshot->gpu.unknown.level)
		health_worsen(&health, HEALTH_UNKNOWN, snapshot->gpu.unknown.reason);
	if (!(ignored & 1U << ALARM_FABRIC) && snapshot->fabric.unknown.level)
		health_worsen(&health, HEALTH_UNKNOWN, snapshot->fabric.unknown.reason);
	/* So that a source which is not named above can't be missed. */
	if (!ignored)
		health_worsen(&health, snapshot->health.level, snapshot->health.reason);
	return health;
}
