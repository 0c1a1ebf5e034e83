/* The flows of one stage that are delivered, indexed both ways: by flow and by link. */
#pragma once

#include "fabric/path.h"

struct stage {
	size_t number;	 /* from 1 */
	uint32_t *loads; /* by link */
	uint32_t *busy;	 /* the links with a load */
	uint32_t busy_count;

	/* The rest is kept only for those who ask for it. */
	struct pair *flows;
	uint32_t flow_count;
	size_t *path_starts; /* by flow, and one more; into `hops` */
	uint32_t *hops;
	size_t *user_starts; /* by busy link; into `users` */
	uint32_t *users;
	size_t flow_room, hop_room;
};

void stage_init(struct stage *stage, const struct fabric *fabric);
void stage_free(struct stage *stage);

/* Keeps a flow whose links are counted already. After the last, stage_index() fills `users`. */
void stage_keep(struct stage *stage, struct pair pair, const struct path *path);
void stage_index(struct stage *stage);

/* The flows on a busy link of an indexed stage: as many as its load. */
static inline const uint32_t *stage_users(const struct stage *stage, uint32_t link)
{
	return &stage->users[stage->user_starts[link]];
}
