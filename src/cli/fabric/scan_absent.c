/* In place of the files that need the InfiniBand libraries. Only adapter_choose() is called. */
#include <stdlib.h>

#include "cli/fabric/live.h"

bool adapter_choose(const char *name, unsigned number, struct adapter *adapter, struct error *error)
{
	(void)name, (void)number, (void)adapter;
	return fail(
		error,
		"this build has no --live; install libibnetdisc-dev and libibmad-dev, and build again");
}

struct fabric *scan_fabric(const struct adapter *adapter, struct progress *progress,
			   struct error *error)
{
	(void)adapter, (void)progress, (void)error;
	abort();
}

struct manager_sample scan_manager(const struct adapter *adapter)
{
	(void)adapter;
	abort();
}

bool sweep_fabric(const struct adapter *adapter, const struct fabric *fabric,
		  struct progress *progress, struct sweep *sweep, struct error *error)
{
	(void)adapter, (void)fabric, (void)progress, (void)sweep, (void)error;
	abort();
}
