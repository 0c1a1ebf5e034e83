/*
 * A scripted stand-in for libnvidia-ml.so.1, for tests only; nvml_standin.py drives it. The folder
 * that $NVML_STANDIN names has three files of lines:
 *
 *   script, read at every call    gpu UUID PCI-ADDRESS EVENT-MASK NAME...
 *                                 instance UUID GPU-INSTANCE COMPUTE-INSTANCE
 *                                 state UUID NAME NUMBER
 *                                 fail FUNCTION|* UUID|* RESULT|hang
 *   events, read as it grows      UUID TYPE DATA GPU-INSTANCE COMPUTE-INSTANCE
 *   calls, written                FUNCTION [UUID MASK], for calls that take or release something
 *                                 hang FUNCTION, when a call begins to hang
 *
 * Like the real library, it delivers only what was registered for, and nothing from before.
 */
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/interface.h"

/* NOLINTBEGIN(cert-err34-c): only our own tests write the numbers that sscanf() reads here. */

#define DECLARE(name, symbol, parameters) nv_result symbol parameters;
NV_REQUIRED_FUNCTIONS(DECLARE)
NV_OPTIONAL_FUNCTIONS(DECLARE)

#define MAX_HANDLES 256
#define MIG_CAPACITY 7
#define LINE_SIZE 512
#define POLL_MS 10U
/* The real wait may also time out early, and tests end sooner for it. */
#define LONGEST_WAIT_MS 50U

struct nvmlDevice_st {
	char uuid[NV_TEXT_SIZE], pci[32], name[NV_TEXT_SIZE];
	unsigned long long supported;
	bool is_instance;
	unsigned gpu_instance, compute_instance;
};

struct nvmlEventSet_st {
	long position; /* in the file of events */
	unsigned long long registered[MAX_HANDLES];
	bool undefined;
};

static struct nvmlDevice_st handles[MAX_HANDLES], stranger;
static size_t handle_count;
static unsigned initialized;

static FILE *open_file(const char *name, const char *mode)
{
	const char *folder = getenv("NVML_STANDIN");
	char path[LINE_SIZE];

	snprintf(path, sizeof(path), "%s/%s", folder ? folder : "", name);
	FILE *file = fopen(path, mode);

	if (!file) {
		perror(path);
		abort();
	}
	return file;
}

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
	FILE *calls = open_file("calls", "ae");
	va_list arguments;

	va_start(arguments, format);
	vfprintf(calls, format, arguments);
	va_end(arguments);
	fputc('\n', calls);
	fclose(calls);
}

static bool matches(const char *pattern, const char *text)
{
	return !strcmp(pattern, text) || !strcmp(pattern, "*");
}

/* What the script makes of this call. It hangs for as long as the script says so. */
static nv_result verdict(const char *function, nv_device device)
{
	for (bool hanging = false;; hanging = true) {
		FILE *script = open_file("script", "re");
		char line[LINE_SIZE], name[64], uuid[NV_TEXT_SIZE], result[16];
		bool found = false;

		while (!found && fgets(line, sizeof(line), script))
			found = sscanf(line, "fail %63s %95s %15s", name, uuid, result) == 3 &&
				matches(name, function) &&
				matches(uuid, device ? device->uuid : "");
		fclose(script);
		if (!found)
			return NV_SUCCESS;
		if (strcmp(result, "hang") != 0)
			return (nv_result)strtoul(result, NULL, 10);
		if (!hanging)
			note("hang %s", function);
		usleep(POLL_MS * 1000);
	}
}

#define OBEY_SCRIPT(device)                                                                      \
	do {                                                                                     \
		nv_result scripted = initialized ? verdict(__func__, device) : NV_UNINITIALIZED; \
		if (scripted)                                                                    \
			return scripted;                                                         \
	} while (0)

static nv_device handle_of(const struct nvmlDevice_st *wanted)
{
	for (nv_device known = handles; known < handles + handle_count; known++)
		if (!strcmp(known->uuid, wanted->uuid) &&
		    known->is_instance == wanted->is_instance &&
		    known->gpu_instance == wanted->gpu_instance &&
		    known->compute_instance == wanted->compute_instance)
			return known;
	if (handle_count == MAX_HANDLES)
		abort();
	handles[handle_count] = *wanted;
	return &handles[handle_count++];
}

static bool parse_device(const char *line, nv_device parent, struct nvmlDevice_st *out)
{
	*out = (struct nvmlDevice_st){ .is_instance = parent != NULL };
	if (!parent)
		return sscanf(line, "gpu %95s %31s %llu %95[^\n]", out->uuid, out->pci,
			      &out->supported, out->name) == 4;
	return sscanf(line, "instance %95s %u %u", out->uuid, &out->gpu_instance,
		      &out->compute_instance) == 3 &&
	       !strcmp(out->uuid, parent->uuid);
}

