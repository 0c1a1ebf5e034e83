#include "control/commands.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "view/snapshot_json.h"

/* With our uid and groups, `rdma-snmpctl doctor` can tell why we may not open snmpd's socket. */
static void describe_account(json_object *daemon)
{
	json_object *list = put_list(daemon, "gids");
	gid_t groups[256] = { getegid() };
	int others = getgroups(COUNT_OF(groups) - 1, groups + 1);

	put_number(daemon, "uid", geteuid());
	for (int i = 0; i <= MAX(others, 0); i++)
		json_object_array_add(list, json_new_u64(groups[i]));
}

static void describe_daemon(const struct control_call *call)
{
	const struct control_target *target = call->target;
	json_object *daemon = put_object(call->reply, "daemon");

	put_text(daemon, "version", PACKAGE_VERSION);
	put_number(daemon, "pid", (uint64_t)getpid());
	put_number(daemon, "started_ms", (uint64_t)target->started);
	describe_account(daemon);
	put_text(daemon, "sysfs", target->sysfs);
	put_text(daemon, "agentx", target->agentx);
	if (target->listen) {
		put_text(daemon, "listen", target->listen);
		put_text(daemon, "snmp_config", target->snmp_config->file);
		put_number(daemon, "snmp_config_modified_ms",
			   (uint64_t)target->snmp_config->modified);
	}
	put_flag(daemon, "connected", channel_session(target->channel) == SESSION_CONNECTED);
}

static bool report(struct control_call *call,
		   void (*describe)(const struct snapshot *, json_object *))
{
	struct snapshot *snapshot = channel_snapshot(call->target->channel, NULL, NULL);

	describe_daemon(call);
	describe(snapshot, call->reply);
	snapshot_release(snapshot);
	return true;
}

static bool run_status(struct control_call *call)
{
	return report(call, snapshot_json_status);
}

static bool run_alarms(struct control_call *call)
{
	return report(call, snapshot_json_alarms);
}

/* The host's health without the alarms of the `ignored` kinds. Counts the alarms that remain. */
static struct health health_without_kinds(const struct snapshot *snapshot, uint32_t ignored,
					  size_t *alarm_count)
{
	struct health health = { HEALTH_OK, "" };

	*alarm_count = 0;
	for (size_t i = 0; i < snapshot->alarm_count; i++) {
		const struct finding *finding = &snapshot->alarms[i].finding;

		if (ignored & 1U << finding->key.kind)
			continue;
		health_worsen(&health, finding->severity, finding->text);
		++*alarm_count;
	}
	/* Unknown health must count too, and in snapshot->health an ignored alarm would hide it. */
	if (snapshot->unknown.level)
		health_worsen(&health, HEALTH_UNKNOWN, snapshot->unknown.reason);
	if (!(ignored & 1U << ALARM_GPU) && snapshot->gpu.unknown.level)
		health_worsen(&health, HEALTH_UNKNOWN, snapshot->gpu.unknown.reason);
	if (!(ignored & 1U << ALARM_FABRIC) && snapshot->fabric.unknown.level)
		health_worsen(&health, HEALTH_UNKNOWN, snapshot->fabric.unknown.reason);
	/* So that a source which is not named above can't be missed. */
	if (!ignored)
		health_worsen(&health, snapshot->health.level, snapshot->health.reason);
	return health;
}

/*
 * It waits for no refresh, since a batch scheduler such as Slurm runs it before every job. It runs
 * on the loop, so that an answer shows that the rules are being applied. The argument has a bit for
 * each ignored kind.
 */
static bool run_check(struct control_call *call)
{
	uint64_t ignored;
	size_t alarm_count;

	if (!parse_decimal(call->argument, &ignored))
		return fail(&call->error, "\"%s\" is no set of kinds", call->argument);
	struct snapshot *snapshot = collector_report(call->target->collector);
	struct health health = health_without_kinds(snapshot, (uint32_t)ignored, &alarm_count);

	put_text(call->reply, "health", health_name(health.level));
	put_text(call->reply, "reason", health.reason);
	put_number(call->reply, "alarm_count", alarm_count);
	put_number(call->reply, "ports_active", snapshot->ports_active);
	snapshot_release(snapshot);
	return true;
}

static bool run_test_trap(struct control_call *call)
{
	uint32_t sequence = alarms_send_test(call->target->alarms, call->now);

	if (!sequence)
		return fail(
			&call->error,
			"the queue of notifications is full, since none is being delivered; run rdma-snmpctl doctor");
	put_number(call->reply, "sequence", sequence);
	return true;
}

/* Whether snmpd has accepted the queued event of that number. The queue keeps its order. */
static bool run_delivery(struct control_call *call)
{
	const struct outbox *outbox = &call->target->alarms->outbox;
	const struct event *oldest = outbox_next(outbox);
	uint64_t sequence;

	if (!parse_decimal(call->argument, &sequence) || sequence > outbox->last_sequence)
		return fail(&call->error, "there is no event \"%s\"", call->argument);
	describe_daemon(call);
	put_number(call->reply, "sequence", sequence);
	put_flag(call->reply, "accepted", !oldest || oldest->sequence > sequence);
	return true;
}

