/* The known cables on disk: STATE-DIR/cables. docs/cables.md defines the format. */
#pragma once

#include "base/error.h"
#include "model/cabling.h"

/* Replaces the file atomically. */
bool cabling_save(const struct cabling *cabling, const char *path, struct error *error);
/* After an error, `cabling` is empty. */
bool cabling_read(const char *path, struct cabling *cabling, struct error *error);
