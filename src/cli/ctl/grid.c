#include "cli/ctl/grid.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

struct grid_cell {
	enum colour colour;
	char text[80];
};

struct layout {
	size_t widths[GRID_COLUMNS]; /* 0 for a column that is left out */
	size_t gap;
};

void grid_add(struct grid *grid, enum colour colour, const char *format, ...)
{
	struct grid_cell *cell = ARRAY_APPEND(grid->cells, grid->cell_count);
	va_list arguments;

	va_start(arguments, format);
	text_vformat(cell->text, sizeof(cell->text), format, arguments);
	va_end(arguments);
	cell->colour = colour;
	if (!*cell->text)
		TEXT_COPY(cell->text, "-");
}

/* The columns by which the table is too wide. */
static size_t excess(const struct layout *layout)
{
	size_t total = layout->widths[0];

	for (size_t i = 1; i < GRID_COLUMNS; i++)
		total += layout->widths[i] ? layout->gap + layout->widths[i] : 0;
	return total - MIN(total, output_width());
}

static struct layout lay_out(const struct grid *grid)
{
	struct layout layout = { .gap = 2 };
	size_t *widths = layout.widths;

	for (size_t column = 0; column < grid->column_count; column++) {
		widths[column] = strlen(grid->columns[column].title);
		for (size_t i = column; i < grid->cell_count; i += grid->column_count)
			widths[column] = MAX(widths[column], output_length(grid->cells[i].text));
	}
	for (size_t column = grid->column_count; column-- && excess(&layout);)
		if (grid->columns[column].optional)
			widths[column] = 0;
	if (excess(&layout))
		layout.gap = 1;
	widths[0] -= MIN(excess(&layout), widths[0] - strlen(grid->columns[0].title));
	return layout;
}

static void print_row(const struct grid *grid, const struct layout *layout,
		      const struct grid_cell *cells)
{
	size_t spaces = 0;

	for (size_t i = 0; i < grid->column_count; i++) {
		size_t width = layout->widths[i], length = output_length(cells[i].text);
		size_t spare = width - MIN(length, width);
		bool right = grid->columns[i].to_the_right;

		if (!width)
			continue;
		output_piece(PLAIN, "", spaces + (right ? spare : 0));
		output_piece(cells[i].colour, cells[i].text, 0);
		if (length > width) {
			output_end_line();
			spare = width;
		}
		spaces = layout->gap + (right ? 0 : spare);
	}
	output_end_line();
}

void grid_print(struct grid *grid)
{
	struct layout layout = lay_out(grid);
	struct grid_cell titles[GRID_COLUMNS];

	for (size_t i = 0; i < grid->column_count; i++) {
		titles[i].colour = STRONG;
		TEXT_COPY(titles[i].text, grid->columns[i].title);
	}
	print_row(grid, &layout, titles);
	for (size_t i = 0; i < grid->cell_count; i += grid->column_count)
		print_row(grid, &layout, &grid->cells[i]);
	free(grid->cells);
	grid->cells = NULL;
	grid->cell_count = 0;
}
