#pragma once

#include "control/commands.h"

/* The command "repaired". Its reply lists the alarms that have ended, and those that remain. */
bool control_repaired(struct control_call *call);
