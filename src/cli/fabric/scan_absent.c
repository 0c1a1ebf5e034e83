/* In place of scan.c, for a build without the InfiniBand libraries. */
#include "cli/fabric/scan.h"

struct fabric *scan_fabric(const char *adapter, unsigned port, progress_fn *progress,
			   struct error *error)
{
	(void)adapter, (void)port, (void)progress;
	fail(error,
	     "this build has no --live; install libibnetdisc-dev and libibmad-dev, and build again");
	return NULL;
}
