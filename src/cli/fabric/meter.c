#include "cli/fabric/meter.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define ERASE_LINE "\r\033[K"

static bool is_shown;

/* Quick work shows nothing, but a task that announces itself with nothing done always shows. */
static void show(const char *task, uint64_t done, uint64_t total)
{
	static msec_t due;
	msec_t now = clock_now();

	if (!due)
		due = now + SECONDS / 2;
	if (now < due && done)
		return;
	due = now + SECONDS / 10;
	is_shown = true;
	if (done <= total && total)
		fprintf(stderr, ERASE_LINE "%s: %" PRIu64 "%%", task, 100 * done / total);
	else
		fprintf(stderr, ERASE_LINE "%s...", task);
}

progress_fn *meter_for_terminal(void)
{
	return isatty(STDERR_FILENO) ? show : NULL;
}

void meter_hide(void)
{
	if (is_shown)
		fputs(ERASE_LINE, stderr);
	is_shown = false;
}
