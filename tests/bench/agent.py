#!/usr/bin/python3
"""rdma-snmpd beside node_exporter, on the same trees in one run. Name measurements to run only
those. The exit status is 1 if a goal is missed. docs/performance.md explains the figures.
"""

import contextlib
import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import namedtuple
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import rigs  # noqa: E402
from harness import wait_equal  # noqa: E402
from harness.mib import format_oid  # noqa: E402
from rigs import NodeExporter, agent, cpu_for, cpu_s  # noqa: E402
from roce import roce  # noqa: E402

SIZES = 8, 128, 1024
COMPARED = 8, 128  # the sizes with goals beside node_exporter
LINK_FILES = 5
REPETITIONS = 10, 25, 50  # the first two are the defaults of snmpbulkwalk and snmp_exporter
# Before each poll, so that it finds the CPU's caches cold, as a real poller does.
PAUSE_S = 2
ON_REQUEST = {"lifespan": "100ms", "link_interval": "1h", "sample_interval": "1h"}
# Growth in proportion gives 1, and growth with the square 8. A large host also misses more caches.
PROPORTIONAL = 1.5
# As in /proc/slabinfo. Each open sysfs file keeps its own, but we measure many opens of one file.
INODE_AND_DENTRY_BYTES = 576 + 192
Cost = namedtuple("Cost", "cpu_s wakeups reads")
missed = []


def goal(text, ratio, limit, at_least=False):
    met = ratio >= limit if at_least else ratio <= limit
    print(f"  => {text}: {ratio:.2f}, goal {'at least' if at_least else 'at most'} {limit}: "
          f"{'met' if met else 'MISSED'}")
    missed.extend([text] * (not met))


def walk_command(host, repetitions=10):
    return ["snmpbulkwalk", "-v2c", "-c", "public", "-On", "-t20", "-r0", f"-Cr{repetitions}",
            f"udp:{host.snmpd.address}", format_oid(rigs.MIB.root)]


def walk(host, repetitions=10):
    """The number of varbinds."""
    return subprocess.run(walk_command(host, repetitions), env={**os.environ, **host.snmpd.env},
                          check=True, capture_output=True).stdout.count(b"\n")


def time_refresh(host, values):
    """The CPU for each value of one refresh, and the seconds that a request waits for it."""
    start, cpu, calls = time.monotonic(), cpu_s(host.agent), rigs.reads(host.agent)
    host.get("rdmaHealth")
    seconds = time.monotonic() - start
    rigs.wait_idle(host.agent)  # what is read after the answer counts too
    assert rigs.reads(host.agent) - calls >= values, "that was no whole refresh"
    return (cpu_s(host.agent) - cpu) / values, seconds


def count_values(tree):
    files = tree.path(tree.ports()[0]).glob("*counters/*")
    return len(tree.ports()) * (sum(file.name != "lifespan" for file in files) + LINK_FILES)


def refresh(trees):
    """One refresh or scrape after a pause: CPU for each value read, and the time that it takes"""
    for ports in COMPARED:
        tree = trees[ports]
        values, ours, theirs = count_values(tree), [], []
        with agent(tree, **ON_REQUEST) as host, NodeExporter(tree) as peer:
            peer_values = peer.scrape()
            rigs.wait_idle(host.agent)
            for _ in range(11):
                time.sleep(PAUSE_S)
                theirs.append(cpu_for(lambda: (peer.scrape(), rigs.wait_idle(peer)), peer))
                time.sleep(PAUSE_S)
                ours.append(time_refresh(host, values))
        cpu, seconds = map(median, zip(*ours))
        peer_cpu = median(theirs) / peer_values
        print(f"  {ports:5} ports: {cpu * 1e6:5.2f} us x {values} values, node_exporter "
              f"{peer_cpu * 1e6:5.2f} us x {peer_values}; snmpget takes {seconds * 1e3:.0f} ms")
        goal(f"times less CPU at {ports} ports", peer_cpu / cpu, 3, at_least=True)


def growth(trees):
    """A port's cost on a large host over a small one: polls back to back, no files held"""
    cpu, megabytes = {}, {}
    for ports, tree in trees.items():
        with agent(tree, descriptor_budget=0, **ON_REQUEST) as host:
            rigs.wait_idle(host.agent)
            values = count_values(tree)
            cpu[ports] = median(time_refresh(host, values)[0] for _ in range(7))
            megabytes[ports] = rigs.resident_mb(host.agent)
        print(f"  {ports:5} ports: {cpu[ports] * 1e6:5.2f} us a value, {megabytes[ports]:.1f} MB")
    small, large = ((megabytes[b] - megabytes[a]) / (b - a) for a, b in zip(SIZES, SIZES[1:]))
    goal("CPU for a value, 1024 ports over 128", cpu[1024] / cpu[128], PROPORTIONAL)
    goal("memory for a further port, above 128 over below", large / small, PROPORTIONAL)


