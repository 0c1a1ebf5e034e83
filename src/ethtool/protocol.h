/* What we use of linux/ethtool_netlink.h, which the headers of older systems lack. */
#pragma once

#define ETHNL_FAMILY "ethtool"
#define ETHNL_VERSION 1

enum ethnl_command {
	ETHNL_LINKSTATE_GET = 6,
	ETHNL_FEC_GET = 29,
};

enum ethnl_attribute {
	ETHNL_HEADER = 1, /* of both commands */
	ETHNL_HEADER_DEV_INDEX = 1,
	ETHNL_HEADER_FLAGS = 3,
	ETHNL_LINKSTATE_EXT_STATE = 5,
	ETHNL_FEC_STATS = 5,
	ETHNL_FEC_STAT_UNCORR = 3,
	ETHNL_FEC_STAT_CORR_BITS = 4,
};

#define ETHNL_FLAG_COMPACT_BITSETS 1U
#define ETHNL_FLAG_STATS 4U
