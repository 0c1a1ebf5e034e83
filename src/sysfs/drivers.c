#include "sysfs/drivers.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/text.h"

/* clang-format off */
#define SPELLINGS(...) (const struct spelling[]){ __VA_ARGS__, { 0 } }
#define GAUGES(...) (const char *const[]){ __VA_ARGS__, NULL }
#define ALSO(name, spelled) { name, spelled, NULL }
#define OCTETS(in, out) ALSO("port_rcv_data", in), ALSO("port_xmit_data", out)
#define PACKETS(in, out) ALSO("port_rcv_packets", in), ALSO("port_xmit_packets", out)

const struct driver drivers[] = {
	{ .name = "bnxt_en", .module = "bnxt_re", .vendor = "Broadcom",
	  .signature = "recoverable_errors", .prefix = "bnxt_re", .never_saturates = true,
	  .gauges = GAUGES("active_*", "watermark_*", "db_fifo_register"),
	  .spellings = SPELLINGS(
		OCTETS("rx_bytes", "tx_bytes"), PACKETS("rx_pkts", "tx_pkts"),
		ALSO("rx_write_requests", "rx_write_req"),
		ALSO("rx_read_requests", "rx_read_req"),
		ALSO("rx_atomic_requests", "rx_atomic_req"),
		ALSO("out_of_buffer", "rx_out_of_buffer"),
		ALSO("out_of_sequence", "oos_drop_count"),
		ALSO("duplicate_request", "dup_req"),
		ALSO("rnr_nak_retry_err", "rnr_naks_rcvd"),
		ALSO("packet_seq_err", "seq_err_naks_rcvd"),
		ALSO("implied_nak_seq_err", "missing_resp"),
		ALSO("local_ack_timeout_err", "to_retransmits"),
		ALSO("req_remote_access_errors", "remote_access_err"),
		ALSO("req_remote_invalid_request", "remote_invalid_req_err"),
		ALSO("resp_local_length_error", "res_length_mismatch"),
		ALSO("np_cnp_sent", "np_cnp_pkts"),
		ALSO("np_cnp_sent", "tx_cnp_pkts"),
		ALSO("np_ecn_marked_roce_packets", "rx_ecn_marked_pkts"),
		ALSO("rp_cnp_handled", "rx_cnp_pkts")) },
	{ .name = "mana", .module = "mana_ib", .vendor = "Microsoft",
	  .signature = "requester_timeout", .prefix = "mana", .gauges = GAUGES("current_rate"),
	  .spellings = SPELLINGS(OCTETS("rx_bytes", "tx_bytes"), PACKETS("rx_packets", "tx_packets")) },
	{ .name = "ionic", .module = "ionic_rdma", .vendor = "AMD Pensando",
	  .signature = "rx_rdma_ucast_bytes", .prefix = "ionic",
	  .spellings = SPELLINGS(
		{ "port_rcv_data", "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes" },
		{ "port_xmit_data", "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes" },
		{ "port_rcv_packets", "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts" },
		{ "port_xmit_packets", "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts" }) },
	{ .name = "mlx5_core", .module = "mlx5_ib", .vendor = "NVIDIA (Mellanox)",
	  .signature = "rx_write_requests", .prefix = "mlx5", .catalogue_32 = true,
	  .own_rate = true, .idle_speed = 40000, .counts_errors = true,
	  .plane_device_prefix = "smi" },
	{ .name = "mlx4_core", .module = "mlx4_ib", .vendor = "NVIDIA (Mellanox)",
	  .signature = "rq_num_lle", .prefix = "mlx4", .narrow = "*num_*", .own_rate = true },
	{ .name = "hfi1", .vendor = "Cornelis (Intel)",
	  .signature = "TxWords", .board_marker = "Omni-Path", .prefix = "hfi1",
	  .omni_path = true, .narrow = "*,32", .unfilled = "unicast_*",
	  .gauges = GAUGES("DRIVER_CtxtsOpen") },
	{ .name = "ib_qib", .vendor = "Intel (QLogic)", .board_marker = "InfiniPath", .prefix = "qib" },
	{ .name = "i40iw", .vendor = "Intel", .prefix = "i40iw" },
	{ .name = "irdma", .vendor = "Intel", .signature = "ip4InOctets", .prefix = "irdma",
	  .spellings = SPELLINGS(
		{ "port_rcv_data", "ip4InOctets", "ip6InOctets" },
		{ "port_xmit_data", "ip4OutOctets", "ip6OutOctets" },
		{ "port_rcv_packets", "ip4InPkts", "ip6InPkts" },
		{ "port_xmit_packets", "ip4OutPkts", "ip6OutPkts" },
		ALSO("np_cnp_sent", "cnpSent"),
		ALSO("np_ecn_marked_roce_packets", "RxECNMrkd"),
		ALSO("rp_cnp_handled", "cnpHandled"),
		ALSO("rp_cnp_ignored", "cnpIgnored")) },
	{ .name = "efa", .vendor = "Amazon", .signature = "send_wrs", .prefix = "efa",
	  .always_active = true,
	  .spellings = SPELLINGS(OCTETS("rx_bytes", "tx_bytes"), PACKETS("rx_pkts", "tx_pkts")) },
	{ .name = "erdma", .vendor = "Alibaba", .signature = "tx_bytes_cnt", .prefix = "erdma",
	  .spellings = SPELLINGS(
		OCTETS("rx_bytes_cnt", "tx_bytes_cnt"), PACKETS("rx_packets_cnt", "tx_packets_cnt")) },
	{ .name = "hns3", .module = "hns_roce_hw_v2", .vendor = "Huawei",
	  .signature = "rx_rc_pkt", .prefix = "hns",
	  .spellings = SPELLINGS(PACKETS("rx_pkt", "tx_pkt")) },
	{ .name = "rdma_rxe", .signature = "rcvd_pkts", .prefix = "rxe",
	  .spellings = SPELLINGS(
		OCTETS("rcvd_bytes", "sent_bytes"), PACKETS("rcvd_pkts", "sent_pkts"),
		ALSO("link_downed", "link_downed")) },
	{ .name = "siw", .prefix = "siw" },
};