def raise_alarms(host):
    """A link that is down and flapping, a threshold alarm, and a hold-down, each for an hour."""
    down, noisy, waiting = host.tree.ports()[:3]
    host.tree.link_down(down)
    host.tree.add(noisy, "counters/symbol_error", 200)
    host.tree.set_state(waiting, "init")
    expected = {("link", down), ("flap", down), ("threshold", noisy)}
    wait_equal(lambda: set(host.alarms()), expected)
    host.expect_port(waiting, State="init")


def watching(trees):
    """Five minutes unpolled, 8 ports, beside node_exporter scraped every 15 s"""
    minutes = 5  # so that one reading of identities is among them
    broken = rigs.make_tree(trees[8].root.parent / "broken", 8)
    with (agent(trees[8]) as host, agent(broken, flap="1/1h", hold_down="1h") as alarmed,
          NodeExporter(trees[8]) as peer):
        raise_alarms(alarmed)
        time.sleep(5)
        subjects = {"all well": host.agent, "with alarms": alarmed.agent, "node_exporter": peer}

        def totals():
            return {name: (cpu_s(process), rigs.wakeups(process), rigs.reads(process))
                    for name, process in subjects.items()}

        start, before = time.monotonic(), totals()
        for scrape in range(1, minutes * 4 + 1):
            peer.scrape()
            time.sleep(start + 15 * scrape - time.monotonic())
        costs = {name: Cost(*((now - then) / minutes for now, then in zip(after, before[name])))
                 for name, after in totals().items()}
    for name, cost in costs.items():
        print(f"  {name:>13}: {cost.cpu_s * 1e3:.1f} ms of CPU and {cost.wakeups:.0f} wake-ups "
              "a minute")
    for name in "all well", "with alarms":
        goal(f"CPU over node_exporter's, {name}",
             costs[name].cpu_s / costs["node_exporter"].cpu_s, 1)
    goal("read calls of any kind for a port and minute", costs["all well"].reads / 8, 450)


def pinned_bytes():
    """Kernel memory behind one descriptor of the real sysfs, once it has been read."""
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    count = min(8000, limit - 100)  # a few would fit into slabs that are there already
    before = rigs.proc_number("/proc/meminfo", "Slab")
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(open("/sys/class/net/lo/mtu", "rb", buffering=0)).read()
        grown = (rigs.proc_number("/proc/meminfo", "Slab") - before) * 1024 / count
    return grown + INODE_AND_DENTRY_BYTES


def memory(trees):
    """Resident and pinned memory after some polls, and the CPU of agent plus snmpd for a poll"""
    each = pinned_bytes()
    print(f"  a held file of the kernel's sysfs pins {each / 1e3:.1f} kB")
    for ports, tree in trees.items():
        with agent(tree) as host, NodeExporter(tree) as peer:
            polls, scrapes = [], []
            for _ in range(7 if ports in COMPARED else 1):
                time.sleep(PAUSE_S)
                polls.append(cpu_for(lambda: walk(host), host.agent, host.snmpd))
                scrapes.append(cpu_for(peer.scrape, peer))
            resident, theirs = rigs.resident_mb(host.agent), rigs.resident_mb(peer)
            held = rigs.held_files(host.agent, tree)
            pinned = held * each / 1e6
        print(f"  {ports:5} ports: {resident:.1f} MB and {pinned:.1f} MB for {held} held files, "
              f"node_exporter {theirs:.1f} MB; a walk {median(polls) * 1e3:.0f} ms, a scrape "
              f"{median(scrapes) * 1e3:.1f} ms")
        if ports in COMPARED:
            goal(f"over node_exporter's at {ports} ports", (resident + pinned) / theirs, 0.75)


def time_walk(host, repetitions):
    """The agent's CPU for a walk that finds the snapshot expired."""
    time.sleep(PAUSE_S)
    calls = rigs.reads(host.agent)
    cpu = cpu_for(lambda: (walk(host, repetitions), rigs.wait_idle(host.agent)), host.agent)
    assert rigs.reads(host.agent) - calls >= count_values(host.tree), "that was no whole refresh"
    return cpu


