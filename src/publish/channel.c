#include "publish/channel.h"

#include "base/alloc.h"
#include "base/thread.h"

/* A little more than REFRESH_DEADLINE, and still an answer within 500 ms. */
#define LONGEST_WAIT 470
/* Requests this close together belong to one walk. */
#define WALK_GAP 20
/* A walk that has waited goes on this many times as long before it waits again. */
#define WALK_RUN_RATIO 7
/* After a refresh that was quicker than this, a walk gets no such extra time. */
#define NOTICEABLE_WAIT 20

struct channel {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	int loop_wakeup, snmp_wakeup;
	_Atomic enum session_state session;

	struct snapshot *snapshot;
	_Atomic msec_t expires, wanted_since, last_request; /* read without the lock too */
	uint64_t refreshes;
	msec_t walk_waits_again;

	struct event event;
	bool offered;
	atomic_bool accepted;
};

struct channel *channel_create(int loop_wakeup, int snmp_wakeup)
{
	struct channel *channel = xcalloc(1, sizeof(*channel));

	pthread_mutex_init(&channel->lock, NULL);
	condition_init(&channel->changed);
	channel->loop_wakeup = loop_wakeup;
	channel->snmp_wakeup = snmp_wakeup;
	return channel;
}

msec_t channel_refresh_wanted(struct channel *channel)
{
	return channel->wanted_since;
}

void channel_publish(struct channel *channel, struct snapshot *snapshot, bool refresh, msec_t now)
{
	pthread_mutex_lock(&channel->lock);
	struct snapshot *old = channel->snapshot;

	channel->snapshot = snapshot;
	if (refresh) {
		msec_t took = now - channel->wanted_since;

		channel->walk_waits_again =
			took >= NOTICEABLE_WAIT ? now + took * WALK_RUN_RATIO : 0;
		channel->expires = now + snapshot->lifespan;
		channel->wanted_since = 0;
		channel->refreshes++;
	}
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_broadcast(&channel->changed);
	snapshot_release(old);
}

bool channel_is_serving(struct channel *channel, msec_t now)
{
	return now < channel->expires || now - channel->last_request < WALK_GAP;
}

void channel_expire(struct channel *channel)
{
	channel->expires = 0;
}

static void wait_for_refresh(struct channel *channel, msec_t now, void (*on_event)(void *),
			     void *context)
{
	uint64_t before = channel->refreshes;

	while (channel->refreshes == before &&
	       condition_wait(&channel->changed, &channel->lock, now + LONGEST_WAIT)) {
		if (!channel->offered || !on_event)
			continue;
		pthread_mutex_unlock(&channel->lock);
		on_event(context);
		pthread_mutex_lock(&channel->lock);
	}
}

struct snapshot *channel_snapshot(struct channel *channel, void (*on_event)(void *), void *context)
{
	msec_t now = clock_now();

	pthread_mutex_lock(&channel->lock);
	bool walking = now - channel->last_request < WALK_GAP;

	/* Where a refresh is slow, a walk would otherwise spend most of its time waiting. */
	if (now >= channel->expires && !(walking && now < channel->walk_waits_again)) {
		if (!channel->wanted_since)
			channel->wanted_since = now;
		wakeup_signal(channel->loop_wakeup);
		wait_for_refresh(channel, now, on_event, context);
		now = clock_now();
	}
	channel->last_request = now;
	struct snapshot *snapshot = snapshot_hold(channel->snapshot);

	pthread_mutex_unlock(&channel->lock);
	return snapshot;
}

void channel_offer(struct channel *channel, const struct event *event)
{
	pthread_mutex_lock(&channel->lock);
	channel->event = *event;
	channel->offered = true;
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_broadcast(&channel->changed);
	wakeup_signal(channel->snmp_wakeup);
}

bool channel_offered(struct channel *channel, struct event *event)
{
	pthread_mutex_lock(&channel->lock);
	bool offered = channel->offered;

	if (offered)
		*event = channel->event;
	pthread_mutex_unlock(&channel->lock);
	return offered;
}

void channel_accept(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	channel->offered = false;
	channel->accepted = true;
	pthread_mutex_unlock(&channel->lock);
	wakeup_signal(channel->loop_wakeup);
}

bool channel_take_acceptance(struct channel *channel)
{
	return atomic_exchange(&channel->accepted, false);
}

enum session_state channel_session(const struct channel *channel)
{
	return channel->session;
}

void channel_set_session(struct channel *channel, enum session_state state)
{
	if (channel->session != SESSION_FAILED)
		channel->session = state;
	wakeup_signal(channel->loop_wakeup);
}
