#include "sysfs/budget.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/*
 * Held files get descriptor numbers from this one up. That leaves the lower ones for sockets, the
 * state file and reads in progress, and keeps those that net-snmp gives to select() small.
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

static int room_for(const struct budget *budget, const struct held_file *file)
{
	return budget->limit - (file->priority ? budget->held : budget->claimed);
}

/* Two threads may both take the last place. The next read of a held file then gives one back. */
void budget_hold(struct budget *budget, struct held_file *file, int fd)
{
	int copy = room_for(budget, file) > 0 ? fcntl(fd, F_DUPFD_CLOEXEC, RESERVED) : -1;

	if (copy < 0)
		return;
	file->fd = copy;
	budget->held++;
	budget->claimed += !file->priority;
}

void budget_release(struct budget *budget, struct held_file *file)
{
	if (!file->fd)
		return;
	close(file->fd);
	file->fd = 0;
	budget->held--;
	budget->claimed -= !file->priority;
}

bool budget_is_exceeded(const struct budget *budget, const struct held_file *file)
{
	return room_for(budget, file) < 0;
}
