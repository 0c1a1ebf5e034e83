/*
 * The active alarms, and what the receiver has been told of them.
 *
 * A check of an entity calls alarms_raise(), alarms_keep() or alarms_clear() for each rule in
 * force, then alarms_sweep(), which ends the alarms that no rule has covered.
 *
 * A receiver who follows the notifications ends with this same set: a raise that was held back
 * is sent when it can be, and a clear is sent exactly when its raise was.
 */
#pragma once

#include "base/schedule.h"
#include "health/alarms/outbox.h"
#include "health/alarms/silences.h"
#include "health/alarms/throttle.h"

struct alarms {
	struct outbox outbox;
	struct throttle throttle;
	struct silences silences;
	struct active_alarm **active; /* by key */
	size_t count;
	size_t notified_count; /* of those whose raise was queued */
	uint32_t last_id;
	uint64_t throttled;	       /* raises that notify-limit has held back in this run */
	uint32_t unreported_throttled; /* since the last rdmaNotificationsSuppressed */
	msec_t summary_at; /* the earliest time for the next rdmaNotificationsSuppressed */
	enum event_record earlier_events; /* unless complete, rdmaAlarmsReset is still to be sent */
	msec_t first_check;
};

void alarms_init(struct alarms *alarms, const struct saved_state *saved);
void alarms_free(struct alarms *alarms);
void alarms_save(const struct alarms *alarms, struct saved_state *saved);
/*
 * Drops the alarms, events and silences of another machine's state file. With
 * `send_clears`, each raise that was sent gets its clear.
 */
void alarms_drop_foreign(struct alarms *alarms, bool send_clears, struct moment now);

/*
 * Raises the alarm. If it is active, brings it up to date, and only a new severity is sent: as
 * another raise with the same id.
 */
void alarms_raise(struct alarms *alarms, const struct finding *finding, struct moment now);
/* The same, but the raise is sent only if the alarm lasts 30 s, or on a later alarms_raise(). */
void alarms_raise_muted(struct alarms *alarms, const struct finding *finding, struct moment now);
/* Leaves the alarm as it is. Returns it, or NULL if it isn't active. */
const struct alarm *alarms_keep(struct alarms *alarms, const struct alarm_key *key);
/* The same for all with this key's entity and kind, and with its variant if it has one. */
void alarms_keep_all(struct alarms *alarms, const struct alarm_key *like);
/* Whether any entity has an alarm with the counter and variant of this key. */
bool alarms_exist_anywhere(const struct alarms *alarms, const struct alarm_key *like);
/* Ends the alarm, if it is active, with this finding's text and facts. */
void alarms_end(struct alarms *alarms, const struct finding *finding, enum clear_reason reason,
		struct moment now);
/* The same with CLEAR_OVER. */
void alarms_clear(struct alarms *alarms, const struct finding *finding, struct moment now);
/* Ends the alarm, if it is active, as no longer monitored. */
void alarms_drop(struct alarms *alarms, const struct alarm_key *key, struct moment now);
/*
 * Ends the entity's alarms that no rule has raised or kept since the last sweep. Those that
 * stay get `entity` as their entity's name, since a device can be renamed.
 */
void alarms_sweep(struct alarms *alarms, enum alarm_scope scope, uint32_t subject,
		  const char *entity, struct moment now);

/* Call it when the silences have changed. */
void alarms_apply_silences(struct alarms *alarms);
/* Sends what was held back, as far as there is room now. Call it after each round of checks. */
void alarms_send_held_back(struct alarms *alarms, struct schedule *schedule);
/* Returns the event's sequence number, or 0 if the queue was full. */
uint32_t alarms_send_test(struct alarms *alarms, struct moment now);

/* Worsens `health` by each alarm of that entity. */
void alarms_worsen(const struct alarms *alarms, enum alarm_scope scope, uint32_t subject,
		   struct health *health);
/* A copy of the active alarms, in the order of their ids. The caller frees it. */
struct alarm *alarms_copy(const struct alarms *alarms, size_t *count);

/* A finding with a formatted text, and no facts yet. */
__attribute__((format(printf, 4, 5))) struct finding finding_of(const struct alarm_key *key,
								enum health_level severity,
								const char *entity,
								const char *format, ...);