static bool clear_alarm(struct control_call *call, const struct alarm *alarm)
{
	return collector_clear(call->target->collector, alarm, call->now, &call->error) ||
	       fail_at(&call->error, "alarm %u (%s, %s) can't be cleared", alarm->id,
		       alarm_kind_name(alarm->finding.key.kind), alarm->finding.entity);
}

static bool is_of_entity(const struct alarm *alarm, const char *name)
{
	const struct alarm_key *key = &alarm->finding.key;

	return key->scope == SCOPE_GPU ? gpu_has_name(key->subject, alarm->finding.entity, name)
				       : text_equal(alarm->finding.entity, name);
}

/* The argument is an alarm's id, or an entity for all of its alarms. */
static bool run_clear(struct control_call *call)
{
	json_object *cleared = put_list(call->reply, "cleared");
	json_object *refused = put_list(call->reply, "refused");
	uint64_t id;
	bool by_id = parse_decimal(call->argument, &id), found = false;
	size_t count;
	struct alarm *alarms = alarms_copy(call->target->alarms, &count);

	FOR_EACH (alarm, alarms, count) {
		if (by_id ? alarm->id != id : !is_of_entity(alarm, call->argument))
			continue;
		bool ended = clear_alarm(call, alarm);
		json_object *row = add_row(ended ? cleared : refused);

		snapshot_json_alarm(alarm, row);
		if (ended)
			log_info("rdma-snmpctl has cleared alarm %u", alarm->id);
		else
			put_text(row, "reason", call->error.text);
		found = true;
	}
	free(alarms);
	channel_expire(call->target->channel);
	return found || fail(&call->error,
			     "no active alarm has the id or entity \"%s\"; see rdma-snmpctl alarms",
			     call->argument);
}

/* A device stands for its ports too. */
static bool is_of_entity_or_its_ports(const struct alarm *alarm, const char *name)
{
	const struct finding *finding = &alarm->finding;

	if (finding->key.scope != SCOPE_PORT && finding->key.scope != SCOPE_DEVICE)
		return finding->key.scope == SCOPE_GPU && is_of_entity(alarm, name);
	return is_of_entity(alarm, name) ||
	       (text_starts(finding->entity, name) && finding->entity[strlen(name)] == '/');
}

static void describe_outcome(struct control_call *call, const struct alarm *before, size_t count)
{
	json_object *ended = put_list(call->reply, "ended");
	json_object *remaining = put_list(call->reply, "remaining");
	size_t left;
	struct alarm *after = alarms_copy(call->target->alarms, &left);

	/* Both are in the order of their ids, and the second is a part of the first. */
	for (size_t i = 0, next = 0; i < count; i++) {
		bool remains = next < left && after[next].id == before[i].id;

		next += remains;
		if (is_of_entity_or_its_ports(&before[i], call->argument))
			snapshot_json_alarm(&before[i], add_row(remains ? remaining : ended));
	}
	free(after);
}

/* The reply lists the alarms that have ended, and those that remain. */
static bool run_repaired(struct control_call *call)
{
	size_t count;
	struct alarm *before = alarms_copy(call->target->alarms, &count);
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

static bool run_forget(struct control_call *call)
{
	if (!collector_forget(call->target->collector, call->argument, call->now))
		return fail(
			&call->error,
			"there is no device or port \"%s\", nor such a GPU, switch or cable; see rdma-snmpctl status",
			call->argument);
	log_info("rdma-snmpctl has asked to forget %s", call->argument);
	channel_expire(call->target->channel);
	put_text(call->reply, "forgotten", call->argument);
	return true;
}

static bool run_release_gpus(struct control_call *call)
{
	msec_t duration;

	if (!parse_duration(call->argument, &duration) || duration > LONGEST_GPU_RELEASE)
		return fail(&call->error, "\"%s\" is not a duration from 0 to 24h", call->argument);
	if (!collector_release(call->target->collector, call->now.monotonic + duration))
		return fail(&call->error, "rdma-snmpd holds no GPU, since the setting gpu is off");
	log_info("rdma-snmpctl has asked to release the GPUs for %s",
		 format_duration(duration).text);
	put_number(call->reply, "released_ms", (uint64_t)duration);
	return true;
}

static const struct control_command commands[] = {
	{ .name = "status", .run = run_status },
	{ .name = "alarms", .run = run_alarms },
	{ .name = "check", .run = run_check, .on_loop = true },
	{ .name = "silence", .run = control_silence, .on_loop = true },
	{ .name = "unsilence", .run = control_unsilence, .on_loop = true },
	{ .name = "test-trap", .run = run_test_trap, .on_loop = true },
	{ .name = "delivery", .run = run_delivery, .on_loop = true },
	{ .name = "clear", .run = run_clear, .on_loop = true },
	{ .name = "forget", .run = run_forget, .on_loop = true },
	{ .name = "release-gpus", .run = run_release_gpus, .on_loop = true },
	{ .name = "repaired", .run = run_repaired, .on_loop = true },
};

const struct control_command *control_command_find(const char *name)
{
	FOR_EACH (command, commands, COUNT_OF(commands))
		if (text_equal(command->name, name))
			return command;
	return NULL;
}
