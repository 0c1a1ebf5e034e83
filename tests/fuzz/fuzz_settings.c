#include "base/text.h"
#include "config/review.h"
#include "fuzz.h"

static void require_clean(void *context, const char *line)
{
	(void)context;
	require(text_is_clean(line));
}

static bool no_counter(const struct review *review, const char *name)
{
	(void)review, (void)name;
	return false;
}

static void review(const struct settings *settings)
{
	const struct names names = { (const char *[]){ "mlx5_0/1" }, 1 };

	settings_review(settings, &(struct review){ names, names, names, no_counter, require_clean,
						    require_clean, NULL });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* An include line must not lead into this machine's files. */
	static const struct settings_source nowhere = { .file = "/dev/null/settings" };
	char *text = terminated_copy(data, size);
	struct error error = { "skipped" };
	bool may_include = strcasestr(text, "include") && strchr(text, '/');
	struct settings *settings =
		may_include ? NULL : settings_parse(&nowhere, text, size, &error);

	if (settings) {
		review(settings);
		require(settings->link_interval > 0 && settings->sample_interval > 0);
		filter_passes(&settings->devices, "mlx5_0");
		settings_expected_speed(settings, "mlx5_0/1");
		for (size_t i = 0; i < settings->thresholds.count; i++)
			threshold_applies(&settings->thresholds, &settings->thresholds.rules[i],
					  "mlx5_0/1");
	} else {
		require(*error.text && text_is_clean(error.text));
	}
	settings_release(settings);
	free(text);
	return 0;
}
