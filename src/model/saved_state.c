#include "model/saved_state.h"

#include <stdlib.h>

void saved_state_clear(struct saved_state *saved)
{
	free(saved->devices);
	free(saved->cards);
	free(saved->ports);
	free(saved->gpus);
	free(saved->gpu_latches);
	free(saved->gpu_baselines);
	free(saved->alarms);
	free(saved->log);
	free(saved->queue);
	free(saved->unwatched);
	free(saved->outdated);
	free(saved->runs);
	free(saved->baselines);
	free(saved->rises);
	free(saved->silences);
	*saved = (struct saved_state){ 0 };
}
