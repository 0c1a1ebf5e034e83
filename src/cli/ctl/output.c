#include "cli/ctl/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"

#define WIDTH 80
#define NARROWEST 40

#define HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

/* The report that --watch is drawing. */
static struct {
	bool on_screen;
	size_t room;  /* the lines that fit */
	size_t lines; /* so far, shown or not */
	unsigned number;
} frame;

static bool is_terminal(void)
{
	const char *type = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(type && text_equal(type, "dumb"));
}

static bool has_colour(void)
{
	const char *no_color = getenv("NO_COLOR");

	return !(no_color && *no_color) && is_terminal();
}

/* Zeros if the output is no terminal. */
static struct winsize screen(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size;
}

enum colour colour_of_health(const char *health)
{
	if (text_equal(health, "ok"))
		return GREEN;
	if (text_equal(health, "critical"))
		return RED;
	return text_equal(health, "notMonitored") ? PLAIN : YELLOW;
}

struct number_text format_age(uint64_t seconds)
{
	msec_t age = (msec_t)seconds * SECONDS;
	msec_t unit = age < 2 * MINUTES ? SECONDS : age < 2 * HOURS ? MINUTES : HOURS;

	return format_duration(age - age % unit);
}

struct number_text format_scaled(uint64_t value, const char *prefixes, const char *space)
{
	struct number_text out;
	double number = (double)value;
	const char *prefix = prefixes;

	for (; number >= 999.5 && prefix[1]; prefix++)
		number /= 1000;
	int decimals = prefix == prefixes || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;

	TEXT_FORMAT(out.text, "%.*f%s%.*s", decimals, number, space, *prefix != ' ', prefix);
	return out;
}

