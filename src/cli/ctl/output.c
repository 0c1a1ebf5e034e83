#include "cli/ctl/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#define WIDTH 80
#define NARROWEST 40

#define HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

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
	const char *refusal = getenv("NO_COLOR");

	return !(refusal && *refusal) && is_terminal();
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
		return GOOD;
	if (text_equal(health, "critical"))
		return BAD;
	return text_equal(health, "notMonitored") ? PLAIN : DOUBTFUL;
}

struct number_text format_age(uint64_t seconds)
{
	msec_t age = (msec_t)seconds * SECONDS;
	msec_t unit = age < 2 * MINUTES ? SECONDS : age < 2 * HOURS ? MINUTES : HOURS;

	return format_duration(age - age % unit);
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

void output_piece(enum colour colour, const char *text, size_t width)
{
	static const char *const codes[] = {
		[GOOD] = "32",
		[DOUBTFUL] = "33",
		[BAD] = "1;31",
		[STRONG] = "1",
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
		output_piece(colour, rest == text ? label : "", indent);
		output_piece(PLAIN, line, 0);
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
	/* The last row is for the cursor, and to say what was cut. */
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

int complain(const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	fflush(stdout);
	log_error("rdma-snmpctl: %s", text);
	return EXIT_FAILED;
}
