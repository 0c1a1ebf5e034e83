/* The command line of rdma-snmpd and rdma-snmpctl: every setting's flag, and the program's own. */
#pragma once

#include "config/settings.h"

/* Exactly one of `on`, `duration` and `file` is set. It gives the flag's type and its target. */
struct program_flag {
	const char *name;
	const char *help;
	const char *commands; /* those that take it, as "a, b"; NULL for all */
	bool *on;
	msec_t *duration;
	const char **file;
	bool given; /* set by flags_parse() */
};

/* The caller sets `flags` and their count. The rest is filled in, and points into argv. */
struct command_line {
	struct program_flag *flags;
	int flag_count;
	struct settings_source source;
	char **words; /* the arguments that are not flags */
	size_t word_count;
};

/* Stops at the first mistake. A name may have any letter case and _ for -, but no abbreviation. */
bool flags_parse(struct command_line *line, int argc, char **argv, struct error *error);
