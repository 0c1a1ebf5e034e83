/*
 * The host's GPUs as the agent knows them. Readings and events go in; alarms, rows and the state
 * to save come out. No I/O and no clock: the time is an argument.
 */
#pragma once

#include "base/error.h"
#include "base/schedule.h"
#include "health/gpu/xids.h"
#include "health/ports/host.h"

struct gpus;

/*
 * After a reboot, only the GPUs' identities and NVLink counts are restored from `saved`.
 * gpus_configure() must follow.
 */
struct gpus *gpus_create(struct host *host, const struct saved_state *saved);
/* `settings` and `overrides` must stay valid until the next call, or gpus_destroy(). */
void gpus_configure(struct gpus *gpus, const struct settings *settings,
		    const struct xid_overrides *overrides, msec_t now);
void gpus_destroy(struct gpus *gpus);

void gpus_observe(struct gpus *gpus, const struct gpu_reading *reading);
void gpus_add_event(struct gpus *gpus, const struct gpu_event *event, struct moment now);

/* Applies the rules. To be called before each host_check(), also with `gpu off`. */
void gpus_check(struct gpus *gpus, struct schedule *schedule);

/*
 * Ends an alarm for an operator: a latched fault, or that of a GPU which is no longer there.
 * For any other it fails, and says how that one ends.
 */
bool gpus_clear(struct gpus *gpus, const struct alarm *alarm, struct moment now,
		struct error *error);

/* Expects only the NVLinks that are active now. False if no GPU has that UUID or "gpu/INDEX". */
bool gpus_forget(struct gpus *gpus, const char *name);
/* Ends the GPU's alarms on past PCIe errors. False if no GPU has that name. */
bool gpus_repaired(struct gpus *gpus, const char *name, struct moment now);

/* Adds to a snapshot that already has its devices and ports. */
void gpus_report(const struct gpus *gpus, struct snapshot *snapshot);
void gpus_save(const struct gpus *gpus, struct saved_state *saved);
