#include "model/ethernet.h"

const char *pause_class_name(enum pause_class number)
{
	static const char *const names[CLASS_COUNT] = {
		"priority 0", "priority 1", "priority 2", "priority 3",	  "priority 4",
		"priority 5", "priority 6", "priority 7", "global pause", "all priorities",
	};

	return names[number];
}
