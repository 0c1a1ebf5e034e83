#include <stdlib.h>

#include "base/alloc.h"
#include "state/format.h"
#include "unit.h"

/* Format 1, as released. Every later release must open this, so it is never edited. */
static const char format_1[] =
	"rdma-snmp-state 1\n"
	"host\t9ef9f6d0-6a3f-4f65-8841-b66bac814c31\t3\t7\t12\t4\t1\t2\n"
	"device\t1\tpci 0000:82:00.0\tmlx4_0\t0\t1\n"
	"device\t3\t\tvf0\t1\t0\n"
	"port\t1001\t1\t56000\n"
	"alarm\t7\t1\t3359112\t1798200750\t3\t1001\t4\tsymbol_error\t120/1h warning\t2\tmlx4_0/1\trose\t130\t120\t3600000\n"
	"log\t12\t7\t1\t1\t3359112\t1798200750\t3\t1001\t4\tsymbol_error\t120/1h warning\t2\tmlx4_0/1\trose\t130\t120\t3600000\n"
	"queue\t12\t7\t1\t1\t3359112\t1798200750\t3\t1001\t4\tsymbol_error\t120/1h warning\t2\tmlx4_0/1\trose\t130\t120\t3600000\n"
	"end\n";

/* The records of format 1 that only a host with GPUs has. */
static const char format_1_gpus[] =
	"rdma-snmp-state 1\n"
	"host\t9ef9f6d0-6a3f-4f65-8841-b66bac814c31\t0\t0\t0\t0\t0\t0\n"
	"gpu\t2\tGPU-0b1e\tNVIDIA H100\t0000:18:00.0\t1\t1\t79\t3359112\t1798200750\n"
	"latch\t2\t3\t0\t1\t1\t48\t79\n"
	"end\n";

static struct saved_state saved;
static struct error error;

static bool parse(const char *text, size_t size)
{
	char *copy = xcalloc(size + 1, 1);
	bool fine = state_parse(memcpy(copy, text, size), size, &saved, &error);

	free(copy);
	return fine;
}

static void expect_to_be_written_as(const char *text)
{
	size_t size;
	char *again = state_format(&saved, &size);

	ck_assert_str_eq(again, text);
	free(again);
	saved_state_clear(&saved);
}

START_TEST(format_1_opens_whole)
{
	ck_assert_msg(parse(format_1, strlen(format_1)), "%s", error.text);
	ck_assert_uint_eq(saved.last_sequence, 12);
	ck_assert_str_eq(saved.devices[0].key, "pci 0000:82:00.0");
	ck_assert(saved.devices[1].virtual_function);
	ck_assert_uint_eq(saved.ports[0].best_speed, 56000);
	ck_assert_int_eq(saved.alarms[0].finding.key.kind, ALARM_THRESHOLD);
	ck_assert_uint_eq(saved.queue[0].finding.facts[2], 3600000);
	expect_to_be_written_as(format_1);
}
END_TEST

START_TEST(format_1_opens_whole_with_gpus)
{
	ck_assert_msg(parse(format_1_gpus, strlen(format_1_gpus)), "%s", error.text);
	ck_assert_str_eq(saved.gpus[0].identity.uuid, "GPU-0b1e");
	ck_assert_str_eq(saved.gpus[0].identity.pci_address, "0000:18:00.0");
	ck_assert_uint_eq(saved.gpus[0].last_xid.number, 79);
	ck_assert_int_eq(saved.gpus[0].last_xid.time.wall, 1798200750);
	ck_assert_uint_eq(saved.gpu_latches[0].part.gpu_instance, 3);
	ck_assert_int_eq(saved.gpu_latches[0].cause, GPU_XID);
	ck_assert_uint_eq(saved.gpu_latches[0].xid, 48);
	expect_to_be_written_as(format_1_gpus);
}
END_TEST

START_TEST(a_file_cut_anywhere_is_refused)
{
	for (size_t size = 0; size < strlen(format_1); size++)
		ck_assert_msg(!parse(format_1, size), "opened at %zu bytes", size);
}
END_TEST

/* clang-format off */
static const struct {
	const char *text, *message;
} damages[] = {
	{ "rdma-snmp-state 2\nend\n", "it has format 2" },
	{ "rdma-snmp-state 1\ndevice\t0\t\ta\t0\t1\nend\n", "line 2: field 1 of this device is wrong" },
	{ "rdma-snmp-state 1\ndevice\t1\t\ta\033\t0\t1\nend\n", "field 3" },
	{ "rdma-snmp-state 1\nport\t2001\t1\t0\tport\nend\n", "too many fields" },
	{ "rdma-snmp-state 1\nport\t2001\t1\t0\nport\t2001\t1\t0\nend\n", "out of order" },
	{ "rdma-snmp-state 1\ndevice\t1\t\ta\t0\t1\nend\n", "contradict" },
};
/* clang-format on */

START_TEST(damage_is_named)
{
	ck_assert(!parse(damages[_i].text, strlen(damages[_i].text)));
	ck_assert_msg(strstr(error.text, damages[_i].message), "%s", error.text);
	ck_assert_uint_eq(saved.device_count + saved.port_count, 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, format_1_opens_whole);
	tcase_add_test(tests, format_1_opens_whole_with_gpus);
	tcase_add_test(tests, a_file_cut_anywhere_is_refused);
	tcase_add_loop_test(tests, damage_is_named, 0, COUNT_OF(damages));
}
