#include "cli/fabric/options.h"

#include <getopt.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

const char options_help[] =
	"Usage: rdma-fabric --topology FILE --routes FILE [OPTION]...\n"
	"       rdma-fabric --live [OPTION]...\n"
	"Finds the broken routes and the oversubscribed links of an InfiniBand fabric.\n"
	"\n"
	"The fabric:\n"
	"  --topology FILE   ibnetdiscover's output, or opensm-subnet.lst\n"
	"  --routes FILE     dump_fts' output, opensm-lfts.dump or opensm.fdbs\n"
	"  --live            read the fabric itself, changing nothing (needs root)\n"
	"  --ca NAME         with --live: the adapter to use, such as mlx5_0\n"
	"  --ca-port N       with --live: its port\n"
	"  --save DIR        also write DIR/topology and DIR/routes\n"
	"  --routing KIND    static (default), or adaptive: flows split evenly over the\n"
	"                    shortest paths, and --routes may be left out\n"
	"  --node-name-map FILE\n"
	"                    names by GUID (with --live: /etc/rdma/ib-node-name-map)\n"
	"\n"
	"The traffic (default: every host sends to every other at once):\n"
	"  --pattern shift   in stage k, host i sends to host i + k\n"
	"  --order ORDER     of the hosts: topology (default), name, lid, or a FILE\n"
	"  --hosts LIST      only these hosts, as Slurm lists them: 'node[0001-0072]'\n"
	"  --lid-offset N    with LMC above 0: address each host by its base LID + N\n"
	"  --pairs FILE      a source and a destination a line; an empty line ends a stage\n"
	"  --trace SRC DST   print one path, by LID or name\n"
	"\n"
	"The report:\n"
	"  --counters        with --live: rank the links by measured errors, load and\n"
	"                    send waits; with --save, read once and write DIR/counters\n"
	"  --interval TIME   between the two readings of --counters (default 5s)\n"
	"  --fair            add max-min fair rates and the links that limit them\n"
	"  --dump            list the pairs on each link\n"
	"  --top N           lines in each list (default 10; 0 for all)\n"
	"  --json            print JSON\n"
	"  --dot             print a Graphviz drawing, coloured by load\n"
	"  --help, --version\n"
	"\n"
	"Exit status: 0 fine, 1 a pair is undeliverable, 2 wrong usage, input or output.\n";

/* Exactly one of the four pointers is set. */
struct flag {
	const char *name;
	const char **text;
	bool *on;
	msec_t *duration;
	unsigned *number;
	unsigned max;
};

static bool set_flag(const struct flag *flag, const char *value, struct error *error)
{
	uint64_t number;

	if (flag->on)
		*flag->on = true;
	else if (flag->text)
		*flag->text = value;
	else if (flag->duration)
		return (parse_duration(value, flag->duration) && *flag->duration >= 10 &&
			*flag->duration <= 1 * HOURS) ||
		       fail(error, "--%s takes a duration from 10ms to 1h, such as 5s, not \"%s\"",
			    flag->name, value);
	else if (parse_decimal(value, &number) && number <= flag->max)
		*flag->number = (unsigned)number;
	else
		return fail(error, "--%s takes a number from 0 to %u, not \"%s\"", flag->name,
			    flag->max, value);
	return true;
}

static bool check(const struct options *o, struct error *error)
{
	bool picks_hosts = o->pattern || o->order || o->hosts || o->lid_offset;
	const struct {
		bool broken;
		const char *rule;
	} rules[] = {
		{ o->routing && !o->adaptive && !text_equal(o->routing, "static"),
		  "--routing is static or adaptive" },
		{ o->live && (o->topology || o->routes), "--live reads no --topology or --routes" },
		{ !o->live && !(o->topology && (o->routes || o->adaptive)),
		  "give --topology and --routes, --topology and --routing adaptive, or --live" },
		{ o->save && !o->live && !o->routes, "--save needs --routes or --live" },
		{ o->trace_source && o->adaptive,
		  "--trace prints the static route, and takes no --routing adaptive" },
		{ !o->live && (o->adapter || o->adapter_port), "--ca and --ca-port need --live" },
		{ o->counters && (!o->live || o->trace_source),
		  "--counters needs --live, and takes no --trace" },
		{ o->interval && (!o->counters || o->save),
		  "--interval needs --counters, and takes no --save, which reads once" },
		{ o->pattern && !text_equal(o->pattern, "shift"),
		  "the only --pattern is shift; --pairs takes any other" },
		{ o->pairs && picks_hosts,
		  "--pairs takes no --pattern, --order, --hosts or --lid-offset" },
		{ o->trace_source && (picks_hosts || o->pairs || o->fair || o->dump || o->dot),
		  "--trace prints one path, and takes no option for other traffic" },
		{ o->dot && (o->json || o->dump || o->fair),
		  "--dot takes no --json, --dump or --fair" },
	};

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].broken)
			return fail(error, "%s", rules[i].rule);
	return true;
}

bool options_parse(int argc, char **argv, struct options *o, struct error *error)
{
	const struct flag flags[] = {
		{ "topology", .text = &o->topology },
		{ "routes", .text = &o->routes },
		{ "live", .on = &o->live },
		{ "ca", .text = &o->adapter },
		{ "ca-port", .number = &o->adapter_port, .max = 254 },
		{ "save", .text = &o->save },
		{ "routing", .text = &o->routing },
		{ "node-name-map", .text = &o->name_map },
		{ "counters", .on = &o->counters },
		{ "interval", .duration = &o->interval },
		{ "pattern", .text = &o->pattern },
		{ "order", .text = &o->order },
		{ "hosts", .text = &o->hosts },
		{ "lid-offset", .number = &o->lid_offset, .max = 127 },
		{ "pairs", .text = &o->pairs },
		{ "trace", .text = &o->trace_source },
		{ "fair", .on = &o->fair },
		{ "dump", .on = &o->dump },
		{ "top", .number = &o->top, .max = INT_MAX },
		{ "json", .on = &o->json },
		{ "dot", .on = &o->dot },
		{ "help", .on = &o->help },
		{ "version", .on = &o->version },
	};
	struct option known[COUNT_OF(flags) + 1] = { 0 };

	*o = (struct options){ .top = 10 };
	/* Values that differ make getopt refuse an ambiguous abbreviation. */
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		known[i] = (struct option){ flags[i].name, !flags[i].on, NULL,
					    UCHAR_MAX + 1 + (int)i };
	for (int found, at = optind; (found = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
	     at = optind) {
		if (found == 'h') {
			o->help = true;
			continue;
		}
		if (found <= UCHAR_MAX)
			return fail(error, found == ':' ? "%s needs a value" : "unknown option %s",
				    argv[at]);

		const struct flag *flag = &flags[found - UCHAR_MAX - 1];

		if (!set_flag(flag, optarg, error))
			return false;
		if (flag->text != &o->trace_source)
			continue;
		if (optind == argc || text_starts(argv[optind], "--"))
			return fail(error, "--trace needs a source and a destination");
		o->trace_destination = argv[optind++];
	}
	if (optind < argc)
		return fail(error, "unexpected argument \"%s\"", argv[optind]);
	o->adaptive = o->routing && text_equal(o->routing, "adaptive");
	return o->help || o->version || check(o, error);
}
