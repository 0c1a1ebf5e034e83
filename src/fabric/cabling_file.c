#include "fabric/cabling_file.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/fabric.h"
#include "fabric/text_file.h"

#define HEADING "rdma-snmp cables"
#define FILE_VERSION 1

static void write_cabling(FILE *out, const void *content)
{
	const struct cabling *cabling = content;

	fprintf(out, "# " HEADING " version %d\n", FILE_VERSION);
	FOR_EACH (known, cabling->switches, cabling->switch_count)
		fprintf(out, "switch %" PRIx64 " %s\n", known->guid, known->name);
	FOR_EACH (cable, cabling->cables, cabling->cable_count)
		fprintf(out, "cable %" PRIx64 " %u %" PRIx64 " %u %d %d %u %s\n",
			cable->id.near.guid, cable->id.near.number, cable->id.far.guid,
			cable->id.far.number, cable->between_switches, cable->accepted_slow,
			cable->best.mbps, cable->best.name);
	fputs("end\n", out);
}

static bool add_switch(struct lines *lines, struct cabling *cabling, uint64_t guid,
		       const char *name)
{
	if (cabling->switch_count && cabling->switches[cabling->switch_count - 1].guid >= guid)
		return lines_fail(lines, "the switches must ascend");
	struct known_switch *added = ARRAY_APPEND(cabling->switches, cabling->switch_count);

	added->guid = guid;
	TEXT_COPY(added->name, name);
	return true;
}

static bool read_line(struct lines *lines, const char *line, struct cabling *cabling)
{
	uint64_t guid, port, far_guid, far_port, between, accepted, mbps;
	const char *name = match(line, "switch %x ", &guid);

	if (name)
		return add_switch(lines, cabling, guid, name);
	name = match(line, "cable %x %d %x %d %d %d %d ", &guid, &port, &far_guid, &far_port,
		     &between, &accepted, &mbps);
	if (!name || port > MAX_NODE_PORTS || far_port > MAX_NODE_PORTS || mbps > UINT32_MAX)
		return lines_reject(lines, "a switch or a cable");

	struct known_cable cable = {
		.id = { { guid, (uint32_t)port }, { far_guid, (uint32_t)far_port } },
		.best.mbps = (uint32_t)mbps,
		.between_switches = between,
		.accepted_slow = accepted,
	};

	TEXT_COPY(cable.best.name, name);
	if (!cabling_switch(cabling, guid) || (between && !cabling_switch(cabling, far_guid)))
		return lines_fail(lines, "the cable's switch is not listed");
	if (cabling->cable_count &&
	    cable_id_compare(&cabling->cables[cabling->cable_count - 1], &cable) >= 0)
		return lines_fail(lines, "the cables must ascend");
	*ARRAY_APPEND(cabling->cables, cabling->cable_count) = cable;
	return true;
}

bool cabling_save(const struct cabling *cabling, const char *path, struct error *error)
{
	return text_file_save(path, write_cabling, cabling, error);
}

bool cabling_read(const char *path, struct cabling *cabling, struct error *error)
{
	struct lines lines;

	*cabling = (struct cabling){ 0 };
	text_file_open(&lines, path, HEADING, FILE_VERSION, error);
	for (const char *line; (line = text_file_next(&lines));)
		read_line(&lines, line, cabling);
	if (lines_close(&lines))
		return true;
	cabling_clear(cabling);
	return false;
}
