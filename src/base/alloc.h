/* Allocation that cannot fail. Every input has a size limit, so only a dying host runs out. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Declares `item`, a pointer. An empty array may be NULL, to which C allows not even adding 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator */
#define FOR_EACH(item, array, count) \
	for (__typeof__(*(array)) *item = (array); (count) && item < (array) + (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) void *xcopy(const void *items, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);

/* Makes room for a zeroed item at `position` in an array that only this function has allocated. */
__attribute__((returns_nonnull)) void *xinsert(void *items, size_t count, size_t size,
					       size_t position);

/* Each yields a pointer to a new zeroed item, and moves the array when it has to. */
#define ARRAY_INSERT(array, count, position) \
	((array) = xinsert(array, (count)++, sizeof(*(array)), position), &(array)[position])
#define ARRAY_APPEND(array, count) \
	((array) = xinsert(array, count, sizeof(*(array)), count), &(array)[(count)++])

void array_remove(void *items, size_t *count, size_t size, size_t position);
#define ARRAY_REMOVE(array, count, position) \
	array_remove(array, &(count), sizeof(*(array)), position)

/* qsort() and bsearch(), which may not be given an empty array that is NULL. */
typedef int comparator(const void *left, const void *right);
void array_sort(void *items, size_t count, size_t size, comparator *compare);
void *array_find(const void *key, const void *items, size_t count, size_t size,
		 comparator *compare);
#define ARRAY_SORT(array, count, compare) array_sort(array, count, sizeof(*(array)), compare)
#define ARRAY_FIND(key, array, count, compare) \
	array_find(key, array, count, sizeof(*(array)), compare)
/* For items that begin with a uint32_t, such as an index. */
comparator compare_u32;
