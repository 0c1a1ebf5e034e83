/* What is served of a fabric's analysis. Enumerations have the numbers of RDMA-FABRIC-MIB. */
#pragma once

#include <stdatomic.h>

#include "model/alarm.h"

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
	LOSS_END,
};

struct node_row {
	uint64_t guid;
	char guid_text[20];
	char *name;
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
	msec_t analysed, written; /* the second may lie before the boot */
	uint32_t switches, hosts, cables;
	int32_t worst_flows; /* negative until the shift pattern is done */
	uint64_t delivered, undeliverable, no_data;
	uint64_t lost[LOSS_END];

	struct node_row *nodes;
	struct link_row *links;
	struct histogram_row *loads, *stages;
	struct fault_row *faults;
	size_t node_count, link_count, load_count, stage_count, fault_count;
};

/* Both take NULL. */
struct fabric_figures *fabric_figures_hold(struct fabric_figures *figures);
void fabric_figures_release(struct fabric_figures *figures);

struct fabric_analysis {
	enum fabric_status status;
	char reason[TEXT_SIZE];
	enum health_level health;
	uint64_t count;			/* of the analyses that have ended */
	struct fabric_figures *figures; /* held; the last good ones, or NULL */
	/* Since when a fault has come from one new file, which the other may yet follow; or 0. */
	msec_t unconfirmed_since;
};

/* Keeps the figures, but marks them as stale. */
void fabric_analysis_fail(struct fabric_analysis *analysis, const char *reason);
