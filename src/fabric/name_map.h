/* The names by which a report or an alarm shows the nodes. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

/* Where infiniband-diags looks. */
#define USUAL_NAME_MAP "/etc/rdma/ib-node-name-map"

/*
 * Takes names from a node name map, unless `path` is NULL, and then adds the GUID to each name that
 * several nodes have. This completes a fabric, and notes what its input lacks. A failure changes
 * nothing.
 */
bool fabric_name_nodes(struct fabric *fabric, const char *path, struct error *error);
