#include "pci/pcie_reader.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

#define ANY_PRODUCT 0
#define MAX_FUNCTIONS 4096 /* below one root port */
#define ROOT_FATAL_FILE "aer_rootport_total_err_fatal"

/* Ports that a hypervisor emulates. Their speed and width say nothing of what a link carries. */
static const struct {
	int32_t vendor, product;
} emulated_ports[] = {
	{ 0x1b36, ANY_PRODUCT }, /* QEMU */
	{ 0x8086, 0x3420 },	 /* QEMU's ioh3420 */
	{ 0x104c, 0x8232 },	 /* QEMU's x3130-upstream */
	{ 0x104c, 0x8233 },	 /* QEMU's xio3130-downstream */
	{ 0x15ad, ANY_PRODUCT }, /* VMware */
	{ 0x1414, ANY_PRODUCT }, /* Microsoft */
	{ 0x1ae0, ANY_PRODUCT }, /* Google */
	{ 0x1d0f, ANY_PRODUCT }, /* Amazon */
};

static const char *const aer_files[AER_CLASSES] = { "aer_dev_correctable", "aer_dev_nonfatal",
						    "aer_dev_fatal" };

struct folder {
	char path[PATH_MAX];
};

/* The folder that many steps above: the function's bridge is 1. */
static struct folder above(const char *function, size_t steps)
{
	struct folder folder;

	TEXT_COPY(folder.path, function);
	for (char *slash; steps && (slash = strrchr(folder.path, '/')); steps--)
		*slash = '\0';
	return folder;
}

void pci_probe_init(struct probe *probe)
{
	probe_init(probe, "", "", NULL);
}

static struct pcie_mode read_mode(struct probe *probe, const char *folder, const char *speed_file,
				  const char *width_file)
{
	struct pcie_mode mode = unknown_pcie_mode;

	probe_read(probe, folder, speed_file, NULL, parse_pcie_speed, &mode.speed);
	probe_read(probe, folder, width_file, NULL, parse_pcie_width, &mode.width);
	return mode.speed > 0 && mode.width > 0 ? mode : unknown_pcie_mode;
}

static struct pcie_mode read_best(struct probe *probe, const char *folder)
{
	return read_mode(probe, folder, "max_link_speed", "max_link_width");
}

static struct pcie_mode read_current(struct probe *probe, const char *folder)
{
	return read_mode(probe, folder, "current_link_speed", "current_link_width");
}

static bool is_emulated(struct probe *probe, const char *port)
{
	int32_t vendor = ABSENT, product = ABSENT;

	probe_read(probe, port, "vendor", NULL, parse_int32_or_absent, &vendor);
	probe_read(probe, port, "device", NULL, parse_int32_or_absent, &product);
	for (size_t i = 0; i < COUNT_OF(emulated_ports); i++)
		if (vendor == emulated_ports[i].vendor &&
		    (product == emulated_ports[i].product ||
		     emulated_ports[i].product == ANY_PRODUCT))
			return true;
	return false;
}

/* A switch is two folders, its upstream port and a downstream one, with no link between them. */
static void find_links(struct pcie_reader *reader, struct probe *probe)
{
	struct pcie_reading *reading = &reader->reading;

	for (reading->link_count = 0; reading->link_count < MAX_PCIE_LINKS; reading->link_count++) {
		struct pcie_link *link = &reading->links[reading->link_count];
		struct folder lower = above(reader->folder, 2 * reading->link_count);
		struct folder upper = above(lower.path, 1);

		if (!is_pci_address(basename(lower.path)) || !is_pci_address(basename(upper.path)))
			return;
		if (is_emulated(probe, upper.path)) {
			reading->link_count = 0;
			return;
		}
		struct pcie_mode own = read_best(probe, lower.path);
		struct pcie_mode slot = read_best(probe, upper.path);

		TEXT_COPY(link->address, basename(lower.path));
		link->address[strlen(link->address) - 1] = '0';
		link->best = (struct pcie_mode){ MIN(own.speed, slot.speed),
						 MIN(own.width, slot.width) };
		if (link == reading->links)
			reading->own_best = own;
	}
}

static bool has_file(struct probe *probe, struct folder folder, const char *name)
{
	struct stamp stamp = { 0 };

	TEXT_APPEND(folder.path, "/%s", name);
	probe_changed(probe, folder.path, &stamp);
	return stamp.inode;
}

void pcie_locate(struct pcie_reader *reader, struct probe *probe, const char *link)
{
	char *folder = realpath(link, NULL);

	if (!folder)
		return;
	/* A sub-function's folder is just below that of its function. */
	if (!is_pci_address(basename(folder)) && is_pci_address(basename(above(folder, 1).path)))
		*strrchr(folder, '/') = '\0';
	free(reader->folder);
	reader->folder = folder;
	find_links(reader, probe);
	for (enum link_end end = 0; end < LINK_ENDS; end++) {
		struct folder at = above(folder, end);

		TEXT_COPY(reader->reading.errors[end].address, basename(at.path));
		reader->has_aer[end] = has_file(probe, at, aer_files[AER_CORRECTED]);
	}
	reader->bridge_is_root = has_file(probe, above(folder, 1), ROOT_FATAL_FILE);

	size_t steps = 0;

	while (is_pci_address(basename(above(folder, steps + 1).path)))
		steps++;
	reader->steps_to_root =
		steps > 1 && has_file(probe, above(folder, steps), ROOT_FATAL_FILE) ? steps : 0;
}

