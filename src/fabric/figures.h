/* From a fabric to the figures of RDMA-FABRIC-MIB. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/progress.h"
#include "model/fabric.h"

/*
 * The caller gets one reference to the figures, and sets `analysed` and `written`. Without the
 * shift pattern, which takes nearly all the time, the worst flows are holes and the histograms
 * are empty.
 */
struct fabric_figures *figures_compute(const struct fabric *fabric, bool with_shift,
				       struct progress *progress);
