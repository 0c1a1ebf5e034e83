#include "cli/fabric/live.h"

struct fabric *live_read(const char *adapter, unsigned port, progress_fn *progress,
			 struct error *error)
{
	(void)adapter, (void)port, (void)progress;
	fail(error,
	     "this build has no --live; install libibnetdisc-dev and libibmad-dev, and build again");
	return NULL;
}
