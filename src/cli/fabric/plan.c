#include "cli/fabric/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static size_t count_without_gaps(struct hosts hosts)
{
	size_t count = 0;

	for (size_t i = 0; i < hosts.count; i++)
		count += hosts.lids[i] != GAP;
	return count;
}

static bool order_hosts(struct hosts *hosts, const char *order, struct fabric *fabric,
			const struct names *names, struct error *error)
{
	static const char *const orders[] = {
		[ORDER_TOPOLOGY] = "topology", [ORDER_NAME] = "name", [ORDER_LID] = "lid"
	};

	for (unsigned i = 0; i < COUNT_OF(orders); i++)
		if (text_equal(order, orders[i])) {
			*hosts = hosts_in_order(fabric, (enum order)i);
			return true;
		}
	if (access(order, F_OK))
		return fail(error, "--order takes topology, name, lid or a file; %s: %s", order,
			    strerror(errno));
	if (!hosts_read(names, order, hosts, error))
		return false;

	size_t left_out = fabric->host_count - count_without_gaps(*hosts);

	if (left_out)
		fabric_note(fabric, "hosts left out because %s does not list them: %zu", order,
			    left_out);
	return true;
}

static bool offset_lids(struct hosts *hosts, unsigned offset, const struct fabric *fabric,
			struct error *error)
{
	for (size_t i = 0; offset && i < hosts->count; i++) {
		uint16_t *lid = &hosts->lids[i];

		if (*lid == GAP)
			continue;
		const struct fabric_port *port = &fabric->ports[fabric->lid_owners[*lid]];

		if (offset >= 1U << port->lmc)
			return fail(error,
				    "--lid-offset %u is too large: %s has LMC %u in the topology",
				    offset, lid_label(fabric, *lid).text, port->lmc);
		*lid = (uint16_t)(port->lid + offset);
	}
	return true;
}

bool plan_make(struct plan *plan, const struct options *options, struct fabric *fabric,
	       const struct names *names, struct error *error)
{
	const char *order = options->order ? options->order : "topology";

	*plan = (struct plan){ .all_pairs = !options->pairs && !options->pattern };
	if (options->pairs) {
		TEXT_FORMAT(plan->description, "the pairs in %s", options->pairs);
		return traffic_read(names, options->pairs, &plan->traffic, error);
	}
	if (!order_hosts(&plan->hosts, order, fabric, names, error) ||
	    (options->hosts && !hosts_select(names, options->hosts, &plan->hosts, error)) ||
	    !offset_lids(&plan->hosts, options->lid_offset, fabric, error))
		return false;

	size_t count = count_without_gaps(plan->hosts);

	if (options->pattern) {
		TEXT_FORMAT(plan->description, "shift over %zu hosts in %s order", count, order);
		plan->traffic = traffic_shift(plan->hosts);
		return true;
	}
	TEXT_FORMAT(plan->description, "all pairs of %zu hosts", count);
	if (!options->fair && !options->dump)
		return true;
	return traffic_all_pairs(plan->hosts, &plan->traffic) ||
	       fail(error,
		    "for all pairs, --fair and --dump take %d adapter ports at most, and %s %zu; add --pattern shift, or %s",
		    MAX_ALL_PAIRS_HOSTS, options->hosts ? "the hosts in --hosts have" : "there are",
		    count, options->hosts ? "list fewer hosts" : "pick fewer with --hosts");
}

void plan_free(struct plan *plan)
{
	traffic_free(&plan->traffic);
	free(plan->hosts.lids);
}
