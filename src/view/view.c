/* Finds a cell with two binary searches: for its column, then for its row. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "view/table.h"

#define PREFIX_CAPACITY 5

struct placed_column {
	uint32_t prefix[PREFIX_CAPACITY];
	size_t length;
	const struct table *table;
	struct column column;
};

struct view {
	struct placed_column *columns; /* by OID */
	size_t count;
};

static int compare_arcs(const uint32_t *a, size_t a_length, const uint32_t *b, size_t b_length)
{
	for (size_t i = 0; i < a_length && i < b_length; i++)
		if (a[i] != b[i])
			return a[i] < b[i] ? -1 : 1;
	return (a_length > b_length) - (a_length < b_length);
}

int oid_compare(const struct oid *a, const struct oid *b)
{
	return compare_arcs(a->arcs, a->length, b->arcs, b->length);
}

/* 0 if `name` lies within the column. */
static int compare_column(const struct placed_column *column, const struct oid *name)
{
	return compare_arcs(column->prefix, column->length, name->arcs,
			    MIN(name->length, column->length));
}

/* The first column that isn't wholly before `name`. */
static size_t seek_column(const struct view *view, const struct oid *name)
{
	size_t low = 0, high = view->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_column(&view->columns[middle], name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void view_add_column(struct view *view, const struct table *table, struct column column)
{
	struct oid name = { { table->module, OBJECTS, table->number }, 3 };

	if (!table->scalars)
		oid_append(&name, 1);
	oid_append(&name, column.number);

	size_t position = seek_column(view, &name);
	struct placed_column *placed = ARRAY_INSERT(view->columns, view->count, position);

	memcpy(placed->prefix, name.arcs, sizeof(placed->prefix));
	placed->length = name.length;
	placed->table = table;
	placed->column = column;
}

void view_add_tables(struct view *view, const struct table *tables, size_t count)
{
	FOR_EACH (table, tables, count)
		FOR_EACH (column, table->columns, table->column_count)
			view_add_column(view, table, *column);
}

struct view *view_create(void)
{
	struct view *view = xcalloc(1, sizeof(*view));

	port_mib_add(view);
	card_mib_add(view);
	ethernet_mib_add(view);
	gpu_mib_add(view);
	fabric_mib_add(view);
	return view;
}

void view_destroy(struct view *view)
{
	free(view->columns);
	free(view);
}

static const char *row_at(struct rows rows, size_t position)
{
	return (const char *)rows.first + position * rows.size;
}

static void name_cell(const struct placed_column *column, const void *row, struct oid *name)
{
	memcpy(name->arcs, column->prefix, sizeof(column->prefix));
	name->length = column->length;
	column->table->append_index(row, name);
}

/* The first row whose cell in this column comes after `name`. */
static size_t seek_row(const struct placed_column *column, struct rows rows, const struct oid *name)
{
	size_t low = 0, high = rows.count;
	struct oid cell;

	while (low < high) {
		size_t middle = (low + high) / 2;

		name_cell(column, row_at(rows, middle), &cell);
		if (oid_compare(&cell, name) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* sysUpTime starts again with snmpd, so it is worked out when served; 0 if before that. */
static uint32_t uptime_at(msec_t time, struct view_clock clock)
{
	return time && time > clock.master_start ? (uint32_t)((time - clock.master_start) / 10) : 0;
}

static bool read_cell(const struct placed_column *placed, const char *row, struct view_clock clock,
		      struct varbind *out)
{
	const struct column *column = &placed->column;

	if (!column->read(row + column->offset, out))
		return false;
	out->type = column->type;
	if (column->age_unit)
		out->number =
			(uint64_t)(MAX(clock.now - (msec_t)out->number, 0) / column->age_unit);
	if (column->type == SMI_TIMESTAMP)
		out->number = uptime_at((msec_t)out->number, clock);
	/* A gauge stops at its maximum. */
	if (column->type == SMI_GAUGE)
		out->number = MIN(out->number, UINT32_MAX);
	name_cell(placed, row, &out->name);
	return true;
}

enum lookup view_get(const struct view *view, const struct snapshot *snapshot,
		     struct view_clock clock, const struct oid *name, struct varbind *out)
{
	size_t position = seek_column(view, name);

	if (position == view->count || compare_column(&view->columns[position], name))
		return LOOKUP_NO_OBJECT;
	const struct placed_column *column = &view->columns[position];
	struct rows rows = column->table->rows(snapshot);
	size_t after = seek_row(column, rows, name);

	if (!after || !read_cell(column, row_at(rows, after - 1), clock, out))
		return LOOKUP_NO_INSTANCE;
	return oid_compare(&out->name, name) ? LOOKUP_NO_INSTANCE : LOOKUP_FOUND;
}

struct view_walk view_walk_after(const struct view *view, const struct snapshot *snapshot,
				 struct view_clock clock, const struct oid *name)
{
	struct view_walk walk = { view, snapshot, clock, seek_column(view, name), 0 };

	if (walk.column < view->count) {
		const struct placed_column *column = &view->columns[walk.column];

		walk.row = seek_row(column, column->table->rows(snapshot), name);
	}
	return walk;
}

bool view_walk_next(struct view_walk *walk, struct varbind *out)
{
	for (; walk->column < walk->view->count; walk->column++, walk->row = 0) {
		const struct placed_column *column = &walk->view->columns[walk->column];
		struct rows rows = column->table->rows(walk->snapshot);

		while (walk->row < rows.count)
			if (read_cell(column, row_at(rows, walk->row++), walk->clock, out))
				return true;
	}
	return false;
}

bool view_next(const struct view *view, const struct snapshot *snapshot, struct view_clock clock,
	       const struct oid *name, struct varbind *out)
{
	struct view_walk walk = view_walk_after(view, snapshot, clock, name);

	return view_walk_next(&walk, out);
}
