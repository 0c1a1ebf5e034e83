#include "config/settings.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "config/files.h"
#include "config/values.h"

#define RULE_LIMIT 1024
#define FIELD(name) offsetof(struct settings, name)
/* getopt_long() returns WORD for an argument that is no flag, and FIRST_FLAG + i for option i. */
#define WORD 1
#define FIRST_FLAG 256

static const struct key {
	const char *name;
	const struct value_type *type;
	size_t field;
	int64_t min, max;
	const char *help;
} keys[] = {
	/* clang-format off */
	{ "sysfs",             &path_value,      FIELD(sysfs),             0, 0,          "the root that holds class/infiniband" },
	{ "agentx",            &socket_value,    FIELD(agentx),            0, 0,          "snmpd's AgentX socket" },
	{ "listen",            &listen_value,    FIELD(listen),            0, 0,          "answer SNMP here, without snmpd" },
	{ "snmp-config",       &path_value,      FIELD(snmp_config),       0, 0,          "access and trap lines, for listen" },
	{ "state-dir",         &path_value,      FIELD(state_dir),         0, 0,          "state file, lock and control socket" },
	{ "lifespan",          &duration_value,  FIELD(lifespan),          0, 24 * HOURS, "how long a snapshot answers requests" },
	{ "link-interval",     &duration_value,  FIELD(link_interval),    10, 24 * HOURS, "how often link state is checked" },
	{ "sample-interval",   &duration_value,  FIELD(sample_interval),  10, 24 * HOURS, "how often counters are sampled" },
	{ "descriptor-budget", &count_value,     FIELD(descriptor_budget), 0, 1000000,    "how many sysfs files may be held open" },
	{ "device-include",    &device_pattern_value, FIELD(devices.include),   0, 0,          "serve only these devices" },
	{ "device-exclude",    &device_pattern_value, FIELD(devices.exclude),   0, 0,          "never open these devices" },
	{ "counter-include",   &counter_pattern_value, FIELD(counters.include),  0, 0,          "read only these counter files" },
	{ "counter-exclude",   &counter_pattern_value, FIELD(counters.exclude),  0, 0,          "never read these counter files" },
	{ "threshold",         &threshold_value, FIELD(thresholds),        0, RULE_LIMIT, "COUNTER LIMIT/WINDOW [SEVERITY] [PORTS]" },
	{ "hold-down",         &duration_value,  FIELD(hold_down),         0, 24 * HOURS, "the wait before INIT or a new find alarms" },
	{ "flap",              &rate_value,      FIELD(flap),              0, 1000000,    "this many link losses is flapping" },
	{ "expect-up",         &port_pattern_value, FIELD(expect_up),         0, 0,          "ports that must be active" },
	{ "expect-speed",      &speed_value,     FIELD(expect_speeds),     0, RULE_LIMIT, "such as 400G, then an optional port pattern" },
	{ "expect-firmware",   &firmware_value,  FIELD(expect_firmwares),  0, RULE_LIMIT, "a version, then an optional device pattern" },
	{ "expect-ports",      &count_value,     FIELD(expect_ports),      0, 1000000,    "how many ports must be active" },
	{ "ignore-ports",      &port_pattern_value, FIELD(ignore_ports),      0, 0,          "ports that never alarm" },
	{ "heat-margin",       &count_value,     FIELD(heat_margin),       0, 50,         "warn this many degrees below a sensor's limit" },
	{ "notify-limit",      &rate_value,      FIELD(notify_limit),      0, 1000000,    "notifications for the whole host, or off" },
	{ "health-disable",    &kinds_value,     FIELD(disabled_kinds),    0, 0,          "alarm kinds to turn off" },
	{ "gpu",               &switch_value,    FIELD(gpu),               0, 0,          "watch NVIDIA GPUs" },
	{ "gpu-library",       &path_value,      FIELD(gpu_library),       0, 0,          "the NVML library" },
	{ "gpu-ignore-xids",   &numbers_value,   FIELD(gpu_ignore_xids),   0, UINT32_MAX, "more Xids that raise nothing" },
	{ "gpu-xid-policy",    &xid_policy_value, FIELD(gpu_xid_policy),   0, 0,          "catalogue or device-plugin" },
	{ "expect-gpus",       &gpus_value,      FIELD(expect_gpus),       0, 1000000,    "how many GPUs the host must have" },
	{ "fabric-topology",   &path_value,      FIELD(fabric_topology),   0, 0,          "a dump of the fabric's topology" },
	{ "fabric-routes",     &path_value,      FIELD(fabric_routes),     0, 0,          "a dump of its forwarding tables" },
	{ "fabric-counters",   &path_value,      FIELD(fabric_counters),   0, 0,          "its switches' counters, from rdma-fabric" },
	{ "fabric-routing",    &routing_value,   FIELD(fabric_adaptive),   0, 0,          "how its switches choose a port" },
	{ "fabric-node-name-map", &path_value,   FIELD(fabric_name_map),   0, 0,          "names for its nodes, by GUID" },
	/* clang-format on */
};

