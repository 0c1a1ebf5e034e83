/* The files that `rdma-snmpctl capture` adds to its copy of sysfs. */
#pragma once

/* In the root. */
#define CAPTURE_MANIFEST "capture.json"
/* A folder of the PCI function, with "STATE ERRORS RECOVERIES" for each reporter. */
#define CAPTURED_REPORTERS "devlink_health"
