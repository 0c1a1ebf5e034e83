/* What the unit test programs share. Each defines add_tests(); main() is in unit.c. */
#pragma once

#include <check.h>
#include <stdint.h>

void add_tests(TCase *tests);

/* Seeded random numbers that are the same on every machine. */
void random_seed(uint64_t seed);
uint64_t random_below(uint64_t bound);

/* A path in a folder that is emptied for each test. Valid until the next call. */
const char *scratch_path(const char *name);
/* Writes a file there, with any folders above it, and returns its path. */
const char *scratch_write(const char *name, const char *content);
