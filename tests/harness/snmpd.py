"""A private snmpd and snmptrapd, and net-snmp's tools aimed at them."""

import os

import pytest

from .mib import format_oid, parse_oid, parse_varbind
from .process import NOBODY, Port, Process, run, wait_for

ENGINE_ID = "0x80001f880472646d61"
USER = "noc SHA authpassword AES privpassword"
V1 = ("-v1", "-c", "public")
V2C = ("-v2c", "-c", "public")
V2C_WRITE = ("-v2c", "-c", "private")
V3 = tuple("-v3 -l authPriv -u noc -a SHA -A authpassword -x AES -X privpassword".split())
OUTPUT = ("-Onx", "--hexOutputLength=0")
TRAP_OID = parse_oid("1.3.6.1.6.3.1.1.4.1.0")
STARTED = "NET-SNMP version"

SINKS = {
    "v1": "trapsink udp:{} public",
    "v2c": "trap2sink udp:{} public",
    "inform": "informsink udp:{} public",
    "v3": f"trapsess {' '.join(V3)} -e {ENGINE_ID} udp:{{}}",
    "v3-inform": f"trapsess -Ci {' '.join(V3)} udp:{{}}",
    # A burst over UDP can overflow the receiver's socket, which is not the agent's doing.
    "tcp": "trapsess -v2c -c public tcp:{}",
}


class Server(Process):
    def __init__(self, folder, name, mib):
        super().__init__(folder / f"{name}.log")
        self.mib = mib
        self.name = name
        self.address = Port()
        self.extra_config = []
        self.config_path = folder / f"{name}.conf"
        # Nothing of this machine's own net-snmp is read or written.
        private = folder / f"{name}.state"
        (private / "cert_indexes").mkdir(parents=True)
        self.env = {"MIBS": "", "MIBDIRS": str(private), "SNMPCONFPATH": str(private),
                    "SNMP_PERSISTENT_DIR": str(private)}

    def _launch(self, config, *flags):
        self.config_path.write_text("\n".join(config) + "\n")
        self.spawn([self.name, "-f", "-Le", "-C", "-c", self.config_path, *flags], self.env)
        self.wait_log(STARTED)

    def close(self):
        self.kill()
        self.address.release()


class Snmpd(Server):
    """Every value that comes through get, walk or table is checked against the MIB."""

    def __init__(self, folder, mib, receiver):
        super().__init__(folder, "snmpd", mib)
        self.agentx = str(folder / "agentx")
        self.receiver = receiver
        self.sinks = ["v2c"]

    def start(self):
        self._launch([
            f"agentaddress udp:{self.address}", "dontLogTCPWrappersConnects yes",
            "master agentx", f"agentXSocket {self.agentx}", "agentXPerms 0777 0755",
            "agentXTimeout 10", f"exactEngineID {ENGINE_ID}",
            "rocommunity public 127.0.0.1", "rwcommunity private 127.0.0.1",
            f"createUser {USER}", "rouser noc priv",
            *(SINKS[sink].format(self.receiver) for sink in self.sinks), *self.extra_config,
        ], "-I", "-smux")

    def tool(self, name, *args, security=V2C, flags=()):
        """Run snmpget or its like; args are OIDs as tuples, or words."""
        words = [format_oid(arg) if isinstance(arg, tuple) else arg for arg in args]
        return run(name, *security, "-t20", "-r0", *OUTPUT, *flags, f"udp:{self.address}", *words,
                   env=self.env)

    def varbinds(self, name, *oids, **options):
        done = self.tool(name, *oids, **options)
        assert done.returncode == 0, done.stderr
        return [parse_varbind(line) for line in done.stdout.splitlines()]

    def get_many(self, names, *index):
        """One request for several objects of one row. A hole is None."""
        found = self.varbinds("snmpget", *(self.mib.oid(name, *index or [0]) for name in names))
        assert len(found) == len(names)
        return {name: None if varbind.value is None else self.mib.decode(varbind).value
                for name, varbind in zip(names, found)}

    def get(self, name, *index):
        """A number, a text, an enumeration's label, or None for a hole."""
        return self.get_many([name], *index)[name]

    def walk(self, name=None, security=V2C):
        """The cells below a name, or below the root."""
        oid = self.mib[name].oid if name else self.mib.root
        found = self.varbinds("snmpbulkwalk", oid, security=security, flags=["-Cr50"])
        return [self.mib.decode(varbind) for varbind in found if varbind.value is not None]

    def column(self, name):
        return {cell.index: cell.value for cell in self.walk(name)}

    def table(self, name):
        """{index: {column: value}}, without the holes."""
        rows = {}
        for cell in self.walk(name):
            rows.setdefault(cell.index, {})[cell.name] = cell.value
        return rows

    def serves_agent(self):
        done = self.tool("snmpget", self.mib.oid("rdmaAgentVersion", 0))
        return "Hex-STRING" in done.stdout


