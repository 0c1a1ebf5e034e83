#include "model/catalogue.h"

#include "base/alloc.h"
#include "base/text.h"

#define CABLE "check the cable"
#define CONGESTION "look for congestion or a stalled receiver"
#define JOB "look at the jobs on this host"
#define LOSS "look for packet loss along the path"
#define PARTITIONS "check the partition keys"

const struct catalogue_row catalogue[] = {
	{ "port_rcv_data", TABLE_TRAFFIC, 1, 32, NULL },
	{ "port_xmit_data", TABLE_TRAFFIC, 2, 32, NULL },
	{ "port_rcv_packets", TABLE_TRAFFIC, 3, 32, NULL },
	{ "port_xmit_packets", TABLE_TRAFFIC, 4, 32, NULL },
	{ "unicast_rcv_packets", TABLE_TRAFFIC, 5, 64, NULL },
	{ "unicast_xmit_packets", TABLE_TRAFFIC, 6, 64, NULL },
	{ "multicast_rcv_packets", TABLE_TRAFFIC, 7, 64, NULL },
	{ "multicast_xmit_packets", TABLE_TRAFFIC, 8, 64, NULL },

	{ "symbol_error", TABLE_ERROR, 2, 16, CABLE },
	{ "link_error_recovery", TABLE_ERROR, 3, 8, CABLE },
	{ "link_downed", TABLE_ERROR, 4, 8, CABLE },
	{ "port_rcv_errors", TABLE_ERROR, 5, 16, CABLE },
	{ "port_rcv_remote_physical_errors", TABLE_ERROR, 6, 16,
	  "look for a bad cable further along the path" },
	{ "port_rcv_switch_relay_errors", TABLE_ERROR, 7, 16, NULL },
	{ "port_xmit_discards", TABLE_ERROR, 8, 16, CONGESTION },
	{ "port_xmit_constraint_errors", TABLE_ERROR, 9, 8, PARTITIONS },
	{ "port_rcv_constraint_errors", TABLE_ERROR, 10, 8, PARTITIONS },
	{ "local_link_integrity_errors", TABLE_ERROR, 11, 4, CABLE },
	{ "excessive_buffer_overrun_errors", TABLE_ERROR, 12, 4,
	  "check the cable, and that both ends have the same MTU" },
	{ "VL15_dropped", TABLE_ERROR, 13, 16, NULL },
	{ "port_xmit_wait", TABLE_ERROR, 14, 32, CONGESTION },

	{ "rx_write_requests", TABLE_TRANSPORT, 1, 32, NULL },
	{ "rx_read_requests", TABLE_TRANSPORT, 2, 32, NULL },
	{ "rx_atomic_requests", TABLE_TRANSPORT, 3, 32, NULL },
	{ "rx_dct_connect", TABLE_TRANSPORT, 4, 32, NULL },
	{ "out_of_buffer", TABLE_TRANSPORT, 5, 32, JOB },
	{ "out_of_sequence", TABLE_TRANSPORT, 6, 32, LOSS },
	{ "duplicate_request", TABLE_TRANSPORT, 7, 32, LOSS },
	{ "rnr_nak_retry_err", TABLE_TRANSPORT, 8, 32, JOB },
	{ "packet_seq_err", TABLE_TRANSPORT, 9, 32, LOSS },
	{ "implied_nak_seq_err", TABLE_TRANSPORT, 10, 32, LOSS },
	{ "local_ack_timeout_err", TABLE_TRANSPORT, 11, 32, LOSS },
	{ "req_transport_retries_exceeded", TABLE_TRANSPORT, 12, 32, LOSS },
	{ "req_rnr_retries_exceeded", TABLE_TRANSPORT, 13, 32, JOB },
	{ "req_cqe_error", TABLE_TRANSPORT, 14, 32, JOB },
	{ "req_cqe_flush_error", TABLE_TRANSPORT, 15, 32, JOB },
	{ "req_remote_access_errors", TABLE_TRANSPORT, 16, 32, JOB },
	{ "req_remote_invalid_request", TABLE_TRANSPORT, 17, 32, JOB },
	{ "resp_cqe_error", TABLE_TRANSPORT, 18, 32, JOB },
	{ "resp_cqe_flush_error", TABLE_TRANSPORT, 19, 32, JOB },
	{ "resp_local_length_error", TABLE_TRANSPORT, 20, 32, JOB },
	{ "resp_remote_access_errors", TABLE_TRANSPORT, 21, 32, JOB },
	{ "roce_adp_retrans", TABLE_TRANSPORT, 22, 32, LOSS },
	{ "roce_adp_retrans_to", TABLE_TRANSPORT, 23, 32, LOSS },
	{ "roce_slow_restart", TABLE_TRANSPORT, 24, 32, CONGESTION },
	{ "roce_slow_restart_cnps", TABLE_TRANSPORT, 25, 32, CONGESTION },
	{ "roce_slow_restart_trans", TABLE_TRANSPORT, 26, 32, CONGESTION },
	{ "np_cnp_sent", TABLE_TRANSPORT, 27, 64, CONGESTION },
	{ "np_ecn_marked_roce_packets", TABLE_TRANSPORT, 28, 64, CONGESTION },
	{ "rp_cnp_handled", TABLE_TRANSPORT, 29, 64, CONGESTION },
	{ "rp_cnp_ignored", TABLE_TRANSPORT, 30, 64, CONGESTION },
	{ "rx_icrc_encapsulated", TABLE_TRANSPORT, 31, 64, CABLE },
};

const size_t catalogue_size = COUNT_OF(catalogue);

_Static_assert(COUNT_OF(catalogue) <= CATALOGUE_CAPACITY, "raise CATALOGUE_CAPACITY");

const struct catalogue_row *catalogue_find(const char *file)
{
	for (size_t row = 0; row < catalogue_size; row++)
		if (text_equal(catalogue[row].file, file))
			return &catalogue[row];
	return NULL;
}
