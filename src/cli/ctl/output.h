/* Text and tables for a person: within 80 columns, and in colour only on a terminal. */
#pragma once

#include <json.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/ctl/commands.h"

/* Where the text begins after a label such as "critical". */
#define INDENT 10

enum colour {
	PLAIN,
	GREEN,
	YELLOW,
	RED,
	BOLD,
};

/* For one of the MIB's health labels. */
enum colour colour_of_health(const char *health);

/* Rounded down to a unit that shows how old it is at a glance: "90s", "17m", "50h". */
struct number_text format_age(uint64_t seconds);
/*
 * Three digits, `space` and a prefix: "98.2 G". `prefixes` ascends from the unit of `value`: "kMGT"
 * for thousands, " kMGT" for a plain count.
 */
struct number_text format_scaled(uint64_t value, const char *prefixes, const char *space);

/* 80, or a narrower terminal's columns. */
size_t output_width(void);
/* The columns that clean text takes. */
size_t output_length(const char *text);

/* Part of a line, padded to `width`. The text must be clean, as base/text.h defines it. */
void output_field(enum colour colour, const char *text, size_t width);
void output_end_line(void);

/* A label, then the text, wrapped from column `indent` on. */
__attribute__((format(printf, 4, 5))) void output_item(enum colour colour, const char *label,
						       size_t indent, const char *format, ...);
#define output_text(...) output_item(PLAIN, "", 0, __VA_ARGS__)

#define TABLE_MAX_COLUMNS 12

struct table_column {
	const char *title;
	bool align_right;
	bool optional; /* left out if the table would be too wide */
};

/* A table whose columns are as wide as their cells. */
struct text_table {
	const struct table_column *columns;
	size_t column_count;
	struct table_cell *cells;
	size_t cell_count;
};

/* Cells come row by row. An empty one shows as "-". */
__attribute__((format(printf, 3, 4))) void table_add(struct text_table *table, enum colour colour,
						     const char *format, ...);

/* Prints and frees the cells. A first cell that leaves the others no room gets its own line. */
void table_print(struct text_table *table);

/* On a terminal, what lies between these replaces the last frame, and is cut to the screen. */
void output_begin_frame(void);
void output_end_frame(void);

void output_json(json_object *object, bool on_one_line);
/* Prints the report as JSON or with `print`, as the options say, and releases it. */
void output_report(const struct options *options, json_object *report,
		   void (*print)(json_object *));

/* Prints to stderr. */
__attribute__((format(printf, 1, 2))) void print_error(const char *format, ...);
/* The same, and ends the program at once: the output has been flushed, and nothing is freed. */
#define quit(status, ...) (print_error(__VA_ARGS__), _exit(status))
