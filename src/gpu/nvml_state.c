#include "gpu/nvml_state.h"

#include "base/alloc.h"
#include "base/text.h"

static struct optional_u64 if_answered(nv_result result, uint64_t value)
{
	return (struct optional_u64){ result ? 0 : value, !result };
}

/* Whether the result says that there is no such value for us, and not that the GPU has failed. */
static bool is_unavailable(nv_result result)
{
	return result == NV_NOT_SUPPORTED || result == NV_NO_PERMISSION ||
	       result == NV_INVALID_ARGUMENT || result == NV_FUNCTION_NOT_FOUND;
}

#define ASK(function, ...) ((function) ? (function)(__VA_ARGS__) : NV_NOT_SUPPORTED)

static nv_result ask_rows(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	unsigned correctable = 0, uncorrectable = 0, pending = 0, failed = 0;
	nv_result result =
		ASK(nvml->remapped_rows, gpu, &correctable, &uncorrectable, &pending, &failed);

	state->correctable_rows = if_answered(result, correctable);
	state->uncorrectable_rows = if_answered(result, uncorrectable);
	state->remap_pending = if_answered(result, pending != 0);
	state->remap_failed = if_answered(result, failed != 0);
	return result;
}

static nv_result ask_pages(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	unsigned pending = 0;
	nv_result result = ASK(nvml->retirement_pending, gpu, &pending);

	state->retirement_pending = if_answered(result, pending != 0);
	return result;
}

static nv_result ask_ecc(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	unsigned long long count = 0;
	nv_result result = ASK(nvml->ecc_errors, gpu, NV_ECC_UNCORRECTED, NV_ECC_VOLATILE, &count);

	state->uncorrected_ecc = if_answered(result, count);
	return result;
}

/* The links that a GPU has need not be the first ones, so each number is asked for. */
static nv_result ask_nvlinks(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	struct optional_u64 count = { 0 };

	for (unsigned link = 0; link < NV_MAX_NVLINKS; link++) {
		unsigned active = 0;
		nv_result result = ASK(nvml->nvlink_state, gpu, link, &active);

		if (is_unavailable(result))
			continue;
		if (result)
			return result;
		count = (struct optional_u64){ count.value + (active != 0), true };
	}
	state->active_nvlinks = count;
	return NV_SUCCESS;
}

static enum gpu_slowdown slowdown_of(unsigned long long reasons)
{
	if (reasons & NV_SLOWDOWN_THERMAL)
		return reasons & NV_SLOWDOWN_POWER_BRAKE ? SLOWDOWN_BOTH : SLOWDOWN_THERMAL;
	if (reasons & NV_SLOWDOWN_POWER_BRAKE)
		return SLOWDOWN_POWER_BRAKE;
	return reasons & NV_SLOWDOWN_HARDWARE ? SLOWDOWN_OTHER : SLOWDOWN_NONE;
}

static nv_result ask_slowdown(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	unsigned long long reasons = 0;
	/* Older drivers have only the second name. */
	nv_result result = nvml->clock_reasons ? nvml->clock_reasons(gpu, &reasons)
					       : ASK(nvml->throttle_reasons, gpu, &reasons);

	state->slowdown = if_answered(result, slowdown_of(reasons));
	return result;
}

/* No rule depends on it, so a failure is only a hole. */
static nv_result ask_temperature(const struct library *nvml, nv_device gpu, struct gpu_state *state)
{
	unsigned celsius = 0;
	nv_result result = ASK(nvml->temperature, gpu, NV_SENSOR_DIE, &celsius);

	state->temperature = if_answered(result, celsius);
	return NV_SUCCESS;
}

static const struct query {
	const char *action;
	nv_result (*ask)(const struct library *nvml, nv_device gpu, struct gpu_state *state);
} queries[] = {
	{ "read its remapped rows", ask_rows }, { "read its retired pages", ask_pages },
	{ "read its ECC errors", ask_ecc },	{ "read its NVLinks", ask_nvlinks },
	{ "read its slowdown", ask_slowdown },	{ "read its temperature", ask_temperature },
};

struct gpu_state nvml_read_state(const struct nvml_device *device, const struct library *nvml)
{
	struct gpu_state state = { .read_at = clock_now() };

	for (const struct query *query = queries; query < queries + COUNT_OF(queries); query++) {
		nv_result result = query->ask(nvml, device->handle, &state);
		struct error error;

		if (!result || is_unavailable(result))
			continue;
		library_fail(&error, query->action, result);
		TEXT_COPY(state.problem, error.text);
	}
	return state;
}
