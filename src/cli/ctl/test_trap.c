/* The test-trap command: has the daemon send rdmaTestNotification, and says how far it came. */
#include "base/log.h"
#include "cli/ctl/doctor.h"

/* A notification is accepted also when there is nowhere to send it, so the sinks matter. */
enum sinks {
	SINKS_UNKNOWN,
	SINKS_NONE,
	SINKS_TRAP,
	SINKS_INFORM,
};

static enum sinks sinks_of_snmpd(const struct options *options)
{
	struct snmpd_conf conf;

	snmpd_conf_read(&conf, "snmpd", options->snmpd_config);
	enum sinks sinks = snmpd_conf_sink(&conf) ? SINKS_TRAP
			   : conf.complete	  ? SINKS_NONE
						  : SINKS_UNKNOWN;

	snmpd_conf_clear(&conf);
	return sinks;
}

/* Of a daemon that answers SNMP itself. */
static enum sinks sinks_of_listener(json_object *daemon)
{
	struct error error;
	struct snmp_config *config = snmp_config_load(text_of(daemon, "snmp_config"), &error);
	enum sinks sinks = SINKS_UNKNOWN;

	if (config && !daemon_has_read(daemon, config))
		log_warning("%s has changed since rdma-snmpd read it; restart it", config->file);
	else if (config)
		sinks = snmp_config_find(config, SNMP_INFORM_SINK) ? SINKS_INFORM
			: snmp_config_find(config, SNMP_TRAP_SINK) ? SINKS_TRAP
								   : SINKS_NONE;
	snmp_config_free(config);
	return sinks;
}

static bool is_accepted(json_object *reply)
{
	return flag_of(reply, "accepted");
}

static void print_snmpd_outcome(json_object *reply, const char *event, const char *timeout,
				enum sinks sinks)
{
	if (!is_accepted(reply))
		output_text(
			"snmpd has not accepted rdmaTestNotification within %s: %s. It stays queued, as event %s. Run rdma-snmpctl doctor.",
			timeout,
			flag_of(member_of(reply, "daemon"), "connected")
				? "it is connected, but doesn't answer"
				: "rdma-snmpd is not connected to it",
			event);
	else
		output_text(
			"snmpd accepted rdmaTestNotification, with rdmaEventSeq %s. %s", event,
			sinks == SINKS_NONE
				? "But its configuration has no trap sink, so expect it nowhere. Run rdma-snmpctl doctor."
				: "snmpd doesn't tell whether it arrived: look for it at the receiver.");
}

static void print_listener_outcome(json_object *reply, const char *event, const char *timeout,
				   enum sinks sinks)
{
	if (!is_accepted(reply))
		output_text(
			"No receiver has acknowledged rdmaTestNotification within %s. It stays queued, as event %s. Run rdma-snmpctl doctor.",
			timeout, event);
	else if (sinks == SINKS_INFORM)
		output_text("A receiver acknowledged rdmaTestNotification, with rdmaEventSeq %s.",
			    event);
	else if (sinks == SINKS_NONE)
		output_text(
			"rdmaTestNotification went nowhere: the snmp-config has no trap sink. Run rdma-snmpctl doctor.");
	else
		output_text(
			"rdma-snmpd sent rdmaTestNotification, with rdmaEventSeq %s. Look for it at the receiver.",
			event);
}

int run_test_trap(const struct options *options)
{
	json_object *queued = ask_or_quit(options, "test-trap", NULL);
	const char *event = json_object_get_string(member_of(queued, "sequence"));
	json_object *reply = ask_until(options, "delivery", event, is_accepted);
	json_object *daemon = member_of(reply, "daemon");
	bool listens = member_of(daemon, "snmp_config") != NULL;
	enum sinks sinks = listens ? sinks_of_listener(daemon) : sinks_of_snmpd(options);
	int status = is_accepted(reply) ? EXIT_FINE : EXIT_FAILED;

	json_object_object_add(
		reply, "trap_sink",
		sinks == SINKS_UNKNOWN ? NULL : json_object_new_boolean(sinks != SINKS_NONE));
	if (options->json)
		output_json(reply, false);
	else if (listens)
		print_listener_outcome(reply, event, format_duration(options->timeout).text, sinks);
	else
		print_snmpd_outcome(reply, event, format_duration(options->timeout).text, sinks);
	json_object_put(reply);
	json_object_put(queued);
	return status;
}