static bool modes_equal(struct pcie_mode a, struct pcie_mode b)
{
	return a.speed == b.speed && a.width == b.width;
}

static struct pcie_mode read_link(struct probe *probe, const char *lower, struct pcie_mode best)
{
	struct pcie_mode now = read_current(probe, lower);

	if (now.speed > best.speed || now.width > best.width)
		return unknown_pcie_mode;
	/* The two ends of a real link agree, unless it is retraining at this moment. */
	if (!modes_equal(now, best) && !modes_equal(now, read_current(probe, above(lower, 1).path)))
		return unknown_pcie_mode;
	return now;
}

/* The names of single errors differ between kernels; the line "TOTAL_ERR_COR 3" is in all. */
static bool parse_aer_total(const char *text, void *out)
{
	const char *line = strstr(text, "TOTAL_ERR_");
	const char *blank = line ? strchr(line, ' ') : NULL;
	const char *end = blank ? scan_unsigned(blank + 1, 10, out) : NULL;

	return end && (!*end || *end == '\n');
}

void pcie_read(struct pcie_reader *reader, struct probe *probe, msec_t now)
{
	struct pcie_reading *reading = &reader->reading;

	if (!reader->folder)
		return;
	reading->read_at = now;
	for (size_t i = 0; i < reading->link_count; i++)
		reading->links[i].now =
			read_link(probe, above(reader->folder, 2 * i).path, reading->links[i].best);
	for (enum link_end end = 0; end < LINK_ENDS; end++) {
		struct aer_totals *totals = &reading->errors[end];
		struct folder folder = above(reader->folder, end);

		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
			totals->known[kind] = reader->has_aer[end] &&
					      probe_read(probe, folder.path, aer_files[kind], NULL,
							 parse_aer_total, &totals->counts[kind]);
	}
	/*
	 * After a fatal error the kernel can't query the card, so the card's own total doesn't
	 * rise. So use the root port's total, which counts the error messages that it gets from
	 * below as well as its own errors.
	 */
	if (reading->errors[END_BRIDGE].known[AER_FATAL] && reader->bridge_is_root)
		reading->errors[END_BRIDGE].known[AER_FATAL] =
			probe_read(probe, above(reader->folder, 1).path, ROOT_FATAL_FILE, NULL,
				   parse_counter, &reading->errors[END_BRIDGE].counts[AER_FATAL]);
}

/* The fatal errors of the functions at and below `top`, but for those that lie above `bridge`. */
static uint64_t count_attributed(struct probe *probe, const char *top, const char *bridge)
{
	struct listing folders = { 0 }, names = { 0 };
	uint64_t sum = 0;

	*ARRAY_APPEND(folders.names, folders.count) = xstrdup(top);
	for (size_t next = 0; next < MIN(folders.count, MAX_FUNCTIONS); next++) {
		const char *folder = folders.names[next];
		bool is_above = text_starts(bridge, folder) && !text_equal(bridge, folder);
		uint64_t own;

		probe_list(probe, folder, &names);
		for (size_t i = 0; i < names.count; i++) {
			const char *name = names.names[i];

			if (is_pci_address(name))
				*ARRAY_APPEND(folders.names, folders.count) =
					xasprintf("%s/%s", folder, name);
			else if (!is_above && text_equal(name, aer_files[AER_FATAL]) &&
				 probe_read(probe, folder, name, NULL, parse_aer_total, &own))
				sum += own;
		}
		listing_clear(&names);
	}
	listing_clear(&folders);
	return sum;
}

/*
 * The root port counts the errors of all that is below it. Those that some function has counted
 * too, as a switch's port does when a disk is pulled, are known to be that function's.
 */
struct switch_errors pcie_read_switch_errors(struct pcie_reader *reader, struct probe *probe)
{
	struct switch_errors errors = { 0 };
	uint64_t total;

	if (!reader->steps_to_root)
		return errors;
	struct folder root = above(reader->folder, reader->steps_to_root);

	TEXT_COPY(errors.root_port, basename(root.path));
	if (!probe_read(probe, root.path, ROOT_FATAL_FILE, NULL, parse_counter, &total))
		return errors;
	if (total != reader->root_fatal)
		reader->attributed_fatal =
			count_attributed(probe, root.path, above(reader->folder, 1).path);
	reader->root_fatal = total;
	errors.fatal = (struct optional_u64){ total - MIN(reader->attributed_fatal, total), true };
	return errors;
}

void pcie_reader_free(struct pcie_reader *reader)
{
	free(reader->folder);
	*reader = (struct pcie_reader){ 0 };
}
