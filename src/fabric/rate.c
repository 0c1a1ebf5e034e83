#include "fabric/rate.h"

#include <string.h>

#include "base/alloc.h"

static const struct {
	const char *name, *opensm_name;
	uint32_t nominal_mbps, data_mbps;
} lanes[] = {
	[LANE_UNKNOWN] = { "???", "??", 0, 0 },
	[LANE_SDR] = { "SDR", "2.5", 2500, 2000 },
	[LANE_DDR] = { "DDR", "5", 5000, 4000 },
	[LANE_QDR] = { "QDR", "10", 10000, 8000 },
	[LANE_FDR10] = { "FDR10", "FDR10", 10000, 10000 },
	[LANE_FDR] = { "FDR", "14", 14000, 13636 },
	[LANE_EDR] = { "EDR", "25", 25000, 25000 },
	[LANE_HDR] = { "HDR", "50", 50000, 50000 },
	[LANE_NDR] = { "NDR", "100", 100000, 100000 },
	[LANE_XDR] = { "XDR", "200", 200000, 200000 },
};

static bool starts_with_word(const char *text, const char *word)
{
	size_t length = strcspn(text, " \t");

	return length == strlen(word) && memcmp(text, word, length) == 0;
}

enum lane lane_parse(const char *text)
{
	for (unsigned i = 0; i < COUNT_OF(lanes); i++)
		if (starts_with_word(text, lanes[i].name) ||
		    starts_with_word(text, lanes[i].opensm_name))
			return (enum lane)i;
	return LANE_UNKNOWN;
}

const char *lane_name(enum lane lane)
{
	return lanes[lane].name;
}

uint32_t rate_nominal_mbps(struct link_rate rate)
{
	return rate.width * lanes[rate.lane].nominal_mbps;
}

uint32_t rate_data_mbps(struct link_rate rate)
{
	return rate.width * lanes[rate.lane].data_mbps;
}
