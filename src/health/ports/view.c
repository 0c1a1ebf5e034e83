#include "base/alloc.h"
#include "health/ports/internal.h"

/* Without a port, only its `device` is set. */
static struct port_view view_of(const struct watched_device *device,
				const struct watched_port *port)
{
	const struct device_view device_view = { device->index, device->status, &device->info,
						 !device_exemption(device) };

	if (!port)
		return (struct port_view){ .device = device_view };
	return (struct port_view){
		.index = port->index,
		.name = port->name,
		.info = &port->info,
		.link = &port->link,
		.last_change = port->last_change,
		.device = device_view,
		.columns = &port->columns,
		.bond = port->bond,
	};
}

static void visit(const struct host_visitor *visitor, const struct watched_device *device,
		  const struct watched_port *port, struct check *check)
{
	const struct port_view view = view_of(device, port);

	if (port && visitor->port)
		visitor->port(visitor->context, &view, check);
	if (!port && visitor->device)
		visitor->device(visitor->context, &view.device, check);
}

void added_rules_check(const struct host *host, const struct watched_device *device,
		       const struct watched_port *port, struct check *check)
{
	FOR_EACH (rules, host->added_rules, host->added_rule_count)
		visit(rules, device, port, check);
}

void added_rules_repaired(const struct host *host, const struct watched_device *device,
			  const struct watched_port *port, struct check *check)
{
	const struct port_view view = view_of(device, port);

	FOR_EACH (rules, host->added_rules, host->added_rule_count)
		if (rules->repaired)
			rules->repaired(rules->context, &view.device, port ? &view : NULL, check);
}

void host_visit(const struct host *host, struct host_visitor visitor)
{
	FOR_EACH (device, host->devices, host->device_count) {
		if (!device->has_rows)
			continue;
		visit(&visitor, device, NULL, NULL);
		FOR_EACH (port, device->ports, device->port_count)
			visit(&visitor, device, port, NULL);
	}
}

void host_add_rules(struct host *host, struct host_visitor rules)
{
	*ARRAY_APPEND(host->added_rules, host->added_rule_count) = rules;
}

void host_recheck(struct host *host, uint32_t device_index)
{
	struct watched_device *device = inventory_device(host, device_index);

	if (device)
		device->unchecked = true;
}

void host_set_down_reason(struct host *host, uint32_t port_index, struct down_reason reason)
{
	struct watched_device *device = inventory_device(host, port_index / PORTS_PER_INDEX);

	if (!device)
		return;
	FOR_EACH (port, device->ports, device->port_count)
		if (port->index == port_index)
			port->down_reason = reason;
	device->unchecked = true;
}