static const struct flag defaults[] = {
	{ "sysfs", "/sys" },
	{ "agentx", "/var/agentx/master" },
	{ "state-dir", "/var/lib/rdma-snmp" },
	{ "lifespan", "1s" },
	{ "link-interval", "1s" },
	{ "sample-interval", "10s" },
	{ "descriptor-budget", "448" },
	{ "threshold", "symbol_error 120/1h warning" },
	{ "threshold", "symbol_error 600/1m critical" },
	{ "threshold", "link_error_recovery 5/1m warning" },
	{ "threshold", "port_rcv_errors 10/10m warning" },
	{ "threshold", "rx_icrc_encapsulated 10/10m warning" },
	{ "threshold", "port_xmit_discards 6000/1m warning" },
	{ "threshold", "local_link_integrity_errors 0/10m critical" },
	{ "threshold", "excessive_buffer_overrun_errors 0/10m critical" },
	{ "threshold", "pcie_corrected_errors 300/1m warning" },
	{ "threshold", "pcie_nonfatal_errors 0/10m warning" },
	{ "threshold", "pcie_fatal_errors 0/1h critical" },
	{ "threshold", "pcie_switch_fatal_errors 0/1h critical" },
	{ "threshold", "firmware_errors 0/1h warning" },
	{ "heat-margin", "5" },
	{ "hold-down", "30s" },
	{ "flap", "3/10m" },
	{ "notify-limit", "60/1m" },
	{ "gpu", "off" },
	{ "gpu-library", "libnvidia-ml.so.1" },
	{ "gpu-xid-policy", "catalogue" },
};

struct loader {
	struct settings *settings;
	struct settings_files files;
	enum origin origin;
	enum origin last_origin[COUNT_OF(keys)];
};

/* A key may be typed in any letter case, and with _ for -. */
static void normalize_key(char *key, size_t length)
{
	for (char *c = key; c < key + length; c++)
		*c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
}

/* NULL if there is none; the error then suggests the nearest. */
static const struct key *find_key(const char *typed, struct error *error)
{
	const struct key *nearest = keys;
	char name[NAME_SIZE];

	TEXT_COPY(name, typed);
	normalize_key(name, strlen(name));
	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
		if (text_equal(name, key->name))
			return key;
		if (text_distance(name, key->name) < text_distance(name, nearest->name))
			nearest = key;
	}
	fail(error, "unknown setting \"%.*s\"", NAME_SIZE - 1, typed);
	if (text_distance(name, nearest->name) <= 1 + strlen(name) / 4)
		TEXT_APPEND(error->text, "; did you mean \"%s\"?", nearest->name);
	return NULL;
}

/* Frees the review items of one key; of all keys if `key` is NULL. */
static void drop_review_items(struct settings *settings, const char *key)
{
	size_t kept = 0;

	for (size_t i = 0; i < settings->review_count; i++) {
		struct review_item *review_item = &settings->to_review[i];

		if (key && review_item->key != key) {
			settings->to_review[kept++] = *review_item;
			continue;
		}
		free(review_item->location);
		free(review_item->text);
	}
	settings->review_count = kept;
}

static bool set(void *context, const char *name, char *value, struct error *error)
{
	struct loader *loader = context;
	const struct key *key = find_key(name, error);

	if (!key)
		return false;
	if (!value)
		return fail(error, "%s needs a value", key->name);
	void *field = (char *)loader->settings + key->field;
	char location[PATH_MAX];
	struct value_context value_context = { key->min,	 key->max,  loader->origin, error,
					       loader->settings, key->name, location };

	files_location(&loader->files, key->name, location, sizeof(location));
	if (key->type->is_list && loader->last_origin[key - keys] != loader->origin) {
		key->type->clear(field);
		drop_review_items(loader->settings, key->name);
	}
	loader->last_origin[key - keys] = loader->origin;
	return key->type->parse(field, value, &value_context) ||
	       fail_at(error, "%s%s", loader->origin == FROM_FLAG ? "--" : "", key->name);
}

static bool set_all(struct loader *loader, const struct flag *flags, size_t count,
		    struct error *error)
{
	bool ok = true;

	for (size_t i = 0; i < count && ok; i++) {
		char *value = xstrdup(flags[i].value);

		ok = set(loader, flags[i].key, text_trim(value), error);
		free(value);
	}
	return ok;
}

const char *settings_file(const struct settings_source *source)
{
	return source->file ? source->file : DEFAULT_SETTINGS_FILE;
}

static bool read_files(struct loader *loader, const struct settings_source *source, char *content,
		       size_t size, struct error *error)
{
	struct settings_files *files = &loader->files;
	const char *file = settings_file(source);
	bool may_be_skipped = !source->file && access(file, F_OK) && errno == ENOENT;

	*files = (struct settings_files){ .handle = set, .context = loader };
	if (content)
		return files_parse(files, file, content, size, error);
	return (may_be_skipped || files_read(files, file, error)) &&
	       (!text_equal(file, DEFAULT_SETTINGS_FILE) ||
		files_include(files, DEFAULT_SETTINGS_DROP_INS, error));
}

