/*
 * Whole numbers of 64 bits in JSON. json-c before 0.14 has only signed ones, so with every version
 * a larger number is kept as a real one that prints its exact digits.
 */
#pragma once

#include <json.h>
#include <stdint.h>

json_object *json_new_u64(uint64_t number);
/* 0 for anything but a whole number. */
uint64_t json_u64(json_object *number);

/* NULL unless all of the text is JSON. */
json_object *json_parse(const char *text);
