/*
 * The pieces of a JSON document on stdout. json-c writes every value, but the outer object and its
 * long lists are put together here, a row at a time: as one tree, a large fabric's links would take
 * more memory than its analysis. A function that is given a value frees it.
 */
#pragma once

#include <json.h>

#include "cli/fabric/report.h"

void json_open_document(void);
void json_member(const char *key, json_object *value);
void json_open_list(const char *key);
void json_row(json_object *value);
void json_close_list(void);
/* Adds the fabric's notes. */
void json_close_document(const struct fabric *fabric);

void json_add_count(json_object *object, const char *key, uint64_t count);
void json_add_real(json_object *object, const char *key, double value);
/* A link's two ends, its speed and its flows. */
json_object *json_new_loaded_link(const struct report *report, uint32_t link);
