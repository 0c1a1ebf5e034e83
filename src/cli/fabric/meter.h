/* A line on stderr that shows the progress of long work. */
#pragma once

#include "fabric/progress.h"

/* NULL unless stderr is a terminal. */
progress_fn *meter_for_terminal(void);
/* To be called before anything else is printed. */
void meter_hide(void);
