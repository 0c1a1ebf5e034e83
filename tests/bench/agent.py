#!/usr/bin/python3
"""rdma-snmpd beside node_exporter, on the same trees in one run. Name measurements to run only
those. The exit status is 1 if a goal is missed. docs/performance.md explains the figures.
"""

import contextlib
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

import rigs  # noqa: E402
from harness.mib import format_oid  # noqa: E402
from rigs import NodeExporter, agent, cpu_for, cpu_s  # noqa: E402

SIZES = 8, 128, 1024
LINK_FILES = 5
missed = []


def goal(text, ratio, limit, at_least=False):
    met = ratio >= limit if at_least else ratio <= limit
    print(f"  => {text}: {ratio:.2f}, goal {'at least' if at_least else 'at most'} {limit}: "
          f"{'met' if met else 'MISSED'}")
    missed.extend([text] * (not met))


def walk_command(host, tool="snmpbulkwalk"):
    return [tool, "-v2c", "-c", "public", "-On", "-t20", "-r0", f"udp:{host.snmpd.address}",
            format_oid(rigs.MIB.root)]


def walk(host):
    """The number of varbinds."""
    return subprocess.run(walk_command(host), env={**os.environ, **host.snmpd.env}, check=True,
                          capture_output=True).stdout.count(b"\n")


def refresh(trees):
    """One refresh or scrape: CPU for each value read, and the time that it takes"""
    ratios = {}
    for ports, tree in trees.items():
        files = tree.path(tree.ports()[0]).glob("*counters/*")
        values = ports * (sum(file.name != "lifespan" for file in files) + LINK_FILES)
        ours, theirs, seconds = [], [], []
        with agent(tree, lifespan="100ms", link_interval="1h", sample_interval="1h") as host, \
                NodeExporter(tree) as peer:
            peer_values = peer.scrape()
            rigs.wait_idle(host.agent)
            for _ in range(41 if ports < 1024 else 7):
                theirs.append(cpu_for(peer.scrape, peer) / peer_values)
                start, cpu, calls = time.monotonic(), cpu_s(host.agent), rigs.reads(host.agent)
                host.get("rdmaHealth")
                seconds.append(time.monotonic() - start)
                rigs.wait_idle(host.agent)  # what is read after the answer counts too
                ours.append((cpu_s(host.agent) - cpu) / values)
                assert rigs.reads(host.agent) - calls >= values, "that was no whole refresh"
        ratios[ports] = median(theirs) / median(ours)
        print(f"  {ports:5} ports: {median(ours) * 1e6:5.2f} us x {values} values, node_exporter "
              f"{median(theirs) * 1e6:5.2f} us x {peer_values}; "
              f"snmpget takes {median(seconds) * 1e3:.0f} ms")
    goal("times less CPU at 128 ports", ratios[128], 8, at_least=True)


def watching(trees):
    """Two minutes unpolled, 8 ports, beside node_exporter scraped every 15 s"""
    with agent(trees[8]) as host, NodeExporter(trees[8]) as peer:
        time.sleep(5)

        def totals():
            return (cpu_s(host.agent), cpu_s(peer), rigs.wakeups(host.agent), rigs.wakeups(peer),
                    rigs.reads(host.agent))

        start, before = time.monotonic(), totals()
        for scrape in range(1, 9):
            peer.scrape()
            time.sleep(start + 15 * scrape - time.monotonic())
        ours, theirs, our_wakeups, their_wakeups, calls = (
            (now - then) / 2 for now, then in zip(totals(), before))
    print(f"  {ours * 1e3:.1f} ms of CPU and {our_wakeups:.0f} wake-ups a minute, node_exporter "
          f"{theirs * 1e3:.1f} and {their_wakeups:.0f}")
    goal("CPU over node_exporter's", ours / theirs, 1)
    goal("read calls of any kind for a port and minute", calls / 8, 450)


def pinned_bytes():
    """Kernel memory behind one descriptor of the real sysfs, once it has been read."""
    count = 900
    before = rigs.proc_number("/proc/meminfo", "Slab")
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(open("/sys/class/net/lo/mtu", "rb", buffering=0)).read()
        return (rigs.proc_number("/proc/meminfo", "Slab") - before) * 1024 / count


def memory(trees):
    """Resident memory after ten polls, and the CPU of agent plus snmpd for a whole poll"""
    each = pinned_bytes()
    for ports, tree in trees.items():
        with agent(tree) as host, NodeExporter(tree) as peer:
            polls, scrapes = [], []
            for _ in range(10 if ports < 1024 else 2):
                time.sleep(1.1)
                polls.append(cpu_for(lambda: walk(host), host.agent, host.snmpd))
                scrapes.append(cpu_for(peer.scrape, peer))
            ours, theirs = rigs.resident_mb(host.agent), rigs.resident_mb(peer)
            held = rigs.descriptors(host.agent)
            print(f"  {ports:5} ports: {ours:.1f} MB, node_exporter {theirs:.1f}; {held} "
                  f"descriptors would pin {held * each / 1e6:.1f} MB on a real sysfs")
            print(f"               a walk of {walk(host)} values {median(polls) * 1e3:.0f} ms, a "
                  f"scrape of {peer.scrape()} {median(scrapes) * 1e3:.1f} ms")
        if ports < 1024:
            goal(f"memory over node_exporter's at {ports} ports", ours / theirs, 0.65)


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
        time.sleep(1.1)
        start = last = time.monotonic()
        waited = 0
        with subprocess.Popen(["stdbuf", "-oL", *walk_command(host)], stdout=subprocess.PIPE,
                              env={**os.environ, **host.snmpd.env}) as walker:
            for _ in walker.stdout:
                gap, last = time.monotonic() - last, time.monotonic()
                waited += gap * (gap > 0.005)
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
    measurements = refresh, watching, memory, varbinds, waiting, traps
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="rdma-snmp-bench-") as folder:
        trees = {ports: rigs.make_tree(Path(folder), ports) for ports in SIZES}
        time.sleep(2)  # the agent lists a folder anew for as long as it has just been changed
        for measurement in measurements:
            if measurement.__name__ in sys.argv[1:] or not sys.argv[1:]:
                print(measurement.__doc__)
                measurement(trees)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
