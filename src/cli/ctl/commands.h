/* The commands of rdma-snmpctl. Each returns the exit status. */
#pragma once

#include "config/settings.h"

struct options {
	struct settings *settings;
	const char *settings_file;
	const char *argument;	  /* NULL if there is none */
	const char *snmpd_config; /* NULL for the files that snmpd reads by default */
	msec_t timeout, interval;
	bool json, watch, all, anonymize;
	bool sysfs_given; /* as a flag */
};

int run_status(const struct options *options);
int run_alarms(const struct options *options);
int run_doctor(const struct options *options);
int run_test_trap(const struct options *options);
int run_clear(const struct options *options);
int run_forget(const struct options *options);
int run_capture(const struct options *options);
