"""Where things are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR") or SOURCE / "build").resolve()
SHARED = Path(os.environ.get("RDMA_SNMP_SHARED") or SOURCE.parent / "shared")
