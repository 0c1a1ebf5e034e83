"""Tells from the kernel's count of context switches that the agent's monitor sleeps."""

import re
from pathlib import Path

from .process import wait_for

LINK_CHECKS = 5


def _naps(task):
    status = (task / "status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.M)[1])


def wait_asleep(agent):
    """Until a reader has woken for several link checks in a row, and the monitor for none."""
    tasks = Path(f"/proc/{agent.pid}/task")
    first_seen = {}

    def asleep():
        try:
            readers = sum(_naps(task) for task in tasks.iterdir()
                          if (task / "comm").read_text() == "reader\n")
        except OSError:  # a thread has just ended
            return False
        monitor = _naps(tasks / str(agent.pid))
        return readers - first_seen.setdefault(monitor, readers) >= LINK_CHECKS
    wait_for(asleep, "the monitor to sleep through link checks")
