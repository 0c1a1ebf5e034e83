#include "base/alloc.h"
#include "health/ports/internal.h"

static struct device_view view_of(const struct watched_device *device)
{
	return (struct device_view){ device->index, device->status, &device->info,
				     !device_exemption(device) };
}

static struct port_view view_of_port(const struct watched_device *device,
				     const struct watched_port *port)
{
	return (struct port_view){
		.index = port->index,
		.name = port->name,
		.info = &port->info,
		.link = &port->link,
		.last_change = port->last_change,
		.device = view_of(device),
		.columns = &port->columns,
		.bond = port->bond,
	};
}

void visit_device(const struct host_visitor *visitor, const struct watched_device *device,
		  struct check *check)
{
	const struct device_view view = view_of(device);

	if (visitor->device)
		visitor->device(visitor->context, &view, check);
}

void visit_port(const struct host_visitor *visitor, const struct watched_device *device,
		const struct watched_port *port, struct check *check)
{
	const struct port_view view = view_of_port(device, port);

	if (visitor->port)
		visitor->port(visitor->context, &view, check);
}

void visit_repaired(const struct host_visitor *visitor, const struct watched_device *device,
		    const struct watched_port *port, struct check *check)
{
	const struct port_view view =
		port ? view_of_port(device, port) : (struct port_view){ .device = view_of(device) };

	if (visitor->repaired)
		visitor->repaired(visitor->context, &view.device, port ? &view : NULL, check);
}

void host_visit(const struct host *host, struct host_visitor visitor)
{
	for (size_t i = 0; i < host->device_count; i++) {
		const struct watched_device *device = host->devices[i];

		if (!device->has_rows)
			continue;
		visit_device(&visitor, device, NULL);
		for (size_t at = 0; at < device->port_count; at++)
			visit_port(&visitor, device, device->ports[at], NULL);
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

	for (size_t i = 0; device && i < device->port_count; i++)
		if (device->ports[i]->index == port_index)
			device->ports[i]->down_reason = reason;
	host_recheck(host, port_index / PORTS_PER_INDEX);
}
