#include "base/text.h"
#include "config/settings.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = terminated_copy(data, size);
	struct error error;
	struct settings *settings =
		settings_parse(&(struct settings_source){ 0 }, text, size, &error);

	if (settings) {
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