def listening(trees):
    """A whole walk with listen, its refresh included, beside a scrape: CPU for each value"""
    for ports in COMPARED:
        with (agent(trees[ports], mode="listen", link_interval="1h", sample_interval="1h") as host,
              NodeExporter(trees[ports]) as peer):
            values, peer_values, rounds = walk(host), peer.scrape(), []
            for _ in range(9):
                time.sleep(PAUSE_S)
                scrape = cpu_for(lambda: (peer.scrape(), rigs.wait_idle(peer)), peer)
                rounds.append([scrape, *(time_walk(host, count) for count in REPETITIONS)])
            resident = rigs.resident_mb(host.agent)
        scrape, *walks = map(median, zip(*rounds))
        print(f"  {ports:5} ports: {values} values, {resident:.1f} MB resident; node_exporter "
              f"{scrape * 1e3:.1f} ms for {peer_values}")
        for count, cpu in zip(REPETITIONS, walks):
            goal(f"{cpu * 1e3:.1f} ms at {count} values a packet; times less at {ports} ports",
                 scrape / peer_values * values / cpu, 3, at_least=True)


def varbinds(trees):
    """Agent CPU for each varbind of a walk, beside an empty handler with as many"""
    for ports, tree in trees.items():
        with agent(tree, lifespan="1h", link_interval="1h", sample_interval="1h") as host:
            count = walk(host)
            with rigs.empty_subagent(count) as empty:
                assert walk(empty) == count
                pairs = [[cpu_for(lambda: walk(one), one.agent) / count for one in (host, empty)]
                         for _ in range({8: 61, 128: 11, 1024: 3}[ports])]
        print(f"  {ports:5} ports: {median(pair[0] for pair in pairs) * 1e6:.1f} us, "
              f"empty {median(pair[1] for pair in pairs) * 1e6:.1f}")
        goal(f"over the empty handler at {ports} ports", median(a / b for a, b in pairs), 1.15)


def waiting(trees):
    """The share of a long walk that is spent waiting: every answer that took over 5 ms"""
    with agent(trees[1024]) as host:
        count = walk(host)
        time.sleep(1.1)
        start = last = time.monotonic()
        gaps = []
        with subprocess.Popen(["stdbuf", "-oL", *walk_command(host)], stdout=subprocess.PIPE,
                              env={**os.environ, **host.snmpd.env}) as walker:
            for _ in walker.stdout:
                gaps.append(time.monotonic() - last)
                last += gaps[-1]
    assert walker.returncode == 0 and len(gaps) >= count, "that was no whole walk"
    waited = sum(gap for gap in gaps if gap > 0.005)
    print(f"   1024 ports: {waited:.2f} s of {last - start:.2f} s")
    goal("share of the walk", waited / (last - start), 0.2)


def pull_links(host, receiver, ports):
    """Seconds from each pull to its trap."""
    pulled, delays = {}, []

    def receive():
        while len(delays) < len(ports):
            packet = receiver.recv(65536)
            now = time.monotonic()
            delays.extend(now - at for port, at in list(pulled.items()) if port.encode() in packet)

    listener = threading.Thread(target=receive)
    listener.start()
    pauses = random.Random(1)
    for port in ports:
        time.sleep(pauses.uniform(0, 0.3))
        pulled[port] = time.monotonic()
        host.tree.link_down(port)
    listener.join()
    for port in ports:
        host.tree.link_up(port)
    assert len(delays) == len(ports), "a trap was lost"
    return sorted(delays)


def traps(trees):
    """From a link going down to its trap at the receiver, during walks, link-interval 1s"""
    for size in 128, 1024:
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(30)
            with agent(trees[size], f"127.0.0.1:{receiver.getsockname()[1]}",
                       notify_limit="off") as host:
                done = threading.Event()

                def keep_walking():
                    while not done.is_set():
                        walk(host)

                walker = threading.Thread(target=keep_walking)
                walker.start()
                try:
                    delays = pull_links(host, receiver, host.tree.ports()[:128])
                finally:
                    done.set()
                    walker.join()
        p99 = delays[len(delays) * 99 // 100]
        print(f"  {size:5} ports: median {median(delays):.3f} s, worst {delays[-1]:.3f} s")
        goal(f"99th percentile in seconds at {size} ports", p99, 1.2)


def main():
    known = {run.__name__: run for run in
             (refresh, growth, watching, memory, listening, varbinds, waiting, traps, roce)}
    if unknown := set(sys.argv[1:]) - set(known):
        print(f"there is no {unknown.pop()}; choose from {', '.join(known)}", file=sys.stderr)
        return 2
    sys.stdout.reconfigure(line_buffering=True)
    # In memory, as sysfs is. From a disk, files that are seldom read leave the page cache.
    with tempfile.TemporaryDirectory(prefix="rdma-snmp-bench-", dir="/dev/shm") as folder:
        trees = {ports: rigs.make_tree(Path(folder), ports) for ports in SIZES}
        time.sleep(2)  # the agent lists a folder anew for as long as it has just been changed
        for name in sys.argv[1:] or known:
            print(known[name].__doc__)
            known[name](trees)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
