/* nvml_device_read_state(): a value that the GPU doesn't give stays a hole. */
#include "base/text.h"
#include "gpu/nvml_device.h"

static struct optional_u64 known(uint64_t value)
{
	return (struct optional_u64){ value, true };
}

/* Whether the result says that there is no such value for us, and not that the GPU has failed. */
static bool is_unavailable(nv_result result)
{
	return result == NV_NOT_SUPPORTED || result == NV_NO_PERMISSION ||
	       result == NV_INVALID_ARGUMENT || result == NV_FUNCTION_NOT_FOUND;
}

/* Whether the call gave its values. A failure of the GPU becomes the state's problem. */
static bool answered(struct gpu_state *state, const char *action, nv_result result)
{
	struct error error;

	if (result && !is_unavailable(result)) {
		library_fail(&error, action, result);
		TEXT_COPY(state->problem, error.text);
	}
	return !result;
}

static void read_memory(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	unsigned correctable = 0, uncorrectable = 0, remap_pending = 0, remap_failed = 0,
		 retirement_pending = 0;
	unsigned long long ecc_errors = 0;

	if (answered(state, "read its remapped rows",
		     NV_ASK(nvml->remapped_rows, gpu, &correctable, &uncorrectable, &remap_pending,
			    &remap_failed))) {
		state->correctable_rows = known(correctable);
		state->uncorrectable_rows = known(uncorrectable);
		state->remap_pending = known(remap_pending != 0);
		state->remap_failed = known(remap_failed != 0);
	}
	if (answered(state, "read its retired pages",
		     NV_ASK(nvml->retirement_pending, gpu, &retirement_pending)))
		state->retirement_pending = known(retirement_pending != 0);
	if (answered(state, "read its ECC errors",
		     NV_ASK(nvml->ecc_errors, gpu, NV_ECC_UNCORRECTED, NV_ECC_VOLATILE,
			    &ecc_errors)))
		state->uncorrected_ecc = known(ecc_errors);
}

/* The links that a GPU has need not be the first ones, so each number is asked for. */
static void read_nvlinks(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	struct optional_u64 count = { 0 };

	for (unsigned link = 0; link < NV_MAX_NVLINKS; link++) {
		unsigned active = 0;
		nv_result result = NV_ASK(nvml->nvlink_state, gpu, link, &active);

		if (is_unavailable(result))
			continue;
		if (!answered(state, "read its NVLinks", result))
			return;
		count = known(count.value + (active != 0));
	}
	state->active_nvlinks = count;
}

static enum gpu_slowdown slowdown_of(unsigned long long reasons)
{
	if (reasons & NV_SLOWDOWN_THERMAL)
		return reasons & NV_SLOWDOWN_POWER_BRAKE ? SLOWDOWN_BOTH : SLOWDOWN_THERMAL;
	if (reasons & NV_SLOWDOWN_POWER_BRAKE)
		return SLOWDOWN_POWER_BRAKE;
	return reasons & NV_SLOWDOWN_HARDWARE ? SLOWDOWN_OTHER : SLOWDOWN_NONE;
}

struct gpu_state nvml_device_read_state(const struct nvml_device *device)
{
	const struct library *nvml = device->nvml;
	struct gpu_state state = { .read_at = clock_now() };
	nv_device gpu = device->handle;
	unsigned long long reasons = 0;
	unsigned celsius = 0;

	read_memory(nvml, gpu, &state);
	read_nvlinks(nvml, gpu, &state);
	/* Older drivers have only the second name. */
	if (answered(&state, "read its slowdown",
		     nvml->clock_reasons ? nvml->clock_reasons(gpu, &reasons)
					 : NV_ASK(nvml->throttle_reasons, gpu, &reasons)))
		state.slowdown = known(slowdown_of(reasons));
	/* No rule depends on it, so a failure is only a hole. */
	if (!NV_ASK(nvml->temperature, gpu, NV_SENSOR_DIE, &celsius))
		state.temperature = known(celsius);
	return state;
}
