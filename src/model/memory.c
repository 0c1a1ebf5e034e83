#include "model/memory.h"

#include <stdlib.h>

void memory_clear(struct memory *memory)
{
	free(memory->devices);
	free(memory->ports);
	free(memory->gpus);
	free(memory->gpu_latches);
	free(memory->alarms);
	free(memory->log);
	free(memory->queue);
	*memory = (struct memory){ 0 };
}
