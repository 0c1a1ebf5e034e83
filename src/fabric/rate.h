/* The rate of a link, as its number of lanes and their generation. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum lane {
	LANE_UNKNOWN,
	LANE_SDR,
	LANE_DDR,
	LANE_QDR,
	LANE_FDR10,
	LANE_FDR,
	LANE_EDR,
	LANE_HDR,
	LANE_NDR,
	LANE_XDR,
};

struct link_rate {
	uint8_t width;
	uint8_t lane;
};

/* From the first word of `text`: "EDR" as ibnetdiscover has it, or "25" as OpenSM has. */
enum lane lane_parse(const char *text);
const char *lane_name(enum lane lane);

/* What the link is sold as, and what sysfs says of it: 40,000 for 4xQDR. 0 if unknown. */
uint32_t rate_nominal_mbps(struct link_rate rate);
/* What is left of that after line coding: 32,000 for 4xQDR. 0 if unknown. */
uint32_t rate_data_mbps(struct link_rate rate);
