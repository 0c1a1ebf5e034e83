/*
 * The silences in force, and when they end.
 *
 * Within a boot a silence lasts exactly its duration, however the wall clock is stepped. After a
 * reboot only the wall clock can tell its end; if that is behind, the silence still lasts no
 * longer than its duration again.
 */
#pragma once

#include "base/schedule.h"
#include "config/pattern.h"
#include "model/saved_state.h"

struct silences {
	struct silence *list;			/* by id */
	struct pattern *patterns[MAX_SILENCES]; /* of each; NULL for one without */
	size_t count;
};

void silences_restore(struct silences *silences, const struct saved_state *saved);
void silences_free(struct silences *silences);
/* The caller frees them. */
struct silence *silences_copy(const struct silences *silences, size_t *count);

/*
 * Gives the silence its id and its end. It takes the place of one with the same pattern and kinds.
 * Fails on a bad pattern, or if there are too many.
 */
bool silences_add(struct silences *silences, struct silence *silence, struct moment now,
		  struct error *error);
void silences_remove(struct silences *silences, size_t position);
/* Ends those whose time has come. True if the list has changed. */
bool silences_expire(struct silences *silences, struct schedule *schedule);

/* Whether the silence at that position names the entity. A GPU also goes by "gpu/INDEX". */
bool silence_names(const struct silences *silences, size_t position, enum alarm_scope scope,
		   uint32_t subject, const char *entity);
bool silences_cover(const struct silences *silences, const struct finding *finding);
