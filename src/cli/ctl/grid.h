/* A table whose columns are as wide as their cells. */
#pragma once

#include "cli/ctl/output.h"

#define GRID_COLUMNS 12

struct grid_column {
	const char *title;
	bool to_the_right;
	bool optional; /* left out if the table would be too wide */
};

struct grid {
	const struct grid_column *columns;
	size_t column_count;
	struct grid_cell *cells;
	size_t cell_count;
};

/* Cells come row by row. An empty one shows as "-". */
__attribute__((format(printf, 3, 4))) void grid_add(struct grid *grid, enum colour colour,
						    const char *format, ...);

/* Prints and frees the cells. A first cell that leaves the others no room gets its own line. */
void grid_print(struct grid *grid);
