#include "base/number.h"

#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

/* The first four are what we print, largest first. */
static const struct {
	const char *name;
	msec_t length;
} units[] = {
	{ "h", HOURS },	    { "m", MINUTES },	{ "s", SECONDS }, { "ms", 1 },
	{ "min", MINUTES }, { "sec", SECONDS }, { "", SECONDS },
};

static unsigned digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned)(c - '0');
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

const char *scan_unsigned(const char *text, unsigned base, uint64_t *value)
{
	const char *start = text;
	uint64_t sum = 0;

	for (unsigned digit; (digit = digit_value(*text)) < base; text++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return NULL;
	*value = sum;
	return text == start ? NULL : text;
}

const char *scan_thousandths(const char *text, uint64_t *value)
{
	text = scan_unsigned(text, 10, value);
	if (!text || *value >= UINT64_MAX / 1000)
		return NULL;
	*value *= 1000;
	if (*text != '.' || digit_value(text[1]) > 9)
		return text;
	for (uint64_t weight = 100; digit_value(*++text) < 10; weight /= 10)
		*value += weight * digit_value(*text);
	return text;
}

bool parse_decimal(const char *text, uint64_t *value)
{
	text = scan_unsigned(text, 10, value);
	return text && !*text;
}

bool parse_number(const char *text, uint64_t *value)
{
	if (strncasecmp(text, "0x", 2) != 0)
		return parse_decimal(text, value);
	text = scan_unsigned(text + 2, 16, value);
	return text && !*text;
}

bool parse_int32(const char *text, int32_t *value)
{
	uint64_t wide;

	if (!parse_number(text, &wide) || wide > INT32_MAX)
		return false;
	*value = (int32_t)wide;
	return true;
}

bool parse_duration(const char *text, msec_t *duration)
{
	uint64_t thousandths;

	text = scan_thousandths(text, &thousandths);
	if (!text)
		return false;
	text += strspn(text, " \t");
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strcasecmp(text, units[i].name) != 0)
			continue;
		if (__builtin_mul_overflow(thousandths, units[i].length, duration))
			return false;
		*duration /= 1000;
		return true;
	}
	return false;
}

struct number_text format_duration(msec_t duration)
{
	struct number_text out = { "0s" };
	size_t unit = 0;

	while (duration % units[unit].length)
		unit++;
	if (duration)
		TEXT_FORMAT(out.text, "%" PRId64 "%s", duration / units[unit].length,
			    units[unit].name);
	return out;
}

struct number_text format_speed(uint32_t mbps)
{
	struct number_text out;

	TEXT_FORMAT(out.text, "%g Gb/s", mbps / 1000.0);
	return out;
}
