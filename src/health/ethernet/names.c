#include "health/ethernet/names.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"

/* The row stands for one source for each priority, whose digit replaces the # in its names. */
#define EACH_PRIORITY CLASS_COUNT
#define WHOLE 0

/* No two drivers share a name, so a row needs no driver. */
/* clang-format off */
static const struct counter_source rows[] = {
	/* mlx5. Its *_pause_ctrl_phy is left out, since nothing says that it leaves out PFC frames. */
	{ PAUSE_IN_FRAMES,             EACH_PRIORITY, { "rx_prio#_pause" }, true },
	{ PAUSE_OUT_FRAMES,            EACH_PRIORITY, { "tx_prio#_pause" }, false },
	{ PAUSE_IN_TIME,               EACH_PRIORITY, { "rx_prio#_pause_duration" }, false },
	{ PAUSE_OUT_TIME,              EACH_PRIORITY, { "tx_prio#_pause_duration" }, false },
	{ PAUSE_IN_DISCARDS,           EACH_PRIORITY, { "rx_prio#_discards", "rx_prio#_buf_discard", "rx_prio#_cong_discard" }, false },
	{ PAUSE_IN_FRAMES,             CLASS_GLOBAL,  { "rx_global_pause" }, false },
	{ PAUSE_OUT_FRAMES,            CLASS_GLOBAL,  { "tx_global_pause" }, false },
	{ PAUSE_IN_TIME,               CLASS_GLOBAL,  { "rx_global_pause_duration" }, false },
	{ PAUSE_OUT_TIME,              CLASS_GLOBAL,  { "tx_global_pause_duration" }, false },
	{ NETDEV_STORM_WARNINGS,       WHOLE,         { "tx_pause_storm_warning_events" }, false },
	{ NETDEV_STORM_ERRORS,         WHOLE,         { "tx_pause_storm_error_events" }, false },
	{ NETDEV_IN_DISCARDS,          WHOLE,         { "rx_discards_phy" }, false },
	{ NETDEV_CORRECTED_BITS,       WHOLE,         { "rx_corrected_bits_phy" }, false },
	{ NETDEV_SYMBOL_ERRORS,        WHOLE,         { "rx_pcs_symbol_err_phy" }, false },
	{ NETDEV_LINK_LOSSES,          WHOLE,         { "link_down_events_phy" }, false },

	/* bnxt_en. It counts discards by queue, and a queue is no priority. */
	{ PAUSE_IN_FRAMES,             EACH_PRIORITY, { "rx_pfc_ena_frames_pri#" }, false },
	{ PAUSE_OUT_FRAMES,            EACH_PRIORITY, { "tx_pfc_ena_frames_pri#" }, false },
	{ PAUSE_IN_TIME,               EACH_PRIORITY, { "pfc_pri#_rx_duration_us" }, false },
	{ PAUSE_OUT_TIME,              EACH_PRIORITY, { "pfc_pri#_tx_duration_us" }, false },
	{ PAUSE_IN_FRAMES,             CLASS_GLOBAL,  { "rx_pause_frames" }, false },
	{ PAUSE_OUT_FRAMES,            CLASS_GLOBAL,  { "tx_pause_frames" }, false },
	{ NETDEV_STORM_WARNINGS,       WHOLE,         { "continuous_pause_events", "continuous_roce_pause_events" }, false },
	{ NETDEV_IN_DISCARDS,          WHOLE,         { "rx_stat_discard" }, false },
	{ NETDEV_CORRECTED_BITS,       WHOLE,         { "rx_corrected_bits" }, false },
	{ NETDEV_UNCORRECTABLE_BLOCKS, WHOLE,         { "rx_fec_uncorrectable_blocks" }, false },
	{ NETDEV_SYMBOL_ERRORS,        WHOLE,         { "rx_pcs_symbol_err" }, false },
	{ NETDEV_BITS,                 WHOLE,         { "rx_bits" }, false },
	{ NETDEV_LINK_LOSSES,          WHOLE,         { "link_down_events" }, false },

	/* ice */
	{ PAUSE_IN_FRAMES,             EACH_PRIORITY, { "rx_priority_#_xoff.nic" }, false },
	{ PAUSE_OUT_FRAMES,            EACH_PRIORITY, { "tx_priority_#_xoff.nic" }, false },
	{ PAUSE_IN_FRAMES,             CLASS_GLOBAL,  { "link_xoff_rx.nic" }, false },
	{ PAUSE_OUT_FRAMES,            CLASS_GLOBAL,  { "link_xoff_tx.nic" }, false },
	{ NETDEV_IN_DISCARDS,          WHOLE,         { "rx_dropped.nic" }, false },

	/* ionic */
	{ PAUSE_IN_FRAMES,             CLASS_ALL_PRIORITIES, { "frames_rx_pripause" }, false },
	{ PAUSE_OUT_FRAMES,            CLASS_ALL_PRIORITIES, { "frames_tx_pripause" }, false },
	{ PAUSE_IN_TIME,               EACH_PRIORITY, { "rx_pripause_#_1us_count" }, false },
	{ PAUSE_OUT_TIME,              EACH_PRIORITY, { "tx_pripause_#_1us_count" }, false },
	{ PAUSE_IN_FRAMES,             CLASS_GLOBAL,  { "frames_rx_pause" }, false },
	{ PAUSE_OUT_FRAMES,            CLASS_GLOBAL,  { "frames_tx_pause" }, false },
	{ PAUSE_IN_TIME,               CLASS_GLOBAL,  { "rx_pause_1us_count" }, false },
	{ NETDEV_IN_DISCARDS,          WHOLE,         { "frames_rx_dropped" }, false },

	/* Any driver. */
	{ NETDEV_CORRECTED_BITS,       WHOLE,         { FEC_CORRECTED_BITS }, false },
	{ NETDEV_UNCORRECTABLE_BLOCKS, WHOLE,         { FEC_UNCORRECTABLE_BLOCKS }, false },
};
/* clang-format on */

