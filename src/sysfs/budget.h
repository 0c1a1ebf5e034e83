/*
 * The files that all readers together may hold open. Reading a held file again costs a fraction
 * of opening it, but each pins kernel memory. A port's `state` is read at every link check, so it
 * has priority: other files get only what is left after one for each port.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct budget {
	atomic_int limit, held;
	atomic_int claimed; /* one for each port, and the held files without priority */
};

struct held_file {
	int fd; /* 0 if it is not held */
	bool priority;
};

/* Raises the process's own limit as far as needed and allowed, and stays within it. */
void budget_set(struct budget *budget, uint32_t wanted);

/* Keeps a copy of `fd` in `file`, if there is room. */
void budget_hold(struct budget *budget, struct held_file *file, int fd);
void budget_release(struct budget *budget, struct held_file *file);
/* Whether the file should be released, because ports have appeared or the limit has fallen. */
bool budget_is_exceeded(const struct budget *budget, const struct held_file *file);