static bool check_fabric(const struct settings *settings, struct error *error)
{
	if (settings->fabric_topology ? !settings->fabric_routes && !settings->fabric_adaptive
				      : settings->fabric_routes != NULL)
		return fail(error, "fabric-topology and fabric-routes go together; set both");
	return settings->fabric_topology || !settings->fabric_counters ||
	       fail(error, "fabric-counters needs fabric-topology, which names the cables");
}

struct settings *settings_parse(const struct settings_source *source, char *content, size_t size,
				struct error *error)
{
	struct settings *settings = settings_hold(xcalloc(1, sizeof(*settings)));
	struct loader loader = { .settings = settings, .origin = FROM_DEFAULTS };
	bool ok = set_all(&loader, defaults, COUNT_OF(defaults), error);

	loader.origin = FROM_FILE;
	ok = ok && read_files(&loader, source, content, size, error);
	loader.origin = FROM_FLAG;
	ok = ok && set_all(&loader, source->flags, source->flag_count, error);
	ok = ok && check_fabric(settings, error);
	if (ok && !settings->listen != !settings->snmp_config)
		ok = fail(error, "listen and snmp-config go together; set both");
	if (ok)
		return settings;
	settings_release(settings);
	return NULL;
}

struct settings *settings_load(const struct settings_source *source, struct error *error)
{
	return settings_parse(source, NULL, 0, error);
}

struct settings *settings_hold(struct settings *settings)
{
	settings->holders++;
	return settings;
}

void settings_release(struct settings *settings)
{
	if (!settings || --settings->holders)
		return;
	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
		if (key->type->clear)
			key->type->clear((char *)settings + key->field);
	drop_review_items(settings, NULL);
	free(settings->to_review);
	free(settings);
}

static bool set_program_flag(struct program_flag *flag, const char *value, struct error *error)
{
	flag->given = true;
	if (flag->on)
		*flag->on = true;
	else if (flag->text)
		*flag->text = value;
	else if (!parse_duration(value, flag->duration) || *flag->duration < 10 ||
		 *flag->duration > 24 * HOURS)
		return fail(error, "--%s: \"%.200s\" is not a duration from 10ms to 24h",
			    flag->name, value);
	return true;
}

static bool fail_unknown(const struct command_line *line, const char *typed, struct error *error)
{
	for (int i = 0; i < line->flag_count; i++)
		if (text_distance(typed + strspn(typed, "-"), line->flags[i].name) <= 2)
			return fail(error, "unknown option \"%s\"; did you mean \"--%s\"?", typed,
				    line->flags[i].name);
	if (text_starts(typed, "--") && !find_key(typed + strlen("--"), error))
		return false;
	return fail(error, "unexpected argument \"%s\"", typed);
}

static bool take_argument(struct command_line *line, int argc, char **argv,
			  const struct option *options, struct error *error)
{
	char *argument = argv[optind], typed[256];
	size_t length = strcspn(argument, "=");

	TEXT_FORMAT(typed, "%.*s", (int)length, argument);
	if (text_starts(argument, "--"))
		normalize_key(argument, length);
	int found = getopt_long(argc, argv, "-:", options, NULL);
	int at = (found == ':' || found == '?' ? optopt : found) - FIRST_FLAG;

	if (found == WORD) {
		*ARRAY_APPEND(line->words, line->word_count) = optarg;
		return true;
	}
	/* An abbreviation is refused, since a later release's flags could change its meaning. */
	if (at < 0 || length != strlen("--") + strlen(options[at].name))
		return fail_unknown(line, typed, error);
	if (found < FIRST_FLAG)
		return fail(error, found == ':' ? "%s needs a value" : "%s takes no value", typed);
	if (at < line->flag_count)
		return set_program_flag(&line->flags[at], optarg, error);
	*ARRAY_APPEND(line->source.flags, line->source.flag_count) =
		(struct flag){ options[at].name, optarg };
	return true;
}

bool settings_parse_flags(struct command_line *line, int argc, char **argv, struct error *error)
{
	int own = line->flag_count, count = own + (int)COUNT_OF(keys);
	struct option *options = xcalloc((size_t)count + 1, sizeof(*options));
	static char help[] = "--help";
	bool ok = true;

	for (int i = 0; i < count; i++)
		options[i] =
			(struct option){ i < own ? line->flags[i].name : keys[i - own].name,
					 i >= own || !line->flags[i].on, NULL, FIRST_FLAG + i };
	while (ok && optind < argc) {
		if (text_equal(argv[optind], "-h"))
			argv[optind] = help;
		ok = take_argument(line, argc, argv, options, error);
	}
	free(options);
	return ok;
}

void settings_print_flags(FILE *out)
{
	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
		fprintf(out, "  --%s %-*s %s\n", key->name, 28 - (int)strlen(key->name),
			key->type->usage, key->help);
}
