#include "base/json.h"

#include <inttypes.h>
#include <json_visit.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

/* An exponent makes json-c take a number for a real one, whose text it keeps. */
#define AS_REAL "e0"
#define INT64_DIGITS 19

json_object *json_new_u64(uint64_t number)
{
	struct number_text digits;

	if (number <= INT64_MAX)
		return json_object_new_int64((int64_t)number);
	TEXT_FORMAT(digits.text, "%" PRIu64, number);
	return json_object_new_double_s((double)number, digits.text);
}

uint64_t json_u64(json_object *number)
{
	uint64_t value;

	if (json_object_is_type(number, json_type_int))
		return json_object_get_int64(number) < 0 ? 0
							 : (uint64_t)json_object_get_int64(number);
	if (json_object_is_type(number, json_type_double) &&
	    parse_decimal(json_object_get_string(number), &value))
		return value;
	return 0;
}

static char *mark_large_numbers(const char *text)
{
	char *marked = xcalloc(strlen(text) / INT64_DIGITS + 1, INT64_DIGITS + sizeof(AS_REAL));
	bool in_string = false;

	for (char *end = marked; *text;) {
		size_t length = in_string ? 0 : strspn(text, "0123456789.eE+-");
		uint64_t value;
		bool is_large = length && scan_unsigned(text, 10, &value) == text + length &&
				value > INT64_MAX;

		if (!length)
			length = in_string && text[0] == '\\' && text[1] ? 2 : 1;
		in_string ^= *text == '"';
		end = stpcpy(mempcpy(end, text, length), is_large ? AS_REAL : "");
		text += length;
	}
	return marked;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): json-c's type of function */
static int remove_mark(json_object *value, int flags, json_object *parent, const char *key,
		       size_t *index, void *context)
{
	char *text = json_object_is_type(value, json_type_double) ? json_object_get_userdata(value)
								  : NULL;

	(void)flags, (void)parent, (void)key, (void)index, (void)context;
	if (text && text_equal(text + strspn(text, "0123456789"), AS_REAL))
		text[strspn(text, "0123456789")] = '\0';
	return JSON_C_VISIT_RETURN_CONTINUE;
}

json_object *json_parse(const char *text)
{
	char *marked = mark_large_numbers(text);
	json_tokener *tokener = json_tokener_new();
	json_object *root = json_tokener_parse_ex(tokener, marked, -1);

	/* Not by JSON_TOKENER_STRICT, with which json-c 0.18 refuses all text beyond ASCII. */
	if (root && (size_t)tokener->char_offset < strlen(marked)) {
		json_object_put(root);
		root = NULL;
	}
	json_c_visit(root, 0, remove_mark, NULL);
	json_tokener_free(tokener);
	free(marked);
	return root;
}
