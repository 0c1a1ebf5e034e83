/* Every counter that has a column of its own in RDMA-PORT-MIB. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum counter_table {
	TABLE_TRAFFIC,
	TABLE_ERROR,
	TABLE_TRANSPORT,
};

struct catalogue_row {
	const char *file; /* in counters/, or in hw_counters/ for the transport table */
	enum counter_table table;
	uint32_t column;
	/* The width at which it saturates or wraps. Most cards have 64 for the first four rows. */
	unsigned bits;
	const char *advice; /* what to do when it rises; NULL for the general advice */
};

/* The first rows, from which totals and rates are made. */
enum traffic_row {
	IN_OCTETS,
	OUT_OCTETS,
	IN_PACKETS,
	OUT_PACKETS,
	TRAFFIC_ROWS,
};

#define CATALOGUE_CAPACITY 56

extern const struct catalogue_row catalogue[];
extern const size_t catalogue_size;

/* NULL if the file has no column. */
const struct catalogue_row *catalogue_find(const char *file);
