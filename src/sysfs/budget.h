/*
 * The descriptors that all readers together may hold. Reading a held file again costs a fraction
 * of opening it, but each pins kernel memory.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define NOT_HELD (-1)

struct budget {
	atomic_int limit, used;
};

/* Raises the process's own limit as far as needed and allowed, and stays within it. */
void budget_set(struct budget *budget, uint32_t wanted);

/* A descriptor to keep for the same file as `fd`, or NOT_HELD. */
int budget_hold(struct budget *budget, int fd);
void budget_release(struct budget *budget, int *held);
