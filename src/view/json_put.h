/* Builds JSON objects, member by member. */
#pragma once

#include "base/json.h"
#include "model/snapshot.h"

/* A key must outlive its object. Text is cleaned, and null if it is empty. */
void put_text(json_object *object, const char *key, const char *text);
void put_number(json_object *object, const char *key, uint64_t number);
void put_optional(json_object *object, const char *key,
		  struct optional_u64 number);				    /* a hole is null */
void put_nonnegative(json_object *object, const char *key, int32_t number); /* else null */
void put_time(json_object *object, const char *key, struct moment moment);
void put_flag(json_object *object, const char *key, bool flag);
void put_health(json_object *out, const struct health *health); /* and its reason */
/* These return the new, empty value. */
json_object *put_object(json_object *object, const char *key);
json_object *put_list(json_object *object, const char *key);
json_object *add_row(json_object *list);

/* Without a newline. It belongs to the object. */
const char *json_line(json_object *object);
