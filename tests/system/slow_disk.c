/* Preloaded into the agent: fsync() takes as long as the file that SLOW_DISK names exists. */
#include <stdlib.h>
#include <unistd.h>

int fsync(int fd)
{
	const char *flag = getenv("SLOW_DISK");

	while (flag && !access(flag, F_OK))
		usleep(5000);
	return fdatasync(fd);
}
