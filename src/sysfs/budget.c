#include "sysfs/budget.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/*
 * Held files stay above this number. That leaves room for sockets, the state file and reads in
 * progress, and keeps the descriptors that net-snmp gives to select() small.
 */
#define RESERVED 256

void budget_set(struct budget *budget, uint32_t wanted)
{
	rlim_t needed = (rlim_t)wanted + RESERVED;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur < needed) {
		limit.rlim_cur = MIN(needed, limit.rlim_max);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	budget->limit = (int)MIN(limit.rlim_cur, needed) - RESERVED;
}

int budget_hold(struct budget *budget, int fd)
{
	int held = budget->used++ < budget->limit ? fcntl(fd, F_DUPFD_CLOEXEC, RESERVED) : NOT_HELD;

	if (held == NOT_HELD)
		budget->used--;
	return held;
}

void budget_release(struct budget *budget, int *held)
{
	if (*held == NOT_HELD)
		return;
	close(*held);
	*held = NOT_HELD;
	budget->used--;
}
