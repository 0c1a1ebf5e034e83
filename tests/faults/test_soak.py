"""Minutes of hot-plug, reloads, snmpd restarts and walkers must leave nothing behind."""

import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import wait_equal, wait_for

pytestmark = pytest.mark.slow

SOAK_S = float(os.environ.get("SOAK_S", 150))
WALKERS = 8
# Enough events to fill the log table, which is the last thing that may grow.
LOG_ROWS = 256
# The allocator keeps some of what was freed. One lost snapshot a round would be far more.
SLACK_KB = 512
PLUGGED = [f"mlx5_{n}" for n in range(4)]
FLAPPED = [f"mlx5_{n}/1" for n in range(4, 8)]


def usage(host):
    process = Path(f"/proc/{host.agent.pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    return {"threads": int(status["Threads"]), "descriptors": len(os.listdir(process / "fd")),
            "memory_kb": int(status["RssAnon"])}


def resting_usage(host):
    """The least of several looks, since a pass or a save briefly takes more."""
    host.settle()
    looks = [usage(host) for _ in range(30) if not time.sleep(0.1)]
    return {key: min(look[key] for look in looks) for key in looks[0]}


def walk_until(host, done, together):
    """Returns how many walks were whole. The others met a restart of snmpd."""
    whole = 0
    while not done.is_set():
        try:
            together.wait()
        except threading.BrokenBarrierError:
            break
        walk = host.snmpd.tool("snmpbulkwalk", host.mib["rdmaPortTrafficTable"].oid,
                               flags=["-t2", "-Cr50"])
        assert "not increasing" not in walk.stderr
        whole += walk.returncode == 0 and walk.stdout.count("Counter64") >= 5 * 10
        done.wait(0.5)
    return whole


def one_round(host, number):
    """Raises and clears eight alarms."""
    for device in PLUGGED:
        host.tree.unplug(device)
    for port in FLAPPED:
        host.tree.link_down(port)
    wait_equal(lambda: host.get("rdmaAlarmCount"), len(PLUGGED + FLAPPED))
    host.agent.reload(threshold=f"symbol_error {100 + number}/1m warning mlx5_{number % 8}",
                      counter_exclude="roce_" if number % 2 else None)
    if number % 4 == 0:
        host.snmpd.kill()
    for device in PLUGGED:
        host.tree.plug(device)
    for port in FLAPPED:
        host.tree.link_up(port)
    if number % 4 == 0:
        host.snmpd.start()
        host.wait_served()
    wait_equal(lambda: host.get("rdmaAlarmCount"), 0)


def soak(host, finished, pause):
    """Ends on an even round, so that it always leaves the same settings."""
    done, together, rounds = threading.Event(), threading.Barrier(WALKERS), 0
    with ThreadPoolExecutor(WALKERS) as pool:
        walkers = [pool.submit(walk_until, host, done, together) for _ in range(WALKERS)]
        try:
            while not finished() or rounds % 2 == 0:
                one_round(host, rounds)
                rounds += 1
                time.sleep(pause)
        finally:
            done.set()
            together.abort()
    assert all(walker.result() for walker in walkers)
    return rounds


def test_soak(host):
    host.start("mlx5", link_interval="200ms", sample_interval="1s", lifespan="100ms",
               health_disable="flap", notify_limit="off")
    names = host.column("rdmaDeviceName")
    octets = host.column("rdmaPortInOctets")
    soak(host, lambda: host.get("rdmaLastEventSeq") > LOG_ROWS, pause=0)
    before = resting_usage(host)

    end = time.monotonic() + SOAK_S
    rounds = soak(host, lambda: time.monotonic() > end, pause=1)
    after = resting_usage(host)
    print(f"{rounds} rounds; before: {before}; after: {after}")

    assert (after["threads"], after["descriptors"]) == (before["threads"], before["descriptors"])
    # A sanitizer holds freed memory back on purpose, and has its own check for leaks.
    if not re.search(rb"__[at]san_init", host.agent.program.read_bytes()):
        assert after["memory_kb"] <= before["memory_kb"] + SLACK_KB
    assert host.column("rdmaDeviceName") == names
    assert host.column("rdmaPortInOctets") == octets
    assert (host.get("rdmaHealth"), host.get("rdmaEventsDropped")) == ("ok", 0)
    host.tree.link_down("mlx5_bond_0/1")
    wait_for(lambda: host.trapd.received("rdmaPortDown", "mlx5_bond_0/1"), "a last trap")
