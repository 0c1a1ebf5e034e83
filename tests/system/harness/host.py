"""One monitored host: a tree, the agent, its snmpd and the NOC's snmptrapd."""

import contextlib
import shutil
import tempfile
from pathlib import Path

from .agent import Agent
from .process import wait_equal
from .snmpd import Snmpd, Trapd
from .tree import Tree

PORT_TABLES = ("rdmaPortTable", "rdmaPortTrafficTable", "rdmaPortErrorTable",
               "rdmaPortTransportTable")


class Host:
    def __init__(self, mib):
        self.mib = mib
        # Not pytest's tmp_path: a socket's path has at most 107 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="rdma-snmp-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.tree = Tree(self.folder / "sys")
        self.tree.root.mkdir()
        self.trapd = Trapd(self.folder, mib)
        self.snmpd = Snmpd(self.folder, mib, self.trapd.address)
        self.agent = Agent(self.folder, self.tree.root, self.snmpd.agentx)
        self.get, self.walk = self.snmpd.get, self.snmpd.walk
        self.column, self.table = self.snmpd.column, self.snmpd.table

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.ExitStack() as stack:
            stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            stack.callback(self.trapd.close)
            stack.callback(self.snmpd.close)
            for process in self.snmpd, self.agent:  # pytest shows them with a failure
                print(f"--- {process.log_path.name}\n{process.log[-4000:]}")
            self.agent.stop()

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

    def index(self, entity):
        """The index of a device, "mlx5_0", or of a port, "mlx5_0/1"."""
        names = self.column("rdmaPortName" if "/" in entity else "rdmaDeviceName")
        return {name: index for index, name in names.items()}[entity]

    def _row(self, tables, entity):
        entries = [self.mib[table].oid + (1,) for table in tables]
        names = [o.name for o in self.mib.objects.values()
                 if o.oid[:-1] in entries and o.access == "readonly"]
        return self.snmpd.get_many(names, self.index(entity))

    def port(self, name):
        """A port's columns of all four tables, from one request. A hole is None."""
        return self._row(PORT_TABLES, name)

    def device(self, name):
        return self._row(["rdmaDeviceTable"], name)

    def alarms(self):
        """The alarm table as sorted (kind, entity) pairs."""
        rows = self.table("rdmaAlarmTable").values()
        return sorted((row.get("rdmaAlarmKind", ""), row.get("rdmaAlarmEntity", ""))
                      for row in rows)
