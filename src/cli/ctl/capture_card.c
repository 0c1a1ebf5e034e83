#include "cli/ctl/capture_card.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/reply.h"
#include "model/capture.h"
#include "sysfs/discovery.h"

static const char *const pcie_files[] = { "vendor",	  "device", "*_link_speed",
					  "*_link_width", "aer_*",  NULL };
static const char *const sensor_files[] = { "name",	 "temp*_input", "temp*_label",
					    "temp*_max", "temp*_crit",	"temp*_emergency",
					    NULL };

static void copy_matches(struct sysfs_copy *copy, const char *folder, const char *const *patterns)
{
	json_object *listing = folder ? copy_list(copy, folder) : NULL, *name;

	FOR_EACH_ROW (name, listing, "names")
		for (const char *const *pattern = patterns; *pattern; pattern++)
			if (!fnmatch(*pattern, json_object_get_string(name), 0))
				copy_entry(copy, folder, json_object_get_string(name));
	json_object_put(listing);
}

/* The function, and each bridge up to the root port. */
static void copy_path_to_root(struct sysfs_copy *copy, const char *function)
{
	char *folder = xstrdup(function), *slash;

	do {
		copy_matches(copy, folder, pcie_files);
		slash = strrchr(folder, '/');
		if (slash)
			*slash = '\0';
	} while (slash && is_pci_address(basename(folder)));
	free(folder);
}

static void copy_sensors(struct sysfs_copy *copy, const char *function)
{
	char *chips = copy_follow(copy, function, "hwmon");
	json_object *listing = chips ? copy_list(copy, chips) : NULL, *name;

	FOR_EACH_ROW (name, listing, "names") {
		char *chip = copy_follow(copy, chips, json_object_get_string(name));

		copy_matches(copy, chip, sensor_files);
		free(chip);
	}
	json_object_put(listing);
	free(chips);
}

/* They come over netlink, so the capture has to store them as files. */
static void add_reporters(struct sysfs_copy *copy, const char *function, json_object *device)
{
	char path[PATH_MAX], line[TEXT_SIZE];
	json_object *row;

	FOR_EACH_ROW (row, device, "reporters") {
		TEXT_FORMAT(path, "%s/" CAPTURED_REPORTERS "/%s", function, text_of(row, "name"));
		snprintf(line, sizeof(line), "%s %" PRIu64 " %" PRIu64 "\n", text_of(row, "state"),
			 number_of(row, "errors"), number_of(row, "recoveries"));
		copy_add_file(copy, path, line);
	}
}

void capture_card(struct sysfs_copy *copy, json_object *device)
{
	char *link = xasprintf(CLASS_FOLDER "/%s/device", text_of(device, "name"));
	bool has_card = member_of(device, "pci_address") &&
			!json_object_get_boolean(member_of(device, "virtual_function"));
	char *function = has_card ? copy_follow(copy, "", link) : NULL;

	copy->hangs = 0;
	if (function) {
		copy_path_to_root(copy, function);
		copy_sensors(copy, function);
		add_reporters(copy, function, device);
	}
	copy->hangs = 0;
	free(function);
	free(link);
}
