"""The programs that the benchmark compares, and how their cost is read."""

import contextlib
import time
import urllib.request
from pathlib import Path
from statistics import median

from harness import Host, Mib, Process, Tree, checkout, wait_for
from harness.agent import QUICK
from harness.process import Port

MIB = Mib(checkout.BUILD / "mibs")


def cpu_s(process):
    """User and system time to the nanosecond, threads that have ended included."""
    return time.clock_gettime(~process.pid << 3 | 2)


def cpu_for(action, *processes):
    before = sum(map(cpu_s, processes))
    action()
    return sum(map(cpu_s, processes)) - before


def proc_number(path, key):
    return next(int(line.split()[1]) for line in Path(path).read_text().splitlines()
                if line.startswith(key + ":"))


def wait_idle(process):
    while cpu_for(lambda: time.sleep(0.15), process) > 0.001:
        pass


def reads(process):
    return proc_number(f"/proc/{process.pid}/io", "syscr")


def wakeups(process):
    """Of the threads that it has now."""
    return sum(proc_number(status, "voluntary_ctxt_switches")
               for status in Path(f"/proc/{process.pid}/task").glob("*/status"))


def resident_mb(process):
    return proc_number(f"/proc/{process.pid}/status", "VmRSS") * 1024 / 1e6


def held_files(process, tree):
    """The median of several looks, since a file that is being read is open too."""
    def count():
        held = 0
        for fd in Path(f"/proc/{process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                held += fd.readlink().is_relative_to(tree.root.resolve())
        return held
    return median(count() for _ in range(5))


def make_tree(folder, ports):
    tree = Tree(folder / f"sys-{ports}")
    tree.unpack("mlx5", copies=ports)
    return tree


@contextlib.contextmanager
def quiet_host(mode="agentx"):
    """A Host prints its logs at the end, which here is worth it only after a failure."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context(Host(MIB, mode))
        with contextlib.redirect_stdout(None):
            stack.close()


@contextlib.contextmanager
def agent(tree, trap_port=None, mode="agentx", **settings):
    """With the agent's own defaults, not the tests' quick ones."""
    with quiet_host(mode) as host:
        host.tree = tree
        host.snmpd.receiver = trap_port or host.snmpd.receiver
        host.start(**{**dict.fromkeys(QUICK), "sysfs": tree.root, **settings})
        yield host


@contextlib.contextmanager
def empty_subagent(rows):
    with quiet_host() as host:
        host.snmpd.start()
        host.agent.spawn([checkout.BUILD / "tests/bench/empty_subagent",
                          f"unix:{host.snmpd.agentx}", rows], host.snmpd.env)
        host.agent.wait_log("connected")
        yield host
        host.agent.kill()


class NodeExporter(Process):
    """With only its infiniband collector."""

    def __init__(self, tree):
        super().__init__(tree.root.parent / "node_exporter.log")
        self.address = Port()
        self.spawn(["prometheus-node-exporter", f"--web.listen-address={self.address}",
                    f"--path.sysfs={tree.root}", "--collector.disable-defaults",
                    "--collector.infiniband", "--web.disable-exporter-metrics"])
        wait_for(self._answers, "node_exporter")

    def _answers(self):
        with contextlib.suppress(OSError):
            return self.scrape()

    def scrape(self):
        """The number of values that it gave."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}/metrics", timeout=60) as answer:
            return sum(line.startswith(b"node_infiniband_") for line in answer)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.address.release()
