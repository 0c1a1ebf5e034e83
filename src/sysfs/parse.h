/* The formats of sysfs attributes. Each parser takes trimmed text, and writes only on success. */
#pragma once

#include <stdbool.h>

typedef bool attribute_parser(const char *text, void *out);

attribute_parser parse_counter;		/* uint64_t */
attribute_parser parse_int32_or_absent; /* int32_t, decimal or 0x; "-1" is ABSENT */
attribute_parser parse_node_type;	/* int32_t */
attribute_parser parse_port_state;	/* struct link */
attribute_parser parse_phys_state;	/* struct link */
attribute_parser parse_port_rate;	/* struct link: speed and width */
attribute_parser parse_link_layer;	/* enum link_layer */
attribute_parser parse_pcie_speed;	/* int32_t, MT/s */
attribute_parser parse_pcie_width;	/* int32_t */
