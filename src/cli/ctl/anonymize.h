/* Replaces what identifies a host in text. Equal identifiers get equal replacements. */
#pragma once

#include <json.h>
#include <limits.h>

/* Returned by value, so that nothing has to be freed. */
struct path {
	char text[PATH_MAX];
};

struct anonymizer {
	json_object *replacements; /* identifier -> its number */
	char host_name[256];
};

void anonymizer_init(struct anonymizer *anonymizer);
void anonymizer_clear(struct anonymizer *anonymizer);

/*
 * Replaces GUIDs, GIDs and MAC addresses, with or without colons, and this host's name. The caller
 * frees the result.
 */
char *anonymize_text(struct anonymizer *anonymizer, const char *text);
/* The same, but only in the names of devices and netdevs: a host may be called "ports". */
struct path anonymize_path(struct anonymizer *anonymizer, const char *path);
