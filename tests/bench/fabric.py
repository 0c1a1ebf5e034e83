#!/usr/bin/python3
"""rdma-fabric beside libibdm on the same 2,000-host files, and its growth up to 20,000 hosts.

Times are CPU seconds, loading included. The exit status is 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "fabric"))

import simulator  # noqa: E402
from fattree import FatTree  # noqa: E402

PROGRAM = Path(os.environ.get("BUILD_DIR") or HERE.parents[1] / "build").resolve() / "rdma-fabric"
RUNS = 3


def measure(folder, *argv, runs=RUNS):
    """The median CPU seconds, the peak MiB and the output."""
    seconds, mib = [], 0
    for _ in range(runs):
        # A child of Python would start with Python's memory as its peak.
        done = subprocess.run(["time", "-o", folder / "usage", "-f", "%U %S %M", *argv],
                              stdout=subprocess.PIPE, text=True, check=True)
        user, system, kib = map(float, (folder / "usage").read_text().split())
        seconds.append(user + system)
        mib = max(mib, kib / 1024)
    return statistics.median(seconds), mib, done.stdout


def verdict(text, met):
    print(f"  {text}: {'met' if met else 'MISSED'}")
    return met


def beside_ibdm(folder):
    peer = folder / "ibdm_shift"
    subprocess.run(["g++", "-O2", "-w", "-o", peer, HERE / "ibdm_shift.cc", "-libdmcom"],
                   check=True)
    tree = FatTree(pods=20, leaves=10, hosts=10, uplinks=10, cores=10)
    with simulator.Simulator(folder, tree) as simulated:
        simulated.route()
    files = folder / "opensm-subnet.lst", folder / "opensm.fdbs"
    pairs = len(tree.hosts) * (len(tree.hosts) - 1)

    print("Shift pattern in LID order: 2,000 hosts, 500 switches, routed by OpenSM")
    peer_s, peer_mib, output = measure(folder, peer, *files, runs=1)
    assert str(pairs) in output, output
    print(f"  {'libibdm':20} {peer_s:6.2f} s {peer_mib:6.1f} MiB")
    results = []
    for extra in [], ["--fair"]:
        seconds, mib, output = measure(folder, PROGRAM, "--topology", files[0], "--routes",
                                       files[1], "--pattern", "shift", "--order", "lid", "--json",
                                       *extra)
        assert json.loads(output)["outcomes"] == {"ok": pairs}
        print(f"  {' '.join(['rdma-fabric', *extra]):20} {seconds:6.2f} s {mib:6.1f} MiB"
              f"  {peer_s / seconds:.0f} times as fast")
        results.append((peer_s / seconds, mib))
    return [verdict("at least 70 times as fast", results[0][0] >= 70),
            verdict("in no more memory", results[0][1] <= peer_mib),
            verdict("with --fair, at least 5 times", results[1][0] >= 5)]


def growth(folder):
    print("All-pairs route load on generated trees of three levels, from saved files")
    print("   hosts switches      pairs  CPU s    MiB  ns/(switch x LID)  ns/pair")
    costs = []
    # The last has the hosts of the one before on far fewer switches: pairs alone cost nothing.
    for shape in (dict(pods=12, leaves=20, hosts=20, uplinks=20, cores=20),
                  dict(pods=25, leaves=20, hosts=20, uplinks=20, cores=20),
                  dict(pods=50, leaves=20, hosts=20, uplinks=20, cores=20),
                  dict(pods=25, leaves=10, hosts=80, uplinks=20, cores=2)):
        tree = FatTree(**shape)
        topology, routes = tree.write(folder)
        seconds, mib, output = measure(folder, PROGRAM, "--topology", topology, "--routes", routes)
        hosts, switches = len(tree.hosts), len(tree.switches)
        pairs = hosts * (hosts - 1)
        assert f"ok {pairs} " in " ".join(output.split())
        costs.append((seconds * 1e9 / (switches * len(tree.nodes)), mib))
        print(f"  {hosts:6} {switches:8} {pairs:10} {seconds:6.2f} {mib:6.1f} {costs[-1][0]:18.1f}"
              f" {seconds * 1e9 / pairs:8.1f}")
    each = [cost for cost, _ in costs]
    return [verdict("the time for a switch and a LID stays within a factor of 2",
                    max(each) <= 2 * min(each)),
            verdict("under 512 MiB", max(mib for _, mib in costs) < 512)]


def main():
    if simulator.missing() or not Path("/usr/include/ibdm").is_dir():
        sys.exit("install the packages of the group \"bench\" in scripts/packages")
    with tempfile.TemporaryDirectory(prefix="rdma-fabric-bench-") as folder:
        return 0 if all(beside_ibdm(Path(folder)) + growth(Path(folder))) else 1


if __name__ == "__main__":
    sys.exit(main())
