#include "sysfs/link.h"

void link_files_init(struct link_files *files, const char *folder)
{
	files->folder = folder;
	for (size_t file = 0; file < LINK_FILES; file++)
		files->held[file] = NOT_HELD;
}

void link_files_release(struct link_files *files, struct probe *probe)
{
	for (size_t file = 0; file < LINK_FILES; file++)
		budget_release(probe->budget, &files->held[file]);
}

static void read_file(struct link_files *files, struct probe *probe, enum link_file file,
		      struct link *link)
{
	static const struct {
		const char *name;
		attribute_parser *parse;
		size_t field;
	} formats[LINK_FILES] = {
		{ "state", parse_port_state, 0 },
		{ "phys_state", parse_phys_state, 0 },
		{ "rate", parse_port_rate, 0 },
		{ "lid", parse_small, offsetof(struct link, lid) },
		{ "sm_lid", parse_small, offsetof(struct link, sm_lid) },
	};

	probe_read(probe, files->folder, formats[file].name, &files->held[file],
		   formats[file].parse, (char *)link + formats[file].field);
}

bool link_files_read(struct link_files *files, struct probe *probe, const struct identity *identity,
		     enum read_level level, struct port_reading *port)
{
	const struct link *old = &port->link;
	struct link link = unknown_link;

	/* Each of these files is up to five firmware commands, so a check reads one. */
	read_file(files, probe, FILE_STATE, &link);
	bool changed = link.state != old->state;

	if (changed)
		probe_forgive(probe);
	else if (level == READ_LINK)
		return false;
	read_file(files, probe, FILE_PHYS_STATE, &link);
	/* A port that is down prints a made-up rate... */
	if (link_is_active(&link) || link_is_waiting(&link))
		read_file(files, probe, FILE_RATE, &link);
	/* ...and so does one that went down between our reads. */
	if (link.speed && link.speed != old->speed) {
		struct link again = unknown_link;

		read_file(files, probe, FILE_STATE, &again);
		if (again.state != link.state ||
		    identity_speed_is_made_up(identity, probe, &port->info, link.speed)) {
			link.speed = 0;
			link.width = ABSENT;
		}
	}
	link.lid = old->lid;
	link.sm_lid = old->sm_lid;
	if (level > READ_LINK) {
		link.lid = link.sm_lid = ABSENT;
		read_file(files, probe, FILE_LID, &link);
		read_file(files, probe, FILE_SM_LID, &link);
	}
	port->link = link;
	return changed;
}
