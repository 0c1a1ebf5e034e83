#pragma once

#include "fabric/fabric.h"
#include "model/fabric.h"

/* Analyses all pairs and the shift pattern, for the daemon. The caller sets the two times. */
struct fabric_figures *figures_of(const struct fabric *fabric);
