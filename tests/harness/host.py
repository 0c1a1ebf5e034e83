"""One monitored host: a tree, the agent, its snmpd and the NOC's snmptrapd."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path

from .agent import Agent
from .process import wait_equal, wait_for, wait_row
from .snmpd import Listener, Snmpd, Trapd
from .tree import Tree

MODES = {"agentx": Snmpd, "listen": Listener}
MODE = os.environ.get("SNMP_MODE", "agentx")
PORT_TABLES = ("rdmaPortTable", "rdmaPortTrafficTable", "rdmaPortErrorTable",
               "rdmaPortTransportTable")


class Host:
    def __init__(self, mib, mode=MODE):
        self.mib = mib
        # Not pytest's tmp_path: a socket's path has at most 107 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="rdma-snmp-", dir="/tmp"))
        self.folder.chmod(0o755)
        self._folders = [self.folder]
        self.tree = Tree(self.folder / "sys")
        self.tree.root.mkdir()
        self.trapd = Trapd(self.folder, mib)
        self.snmpd = MODES[mode](self.folder, mib, self.trapd.address)
        self.agent = self.snmpd.agent = Agent(self.folder, self.tree.root, self.snmpd.agentx)
        self.get, self.walk = self.snmpd.get, self.snmpd.walk
        self.column, self.table = self.snmpd.column, self.snmpd.table

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.ExitStack() as stack:
            for folder in self._folders:
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.callback(self.trapd.close)
            stack.callback(self.snmpd.close)
            for process in self.snmpd, self.agent:  # pytest shows them with a failure
                print(f"--- {process.log_path.name}\n{process.log[-4000:]}")
            self.agent.stop()

    def keep_tree_in_memory(self):
        """Call it first. On a disk, a large tree takes longer to make than to test."""
        if os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**30:
            self.tree = Tree(tempfile.mkdtemp(prefix="rdma-snmp-", dir="/dev/shm"))
            self.tree.root.chmod(0o755)
            self._folders.append(self.tree.root)
            self.agent.configure(sysfs=self.tree.root)

    def start(self, *fixtures, flags=(), ports=None, **settings):
        """Unpack fixtures, start whatever isn't running, and wait until the ports are served.

        Give `ports`, their number, if the agent is not to serve just those of the tree.
        """
        for name in fixtures:
            self.tree.unpack(name)
        for server in self.trapd, self.snmpd:
            if not server.running:
                server.start()
        if settings:
            self.agent.configure(**settings)
        self.agent.start(*flags)
        self.wait_served()
        wait_equal(lambda: self.get("rdmaPortCount"),
                   len(self.tree.ports()) if ports is None else ports)
        return self

    def wait_served(self):
        self.agent.wait_until(self.snmpd.serves_agent, "the agent to answer through snmpd")

    def wait_sampled(self, port):
        """Wait until a port's counters have their baseline."""
        index = self.index(port)
        wait_for(lambda: self.get("rdmaPortInPktRate", index) is not None, f"samples of {port}")

    def settle(self):
        """Give the agent every chance to act, before a test says that it has not."""
        for _ in range(3):
            time.sleep(0.2)
            before = self.get("rdmaSnapshotRefreshes")
            wait_for(lambda: self.get("rdmaSnapshotRefreshes") > before, "a refresh")
        wait_equal(lambda: self.get("rdmaEventsQueued"), 0)

    def index(self, entity):
        """The index of a device, "mlx5_0", or of a port, "mlx5_0/1"."""
        column = "rdmaPortName" if "/" in entity else "rdmaDeviceName"
        return wait_for(lambda: [i for i, name in self.column(column).items() if name == entity],
                        f"a row for {entity}")[0]

    def _row(self, tables, entity, expected):
        __tracebackhide__ = True
        entries = [self.mib[table].oid + (1,) for table in tables]
        names = [o.name for o in self.mib.objects.values()
                 if o.oid[:-1] in entries and o.access == "readonly"]
        index = self.index(entity)
        return wait_row(lambda: self.snmpd.get_many(names, index), **expected)

    def port(self, name):
        """A port's columns of all four tables, from one request. A hole is None."""
        return self.expect_port(name)

    def device(self, name):
        return self.expect_device(name)

    def expect_port(self, name, **columns):
        """Wait for these values, named without "rdmaPort", and return the whole row."""
        __tracebackhide__ = True
        return self._row(PORT_TABLES, name, {f"rdmaPort{k}": v for k, v in columns.items()})

    def expect_device(self, name, **columns):
        __tracebackhide__ = True
        return self._row(["rdmaDeviceTable"], name,
                         {f"rdmaDevice{k}": v for k, v in columns.items()})

    def alarms(self):
        """The alarm table as sorted (kind, entity) pairs."""
        rows = self.table("rdmaAlarmTable").values()
        return sorted((row.get("rdmaAlarmKind", ""), row.get("rdmaAlarmEntity", ""))
                      for row in rows)

    def events(self):
        """The log table as (notification, entity, delivery), oldest first."""
        columns = "rdmaLogNotification", "rdmaLogEntity", "rdmaLogDelivery"
        return [tuple(map(row.get, columns)) for row in self.table("rdmaLogTable").values()]