static struct counter_source expand(struct counter_source row, enum pause_class number)
{
	row.class_number = number;
	for (size_t i = 0; i < MAX_ADDENDS && row.names[i]; i++) {
		char name[NAME_SIZE];

		TEXT_COPY(name, row.names[i]);
		char *digit = strchr(name, '#');

		if (digit)
			*digit = (char)('0' + number);
		row.names[i] = intern(name);
	}
	return row;
}

const struct counter_source *counter_sources(size_t *count)
{
	static struct counter_source *sources;
	static size_t source_count;

	if (!sources) {
		FOR_EACH (row, rows, COUNT_OF(rows)) {
			bool each = row->class_number == EACH_PRIORITY;

			for (unsigned number = 0; number < (each ? PRIORITIES : 1); number++)
				*ARRAY_APPEND(sources, source_count) =
					expand(*row, each ? number : row->class_number);
		}
	}
	*count = source_count;
	return sources;
}

static void want(struct counter_reading *wanted, const struct settings *settings, const char *name)
{
	if (!name || !filter_passes(&settings->counters, name))
		return;
	for (size_t i = 0; i < wanted->file_count; i++)
		if (wanted->files[i].name == name)
			return;
	*ARRAY_APPEND(wanted->files, wanted->file_count) =
		(struct counter_file){ .name = name, .folder = FOLDER_DRIVER };
}

struct counter_reading wanted_counters(const struct settings *settings)
{
	struct counter_reading wanted = { 0 };
	size_t count;
	const struct counter_source *sources = counter_sources(&count);

	for (size_t i = 0; i < count; i++)
		for (size_t addend = 0; addend < MAX_ADDENDS; addend++)
			want(&wanted, settings, sources[i].names[addend]);
	for (size_t i = 0; i < settings->thresholds.count; i++)
		if (settings->thresholds.rules[i].origin != FROM_DEFAULTS)
			want(&wanted, settings, intern(settings->thresholds.rules[i].counter));
	ARRAY_SORT(wanted.files, wanted.file_count, counter_file_compare);
	return wanted;
}
