/* Strict parsers: no sign, no white space, no overflow, and no dependence on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* The scan functions read from the start of `text`, and return where they stopped, or NULL. */
const char *scan_unsigned(const char *text, unsigned base, uint64_t *value);
/* "2.5" gives 2500. Digits past the third decimal are dropped. */
const char *scan_thousandths(const char *text, uint64_t *value);

/* The parse functions take the whole of `text`. */
bool parse_decimal(const char *text, uint64_t *value);
/* Decimal, or hexadecimal after "0x". */
bool parse_number(const char *text, uint64_t *value);
/* The same, from 0 to INT32_MAX. It writes only on success. */
bool parse_int32(const char *text, int32_t *value);
/* "250ms", "1.5 s", "10m", "1h"; a bare number is seconds. */
bool parse_duration(const char *text, msec_t *duration);

/* Returned by value, so that `format_duration(x).text` can be a printf argument. */
struct number_text {
	char text[32];
};

/* In the largest unit that is exact, as the settings take it: "90s", "10m". */
struct number_text format_duration(msec_t duration);
/* "2.5 Gb/s" */
struct number_text format_speed(uint32_t mbps);
