/* The commands of rdma-snmpctl. Each returns the exit status. */
#pragma once

#include "config/settings.h"

#define MAX_ARGUMENTS 2 /* no command in main.c may take more */

struct options {
	struct settings *settings;
	const char *settings_file;
	const char *arguments[MAX_ARGUMENTS]; /* the command's; NULL for one that is not given */
	const char *snmpd_config;	      /* NULL for the files that snmpd reads by default */
	const char *ignore, *since, *count;
	const char *kinds, *reason;
	msec_t timeout, interval;
	bool json, watch, all, anonymize;
	bool sysfs_given; /* as a flag, and not just in the settings file */
};

int run_status(const struct options *options);
int run_top(const struct options *options);
int run_baseline(const struct options *options);
int run_alarms(const struct options *options);
int run_doctor(const struct options *options);
int run_silence(const struct options *options);
int run_unsilence(const struct options *options);
int run_test_trap(const struct options *options);
int run_clear(const struct options *options);
int run_repaired(const struct options *options);
int run_forget(const struct options *options);
int run_release_gpus(const struct options *options);
int run_capture(const struct options *options);

#define CHECK_UNKNOWN 3
/* NHC and node-problem-detector end a check after 5 s. */
#define CHECK_TIMEOUT (4 * SECONDS)

int run_check(const struct options *options);
/* From now on, ends a check that outlasts its timeout, whatever it waits for. */
void check_start_timer(const struct options *options);
/* Prints the result of a check that could not be made. */
int check_unknown(const struct options *options, const char *reason);