size_t output_width(void)
{
	size_t columns = screen().ws_col;

	return columns ? MIN(MAX(columns, NARROWEST), WIDTH) : WIDTH;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

size_t output_length(const char *text)
{
	size_t length = 0;

	for (; *text; text++)
		length += !continues_character(*text);
	return length;
}

static bool is_below_screen(void)
{
	return frame.on_screen && frame.lines >= frame.room;
}

void output_field(enum colour colour, const char *text, size_t width)
{
	static const char *const codes[] = {
		[GREEN] = "32",
		[YELLOW] = "33",
		[RED] = "1;31",
		[BOLD] = "1",
	};
	size_t length = output_length(text);

	if (is_below_screen())
		return;
	if (colour != PLAIN && length && has_colour())
		printf("\033[%sm%s\033[0m", codes[colour], text);
	else
		fputs(text, stdout);
	printf("%*s", width > length ? (int)(width - length) : 0, "");
}

void output_end_line(void)
{
	if (!is_below_screen())
		fputs(frame.on_screen ? "\n" ERASE_LINE : "\n", stdout);
	frame.lines++;
}

/* The bytes that fit into `room` columns, up to a space if there is one. */
static size_t first_line(const char *text, size_t room)
{
	size_t end = 0, space = 0;

	for (size_t columns = 0; text[end]; end++) {
		if (text[end] == ' ')
			space = end;
		if (!continues_character(text[end]) && columns++ == room)
			return space ? space : end;
	}
	return end;
}

void output_item(enum colour colour, const char *label, size_t indent, const char *format, ...)
{
	char text[2048], line[sizeof(text)];
	const char *rest = text;
	va_list arguments;

	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	do {
		size_t size = first_line(rest, output_width() - indent);

		text_copy(line, size + 1, rest);
		output_field(colour, rest == text ? label : "", indent);
		output_field(PLAIN, line, 0);
		output_end_line();
		rest += size + strspn(rest + size, " ");
	} while (*rest);
}

void output_begin_frame(void)
{
	static char buffer[1 << 16];
	size_t rows = screen().ws_row;

	/* A frame that is written at once doesn't flicker. */
	if (!frame.number)
		setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	frame.on_screen = is_terminal();
	/* The last row is kept for the cursor and for the count of lines that don't fit. */
	frame.room = rows ? rows - 1 : SIZE_MAX;
	frame.lines = 0;
	if (frame.on_screen)
		fputs(HOME ERASE_LINE, stdout);
	else if (frame.number)
		putchar('\n');
	frame.number++;
}

void output_end_frame(void)
{
	if (frame.on_screen && frame.lines > frame.room)
		printf("(%zu more lines)", frame.lines - frame.room);
	if (frame.on_screen)
		fputs(ERASE_BELOW, stdout);
}

void output_json(json_object *object, bool on_one_line)
{
	int layout = on_one_line ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;

	puts(json_object_to_json_string_ext(object, layout | JSON_C_TO_STRING_NOSLASHESCAPE));
}

void output_report(const struct options *options, json_object *report, void (*print)(json_object *))
{
	if (options->json)
		output_json(report, false);
	else
		print(report);
	json_object_put(report);
}

void print_error(const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	fflush(stdout);
	log_error("rdma-snmpctl: %s", text);
}

struct table_cell {
	enum colour colour;
	char text[80];
};

struct layout {
	size_t widths[TABLE_MAX_COLUMNS]; /* 0 for a column that is left out */
	size_t gap;
};

void table_add(struct text_table *table, enum colour colour, const char *format, ...)
{
	struct table_cell *cell = ARRAY_APPEND(table->cells, table->cell_count);
	va_list arguments;

	va_start(arguments, format);
	text_vformat(cell->text, sizeof(cell->text), format, arguments);
	va_end(arguments);
	cell->colour = colour;
	if (!*cell->text)
		TEXT_COPY(cell->text, "-");
}

/* By how many characters the table is too wide. */
static size_t excess_width(const struct layout *layout)
{
	size_t total = layout->widths[0];

	for (size_t i = 1; i < TABLE_MAX_COLUMNS; i++)
		total += layout->widths[i] ? layout->gap + layout->widths[i] : 0;
	return total - MIN(total, output_width());
}

static struct layout lay_out(const struct text_table *table)
{
	struct layout layout = { .gap = 2 };
	size_t *widths = layout.widths;

	for (size_t column = 0; column < table->column_count; column++) {
		widths[column] = strlen(table->columns[column].title);
		for (size_t i = column; i < table->cell_count; i += table->column_count)
			widths[column] = MAX(widths[column], output_length(table->cells[i].text));
	}
	for (size_t column = table->column_count; column-- && excess_width(&layout);)
		if (table->columns[column].optional)
			widths[column] = 0;
	if (excess_width(&layout))
		layout.gap = 1;
	widths[0] -= MIN(excess_width(&layout), widths[0] - strlen(table->columns[0].title));
	return layout;
}

static void print_row(const struct text_table *table, const struct layout *layout,
		      const struct table_cell *cells)
{
	size_t spaces = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		size_t width = layout->widths[i], length = output_length(cells[i].text);
		size_t spare = width - MIN(length, width);
		bool right = table->columns[i].align_right;

		if (!width)
			continue;
		output_field(PLAIN, "", spaces + (right ? spare : 0));
		output_field(cells[i].colour, cells[i].text, 0);
		if (length > width) {
			output_end_line();
			spare = width;
		}
		spaces = layout->gap + (right ? 0 : spare);
	}
	output_end_line();
}

void table_print(struct text_table *table)
{
	struct layout layout = lay_out(table);
	struct table_cell titles[TABLE_MAX_COLUMNS];

	for (size_t i = 0; i < table->column_count; i++) {
		titles[i].colour = BOLD;
		TEXT_COPY(titles[i].text, table->columns[i].title);
	}
	print_row(table, &layout, titles);
	for (size_t i = 0; i < table->cell_count; i += table->column_count)
		print_row(table, &layout, &table->cells[i]);
	free(table->cells);
	table->cells = NULL;
	table->cell_count = 0;
}
