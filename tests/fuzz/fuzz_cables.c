/* The files of counters and of known cables: what is read must be saved and read back alike. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "fabric/cabling_file.h"
#include "fabric/sweep_file.h"
#include "fuzz.h"
#include "health/counters/switch_tracker.h"

static char path[] = "/dev/shm/fuzz-cables-XXXXXX";

static void remove_file(void)
{
	unlink(path);
}

static void fuzz_sweep(void)
{
	struct sweep sweep, again = { 0 };
	struct error error;

	if (sweep_read(path, &sweep, &error)) {
		require(sweep_save(&sweep, path, &error) && sweep_read(path, &again, &error));
		require(again.port_count == sweep.port_count);

		struct switch_counters *first = switch_counters_advance(NULL, &sweep);
		struct switch_counters *second = switch_counters_advance(first, &again);

		require(!second->rise_count && second->port_count == first->port_count);
		for (size_t i = 0; i < first->port_count; i++)
			require(!memcmp(first->ports[i].totals, second->ports[i].totals,
					sizeof(first->ports[i].totals)));
		switch_counters_release(first);
		switch_counters_release(second);
	} else {
		require(text_is_clean(error.text));
	}
	free(sweep.ports);
	free(again.ports);
}

static void fuzz_cabling(void)
{
	struct cabling cabling, again;
	struct error error;

	if (!cabling_read(path, &cabling, &error))
		return;
	require(cabling_save(&cabling, path, &error) && cabling_read(path, &again, &error));
	require(again.cable_count == cabling.cable_count);
	for (size_t i = 0; i < again.cable_count; i++)
		require(cabling_switch(&again, again.cables[i].id.near.guid) != NULL);
	cabling_clear(&cabling);
	cabling_clear(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (strstr(path, "XXXXXX"))
		require(!close(mkstemp(path)) && !atexit(remove_file));
	require(!file_replace(path, data, size, 0600));
	fuzz_sweep();
	fuzz_cabling();
	return 0;
}
