#include "exchange.h"

#include "base/alloc.h"
#include "base/thread.h"

#define LONGEST_WAIT 470
/* Requests this close together belong to one walk. */
#define WALK_GAP 20
/* A walk that has waited goes on this many times as long before it waits again. */
#define WALK_RUN_RATIO 7
/* A shorter wait isn't worth answering anyone from an expired snapshot. */
#define NOTICEABLE_WAIT 20

struct exchange {
	pthread_mutex_t lock;
	pthread_cond_t news;
	int monitor_wakeup, snmp_wakeup;

	struct snapshot *snapshot;
	msec_t expires, wanted_since;
	uint64_t refreshes;
	msec_t last_request, walk_waits_again;

	struct event event;
	bool offered, accepted;
};

struct exchange *exchange_create(int monitor_wakeup, int snmp_wakeup)
{
	struct exchange *exchange = xcalloc(1, sizeof(*exchange));

	pthread_mutex_init(&exchange->lock, NULL);
	condition_init(&exchange->news);
	exchange->monitor_wakeup = monitor_wakeup;
	exchange->snmp_wakeup = snmp_wakeup;
	return exchange;
}

msec_t exchange_refresh_wanted(struct exchange *exchange)
{
	pthread_mutex_lock(&exchange->lock);
	msec_t since = exchange->wanted_since;

	pthread_mutex_unlock(&exchange->lock);
	return since;
}

void exchange_retire(struct exchange *exchange)
{
	pthread_mutex_lock(&exchange->lock);
	/* A request whose time is nearly up must still have something to answer from. */
	bool early = clock_now() - exchange->wanted_since < REFRESH_DEADLINE / 2;
	struct snapshot *old = early ? exchange->snapshot : NULL;

	if (early)
		exchange->snapshot = NULL;
	pthread_mutex_unlock(&exchange->lock);
	snapshot_release(old);
}

void exchange_publish(struct exchange *exchange, struct snapshot *snapshot, bool refresh,
		      msec_t now)
{
	pthread_mutex_lock(&exchange->lock);
	struct snapshot *old = exchange->snapshot;

	exchange->snapshot = snapshot;
	if (refresh) {
		msec_t took = now - exchange->wanted_since;

		exchange->walk_waits_again =
			took >= NOTICEABLE_WAIT ? now + took * WALK_RUN_RATIO : 0;
		exchange->expires = now + snapshot->lifespan;
		exchange->wanted_since = 0;
		exchange->refreshes++;
	}
	pthread_mutex_unlock(&exchange->lock);
	pthread_cond_broadcast(&exchange->news);
	snapshot_release(old);
}

bool exchange_is_serving(struct exchange *exchange, msec_t now)
{
	pthread_mutex_lock(&exchange->lock);
	bool serving = now < exchange->expires || now - exchange->last_request < WALK_GAP;

	pthread_mutex_unlock(&exchange->lock);
	return serving;
}

void exchange_expire(struct exchange *exchange)
{
	pthread_mutex_lock(&exchange->lock);
	exchange->expires = 0;
	pthread_mutex_unlock(&exchange->lock);
}

static void wait_for_refresh(struct exchange *exchange, msec_t now, void (*meanwhile)(void *),
			     void *context)
{
	uint64_t before = exchange->refreshes;

	while (exchange->refreshes == before &&
	       condition_wait(&exchange->news, &exchange->lock, now + LONGEST_WAIT)) {
		if (!exchange->offered || !meanwhile)
			continue;
		pthread_mutex_unlock(&exchange->lock);
		meanwhile(context);
		pthread_mutex_lock(&exchange->lock);
	}
}

struct snapshot *exchange_snapshot(struct exchange *exchange, void (*meanwhile)(void *),
				   void *context)
{
	msec_t now = clock_now();

	pthread_mutex_lock(&exchange->lock);
	bool walking = now - exchange->last_request < WALK_GAP;

	/* Where a refresh is slow, a walk would otherwise spend most of its time waiting. */
	if (now >= exchange->expires && !(walking && now < exchange->walk_waits_again)) {
		if (!exchange->wanted_since)
			exchange->wanted_since = now;
		wakeup_signal(exchange->monitor_wakeup);
		wait_for_refresh(exchange, now, meanwhile, context);
		now = clock_now();
	}
	while (!exchange->snapshot)
		pthread_cond_wait(&exchange->news, &exchange->lock);
	exchange->last_request = now;
	struct snapshot *snapshot = snapshot_hold(exchange->snapshot);

	pthread_mutex_unlock(&exchange->lock);
	return snapshot;
}

void exchange_offer(struct exchange *exchange, const struct event *event)
{
	pthread_mutex_lock(&exchange->lock);
	exchange->event = *event;
	exchange->offered = true;
	pthread_mutex_unlock(&exchange->lock);
	pthread_cond_broadcast(&exchange->news);
	wakeup_signal(exchange->snmp_wakeup);
}

bool exchange_offered(struct exchange *exchange, struct event *event)
{
	pthread_mutex_lock(&exchange->lock);
	bool offered = exchange->offered;

	if (offered)
		*event = exchange->event;
	pthread_mutex_unlock(&exchange->lock);
	return offered;
}

void exchange_accept(struct exchange *exchange)
{
	pthread_mutex_lock(&exchange->lock);
	exchange->offered = false;
	exchange->accepted = true;
	pthread_mutex_unlock(&exchange->lock);
	wakeup_signal(exchange->monitor_wakeup);
}

bool exchange_take_acceptance(struct exchange *exchange)
{
	pthread_mutex_lock(&exchange->lock);
	bool accepted = exchange->accepted;

	exchange->accepted = false;
	pthread_mutex_unlock(&exchange->lock);
	return accepted;
}