/* The script's GPU at that position, or the instance of `parent`; NULL past the last. */
static nv_device device_at(nv_device parent, unsigned position)
{
	FILE *script = open_file("script", "re");
	struct nvmlDevice_st device;
	char line[LINE_SIZE];
	bool found = false;

	while (!found && fgets(line, sizeof(line), script))
		found = parse_device(line, parent, &device) && !position--;
	fclose(script);
	return found ? handle_of(&device) : NULL;
}

nv_result nvmlInit_v2(void)
{
	note("%s", __func__);
	nv_result result = verdict(__func__, NULL);

	initialized += !result;
	return result;
}

nv_result nvmlShutdown(void)
{
	OBEY_SCRIPT(NULL);
	initialized--;
	note("%s", __func__);
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetCount_v2(unsigned *count)
{
	OBEY_SCRIPT(NULL);
	for (*count = 0; device_at(NULL, *count);)
		++*count;
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetHandleByIndex_v2(unsigned position, nv_device *out)
{
	nv_device device = device_at(NULL, position);

	OBEY_SCRIPT(device);
	*out = device;
	return device ? NV_SUCCESS : NV_INVALID_ARGUMENT;
}

nv_result nvmlDeviceGetUUID(nv_device device, char *uuid, unsigned size)
{
	OBEY_SCRIPT(device);
	if (device == &stranger)
		return NV_INVALID_ARGUMENT;
	if (device->is_instance)
		snprintf(uuid, size, "MIG-%.60s/%u/%u", device->uuid, device->gpu_instance,
			 device->compute_instance);
	else
		snprintf(uuid, size, "%s", device->uuid);
	return NV_SUCCESS;
}

nv_result nvmlEventSetCreate(nv_event_set *out)
{
	OBEY_SCRIPT(NULL);
	FILE *events = open_file("events", "re");

	*out = calloc(1, sizeof(**out));
	if (!*out || fseek(events, 0, SEEK_END))
		abort();
	(*out)->position = ftell(events);
	fclose(events);
	note("%s", __func__);
	return NV_SUCCESS;
}

nv_result nvmlEventSetFree(nv_event_set set)
{
	free(set);
	note("%s", __func__);
	return verdict(__func__, NULL);
}

nv_result nvmlDeviceGetSupportedEventTypes(nv_device device, unsigned long long *types)
{
	OBEY_SCRIPT(device);
	*types = device->supported;
	return NV_SUCCESS;
}

nv_result nvmlDeviceRegisterEvents(nv_device device, unsigned long long types, nv_event_set set)
{
	nv_result result =
		types & ~device->supported ? NV_NOT_SUPPORTED : verdict(__func__, device);

	/* nvml.h says that such a set must be freed, so from now on it delivers nothing. */
	set->undefined |= result == NV_UNKNOWN;
	if (result)
		return result;
	set->registered[device - handles] |= types;
	note("%s %s %llu", __func__, device->uuid, types);
	return NV_SUCCESS;
}

/* An event of a UUID that is no GPU's comes with a handle that nobody was given. */
static bool parse_event(const char *line, nv_event_set set, struct nv_event *event)
{
	char uuid[NV_TEXT_SIZE];

	if (sscanf(line, "%95s %llu %llu %u %u", uuid, &event->type, &event->data,
		   &event->gpu_instance, &event->compute_instance) != 5)
		abort();
	for (event->device = handles; event->device < handles + handle_count; event->device++)
		if (!event->device->is_instance && !strcmp(event->device->uuid, uuid))
			return set->registered[event->device - handles] & event->type;
	event->device = &stranger;
	return true;
}

static bool next_event(nv_event_set set, struct nv_event *event)
{
	FILE *events = open_file("events", "re");
	char line[LINE_SIZE];
	bool found = false;

	fseek(events, set->position, SEEK_SET);
	while (!found && fgets(line, sizeof(line), events) && strchr(line, '\n')) {
		set->position = ftell(events);
		found = parse_event(line, set, event) && !set->undefined;
	}
	fclose(events);
	return found;
}

static bool has_lost_gpu(nv_event_set set)
{
	for (size_t i = 0; i < handle_count; i++)
		if (set->registered[i] &&
		    verdict("nvmlDeviceGetUUID", &handles[i]) == NV_GPU_IS_LOST)
			return true;
	return false;
}

nv_result nvmlEventSetWait_v2(nv_event_set set, struct nv_event *event, unsigned timeout_ms)
{
	for (unsigned waited = 0;; waited += POLL_MS) {
		nv_result result = initialized ? verdict(__func__, NULL) : NV_UNINITIALIZED;

		/* A lost GPU fails only the waits on a set that it is in. */
		if (result && (result != NV_GPU_IS_LOST || has_lost_gpu(set)))
			return result;
		if (next_event(set, event))
			return NV_SUCCESS;
		if (waited >= timeout_ms || waited >= LONGEST_WAIT_MS)
			return NV_TIMEOUT;
		usleep(POLL_MS * 1000);
	}
}

#ifndef REQUIRED_ONLY
nv_result nvmlDeviceGetName(nv_device device, char *name, unsigned size)
{
	OBEY_SCRIPT(device);
	snprintf(name, size, "%s", device->name);
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetPciInfo_v3(nv_device device, struct nv_pci *pci)
{
	OBEY_SCRIPT(device);
	*pci = (struct nv_pci){ 0 };
	if (sscanf(device->pci, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device) != 3)
		return NV_UNKNOWN;
	snprintf(pci->bus_id, sizeof(pci->bus_id), "%08X:%02X:%02X.0", pci->domain, pci->bus,
		 pci->device);
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetMigMode(nv_device device, unsigned *current, unsigned *pending)
{
	OBEY_SCRIPT(device);
	*current = *pending = device_at(device, 0) ? NV_MIG_ENABLED : 0;
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetMaxMigDeviceCount(nv_device device, unsigned *count)
{
	OBEY_SCRIPT(device);
	*count = MIG_CAPACITY;
	return NV_SUCCESS;
}

/* Position 0 stays empty, since the real list has gaps where instances were destroyed. */
nv_result nvmlDeviceGetMigDeviceHandleByIndex(nv_device device, unsigned position, nv_device *out)
{
	OBEY_SCRIPT(device);
	*out = position ? device_at(device, position - 1) : NULL;
	return *out ? NV_SUCCESS : NV_NOT_FOUND;
}

nv_result nvmlDeviceGetGpuInstanceId(nv_device device, unsigned *id)
{
	OBEY_SCRIPT(device);
	*id = device->gpu_instance;
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetComputeInstanceId(nv_device device, unsigned *id)
{
	OBEY_SCRIPT(device);
	*id = device->compute_instance;
	return NV_SUCCESS;
}

/* The script's number of that name, or else 0. */
static unsigned state_of(nv_device device, const char *wanted)
{
	FILE *script = open_file("script", "re");
	char line[LINE_SIZE], uuid[NV_TEXT_SIZE], name[64];
	unsigned number = 0;
	bool found = false;

	while (!found && fgets(line, sizeof(line), script))
		found = sscanf(line, "state %95s %63s %u", uuid, name, &number) == 3 && device &&
			!strcmp(uuid, device->uuid) && !strcmp(name, wanted);
	fclose(script);
	return found ? number : 0;
}

nv_result nvmlDeviceGetRemappedRows(nv_device device, unsigned *correctable,
				    unsigned *uncorrectable, unsigned *pending, unsigned *failed)
{
	OBEY_SCRIPT(device);
	*correctable = state_of(device, "correctable_rows");
	*uncorrectable = state_of(device, "uncorrectable_rows");
	*pending = state_of(device, "remap_pending");
	*failed = state_of(device, "remap_failed");
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetRetiredPagesPendingStatus(nv_device device, unsigned *pending)
{
	OBEY_SCRIPT(device);
	*pending = state_of(device, "retirement_pending");
	return NV_SUCCESS;
}

/* Corrected errors, and those of its whole life, are common on a healthy GPU. */
nv_result nvmlDeviceGetTotalEccErrors(nv_device device, unsigned type, unsigned span,
				      unsigned long long *count)
{
	OBEY_SCRIPT(device);
	*count = type == NV_ECC_UNCORRECTED && span == NV_ECC_VOLATILE ? state_of(device, "ecc")
								       : 77;
	return NV_SUCCESS;
}

/* Both are masks of links. */
nv_result nvmlDeviceGetNvLinkState(nv_device device, unsigned link, unsigned *active)
{
	OBEY_SCRIPT(device);
	if (!(state_of(device, "nvlinks") >> link & 1))
		return NV_NOT_SUPPORTED;
	*active = !(state_of(device, "nvlinks_down") >> link & 1);
	return NV_SUCCESS;
}

#ifndef OLD_DRIVER
nv_result nvmlDeviceGetCurrentClocksEventReasons(nv_device device, unsigned long long *reasons)
#else
nv_result nvmlDeviceGetCurrentClocksThrottleReasons(nv_device device, unsigned long long *reasons)
#endif
{
	OBEY_SCRIPT(device);
	*reasons = state_of(device, "clock_reasons");
	return NV_SUCCESS;
}

nv_result nvmlDeviceGetTemperature(nv_device device, unsigned sensor, unsigned *celsius)
{
	OBEY_SCRIPT(device);
	*celsius = state_of(device, "temperature");
	return sensor == NV_SENSOR_DIE ? NV_SUCCESS : NV_INVALID_ARGUMENT;
}
#endif
/* NOLINTEND(cert-err34-c) */
