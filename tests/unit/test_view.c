/* GET and GETNEXT against the list of all cells. */
#include <stdlib.h>

#include "base/alloc.h"
#include "simulation.h"
#include "unit.h"
#include "view/view.h"

static const struct view_clock view_clock = { 2000 * SECONDS, 1 };
static struct view *view;
static struct snapshot *snapshot;
static struct oid *cells;
static size_t cell_count;

/* By GET alone, so that it owes nothing to the code of GETNEXT. */
static void try_cell(struct oid name)
{
	struct varbind cell;

	if (view_get(view, snapshot, view_clock, &name, &cell) == LOOKUP_FOUND)
		*ARRAY_APPEND(cells, cell_count) = name;
}

static void try_named_cells(struct oid column, uint32_t owner)
{
	static const char *const names[] = { "out_of_sequence", "rx_write_requests" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct oid name = column;

		name.arcs[name.length++] = owner;
		name.arcs[name.length++] = (uint32_t)strlen(names[i]);
		for (const char *c = names[i]; *c; c++)
			name.arcs[name.length++] = (uint32_t)*c;
		try_cell(name);
	}
}

static void start(void)
{
	static const uint32_t indexes[] = { 1, 2, 3, 4, 1001, 2001, 3001, 4001 };

	sim_start(4, "");
	sim_run(1 * MINUTES);
	sim.devices[0].state = STATE_DOWN;
	sim.devices[2].status = DEVICE_STUCK;
	sim_run(1 * MINUTES);
	view = view_create();
	snapshot = host_report(sim.host);
	for (uint32_t column = 0; column < 64; column++)
		try_cell((struct oid){ { 1, 1, 1, column, 0 }, 5 });
	for (uint32_t table = 2; table < 16; table++) {
		for (uint32_t column = 0; column < 64; column++) {
			for (size_t i = 0; i < COUNT_OF(indexes); i++) {
				try_cell((struct oid){ { 1, 1, table, 1, column, indexes[i] }, 6 });
				try_named_cells((struct oid){ { 1, 1, table, 1, column }, 5 },
						indexes[i]);
			}
		}
	}
	ck_assert_uint_gt(cell_count, 100);
}

static void stop(void)
{
	free(cells);
	snapshot_release(snapshot);
	view_destroy(view);
	sim_stop();
}

static struct oid near_a_cell(void)
{
	struct oid name = cells[random_below(cell_count)];

	for (uint64_t edits = random_below(4); edits; edits--) {
		const uint32_t arcs[] = { 0, UINT32_MAX, (uint32_t)random_below(20),
					  (uint32_t)random_below(5000) };
		uint32_t arc = arcs[random_below(COUNT_OF(arcs))];
		uint64_t dice = name.length ? random_below(4) : 0;

		if (dice == 0)
			name.arcs[name.length++] = arc;
		else if (dice == 1)
			name.length = random_below(name.length);
		else if (dice == 2)
			name.arcs[random_below(name.length)] = arc;
		else
			name.arcs[random_below(name.length)] += (uint32_t)random_below(3) - 1;
	}
	return name;
}

START_TEST(getnext_from_any_oid_gives_the_next_cell)
{
	random_seed((uint64_t)_i);
	for (int round = 0; round < 2000; round++) {
		struct oid name = near_a_cell();
		struct varbind next;
		size_t expected = 0;

		while (expected < cell_count && oid_compare(&cells[expected], &name) <= 0)
			expected++;
		bool found = view_next(view, snapshot, view_clock, &name, &next);

		/* The modules after the first have cells of their own. */
		found = found && next.name.arcs[0] == 1;
		ck_assert_int_eq(found, expected < cell_count);
		if (found)
			ck_assert_int_eq(oid_compare(&next.name, &cells[expected]), 0);
	}
}
END_TEST

START_TEST(a_hole_and_an_unknown_object_differ)
{
	const struct oid hole = { { 1, 1, 4, 1, 1, 3001 }, 6 },
			 index = { { 1, 1, 3, 1, 1, 1001 }, 6 };
	struct varbind cell;

	ck_assert_int_eq(view_get(view, snapshot, view_clock, &hole, &cell), LOOKUP_NO_INSTANCE);
	ck_assert_int_eq(view_get(view, snapshot, view_clock, &index, &cell), LOOKUP_NO_OBJECT);
}
END_TEST

START_TEST(a_time_before_snmpds_start_is_zero)
{
	const struct oid last_change = { { 1, 1, 3, 1, 15, 1001 }, 6 };
	struct varbind cell;

	view_get(view, snapshot, (struct view_clock){ sim.now, 1050 * SECONDS }, &last_change,
		 &cell);
	ck_assert_uint_eq(cell.number, 1000);
	view_get(view, snapshot, (struct view_clock){ sim.now, 1070 * SECONDS }, &last_change,
		 &cell);
	ck_assert_uint_eq(cell.number, 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_loop_test(tests, getnext_from_any_oid_gives_the_next_cell, 0, 10);
	tcase_add_test(tests, a_hole_and_an_unknown_object_differ);
	tcase_add_test(tests, a_time_before_snmpds_start_is_zero);
}
