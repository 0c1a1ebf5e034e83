/* A saved sweep: DIR/counters. docs/cables.md defines the format. */
#pragma once

#include "base/error.h"
#include "model/switch_counters.h"

/* Replaces the file atomically. */
bool sweep_save(const struct sweep *sweep, const char *path, struct error *error);
/* The caller frees `sweep->ports`, also after an error, which is "PATH:LINE: cause". */
bool sweep_read(const char *path, struct sweep *sweep, struct error *error);
