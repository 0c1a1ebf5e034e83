/* In place of scan.c, for a build without the InfiniBand libraries. */
#include "cli/fabric/live.h"

struct fabric *scan_fabric(const char *adapter, unsigned port, struct progress *progress,
			   struct error *error)
{
	(void)adapter, (void)port, (void)progress;
	fail(error,
	     "this build has no --live; install libibnetdisc-dev and libibmad-dev, and build again");
	return NULL;
}
