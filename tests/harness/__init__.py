"""Runs the agent behind a private snmpd and snmptrapd. A test starts with the `host` fixture:

    host.start("mlx4", flap="3/1m")
    host.tree.link_down("mlx4_0/1")
    assert host.trapd.wait("rdmaPortDown", "mlx4_0/1")["rdmaPortState"] == "down"
    assert host.port("mlx4_0/1")["rdmaPortHealth"] == "critical"
"""

import pytest

pytest.register_assert_rewrite("harness.agent", "harness.host", "harness.mib", "harness.snmpd")

from .agent import Agent  # noqa: E402
from .host import Host  # noqa: E402
from .mib import Mib  # noqa: E402
from .process import Process, checked, need, run, wait_equal, wait_for  # noqa: E402
from .tree import Tree  # noqa: E402

__all__ = ["Agent", "Host", "Mib", "Process", "Tree", "checked", "need", "run", "wait_equal",
           "wait_for"]