class Listener(Snmpd):
    """In snmpd's place when the agent listens: it is no process, only the agent's snmp-config."""

    def __init__(self, folder, mib, receiver):
        super().__init__(folder, mib, receiver)
        self.agent = None
        self.engine_id = ENGINE_ID
        self.config_mode = 0o600

    def start(self):
        # The agent sends over UDP alone, and there it takes informs to carry a burst.
        sinks = ["inform" if sink == "tcp" else sink for sink in self.sinks]
        self.config_path.write_text("\n".join([
            "rocommunity public 127.0.0.1", f"createUser {USER}", "rouser noc priv",
            f"exactEngineID {self.engine_id}" if self.engine_id else "",
            *(SINKS[sink].format(self.receiver) for sink in sinks), *self.extra_config, ""]))
        self.config_path.chmod(self.config_mode)
        if self.agent.unprivileged and os.geteuid() == 0:
            os.chown(self.config_path, NOBODY, NOBODY)
        self.agent.configure(listen=self.address, snmp_config=self.config_path)

    def serves_agent(self):
        """A request before the port is open would wait for its whole timeout."""
        return self.agent.running and "listening on" in self.agent.log and super().serves_agent()

    def signal(self, *_):
        pytest.skip("this test stops snmpd, and with listen there is none")

    kill = stop = signal

    def close(self):
        self.address.release()


class Trap(dict):
    """A notification's objects by name, in order; `indexes` has their instances."""

    def __init__(self, name, protocol, cells):
        super().__init__((cell.name, cell.value) for cell in cells)
        self.name = name
        self.protocol = protocol
        self.indexes = {cell.name: cell.index for cell in cells}
        self.entity = self["rdmaEventEntity"]

    def __repr__(self):
        return f"{self.name} {super().__repr__()}"


class Trapd(Server):
    """Every notification that comes through here is checked against the MIB."""

    def __init__(self, folder, mib):
        super().__init__(folder, "snmptrapd", mib)
        self.access = ["disableAuthorization yes", f"createUser -e {ENGINE_ID} {USER}",
                       f"createUser {USER}"]
        self._traps = []
        self._lines_read = 0
        self._awaited = set()

    def start(self):
        self._lines_read = 0
        self._launch([
            *self.access, *self.extra_config,
            r"format1 trap|%P|%N.0%q|%V|%v\n", r"format2 trap|%P||%V|%v\n",
        ], "-n", "-X", *OUTPUT, f"udp:{self.address}", f"tcp:{self.address}")

    def _parse(self, line):
        _, protocol, v1_oid, *fields = line.split("|")
        varbinds = [parse_varbind(field) for field in fields if field]
        if v1_oid:
            oid = parse_oid(v1_oid)
        else:
            oid = next(varbind.value for varbind in varbinds if varbind.oid == TRAP_OID)
        root = self.mib.root
        if oid[:len(root)] != root:
            return []  # snmpd's own, such as coldStart
        name = self.mib.name(oid)
        cells = [self.mib.decode(v) for v in varbinds if v.oid[:len(root)] == root]
        assert [cell.name for cell in cells] == self.mib[name].members, f"the objects of {name}"
        return [Trap(name, protocol, cells)]

    def received(self, name=None, entity=None):
        """Everything so far, in the order of arrival."""
        lines = self.log.split("\n")[self._lines_read:-1]
        self._lines_read += len(lines)
        self._traps += [t for line in lines if line.startswith("trap|") for t in self._parse(line)]
        return [t for t in self._traps if name in (None, t.name) and entity in (None, t.entity)]

    def names(self, entity=None):
        return [trap.name for trap in self.received(entity=entity)]

    def wait(self, name, entity=None, **options):
        """The first such notification that no earlier wait has returned."""
        __tracebackhide__ = True

        def fresh():
            return [t for t in self.received(name, entity) if id(t) not in self._awaited]
        try:
            trap = wait_for(fresh, f"{name} of {entity or 'anything'}", **options)[0]
        except AssertionError as error:
            raise AssertionError(f"{error}; the last to come: {self._traps[-10:]}") from None
        self._awaited.add(id(trap))
        return trap
