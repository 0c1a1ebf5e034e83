#include "health/card/pcie_rules.h"

#include <sys/param.h>

#include "base/number.h"
#include "base/text.h"

const struct source_counter pcie_counters[AER_CLASSES] = {
	[AER_CORRECTED] = { "pcie_corrected_errors",
			    "the PCIe link's signal is poor; reseat the card and its riser" },
	[AER_NONFATAL] = { "pcie_nonfatal_errors",
			   "a PCIe transaction was lost; look for AER in the kernel log" },
	[AER_FATAL] = { "pcie_fatal_errors",
			"the PCIe link has failed; drain the node, and look for AER in the kernel log" },
};

struct error_sums pcie_error_sums(enum alarm_kind kind)
{
	return (struct error_sums){ .kind = kind, .counters = pcie_counters, .count = AER_CLASSES };
}

void pcie_observe(struct error_sums *sums, const struct pcie_reading *reading)
{
	if (!reading->read_at)
		return;
	for (enum link_end end = 0; end < LINK_ENDS; end++) {
		const struct aer_totals *totals = &reading->errors[end];

		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
			if (totals->known[kind])
				error_sums_add(sums, totals->address, kind, totals->counts[kind],
					       reading->read_at);
	}
	error_sums_sample(sums);
}

static struct number_text format_mode(struct pcie_mode mode)
{
	struct number_text out;

	TEXT_FORMAT(out.text, "%g GT/s x%d", mode.speed / 1000.0, mode.width);
	return out;
}

static void check_link(struct check *check, const struct alarm_key *key,
		       const struct pcie_link *link, bool is_uplink, struct pcie_demand demand)
{
	struct pcie_mode now = link->now;
	const struct alarm *alarm = alarms_keep(check->alarms, key);

	/* So that the alarm's text doesn't follow a GPU's load. */
	if (demand.width_only && now.speed > 0)
		now.speed = link->best.speed;
	uint32_t capacity = pcie_capacity(now), best = pcie_capacity(link->best);
	bool faulty = capacity < MAX(best, demand.rate);

	if (!capacity || (!faulty && !alarm))
		return;
	/* facts[1] above `best` is a port's rate, which can't be checked until a port is up. */
	if (!faulty && demand.rate_unknown && alarm->finding.facts[1] > best)
		return;
	if (!alarm && (alarms_exist_anywhere(check->alarms, key) ||
		       !check_may_alarm(check, false, "its PCIe link is too slow")))
		return;
	struct finding finding = check_finding(check, key, HEALTH_WARNING);

	TEXT_APPEND(finding.text, "the PCIe link of %s%s runs at ", is_uplink ? "the switch " : "",
		    link->address);
	if (demand.width_only)
		TEXT_APPEND(finding.text, "x%d", now.width);
	else
		TEXT_APPEND(finding.text, "%s", format_mode(now).text);
	if (capacity < best)
		TEXT_APPEND(finding.text, ", but both ends can do %s; reseat the %s",
			    format_mode(link->best).text,
			    is_uplink ? "switch's board or cable" : "card and its riser");
	else if (faulty)
		TEXT_APPEND(
			finding.text,
			", which carries %u Gb/s, and the port needs %s; move the card to a better slot",
			capacity / 1000, format_speed(demand.rate).text);
	else
		TEXT_APPEND(finding.text, "; back to normal");
	finding.facts[0] = capacity;
	finding.facts[1] = capacity < best || !demand.rate ? best : demand.rate;
	check_raise_or_clear(check, &finding, faulty);
}

void pcie_check_links(struct check *check, enum alarm_kind kind, const struct pcie_reading *reading,
		      struct pcie_demand demand)
{
	struct alarm_key key = { check->scope, check->subject, kind, "", "pcie link" };

	if (!reading->read_at)
		alarms_keep_all(check->alarms, &key);
	/* Demand no more than the card's own link can do, since a better slot wouldn't help. */
	demand.rate = MIN(demand.rate, pcie_capacity(reading->own_best));
	for (size_t i = 0; i < reading->link_count; i++) {
		TEXT_COPY(key.counter, reading->links[i].address);
		check_link(check, &key, &reading->links[i], i > 0, demand);
	}
}
