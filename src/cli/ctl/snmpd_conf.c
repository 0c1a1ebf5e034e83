#include "cli/ctl/snmpd_conf.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/text.h"

#define FILE_LIMIT ((size_t)16 << 20)
/* The last two are where Debian's and RHEL's snmpd keep what was set over SNMP. */
#define SEARCH_PATH \
	"/etc/snmp:/usr/share/snmp:/usr/local/etc/snmp:/usr/local/share/snmp:/var/lib/snmp:/var/lib/net-snmp"

static void read_file(struct snmpd_conf *conf, const char *path);

bool directive_is(const struct snmp_line *line, const char *name)
{
	return !strcasecmp(line->words[0], name);
}

/* A missing file is no failure, since snmpd also goes on without it. */
static bool check_read(struct snmpd_conf *conf, const char *path, int error)
{
	if (error && error != ENOENT && error != ENOTDIR && conf->complete)
		conf->complete = fail(&conf->why, "cannot read %s: %s", path, strerror(error));
	return !error;
}

/* NOLINTBEGIN(misc-no-recursion): files include each other, and each is read only once. */
static void read_in(struct snmpd_conf *conf, const char *folder, const char *name,
		    const char *suffix)
{
	char *path = xasprintf("%s/%s%s", folder, name, suffix);

	read_file(conf, path);
	free(path);
}

static const char *search_path(void)
{
	const char *chosen = getenv("SNMPCONFPATH");

	return chosen && *chosen ? chosen : SEARCH_PATH;
}

static void search(struct snmpd_conf *conf, const char *name)
{
	char *folders = xstrdup(search_path()), *rest = folders;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		read_in(conf, folder, name, ".conf");
		read_in(conf, folder, name, ".local.conf");
	}
	free(folders);
}

static void include_folder(struct snmpd_conf *conf, const char *folder)
{
	struct listing listing = { 0 };

	check_read(conf, folder, listing_read(&listing, folder));
	for (size_t i = 0; i < listing.count; i++)
		if (!fnmatch("*.conf", listing.names[i], FNM_PERIOD))
			read_in(conf, folder, listing.names[i], "");
	listing_clear(&listing);
}

static void include(struct snmpd_conf *conf, const struct snmp_line *line)
{
	const char *slash = strrchr(line->file, '/');
	const char *name = snmp_word(line, 1);

	if (directive_is(line, "includeDir")) {
		include_folder(conf, name);
	} else if (directive_is(line, "includeSearch")) {
		if (!fnmatch("*.conf", name, 0))
			*strrchr(line->words[1], '.') = '\0';
		search(conf, name);
	} else if (directive_is(line, "includeFile")) {
		int folder = *name != '/' && slash ? (int)(slash + 1 - line->file) : 0;
		char *path = xasprintf("%.*s%s", folder, line->file, name);

		read_file(conf, path);
		free(path);
	}
}

/* A prefix such as "[snmp]" gives the type of its line or, if it stands alone, of those below. */
static bool applies_to_type(char **line, const char *type, bool *section_applies)
{
	char *end = **line == '[' ? strchr(*line, ']') : NULL;

	if (!end)
		return *section_applies;
	*end = '\0';
	bool matches = !strcasecmp(*line + 1, type);

	*line = text_trim(end + 1);
	if (!**line)
		*section_applies = matches;
	return matches;
}

static void read_file(struct snmpd_conf *conf, const char *path)
{
	bool section_applies = true;
	unsigned number = 0;
	char *content;
	size_t size;

	if (snmpd_conf_has_read(conf, path) ||
	    !check_read(conf, path, file_read(path, FILE_LIMIT, &content, &size)))
		return;
	char *file = xstrdup(path), *rest = content;

	*ARRAY_APPEND(conf->files, conf->file_count) = file;
	for (char *text; (text = strsep(&rest, "\n"));) {
		struct snmp_line line = { .file = file, .number = ++number };

		text = text_trim(text);
		if (applies_to_type(&text, conf->type, &section_applies))
			snmp_line_split(&line, text);
		if (!line.count)
			continue;
		/*
		 * snmpd takes a comment after a view's OID for a bad mask, and drops the line. With
		 * "#" as its mask, the doctor ignores the line too.
		 */
		if (directive_is(&line, "view") && line.count == 4 && line.has_comment)
			snmp_line_add(&line, "#");
		*ARRAY_APPEND(conf->lines, conf->count) = line;
		include(conf, &line);
	}
	free(content);
}
/* NOLINTEND(misc-no-recursion) */

void snmpd_conf_read(struct snmpd_conf *conf, const char *type, const char *file)
{
	const char *folders = search_path();

	*conf = (struct snmpd_conf){ .type = type, .complete = true };
	if (file)
		read_file(conf, file);
	else
		search(conf, type);
	if (file || conf->file_count)
		conf->main_file = xstrdup(file ? file : conf->files[0]);
	else
		conf->main_file =
			xasprintf("%.*s/%s.conf", (int)strcspn(folders, ":"), folders, type);
	if (!conf->file_count && conf->complete)
		conf->complete =
			fail(&conf->why, "cannot read %s: %s", conf->main_file, strerror(ENOENT));
}

void snmpd_conf_clear(struct snmpd_conf *conf)
{
	snmp_lines_free(conf->lines, conf->count);
	for (size_t i = 0; i < conf->file_count; i++)
		free(conf->files[i]);
	free(conf->files);
	free(conf->main_file);
}

const struct snmp_line *snmpd_conf_find(const struct snmpd_conf *conf, const char *name)
{
	for (size_t i = conf->count; i--;)
		if (directive_is(&conf->lines[i], name))
			return &conf->lines[i];
	return NULL;
}

bool snmpd_conf_has_read(const struct snmpd_conf *conf, const char *file)
{
	for (size_t i = 0; i < conf->file_count; i++)
		if (is_same_file(conf->files[i], file))
			return true;
	return false;
}

const struct snmp_line *snmpd_conf_sink(const struct snmpd_conf *conf)
{
	/* The last is how snmpd saves a receiver that was added over SNMP. */
	static const char *const names[] = { "trapsink", "trap2sink", "informsink", "trapsess",
					     "targetAddr" };

	FOR_EACH (line, conf->lines, conf->count)
		FOR_EACH (name, names, COUNT_OF(names))
			if (directive_is(line, *name))
				return line;
	return NULL;
}
