/* Builds JSON objects, member by member. */
#pragma once

#include "base/json.h"
#include "model/ethernet.h"
#include "model/snapshot.h"

/* A key must outlive its object. Text is cleaned, and null if it is empty. */
void put_text(json_object *object, const char *key, const char *text);
void put_number(json_object *object, const char *key, uint64_t number);
/* These write null for a number that is not known, or is negative. */
void put_if(json_object *object, const char *key, uint64_t number, bool known);
void put_optional(json_object *object, const char *key, struct optional_u64 number);
void put_nonnegative(json_object *object, const char *key, int32_t number);
void put_percent(json_object *object, const char *key, struct optional_u64 hundredths);
/* With as many digits as `format` gives, which must outlive the object. */
void put_real(json_object *object, const char *key, struct optional_double number, char *format);

void put_time(json_object *object, const char *key, struct moment moment);
void put_flag(json_object *object, const char *key, bool flag);
void put_health(json_object *out, const struct health *health); /* and its reason */
/* These return the new, empty value. */
json_object *put_object(json_object *object, const char *key);
json_object *put_list(json_object *object, const char *key);
json_object *add_row(json_object *list);

/* Without a newline. It belongs to the object. */
const char *json_line(json_object *object);
