#include "fabric/sweep_file.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/fabric.h"
#include "fabric/text_file.h"

#define HEADING "rdma-fabric counters"
#define FILE_VERSION 1

/* In ms. Far beyond any real time, and small enough that no sum of times overflows. */
#define LATEST_TIME ((uint64_t)1 << 44)

static void write_port(FILE *out, const struct port_sample *port, int64_t began)
{
	if (!port->read_at) {
		fprintf(out, "%u silent\n", port->id.number);
		return;
	}
	fprintf(out, "%u %" PRId64, port->id.number, port->read_at - began);
	for (enum switch_counter counter = 0; counter < SWITCH_COUNTERS; counter++) {
		if (port->present & 1U << counter)
			fprintf(out, " %" PRIu64 "%s", port->values[counter],
				port->saturated & 1U << counter ? "+" : "");
		else
			fputs(" -", out);
	}
	fputc('\n', out);
}

static void write_sweep(FILE *out, const void *content)
{
	const struct sweep *sweep = content;

	fprintf(out, "# " HEADING " version %d\n", FILE_VERSION);
	fprintf(out, "time %" PRId64 " manager 0x%016" PRIx64 " activity %u\n", sweep->began,
		sweep->manager.guid, sweep->manager.activity);
	for (size_t i = 0; i < sweep->port_count; i++) {
		const struct port_sample *port = &sweep->ports[i];

		if (!i || port->id.guid != port[-1].id.guid)
			fprintf(out, "switch 0x%016" PRIx64 "\n", port->id.guid);
		write_port(out, port, sweep->began);
	}
	fputs("end\n", out);
}

static bool read_values(const char *rest, int64_t began, struct port_sample *port)
{
	uint64_t offset;

	if (!(rest = match(rest, " %d", &offset)) || offset > LATEST_TIME)
		return false;
	port->read_at = began + (int64_t)offset;
	for (enum switch_counter counter = 0; counter < SWITCH_COUNTERS; counter++) {
		const char *after_hole = match(rest, " -");

		rest = after_hole ? after_hole : match(rest, " %d", &port->values[counter]);
		if (!rest || after_hole)
			continue;
		port->present |= 1U << counter;
		if (*rest == '+') {
			port->saturated |= 1U << counter;
			rest++;
		}
	}
	return at_end(rest);
}

/* `guid` is that of the port's switch; NULL before the first. */
static bool read_port(struct lines *lines, const char *line, const uint64_t *guid,
		      struct sweep *sweep)
{
	struct port_sample port = { 0 };
	uint64_t number;
	const char *rest = match(line, "%d", &number);

	if (!rest || !guid || !number || number > MAX_NODE_PORTS ||
	    !(at_end(match(rest, " silent")) || read_values(rest, sweep->began, &port)))
		return lines_reject(lines, "a switch, or a port with its time and 17 counters");
	port.id = (struct node_port){ *guid, (uint32_t)number };
	if (sweep->port_count &&
	    node_port_compare(&sweep->ports[sweep->port_count - 1], &port) >= 0)
		return lines_fail(lines, "the switches and their ports must ascend");
	if (sweep->port_count == MAX_FABRIC_PORTS)
		return lines_fail(lines, "more than %d ports", MAX_FABRIC_PORTS);
	*ARRAY_APPEND(sweep->ports, sweep->port_count) = port;
	return true;
}

static bool read_time(struct lines *lines, const char *line, struct sweep *sweep)
{
	uint64_t began, activity;

	if (!at_end(match(line, "time %d manager 0x%x activity %d", &began, &sweep->manager.guid,
			  &activity)) ||
	    !began || began > LATEST_TIME || activity > UINT32_MAX)
		return lines_reject(lines, "the time and the subnet manager");
	sweep->began = (int64_t)began;
	sweep->manager.activity = (uint32_t)activity;
	return true;
}

bool sweep_save(const struct sweep *sweep, const char *path, struct error *error)
{
	return text_file_save(path, write_sweep, sweep, error);
}

bool sweep_read(const char *path, struct sweep *sweep, struct error *error)
{
	struct lines lines;
	bool in_switch = false;
	uint64_t guid;

	*sweep = (struct sweep){ 0 };
	text_file_open(&lines, path, HEADING, FILE_VERSION, error);
	for (const char *line; (line = text_file_next(&lines));) {
		if (!sweep->began)
			read_time(&lines, line, sweep);
		else if (at_end(match(line, "switch 0x%x", &guid)))
			in_switch = true;
		else
			read_port(&lines, line, in_switch ? &guid : NULL, sweep);
	}
	return lines_close(&lines) &&
	       (sweep->began || fail(error, "%s: it lacks its \"time\" line", path));
}
