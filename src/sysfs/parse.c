#include "sysfs/parse.h"

#include <strings.h>

#include "base/number.h"
#include "base/text.h"
#include "model/device.h"

#define LAST_NODE_TYPE 7
#define WIDEST_LINK 32

bool parse_counter(const char *text, void *out)
{
	uint64_t value;

	if (!parse_decimal(text, &value))
		return false;
	*(uint64_t *)out = value;
	return true;
}

bool parse_int32_or_absent(const char *text, void *out)
{
	if (!text_equal(text, "-1"))
		return parse_int32(text, out);
	*(int32_t *)out = ABSENT;
	return true;
}

/* "4: ACTIVE". The name differs between kernels, so only the number counts. */
static bool parse_labelled(const char *text, uint64_t *number)
{
	text = scan_unsigned(text, 10, number);
	return text && (*text == ':' || !*text);
}

bool parse_node_type(const char *text, void *out)
{
	uint64_t number;

	if (!parse_labelled(text, &number))
		return false;
	*(int32_t *)out = number >= 1 && number <= LAST_NODE_TYPE ? (int32_t)number : ABSENT;
	return true;
}

bool parse_port_state(const char *text, void *out)
{
	uint64_t number;

	if (!parse_labelled(text, &number) || !port_state_is_known(number))
		return false;
	((struct link *)out)->state = (enum port_state)number;
	return true;
}

bool parse_phys_state(const char *text, void *out)
{
	uint64_t number;

	if (!parse_labelled(text, &number))
		return false;
	((struct link *)out)->phys_state =
		phys_state_is_known(number) ? (enum phys_state)number : PHYS_UNKNOWN;
	return true;
}

/* "2.5 Gb/sec (1X SDR)", "10 Gb/sec (4X)" or "0 GB/sec". */
bool parse_port_rate(const char *text, void *out)
{
	struct link *link = out;
	uint64_t mbps, lanes = 0;

	text = scan_thousandths(text, &mbps);
	if (!text || mbps > UINT32_MAX || strncasecmp(text, " Gb/sec", strlen(" Gb/sec")) != 0)
		return false;
	text = strchr(text, '(');
	text = text ? scan_unsigned(text + 1, 10, &lanes) : NULL;
	link->speed = (uint32_t)mbps;
	link->width =
		text && *text == 'X' && lanes && lanes <= WIDEST_LINK ? (int32_t)lanes : ABSENT;
	return true;
}

bool parse_link_layer(const char *text, void *out)
{
	*(enum link_layer *)out = text_equal(text, "InfiniBand") ? LAYER_INFINIBAND
				  : text_equal(text, "Ethernet") ? LAYER_ETHERNET
								 : LAYER_UNKNOWN;
	return true;
}

/* "16.0 GT/s PCIe" or "8 GT/s". A virtual function says "Unknown", which is no error. */
bool parse_pcie_speed(const char *text, void *out)
{
	uint64_t speed;

	text = scan_thousandths(text, &speed);
	*(int32_t *)out =
		text && text_starts(text, " GT/s") && speed <= INT32_MAX ? (int32_t)speed : ABSENT;
	return true;
}

/* A virtual function says 0 or 255. */
bool parse_pcie_width(const char *text, void *out)
{
	uint64_t lanes;

	if (!parse_decimal(text, &lanes))
		return false;
	*(int32_t *)out = lanes && lanes <= WIDEST_LINK ? (int32_t)lanes : ABSENT;
	return true;
}
