#include "gpu/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/alloc.h"
#include "model/gpu.h"

#define REQUIRED(name, symbol, parameters) { #symbol, offsetof(struct library, name), true },
#define OPTIONAL(name, symbol, parameters) { #symbol, offsetof(struct library, name), false },

static const struct function {
	const char *symbol;
	size_t member;
	bool required;
} functions[] = { NV_REQUIRED_FUNCTIONS(REQUIRED) NV_OPTIONAL_FUNCTIONS(OPTIONAL) };

static const char *const meanings[] = {
	[NV_UNINITIALIZED] = "NVML is not initialized",
	[NV_INVALID_ARGUMENT] = "invalid argument",
	[NV_NOT_SUPPORTED] = "not supported",
	[NV_NO_PERMISSION] = "no permission for /dev/nvidia*",
	[NV_NOT_FOUND] = "not found",
	[NV_INSUFFICIENT_POWER] = "a power cable is not attached",
	[NV_DRIVER_NOT_LOADED] = "the NVIDIA driver is not loaded, or /dev/nvidiactl is hidden",
	[NV_TIMEOUT] = "timed out",
	[NV_IRQ_ISSUE] = "the driver has trouble with a GPU's interrupts",
	[NV_GPU_IS_LOST] = "a GPU has fallen off the bus",
	[NV_RESET_REQUIRED] = "the GPU needs a reset",
	[NV_OPERATING_SYSTEM] = "the system blocks access to /dev/nvidia*",
	[NV_VERSION_MISMATCH] = "the library and the driver are of different versions",
};

bool library_load(struct library *library, const char *path, struct error *error)
{
	*library = (struct library){ .loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL) };
	if (!library->loaded)
		return fail(error, "cannot load NVML: %s", dlerror());
	for (const struct function *at = functions; at < functions + COUNT_OF(functions); at++) {
		void *address = dlsym(library->loaded, at->symbol);

		if (!address && at->required) {
			library_unload(library);
			return fail(error, "cannot use %s: it lacks %s", path, at->symbol);
		}
		memcpy((char *)library + at->member, &address, sizeof(address));
	}
	return true;
}

void library_unload(struct library *library)
{
	if (library->loaded)
		dlclose(library->loaded);
	*library = (struct library){ 0 };
}

bool library_fail(struct error *error, const char *action, nv_result result)
{
	const char *meaning = result < COUNT_OF(meanings) ? meanings[result] : NULL;

	return fail(error, "cannot %s: %s (NVML error %u)", action,
		    meaning ? meaning : "the driver failed", result);
}

uint32_t library_event_kinds(unsigned long long types)
{
	return (types & NV_EVENT_XID ? GPU_KIND_BIT(GPU_XID) : 0) |
	       (types & NV_EVENT_SINGLE_BIT ? GPU_KIND_BIT(GPU_SINGLE_BIT) : 0) |
	       (types & NV_EVENT_DOUBLE_BIT ? GPU_KIND_BIT(GPU_DOUBLE_BIT) : 0);
}
