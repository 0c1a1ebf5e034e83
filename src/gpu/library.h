/* NVML, loaded at run time. Any call may hang, so only the GPU thread makes them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "gpu/interface.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator can't have more of them. */
#define NV_MEMBER(name, symbol, parameters) nv_result(*name) parameters;

struct library {
	void *loaded;
	NV_REQUIRED_FUNCTIONS(NV_MEMBER)
	NV_OPTIONAL_FUNCTIONS(NV_MEMBER) /* NULL where the library lacks one */
};

/* Calls an optional function. */
#define NV_ASK(function, ...) ((function) ? (function)(__VA_ARGS__) : NV_NOT_SUPPORTED)

bool library_load(struct library *library, const char *path, struct error *error);
void library_unload(struct library *library);

/* Fails with "cannot ACTION: " and the result in words. */
bool library_fail(struct error *error, const char *action, nv_result result);

/* NVML's mask of event types as GPU_KIND_BITs, without those that we have no use for. */
uint32_t library_event_kinds(unsigned long long types);
