#include "base/listing.h"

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

/* NULL at the end, with errno 0, or on an error. */
static const char *next_name(DIR *folder)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(folder);
	} while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry ? entry->d_name : NULL;
}

int listing_read_open(struct listing *listing, DIR *folder)
{
	struct listing found = { 0 };

	for (const char *name; (name = next_name(folder));)
		if (found.count < NAME_LIMIT)
			*ARRAY_APPEND(found.names, found.count) = xstrdup(name);
	int error = errno;

	listing_clear(error ? &found : listing);
	if (error)
		return error;
	ARRAY_SORT(found.names, found.count, compare);
	*listing = found;
	return 0;
}

int listing_read(struct listing *listing, const char *path)
{
	DIR *folder = opendir(path);

	if (!folder)
		return errno;
	int error = listing_read_open(listing, folder);

	closedir(folder);
	return error;
}

bool listing_is_current(const struct listing *listing, DIR *folder)
{
	size_t count = 0;

	rewinddir(folder);
	for (const char *name; (name = next_name(folder)); count++)
		if (!listing_has(listing, name))
			return false;
	return !errno && count == listing->count;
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
