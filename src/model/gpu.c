#include "model/gpu.h"

#include <stdlib.h>

#include "base/text.h"

bool gpu_has_name(uint32_t index, const char *uuid, const char *name)
{
	char by_index[NAME_SIZE];

	TEXT_FORMAT(by_index, "gpu/%u", index);
	return text_equal(name, by_index) || text_equal(name, uuid);
}

bool gpu_part_contains(struct gpu_part outer, struct gpu_part inner)
{
	return gpu_part_is_whole(outer) || (outer.gpu_instance == inner.gpu_instance &&
					    (outer.compute_instance == NO_INSTANCE ||
					     outer.compute_instance == inner.compute_instance));
}

int gpu_part_compare(const void *a, const void *b)
{
	const struct gpu_part *left = a, *right = b;

	if (left->gpu_instance != right->gpu_instance)
		return left->gpu_instance < right->gpu_instance ? -1 : 1;
	return (left->compute_instance > right->compute_instance) -
	       (left->compute_instance < right->compute_instance);
}

void gpu_reading_clear(struct gpu_reading *reading)
{
	free(reading->gpus);
	free(reading->locations);
	*reading = (struct gpu_reading){ 0 };
}

const char *gpu_status_name(enum gpu_status status)
{
	static const char *const names[] = {
		[1] = "off", "starting", "watching", "noLibrary",
		"noDriver",  "failing",	 "stuck",    "released",
	};

	return names[status];
}

const char *gpu_slowdown_name(enum gpu_slowdown slowdown)
{
	static const char *const names[] = {
		[1] = "none", "thermal", "powerBrake", "thermalAndPowerBrake", "other",
	};

	return names[slowdown];
}

const char *pci_path_name(enum pci_path path)
{
	static const char *const names[] = {
		[1] = "pcieSwitch", "hostBridge", "numaNode", "system"
	};

	return names[path];
}
