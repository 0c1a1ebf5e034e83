/* --counters: what the switches' counters say of each link, for the report. */
#pragma once

#include "cli/fabric/live.h"
#include "cli/fabric/report.h"

struct measured {
	struct switch_counters *counters;
	msec_t interval; /* between the two sweeps; 0 if there was one */
	bool *shown;	 /* by link: whether the report covers it; see measured_rank() */
	/* A port's errors are listed under the link that starts at that port. */
	struct link_list errors, load, waits;
	size_t rising; /* the ports among `errors` on which a sign of a bad cable rose */
};

/*
 * Sweeps twice, `interval` apart; or with a `folder`, once, and saves that there. Notes in `fabric`
 * what could not be read. The result is to be freed after a failure too.
 */
bool measured_read(struct measured *measured, const struct adapter *adapter, struct fabric *fabric,
		   msec_t interval, const char *folder, struct progress *progress,
		   struct error *error);
/* Ranks the cables of `hosts` and those that the traffic uses; all cables if `hosts` is NULL. */
void measured_rank(struct measured *measured, const struct report *report,
		   const struct hosts *hosts);
void measured_free(struct measured *measured);

/* Of the port that the link leaves; NULL unless that is a switch's. */
const struct port_counters *measured_port(const struct report *report, uint32_t link);
/* In the interval. */
uint64_t measured_rise(const struct report *report, uint32_t link, enum switch_counter counter);
bool measured_errors_rose(const struct report *report, uint32_t link);
/* "NAME 12 (+3), NAME 255 or more"; empty without errors. */
struct fabric_label measured_errors_label(const struct report *report, uint32_t link);

/* Each is negative if it is unknown. */
double measured_mbps(const struct report *report, uint32_t link);
double measured_utilization(const struct report *report, uint32_t link); /* from 0 to 1 */
double measured_waits(const struct report *report, uint32_t link);	 /* ticks a second */
