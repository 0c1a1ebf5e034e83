/* What is served of a fabric's analysis. Enumerations have the numbers of RDMA-FABRIC-MIB. */
#pragma once

#include <stdatomic.h>

#include "model/alarm.h"
#include "model/switch_counters.h"

#define FABRIC_FAULT_ROWS 256

enum fabric_status {
	FABRIC_OFF,
	FABRIC_PENDING,
	FABRIC_CURRENT,
	FABRIC_INCOMPLETE,
	FABRIC_STALE,
	FABRIC_FAILED,
};

enum fabric_loss {
	LOSS_NO_ENTRY = 1,
	LOSS_LINK_DOWN,
	LOSS_LOOP,
	LOSS_WRONG_HOST,
	LOSS_WRONG_SWITCH,
	LOSS_DETOUR, /* no loss, but a fault of the routes too */
	LOSS_END,
};

struct node_row {
	uint64_t guid;
	char guid_text[20];
	bool is_switch;
	bool has_active_link; /* to a switch, or to a host with a LID */
	char *name;
};

/* `near` is a switch's port. Between two switches, it is the end that sorts first. */
struct cable_id {
	struct node_port near, far;
};

/* Both fit qsort() and bsearch(), for rows that begin with a GUID or a struct cable_id. */
int guid_compare(const void *left, const void *right);
int cable_id_compare(const void *left, const void *right);

struct cable_rate {
	uint32_t mbps; /* after line coding; 0 if unknown */
	char name[12]; /* "4xEDR" */
};

/* A cable with a switch at its near end. Only switches that have an active link get rows. */
struct cable_row {
	struct cable_id id;
	const struct node_row *peer; /* at the far end */
	struct cable_rate rate;	     /* unknown for a host without a LID, which may be starting */
	struct cable_rate usual;     /* its siblings' rate if it is slower; else unknown */
};

enum cable_fault {
	CABLE_GONE = 1,
	CABLE_FLAPPING,
	CABLE_ERRORS,
	CABLE_SLOW,
	CABLE_MANY,
};

/* Indexes into the `facts` of a cable's alarm. The last is saved for a restart, but not sent. */
enum {
	FACT_CABLE_FAULT,
	FACT_CABLE_VALUE,
	FACT_CABLE_COUNTER,
};

/* An int32_t is negative where it is a hole. */
struct link_row {
	const struct node_row *node, *peer;
	int32_t port, peer_port, speed_mbps, worst_flows;
	uint32_t routes;
};

struct histogram_row {
	uint32_t flows;
	uint64_t samples;
};

struct fault_row {
	uint32_t rank;
	enum fabric_loss loss;
	const struct node_row *node; /* or NULL */
	const struct node_row *destination;
	int32_t port;
	uint32_t lid;
	uint64_t pairs;
	char text[TEXT_SIZE];
};

/* It never changes, and may be large, so the snapshots share it. Arrays are in index order. */
struct fabric_figures {
	atomic_uint references;
	msec_t analysed;
	msec_t written; /* the older dump file's mtime; may lie before the boot */
	uint32_t switches, hosts, cables;
	int32_t worst_flows; /* negative until the shift pattern is done */
	uint64_t delivered, undeliverable, no_data;
	uint64_t lost[LOSS_END];
	uint32_t without_lid;		   /* cabled adapter ports */
	char first_without_lid[TEXT_SIZE]; /* its cable, in words */
	uint64_t cabling_hash; /* if it changes, cable or LID alarms may: publish at once */

	struct node_row *nodes;
	struct link_row *links;
	struct histogram_row *loads, *stages;
	struct fault_row *faults;
	size_t node_count, link_count, load_count, stage_count, fault_count;

	/* For the rules, in ascending order. */
	struct cable_row *cable_rows;
	struct node_port *dead_ends;	     /* ports without a link, to which routes lead */
	struct node_port *ports_without_lid; /* `without_lid` of them */
	size_t cable_row_count, dead_end_count;
};

/* Both take NULL. */
struct fabric_figures *fabric_figures_hold(struct fabric_figures *figures);
void fabric_figures_release(struct fabric_figures *figures);

/* Each gives NULL if there is none. */
const struct node_row *fabric_find_node_row(const struct fabric_figures *figures, uint64_t guid);
const struct link_row *fabric_find_link(const struct fabric_figures *figures,
					struct node_port port);
const struct cable_row *fabric_find_cable(const struct fabric_figures *figures, struct cable_id id);

/* The pairs that the alarm of the routes is about. */
static inline uint64_t fabric_faulty_pairs(const struct fabric_figures *figures)
{
	return figures->undeliverable + figures->lost[LOSS_DETOUR];
}

struct fabric_analysis {
	enum fabric_status status;
	char reason[TEXT_SIZE];
	enum health_level health;
	struct health unknown; /* what can't be judged, whatever the alarms; else all zero */
	uint64_t count;	       /* of the analyses that have ended */
	struct fabric_figures *figures; /* held; the last good ones, or NULL */
	/*
	 * Since when the routes have had faults after only one of the two dump files changed; or 0.
	 * The other file may still be on its way, so the alarm waits.
	 */
	msec_t unconfirmed_since;

	bool has_counters;		  /* the settings name their file */
	struct switch_counters *counters; /* held; the last good ones, or NULL */
	char counters_reason[TEXT_SIZE];  /* why `counters` is not up to date; else empty */
};

/* These take and drop a reference to its figures and to its counters. */
void fabric_analysis_hold(const struct fabric_analysis *analysis);
void fabric_analysis_release(const struct fabric_analysis *analysis);

/* Keeps the figures, but marks them as stale. */
void fabric_analysis_fail(struct fabric_analysis *analysis, const char *reason);
