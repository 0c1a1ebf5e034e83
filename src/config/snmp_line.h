/* A line in snmpd.conf's syntax: one of the daemon's snmp-config, or one of snmpd's own files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* net-snmp cuts a longer community or text without a warning. */
#define SNMP_WORD_LIMIT 255

/* What a line of the snmp-config is for. */
enum snmp_purpose {
	SNMP_GRANT,
	SNMP_DEFINITION, /* of a user or a view */
	SNMP_TRAP_SINK,
	SNMP_INFORM_SINK,
	SNMP_ENGINE,
	SNMP_SYSTEM_TEXT, /* the rest of its line is one word */
};

struct snmp_line {
	const char *file;
	unsigned number;
	char **words; /* unquoted; the first is the directive */
	size_t count;
	bool has_comment;
	/*
	 * Set only in lines of the snmp-config. There words[0] also has the manual's letter case.
	 */
	enum snmp_purpose purpose;
	const char *usage;
};

void snmp_line_add(struct snmp_line *line, const char *word);
/* Adds each word of `text`, which it overwrites. False if a quote is not closed. */
bool snmp_line_split(struct snmp_line *line, char *text);
void snmp_lines_free(struct snmp_line *lines, size_t count);

/* Empty past the last. */
const char *snmp_word(const struct snmp_line *line, size_t position);
/* The value of a trapsess option such as 'e'; or NULL. */
const char *snmp_line_option(const struct snmp_line *line, char letter);

bool snmp_needs_quotes(const char *word);
/*
 * The words after the directive, quoted for net-snmp. None may be longer than SNMP_WORD_LIMIT. The
 * caller frees it.
 */
char *snmp_line_arguments(const struct snmp_line *line);
