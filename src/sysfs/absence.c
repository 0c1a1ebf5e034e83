#include "sysfs/absence.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/text.h"

/*
 * mlx5 removes this auxiliary device when the card fails, so its presence shows a healthy card.
 * Other drivers' auxiliary devices show nothing: bnxt_en keeps its own through a firmware fault.
 * This is only a prefix, since in switchdev mode the name has "-rep" after it.
 */
#define AUXILIARY_PREFIX "mlx5_core.rdma"

/* Only in exclusive mode can a device move to another network namespace. */
static bool namespaces_share_devices(const char *root)
{
	return *file_short_text("%s/module/ib_core/parameters/netns_mode", root).text == 'Y';
}

static bool has_driver(const char *function, const char *auxiliary)
{
	char *path = xasprintf("%s/%s/driver", function, auxiliary);
	struct stat status;
	bool bound = !lstat(path, &status);

	free(path);
	return bound;
}

enum absence absence_explain(const char *root, const char *pci_address)
{
	char *function = xasprintf("%s/bus/pci/devices/%s", root, pci_address);
	enum absence absence = ABSENCE_UNEXPLAINED;
	struct listing files = { 0 };

	listing_read(&files, function);
	for (size_t i = 0; i < files.count && absence != ABSENCE_LENT; i++)
		if (text_starts(files.names[i], AUXILIARY_PREFIX))
			absence = has_driver(function, files.names[i]) &&
						  !namespaces_share_devices(root)
					  ? ABSENCE_LENT
					  : ABSENCE_RELOADING;
	listing_clear(&files);
	free(function);
	return absence;
}
