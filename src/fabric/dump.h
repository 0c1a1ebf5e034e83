/* A fabric's two files: its topology and its routes, each in any format that we know. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"
#include "fabric/progress.h"

/* NULL with an error of the form "PATH:LINE: cause". NULL for `routes` means adaptive routing. */
struct fabric *fabric_read(const char *topology, const char *routes, struct progress *progress,
			   struct error *error);

/* Replaces `folder`/topology and `folder`/routes, and creates the folder if it has to. */
bool fabric_save(const struct fabric *fabric, const char *folder, struct error *error);
