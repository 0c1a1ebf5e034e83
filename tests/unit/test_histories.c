/* Random histories: whatever happens, the receiver and the tables tell the same story. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "simulation.h"
#include "unit.h"

#define HISTORIES 60
#define STEPS 300
#define DEVICES 4

static const char *const configurations[] = {
	"",
	"notify-limit 3/1m\nhold-down 0",
	"notify-limit off\nflap 2/1m\nexpect-ports 3",
	"ignore-ports mlx5_1\nthreshold out_of_sequence 50/2m critical",
	"health-disable link,threshold\nexpect-speed 400G",
	"health-disable all",
	"threshold symbol_error 10/30s mlx5_[02]\nexpect-up .\nnotify-limit 8/2m",
};

static void silence(const char *name)
{
	struct silence silence = { .duration = (msec_t)(1 + random_below(120)) * SECONDS };
	struct error error;

	TEXT_COPY(silence.pattern, random_below(3) ? name : "");
	ck_assert(silences_add(&host_alarms(sim.host)->silences, &silence,
			       (struct moment){ sim.now, sim.now / SECONDS }, &error));
	alarms_apply_silences(host_alarms(sim.host));
}

static void act(void)
{
	static const enum port_state states[] = { STATE_DOWN, STATE_INIT, STATE_ACTIVE,
						  STATE_ACTIVE };
	struct sim_device *device = &sim.devices[random_below(DEVICES)];
	uint64_t *counters = device->counters;
	uint64_t dice = random_below(100);

	if (dice < 35)
		device->state = states[random_below(COUNT_OF(states))];
	else if (dice < 45)
		counters[LINK_DOWNED] += random_below(MIN(90, 256 - counters[LINK_DOWNED]));
	else if (dice < 55)
		counters[SYMBOL_ERROR] += random_below(MIN(2000, 65536 - counters[SYMBOL_ERROR]));
	else if (dice < 58)
		counters[SYMBOL_ERROR] = 65535;
	else if (dice < 63)
		counters[OUT_OF_SEQUENCE] =
			(uint32_t)(counters[OUT_OF_SEQUENCE] + random_below(1U << 31));
	else if (dice < 68)
		memset(counters, 0, sizeof(device->counters));
	else if (dice < 73)
		device->speed = random_below(2) ? 400000 : 100000;
	else if (dice < 84)
		device->status = random_below(2) ? DEVICE_PRESENT
						 : (enum device_status)(1 + random_below(4));
	else if (dice < 86)
		host_forget(sim.host, device->name, (struct moment){ sim.now, 0 });
	else if (dice < 88)
		silence(device->name);
	else if (dice < 91)
		sim.snmpd_away = !sim.snmpd_away;
	else if (dice < 96)
		sim_restart();
	else
		sim_reload(configurations[random_below(COUNT_OF(configurations))]);
}

static void expect_health_to_agree(const struct snapshot *snapshot)
{
	struct health host = { 0 };

	for (const struct port *port = snapshot->ports;
	     port < snapshot->ports + snapshot->port_count; port++) {
		struct health worst = { 0 };

		for (size_t i = 0; i < snapshot->alarm_count; i++) {
			const struct finding *finding = &snapshot->alarms[i].finding;

			if (!strcmp(finding->entity, port->name))
				health_worsen(&worst, finding->severity, "");
		}
		bool alarming = port->health.level == HEALTH_WARNING ||
				port->health.level == HEALTH_CRITICAL;

		if (worst.level ? port->health.level != worst.level : alarming)
			ck_abort_msg("%s is %s", port->name, health_name(port->health.level));
		if (port->health.level == HEALTH_OK && !link_is_active(&port->link))
			ck_abort_msg("%s is ok and not active", port->name);
	}
	for (size_t i = 0; i < snapshot->alarm_count; i++)
		health_worsen(&host, snapshot->alarms[i].finding.severity, "");
	if (host.level)
		ck_assert_int_eq(snapshot->health.level, host.level);
}

/* Follows the notifications as a receiver does, and returns the raises that are still open. */
static const struct event **follow(size_t *count)
{
	const struct event **open = NULL;
	uint32_t sequence = 0;

	*count = 0;
	for (const struct event *event = sim.received; event < sim.received + sim.received_count;
	     event++) {
		size_t at = 0;

		ck_assert_uint_gt(event->sequence, sequence);
		sequence = event->sequence;
		while (at < *count &&
		       alarm_key_compare(&open[at]->finding.key, &event->finding.key))
			at++;
		if (event->type == EVENT_RAISE) {
			if (at < *count) {
				ck_assert_msg(open[at]->finding.severity != event->finding.severity,
					      "raised twice: %s", event->finding.text);
				ck_assert_uint_eq(open[at]->alarm_id, event->alarm_id);
				ARRAY_REMOVE(open, *count, at);
			}
			*ARRAY_APPEND(open, *count) = event;
		} else if (event->type == EVENT_CLEAR) {
			ck_assert_msg(at < *count, "cleared but not raised: %s",
				      event->finding.text);
			ck_assert_uint_eq(open[at]->alarm_id, event->alarm_id);
			ARRAY_REMOVE(open, *count, at);
		}
	}
	return open;
}

START_TEST(the_receiver_ends_with_the_alarm_table)
{
	random_seed((uint64_t)_i);
	sim_start(DEVICES, configurations[(size_t)_i % COUNT_OF(configurations)]);
	for (int step = 0; step < STEPS; step++) {
		act();
		sim_run((msec_t)(1 + random_below(random_below(10) ? 4 : 90)) * SECONDS);

		struct snapshot *snapshot = host_report(sim.host);

		expect_health_to_agree(snapshot);
		snapshot_release(snapshot);
	}
	/* Long enough for the tightest throttle to let out all that it holds. */
	sim.snmpd_away = false;
	sim_run(15 * MINUTES);

	struct snapshot *snapshot = host_report(sim.host);
	size_t count = 0;
	const struct event **open = follow(&count);

	ck_assert_uint_eq(count, snapshot->alarm_count);
	for (size_t i = 0; i < count; i++) {
		size_t matches = 0;

		for (size_t at = 0; at < count; at++)
			matches += snapshot->alarms[at].id == open[i]->alarm_id;
		ck_assert_uint_eq(matches, 1);
	}
	free(open);
	snapshot_release(snapshot);
	sim_stop();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_receiver_ends_with_the_alarm_table, 0, HISTORIES);
}
