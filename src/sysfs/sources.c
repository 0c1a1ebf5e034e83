#include "sysfs/sources.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

/* The factor doesn't depend on the link's width. hfi1 passes on its flits unscaled. */
#define OCTETS_IN_WORD 4
#define OCTETS_IN_FLIT 8

uint16_t sources_find_file(const struct counter_reading *reading, enum counter_folder folder,
			   const char *name)
{
	const struct counter_file wanted = { .name = name, .folder = (uint8_t)folder };
	const struct counter_file *found =
		reading->file_count ? bsearch(&wanted, reading->files, reading->file_count,
					      sizeof(wanted), counter_file_compare)
				    : NULL;

	return found ? (uint16_t)(found - reading->files) : NO_FILE;
}

static void offer(struct counter_reading *reading, size_t row, enum counter_folder folder,
		  const char *name, const char *addend, uint16_t factor)
{
	struct counter_source source = {
		.row = (uint16_t)row,
		.file = sources_find_file(reading, folder, name),
		.addend = addend ? sources_find_file(reading, folder, addend) : NO_FILE,
		.factor = factor,
	};

	/* Half of a sum would be a wrong number. */
	if (source.file != NO_FILE && (!addend || source.addend != NO_FILE))
		*ARRAY_APPEND(reading->sources, reading->source_count) = source;
}

/* Old vendor stacks have port_rcv_data_64 and port_unicast_rcv_packets, in counters_ext/. */
static void offer_traffic(struct counter_reading *reading, size_t row, uint16_t factor, bool wide)
{
	const char *file = catalogue[row].file;
	char other[NAME_SIZE];

	TEXT_FORMAT(other, row < TRAFFIC_ROWS ? "%s_64" : "port_%s", file);
	if (wide)
		offer(reading, row, FOLDER_STANDARD, file, NULL, factor);
	offer(reading, row, FOLDER_STANDARD, other, NULL, factor);
	offer(reading, row, FOLDER_EXTENDED, other, NULL, factor);
	if (!wide)
		offer(reading, row, FOLDER_STANDARD, file, NULL, factor);
}

void sources_choose(struct counter_reading *reading, const struct driver *driver, bool wide)
{
	uint16_t data_factor = driver->omni_path ? OCTETS_IN_FLIT : OCTETS_IN_WORD;

	reading->source_count = 0;
	for (size_t row = 0; row < catalogue_size; row++) {
		enum counter_table table = catalogue[row].table;

		if (table == TABLE_TRAFFIC)
			offer_traffic(reading, row, row <= OUT_OCTETS ? data_factor : 1, wide);
		else
			offer(reading, row, table == TABLE_ERROR ? FOLDER_STANDARD : FOLDER_DRIVER,
			      catalogue[row].file, NULL, 1);
	}
	for (size_t i = 0; i < driver_count; i++)
		for (const struct spelling *other = drivers[i].spellings; other && other->counter;
		     other++)
			offer(reading, (size_t)(catalogue_find(other->counter) - catalogue),
			      FOLDER_DRIVER, other->file, other->addend, 1);
}
