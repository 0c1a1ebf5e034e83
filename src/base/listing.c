#include "base/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

/* Further names are dropped silently. Callers have far lower limits, and log what they skip. */
#define NAME_LIMIT 262144

static int compare(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

int listing_read(struct listing *listing, const char *path)
{
	DIR *folder = opendir(path);
	struct listing found = { 0 };

	if (!folder)
		return errno;
	for (const struct dirent *entry; (errno = 0, entry = readdir(folder));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
		    found.count < NAME_LIMIT)
			*ARRAY_APPEND(found.names, found.count) = xstrdup(entry->d_name);
	int error = errno;

	closedir(folder);
	listing_clear(error ? &found : listing);
	if (error)
		return error;
	ARRAY_SORT(found.names, found.count, compare);
	*listing = found;
	return 0;
}

bool listing_has(const struct listing *listing, const char *name)
{
	return ARRAY_FIND(&name, listing->names, listing->count, compare);
}

bool listing_equal(const struct listing *a, const struct listing *b)
{
	bool equal = a->count == b->count;

	for (size_t i = 0; i < a->count && equal; i++)
		equal = text_equal(a->names[i], b->names[i]);
	return equal;
}

void listing_clear(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->names[i]);
	free(listing->names);
	*listing = (struct listing){ 0 };
}
