/*
 * An InfiniBand subnet: its nodes, its cables and the switches' forwarding tables. Nodes are in
 * the order of their GUIDs and ports in that of their nodes, so nothing that is computed from a
 * fabric depends on the order of a dump. A directed link is the index of the port that it leaves.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/switch_counters.h"

enum lane {
	LANE_UNKNOWN,
	LANE_SDR,
	LANE_DDR,
	LANE_QDR,
	LANE_FDR10,
	LANE_FDR,
	LANE_EDR,
	LANE_HDR,
	LANE_NDR,
	LANE_XDR,
};

/* The rate of a link, as its number of lanes and their generation. */
struct link_rate {
	uint8_t width;
	uint8_t lane;
};

/* From the first word of `text`: "EDR" as ibnetdiscover has it, or "25" as OpenSM has. */
enum lane lane_parse(const char *text);

/* What the link is sold as, and what sysfs says of it: 40,000 for 4xQDR. 0 if unknown. */
uint32_t rate_nominal_mbps(struct link_rate rate);
/* What is left of that after line coding: 32,000 for 4xQDR. 0 if unknown. */
uint32_t rate_data_mbps(struct link_rate rate);

#define NOWHERE UINT32_MAX

/* For qsort(): -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum {
	MAX_LID = 0xbfff,
	MAX_LMC = 7,
	MAX_NODE_PORTS = 253,
	MAX_NODES = 65536,
	MAX_SWITCHES = 8192,
	MAX_FABRIC_PORTS = 1 << 20,
	NODE_NAME_SIZE = 129,
};

/* What a forwarding table holds besides port numbers. */
enum {
	ENTRY_NO_DATA = 254, /* the dump doesn't say */
	ENTRY_NONE = 255,    /* the switch has no route */
};

enum node_kind {
	NODE_ADAPTER,
	NODE_SWITCH,
	NODE_ROUTER,
};

struct fabric_node {
	uint64_t guid;
	char *description;   /* what the node calls itself */
	char *name;	     /* what to show; see fabric_name_nodes() */
	uint8_t *table;	     /* a switch's, by LID up to lid_limit; NULL for any other node */
	uint32_t first_port; /* its port 0, which holds a switch's LID */
	uint8_t port_count;
	uint8_t kind; /* enum node_kind */
};

struct fabric_port {
	uint64_t guid;
	uint32_t node;
	uint32_t peer, peer_node; /* NOWHERE without a cable */
	uint16_t lid;		  /* 0 for none */
	uint8_t lmc;
	uint8_t number;
	struct link_rate rate;
};

struct fabric {
	struct fabric_node *nodes;
	struct fabric_port *ports;
	uint32_t node_count, port_count;
	uint32_t switch_count, host_count, cable_count;

	uint32_t *lid_owners; /* by LID: a port, or NOWHERE */
	uint32_t lid_limit;   /* the length of that array and of every table */
	uint8_t *blank_table; /* shared by the switches whose table is not known */
	bool lacks_lmc;	      /* the topology has only base LIDs */
	bool adaptive;	      /* switches split flows as adaptive.h says; the caller sets it */
	bool lacks_routes;    /* none were read, which only adaptive routing allows */
	uint64_t save_id; /* ties the two files of one save together; 0 for another tool's dump */
	uint32_t tables_not_in_dump; /* switches without a table, as in a truncated dump */

	char **notes; /* what the reader of a report must know about the input */
	size_t note_count;
};

void fabric_free(struct fabric *fabric);
__attribute__((format(printf, 2, 3))) void fabric_note(struct fabric *fabric, const char *format,
						       ...);

/* Text that may name a node: clean, trimmed and cut, or the GUID if it is empty. To be freed. */
char *node_name_clean(const char *name, size_t length, uint64_t guid);

/* NOWHERE if there is none. */
uint32_t fabric_find_node(const struct fabric *fabric, uint64_t guid);

/* Gives a switch a table of its own, without data; NULL if it already has one. */
uint8_t *fabric_add_table(struct fabric *fabric, uint32_t node);
/* Notes what the input lacks. The notes name nodes, so fabric_name_nodes() calls it. */
void fabric_note_omissions(struct fabric *fabric);

/* A cabled adapter port with a LID. A machine with two of them is two hosts. */
bool fabric_is_host(const struct fabric *fabric, uint32_t port);
/* It would be a host, but the subnet manager has given it no LID. */
bool fabric_lacks_lid(const struct fabric *fabric, uint32_t port);
uint32_t fabric_count_without_lid(const struct fabric *fabric);
/* Whether a LID that no port has may be a host's extra LID, if the topology lacks LMC. */
bool fabric_may_hide_lid(const struct fabric *fabric, uint16_t lid);

/*
 * `levels` is by node, and has 1 where to start and 0 elsewhere. Gives their neighbours 2, theirs 3
 * and so on, and returns how many nodes have a level then.
 */
uint32_t fabric_spread_levels(const struct fabric *fabric, uint32_t *levels, bool switches_only);
/* By node: 1 for a switch with a host, 2 for the next switches and so on; else 0. To be freed. */
uint32_t *fabric_levels(const struct fabric *fabric);

static inline uint32_t fabric_lid_owner(const struct fabric *fabric, uint16_t lid)
{
	return lid < fabric->lid_limit ? fabric->lid_owners[lid] : NOWHERE;
}

static inline const struct fabric_node *fabric_node_of(const struct fabric *fabric, uint32_t port)
{
	return &fabric->nodes[fabric->ports[port].node];
}

static inline struct node_port fabric_port_id(const struct fabric *fabric, uint32_t port)
{
	return (struct node_port){ fabric_node_of(fabric, port)->guid, fabric->ports[port].number };
}

/* Whether the port is a switch's, and has a cable. */
static inline bool fabric_starts_at_switch(const struct fabric *fabric, uint32_t port)
{
	return fabric_node_of(fabric, port)->kind == NODE_SWITCH &&
	       fabric->ports[port].peer != NOWHERE;
}

static inline bool fabric_leads_to_switch(const struct fabric *fabric, uint32_t port)
{
	uint32_t node = fabric->ports[port].peer_node;

	return node != NOWHERE && fabric->nodes[node].kind == NODE_SWITCH;
}

static inline bool fabric_is_switch_link(const struct fabric *fabric, uint32_t port)
{
	return fabric_starts_at_switch(fabric, port) && fabric_leads_to_switch(fabric, port);
}

/* Returned by value, so that `link_label(...).text` can be a printf argument. */
struct fabric_label {
	char text[2 * NODE_NAME_SIZE + 96];
};

/* "leaf001[5] -> spine001[1]" */
struct fabric_label link_label(const struct fabric *fabric, uint32_t link);
/* "node0005 mlx5_0 (LID 14)" */
struct fabric_label lid_label(const struct fabric *fabric, uint16_t lid);
/* "4xEDR" */
struct fabric_label rate_label(struct link_rate rate);
/* "0002:c903:0020:0010", as in sysfs */
struct fabric_label guid_label(uint64_t guid);
