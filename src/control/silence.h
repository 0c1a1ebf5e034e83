/* The commands that begin and end silences. */
#pragma once

#include "control/commands.h"

/* The argument is "MILLISECONDS KINDS PATTERN REASON": kinds as bits, and the last two may be
 * empty. */
bool control_silence(struct control_call *call);
/* The argument is a silence's id or its pattern, or empty for all. */
bool control_unsilence(struct control_call *call);
