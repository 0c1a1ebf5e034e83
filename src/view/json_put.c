#include "view/json_put.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static json_object *put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
	return value;
}

void put_text(json_object *object, const char *key, const char *text)
{
	char *clean = xstrdup(text);

	text_copy(clean, strlen(text) + 1, text);
	put(object, key, *clean ? json_object_new_string(clean) : NULL);
	free(clean);
}

void put_number(json_object *object, const char *key, uint64_t number)
{
	put(object, key, json_new_u64(number));
}

void put_if(json_object *object, const char *key, uint64_t number, bool known)
{
	put(object, key, known ? json_new_u64(number) : NULL);
}

void put_optional(json_object *object, const char *key, struct optional_u64 number)
{
	put_if(object, key, number.value, number.known);
}

void put_real(json_object *object, const char *key, struct optional_double number, char *format)
{
	json_object *value = number.known ? json_object_new_double(number.value) : NULL;

	if (value)
		json_object_set_serializer(value, json_object_double_to_json_string, format, NULL);
	put(object, key, value);
}

void put_percent(json_object *object, const char *key, struct optional_u64 hundredths)
{
	put_real(object, key,
		 (struct optional_double){ (double)hundredths.value / 100, hundredths.known },
		 "%.2f");
}

void put_nonnegative(json_object *object, const char *key, int32_t number)
{
	put_if(object, key, (uint64_t)number, number >= 0);
}

void put_flag(json_object *object, const char *key, bool flag)
{
	put(object, key, json_object_new_boolean(flag));
}

void put_time(json_object *object, const char *key, struct moment moment)
{
	time_t seconds = moment.wall;
	char text[32] = "";
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	put_text(object, key, text);
}

json_object *put_object(json_object *object, const char *key)
{
	return put(object, key, json_object_new_object());
}

json_object *put_list(json_object *object, const char *key)
{
	return put(object, key, json_object_new_array());
}

json_object *add_row(json_object *list)
{
	json_object *row = json_object_new_object();

	json_object_array_add(list, row);
	return row;
}

const char *json_line(json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void put_health(json_object *out, const struct health *health)
{
	put_text(out, "health", health_name(health->level));
	put_text(out, "reason", health->reason);
}
