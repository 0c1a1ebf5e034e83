#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A number that the device may not provide. SNMP then has no instance: a hole. */
struct optional_u64 {
	uint64_t value;
	bool known;
};
