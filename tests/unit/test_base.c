#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "unit.h"

static const struct {
	const char *raw, *clean;
} texts[] = {
	{ "mlx5_0", "mlx5_0" },
	{ "n\xc3\xb8"
	  "de",
	  "n\xc3\xb8"
	  "de" },
	{ "a\nb\033[2J", "a?b?[2J" },
	{ "\xff\xc0\xaf", "???" },
	{ "\xc2\x9b", "?" },
	{ "\xed\xa0\x80", "?" },
	{ "cut \xe2\x82", "cut ??" },
	{ "123456789\xe2\x82\xac", "123456789" },
};

START_TEST(text_is_cleaned_and_cut_between_characters)
{
	char out[12];

	TEXT_COPY(out, texts[_i].raw);
	ck_assert_str_eq(out, texts[_i].clean);
	ck_assert(text_is_clean(out));
}
END_TEST

static const char *const not_numbers[] = {
	"", "-1", "+1", " 1", "1 ", "1.0", "0x10", "N/A (no PMA)", "18446744073709551616",
};

START_TEST(only_digits_that_fit_are_a_number)
{
	uint64_t value;

	ck_assert(!parse_decimal(not_numbers[_i], &value));
	ck_assert(parse_decimal("18446744073709551615", &value));
	ck_assert_uint_eq(value, UINT64_MAX);
}
END_TEST

static const struct {
	const char *text;
	msec_t length;
} durations[] = {
	{ "250ms", 250 },    { "1.5 s", 1500 },
	{ "2", 2000 },	     { "10M", 600000 },
	{ "0.5h", 1800000 }, { "1,5s", -1 },
	{ "-1s", -1 },	     { "s", -1 },
	{ "1d", -1 },	     { "9999999999999999h", -1 },
};

START_TEST(durations_have_units)
{
	msec_t length;

	if (!parse_duration(durations[_i].text, &length))
		length = -1;
	ck_assert_int_eq(length, durations[_i].length);
}
END_TEST

START_TEST(a_replaced_file_reads_back_within_its_limit)
{
	const char *path = scratch_write("file", "old");
	char *content;
	size_t size;

	ck_assert_int_eq(file_replace(path, "newer", 5, 0600), 0);
	ck_assert_int_eq(file_read(path, 4, &content, &size), EFBIG);
	ck_assert_int_eq(file_read(path, 5, &content, &size), 0);
	ck_assert_str_eq(content, "newer");
	free(content);
}
END_TEST

START_TEST(json_keeps_every_64_bit_number_exact)
{
	static const char text[] =
		"[18446744073709551615,9223372036854775808,9223372036854775807,0,1.50,true,\"\\\" 18446744073709551615\"]";
	json_object *list = json_parse(text), *made = json_new_u64(UINT64_MAX - 1);

	ck_assert_str_eq(json_object_to_json_string_ext(list, 0), text);
	ck_assert_uint_eq(json_u64(json_object_array_get_idx(list, 0)), UINT64_MAX);
	ck_assert_uint_eq(json_u64(json_object_array_get_idx(list, 2)), INT64_MAX);
	ck_assert_uint_eq(json_u64(json_object_array_get_idx(list, 4)), 0);
	ck_assert_str_eq(json_object_to_json_string(made), "18446744073709551614");
	ck_assert_uint_eq(json_u64(made), UINT64_MAX - 1);
	ck_assert(!json_parse("{\"a\": 1") && !json_parse("{} {}") && !json_parse(""));
	json_object_put(list);
	list = json_parse("[\"é\"]\n");
	ck_assert_str_eq(json_object_get_string(json_object_array_get_idx(list, 0)), "é");
	json_object_put(list);
	json_object_put(made);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, json_keeps_every_64_bit_number_exact);
	tcase_add_loop_test(tests, text_is_cleaned_and_cut_between_characters, 0, COUNT_OF(texts));
	tcase_add_loop_test(tests, only_digits_that_fit_are_a_number, 0, COUNT_OF(not_numbers));
	tcase_add_loop_test(tests, durations_have_units, 0, COUNT_OF(durations));
	tcase_add_test(tests, a_replaced_file_reads_back_within_its_limit);
}
