#include "model/reading.h"

#include <string.h>

static int compare_names(const char *a, const char *b)
{
	if (a == b)
		return 0;
	int longer = (int)strlen(a) - (int)strlen(b);

	return longer ? longer : strcmp(a, b);
}

int counter_file_compare(const void *left, const void *right)
{
	const struct counter_file *a = left, *b = right;

	return a->folder != b->folder ? a->folder - b->folder : compare_names(a->name, b->name);
}
