/* The files that tell a port's state, speed and addresses. */
#pragma once

#include "sysfs/identity.h"

enum link_file {
	FILE_STATE,
	FILE_PHYS_STATE,
	FILE_RATE,
	FILE_LID,
	FILE_SM_LID,
	LINK_FILES,
};

struct link_files {
	const char *folder; /* the port's */
	int held[LINK_FILES];
};

void link_files_init(struct link_files *files, const char *folder);
void link_files_release(struct link_files *files, struct probe *probe);

/* Renews `port->link`, and tells whether its state has changed. */
bool link_files_read(struct link_files *files, struct probe *probe, const struct identity *identity,
		     enum read_level level, struct port_reading *port);
