/*
 * The state file's text: a version line, then one record a line, its fields separated by tabs,
 * then "end". Clean text has no tab or line end, so nothing needs quoting.
 *
 * Every later release must open what this one writes. A new type of record keeps the version;
 * any other change needs a new version and a migration.
 */
#pragma once

#include "base/error.h"
#include "model/saved_state.h"

#define STATE_VERSION 1

/* The caller frees the text. */
char *state_format(const struct saved_state *saved, size_t *size);

/* Overwrites `text`, which has a NUL after `size` bytes. On an error `saved` is left empty. */
bool state_parse(char *text, size_t size, struct saved_state *saved, struct error *error);

/* Frees what it holds and leaves it empty. */
void saved_state_clear(struct saved_state *saved);
