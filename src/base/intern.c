#include "base/intern.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

#include "base/alloc.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static size_t count;

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *intern(const char *text)
{
	pthread_mutex_lock(&lock);
	const char **node = tfind(text, &tree, compare);

	if (!node && count < INTERN_LIMIT) {
		node = tsearch(xstrdup(text), &tree, compare);
		count++;
	}
	const char *shared = node ? *node : NULL;

	pthread_mutex_unlock(&lock);
	return shared;
}
