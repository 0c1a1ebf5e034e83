#include "state/marker.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

#define PATH "%s/last-event"
#define SAVE_FAILED "-unsaved"

bool marker_read(const char *folder, struct marker *marker)
{
	char *path = xasprintf(PATH, folder), target[32] = "";
	uint64_t sequence = 0;
	const char *rest = readlink(path, target, sizeof(target) - 1) > 0
				   ? scan_unsigned(target, 10, &sequence)
				   : NULL;

	free(path);
	if (!rest || sequence > UINT32_MAX)
		return false;
	*marker = (struct marker){ (uint32_t)sequence, text_equal(rest, SAVE_FAILED) };
	return true;
}

bool marker_write(const char *folder, struct marker marker)
{
	char *path = xasprintf(PATH, folder), *temporary = xasprintf("%s.new", path), target[32];

	TEXT_FORMAT(target, "%u%s", marker.sequence, marker.save_failed ? SAVE_FAILED : "");
	unlink(temporary);
	bool written = !symlink(target, temporary) && !rename(temporary, path);

	if (!written)
		unlink(path);
	free(temporary);
	free(path);
	return written;
}
