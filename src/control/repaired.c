#include "control/repaired.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "view/snapshot_json.h"

/* A device stands for its ports too. */
static bool is_about(const struct alarm *alarm, const char *name)
{
	const struct finding *finding = &alarm->finding;

	if (finding->key.scope == SCOPE_GPU)
		return gpu_has_name(finding->key.subject, finding->entity, name);
	if (finding->key.scope != SCOPE_PORT && finding->key.scope != SCOPE_DEVICE)
		return false;
	return text_equal(finding->entity, name) ||
	       (text_starts(finding->entity, name) && finding->entity[strlen(name)] == '/');
}

static void describe_outcome(struct control_call *call, const struct alarm *before, size_t count)
{
	json_object *ended = put_list(call->reply, "ended");
	json_object *remaining = put_list(call->reply, "remaining");
	size_t left;
	struct alarm *after = alarms_copy(host_alarms(call->target->host), &left);

	/* Both are in the order of their ids, and the second is a part of the first. */
	for (size_t i = 0, next = 0; i < count; i++) {
		bool remains = next < left && after[next].id == before[i].id;

		next += remains;
		if (is_about(&before[i], call->argument))
			snapshot_json_alarm(&before[i], add_row(remains ? remaining : ended));
	}
	free(after);
}

bool control_repaired(struct control_call *call)
{
	size_t count;
	struct alarm *before = alarms_copy(host_alarms(call->target->host), &count);
	bool found = collector_repaired(call->target->collector, call->argument, call->now);

	if (found) {
		log_info("rdma-snmpctl says that %s has been repaired", call->argument);
		put_text(call->reply, "repaired", call->argument);
		describe_outcome(call, before, count);
		channel_expire(call->target->channel);
	}
	free(before);
	return found ||
	       fail(&call->error,
		    "there is no device or port \"%s\", nor such a GPU; see rdma-snmpctl status",
		    call->argument);
}
