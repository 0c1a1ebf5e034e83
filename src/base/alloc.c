#include "base/alloc.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

static void *checked(void *memory)
{
	if (!memory) {
		log_error("out of memory");
		_Exit(1);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

void *xcopy(const void *items, size_t count, size_t size)
{
	void *copy = xreallocarray(NULL, count, size);

	return count ? memcpy(copy, items, count * size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

void *xinsert(void *items, size_t count, size_t size, size_t position)
{
	/* The capacity is the next power of two, so nobody has to store it. */
	char *bytes = count & (count - 1) ? items : xreallocarray(items, count * 2, size);
	char *slot = bytes + position * size;

	memmove(slot + size, slot, (count - position) * size);
	memset(slot, 0, size);
	return bytes;
}

void array_remove(void *items, size_t *count, size_t size, size_t position)
{
	char *slot = (char *)items + position * size;

	memmove(slot, slot + size, (--*count - position) * size);
}

void array_sort(void *items, size_t count, size_t size, comparator *compare)
{
	if (count)
		qsort(items, count, size, compare);
}

void *array_find(const void *key, const void *items, size_t count, size_t size, comparator *compare)
{
	return count ? bsearch(key, items, count, size, compare) : NULL;
}

int compare_u32(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}
