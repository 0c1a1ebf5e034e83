/*
 * The SNMPv3 engine's id and boot count, in STATE-DIR/snmp-engine. Format 1 is three lines:
 *
 *	rdma-snmp engine 1
 *	id 0x80001f88...
 *	boots 7
 *
 * net-snmp's own persistent file would also hold the users' keys, and so keep a user alive who has
 * been taken out of the configuration.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "base/thread.h"
#include "snmp.h"

#define FILE_NAME "%s/snmp-engine"
#define FILE_LIMIT 256
#define HEADER "rdma-snmp engine 1\n"
#define ID_OCTETS 32
#define LONGEST_SAVE (5 * SECONDS)

static void remember(const char *directive, const char *value)
{
	char *line = xasprintf("%s %s", directive, value);

	netsnmp_config_remember(line);
	free(line);
}

static bool restore(const char *content)
{
	char id[2 + 2 * ID_OCTETS + 1] = "0x", boots[11], end;
	uint64_t count;

	if (sscanf(content, HEADER "id 0x%64[0-9a-f]\nboots %10[0-9]%c", id + 2, boots, &end) !=
		    3 ||
	    end != '\n' || strlen(id) < 12 || strlen(id) % 2 || !parse_decimal(boots, &count) ||
	    count >= INT32_MAX - 1)
		return false;
	/* net-snmp counts this boot, or begins at 1 if exactEngineID now names another engine. */
	remember("oldEngineID", id);
	remember("engineBoots", boots);
	return true;
}

void engine_restore(const char *state_dir, const struct snmp_config *config)
{
	const struct snmp_line *chosen = snmp_config_find(config, SNMP_ENGINE);
	char *path = xasprintf(FILE_NAME, state_dir), *content = NULL;
	size_t size;
	int problem = file_read(path, FILE_LIMIT, &content, &size);

	if (problem ? problem != ENOENT : !restore(content))
		log_warning(
			"%s: %s; the SNMPv3 engine starts afresh, so receivers may refuse its v3 traps",
			path, problem ? strerror(problem) : "damaged, or from a later release");
	if (chosen)
		remember(chosen->words[0], chosen->words[1]);
	if (!problem)
		free(content);
	free(path);
}

const char *engine_id(void)
{
	static char text[2 + 2 * ID_OCTETS + 1];
	u_char id[ID_OCTETS];
	size_t length = snmpv3_get_engineID(id, sizeof(id));

	TEXT_COPY(text, "0x");
	for (size_t i = 0; i < length; i++)
		TEXT_APPEND(text, "%02x", id[i]);
	return text;
}

struct engine_file {
	char *path, *content;
};

static void warn_unsaved(const char *path, const char *reason)
{
	log_warning("cannot save %s: %s; after a restart, SNMPv3 peers may refuse this host", path,
		    reason);
}

static void *write_file(void *argument)
{
	const struct engine_file *file = argument;
	int problem = file_replace(file->path, file->content, strlen(file->content), 0640);

	if (problem)
		warn_unsaved(file->path, strerror(problem));
	return NULL;
}

/* This boot should be on disk before a peer sees it, but a stalled disk must not stop the start. */
void engine_save(const char *state_dir)
{
	static struct engine_file file; /* the thread may outlast this call */
	pthread_t thread;

	file.path = xasprintf(FILE_NAME, state_dir);
	file.content =
		xasprintf(HEADER "id %s\nboots %lu\n", engine_id(), snmpv3_local_snmpEngineBoots());
	int problem = thread_start(&thread, "engine", write_file, &file);

	if (problem) {
		warn_unsaved(file.path, strerror(problem));
	} else if (!thread_join(thread, clock_now() + LONGEST_SAVE)) {
		warn_unsaved(file.path, "the disk has not answered yet");
		pthread_detach(thread);
	}
}
