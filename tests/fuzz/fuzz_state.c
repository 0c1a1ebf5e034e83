/* Whatever opens must be fit to run on, to serve, and to save again. */
#include "base/text.h"
#include "fuzz.h"
#include "health/ports/host.h"
#include "state/format.h"
#include "view/view.h"

static void serve(const struct host *host)
{
	struct snapshot *snapshot = host_report(host);
	struct view *view = view_create();
	struct varbind cell, varbinds[MAX_VARBINDS];

	for (struct oid name = { 0 };
	     view_next(view, snapshot, (struct view_clock){ 1, 1 }, &name, &cell); name = cell.name)
		require(oid_compare(&name, &cell.name) < 0);
	for (size_t i = 0; i < snapshot->log_count; i++)
		view_notification_varbinds(&snapshot->log[i], varbinds);
	view_destroy(view);
	snapshot_release(snapshot);
}

static void run_on(struct saved_state *saved)
{
	struct error error;
	struct settings *settings =
		settings_parse(&(struct settings_source){ 0 }, (char[]){ "" }, 0, &error);
	struct host *host = host_create(settings, saved, (struct moment){ 1, 1 });
	size_t size;

	saved_state_clear(saved);
	host_reconcile(host, (struct moment){ 1 * HOURS, 1 });
	host_check(host, &(struct schedule){ .now = { 1 * HOURS, 1 } });
	serve(host);
	host_save(host, saved);

	char *text = state_format(saved, &size);

	saved_state_clear(saved);
	require(state_parse(text, size, saved, &error));
	free(text);
	host_destroy(host);
	settings_release(settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = terminated_copy(data, size);
	struct saved_state saved;
	struct error error;

	if (state_parse(text, size, &saved, &error))
		run_on(&saved);
	else
		require(text_is_clean(error.text));
	saved_state_clear(&saved);
	free(text);
	return 0;
}
