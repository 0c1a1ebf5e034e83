/* How a MIB module describes its tables to the view. A group of scalars is a table of one row. */
#pragma once

#include <string.h>

#include "base/alloc.h"
#include "view/view.h"

/* Sets `out`'s number, octets or oid from a field of a row. False for a hole. */
typedef bool cell_reader(const void *field, struct varbind *out);

struct column {
	uint32_t number;
	enum smi_type type;
	cell_reader *read;
	size_t offset;
	msec_t age_unit; /* if not 0, the field is a time, and its age is served */
};

struct rows {
	const void *first;
	size_t count, size;
};

struct table {
	uint32_t module, number;
	bool scalars; /* there is no entry arc */
	struct rows (*rows)(const struct snapshot *snapshot);
	void (*append_index)(const void *row, struct oid *oid);
	const struct column *columns;
	size_t column_count;
};

/* Defines a table's `rows` function. `array` and `count` are expressions of `snapshot`. */
#define DEFINE_ROWS(name, array, count)                                 \
	static struct rows name(const struct snapshot *snapshot)        \
	{                                                               \
		return (struct rows){ array, count, sizeof(*(array)) }; \
	}
#define COLUMNS(array) array, COUNT_OF(array)

cell_reader cell_text;		/* always there */
cell_reader cell_optional_text; /* a hole when empty */
cell_reader cell_uint32;	/* also an enum */
cell_reader cell_int32;		/* a hole when negative */
cell_reader cell_uint64;
cell_reader cell_optional_u64;
cell_reader cell_truth;
cell_reader cell_date;	/* struct moment */
cell_reader cell_count; /* size_t */

/* clang-format off */
/* A column whose reader follows from the C type of its field. */
#define FIELD(number, type, row, member) \
	{ number, type, _Generic(((struct row *)NULL)->member, \
		char *: cell_text, \
		uint32_t: cell_uint32, \
		int32_t: cell_int32, \
		uint64_t: cell_uint64, \
		bool: cell_truth, \
		msec_t: cell_uint64, \
		struct optional_u64: cell_optional_u64, \
		struct moment: cell_date), offsetof(struct row, member), 0 }
#define FIELD_AS(number, type, read, row, member) { number, type, read, offsetof(struct row, member), 0 }
#define OPTIONAL_TEXT(number, row, member) FIELD_AS(number, SMI_OCTETS, cell_optional_text, row, member)
#define AGE(number, unit, row, member) { number, SMI_GAUGE, cell_uint64, offsetof(struct row, member), unit }
/* A column whose reader gets the whole row. */
#define DERIVED(number, type, read) { number, type, read, 0, 0 }
/* clang-format on */

static inline void oid_append(struct oid *oid, uint32_t arc)
{
	oid->arcs[oid->length++] = arc;
}

/* A string as an index: its length, then its bytes. */
static inline void oid_append_text(struct oid *oid, const char *text)
{
	oid_append(oid, (uint32_t)strlen(text));
	for (const char *c = text; *c; c++)
		oid_append(oid, (unsigned char)*c);
}

/* For `append_index`: the 0 of a scalar, and the uint32_t with which a row begins. */
void index_zero(const void *row, struct oid *oid);
void index_first_field(const void *row, struct oid *oid);

void view_add_tables(struct view *view, const struct table *tables, size_t count);
void view_add_column(struct view *view, const struct table *table, struct column column);

void port_mib_add(struct view *view);
void card_mib_add(struct view *view);
void ethernet_mib_add(struct view *view);
void gpu_mib_add(struct view *view);
void fabric_mib_add(struct view *view);