static const struct {
	const char *id, *name;
} vendors[] = {
	{ "0x1077", "Marvell (QLogic)" },
	{ "0x1137", "Cisco" },
	{ "0x1414", "Microsoft" },
	{ "0x1425", "Chelsio" },
	{ "0x14e4", "Broadcom" },
	{ "0x15ad", "VMware" },
	{ "0x15b3", "NVIDIA (Mellanox)" },
	{ "0x19e5", "Huawei" },
	{ "0x1d0f", "Amazon" },
	{ "0x1dd8", "AMD Pensando" },
	{ "0x1ded", "Alibaba" },
	{ "0x434e", "Cornelis" },
	{ "0x8086", "Intel" },
};
/* clang-format on */

const size_t driver_count = COUNT_OF(drivers);

static bool by_link(const struct driver *driver, const struct driver_clues *clues)
{
	/* A sub-function's driver is "mlx5_core.sf". */
	return text_starts(clues->link, driver->name) ||
	       (driver->module && text_starts(clues->link, driver->module));
}

static bool by_signature(const struct driver *driver, const struct driver_clues *clues)
{
	return driver->signature && listing_has(clues->hw_counters, driver->signature);
}

static bool by_board(const struct driver *driver, const struct driver_clues *clues)
{
	return driver->board_marker && strstr(clues->board_id, driver->board_marker);
}

static bool by_name(const struct driver *driver, const struct driver_clues *clues)
{
	return !*clues->link && text_starts(clues->name, driver->prefix);
}

const struct driver *driver_identify(const struct driver_clues *clues)
{
	static bool (*const tests[])(const struct driver *, const struct driver_clues *) = {
		by_link,
		by_signature,
		by_board,
		by_name,
	};
	static const struct driver unknown;

	for (size_t test = 0; test < COUNT_OF(tests); test++)
		for (size_t i = 0; i < driver_count; i++)
			if (tests[test](&drivers[i], clues))
				return &drivers[i];
	return &unknown;
}

enum counter_kind driver_counter_kind(const struct driver *driver, const char *file)
{
	for (size_t i = 0; i < driver_count; i++)
		for (const char *const *glob = drivers[i].gauges; glob && *glob; glob++)
			if (!fnmatch(*glob, file, 0))
				return COUNTER_GAUGE;

	const struct catalogue_row *row = driver->catalogue_32 ? catalogue_find(file) : NULL;

	if (row && row->bits == 32)
		return COUNTER_WRAPS;
	return driver->narrow && !fnmatch(driver->narrow, file, 0) ? COUNTER_WRAPS : COUNTER_PLAIN;
}

const char *vendor_name(const char *id)
{
	for (size_t i = 0; i < COUNT_OF(vendors); i++)
		if (text_equal(vendors[i].id, id))
			return vendors[i].name;
	return NULL;
}
