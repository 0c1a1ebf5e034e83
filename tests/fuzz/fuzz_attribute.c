#include <errno.h>

#include "base/text.h"
#include "fuzz.h"
#include "model/device.h"
#include "sysfs/parse.h"

/* A counter is a number exactly when it is all digits and the C library says that it fits. */
static void check_counter(const char *text)
{
	uint64_t value;

	errno = 0;
	uint64_t expected = strtoull(text, NULL, 10);
	bool is_number = *text && !text[strspn(text, "0123456789")] && !errno;

	require(parse_counter(text, &value) == is_number);
	require(!is_number || value == expected);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static attribute_parser *const small_parsers[] = { parse_int32_or_absent, parse_node_type,
							   parse_pcie_speed, parse_pcie_width };
	char *copy = terminated_copy(data, size);
	const char *text = text_trim(copy);
	struct link link = unknown_link;
	char clean[24];

	check_counter(text);
	for (size_t i = 0; i < COUNT_OF(small_parsers); i++) {
		int32_t number = ABSENT;

		small_parsers[i](text, &number);
		require(number >= ABSENT);
	}
	require(parse_port_state(text, &link) == port_state_is_known(link.state));
	parse_phys_state(text, &link);
	require(link.phys_state == PHYS_UNKNOWN || phys_state_is_known(link.phys_state));
	require(parse_port_rate(text, &link) || !link.speed);
	require(!is_pci_address(text) || strlen(text) < sizeof(unknown_device.pci_address));
	TEXT_COPY(clean, text);
	require(text_is_clean(clean));
	free(copy);
	return 0;
}
