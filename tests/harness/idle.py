"""Tells from the kernel's count of context switches how often the agent wakes."""

import contextlib
import re
from pathlib import Path

from .process import wait_for

LINK_CHECKS = 5


def _wakeups_of(task):
    with contextlib.suppress(OSError):  # a thread may just have ended
        status = (task / "status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.M)[1])
    return 0


def _name_of(task):
    with contextlib.suppress(OSError):
        return (task / "comm").read_text()


def wakeups(agent):
    """The agent names its threads. ThreadSanitizer adds one that keeps the program's name."""
    main = Path(f"/proc/{agent.pid}/task/{agent.pid}")
    return _wakeups_of(main) + sum(_wakeups_of(task) for task in main.parent.iterdir()
                                   if _name_of(task) != _name_of(main))


def wait_asleep(agent):
    """Until the agent has woken for several link checks in a row, and its main thread for none."""
    first_seen = {}

    def asleep():
        total, main = wakeups(agent), _wakeups_of(Path(f"/proc/{agent.pid}/task/{agent.pid}"))
        return total - first_seen.setdefault(main, total) >= LINK_CHECKS
    wait_for(asleep, "the main thread to sleep through link checks")
