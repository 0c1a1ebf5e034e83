#!/usr/bin/python3
"""A sweep of the switches' counters beside ibqueryerrors, on the same fabric in ibsim.

Times are wall seconds, since both mostly wait for answers. The exit status is 1 if the target is
missed.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "fabric"))

import simulator  # noqa: E402
from fattree import FatTree  # noqa: E402

PROGRAM = Path(os.environ.get("BUILD_DIR") or HERE.parents[1] / "build").resolve() / "rdma-fabric"
RUNS = 5
PEER = "ibqueryerrors", "--skip-sl", "--counters", "--switch"


def timed(simulated, *argv):
    start = time.monotonic()
    done = simulated.run(*argv)
    assert done.returncode == 0, done.stderr
    return time.monotonic() - start, done.stdout


def one_round(simulated, ports):
    peer_s, output = timed(simulated, *PEER)
    assert output.count("PortXmitData") >= ports
    discovery_s, _ = timed(simulated, "ibnetdiscover")
    whole_s, _ = timed(simulated, PROGRAM, "--live", "--counters", "--save", "saved")
    # The second word of a port's line is when it was read, in ms since the sweep began.
    times = [int(line.split()[1]) for line in
             (simulated.folder / "saved/counters").read_text().splitlines() if line[0].isdigit()]
    assert len(times) == ports
    return peer_s, max(times) / 1000, discovery_s + max(times) / 1000, whole_s


def main():
    if simulator.missing():
        sys.exit(f"install {simulator.missing()}")
    tree = FatTree(leaves=36, hosts=18, uplinks=18)
    ports = sum(len(switch.cables) for switch in tree.switches)
    with tempfile.TemporaryDirectory(prefix="rdma-fabric-bench-") as folder, \
            simulator.Simulator(Path(folder), tree) as simulated, simulated.manager():
        rounds = [one_round(simulated, ports) for _ in range(RUNS)]
    peer_s, *ours = map(statistics.median, zip(*rounds))
    print(f"Counters of {ports} ports on {len(tree.switches)} switches, in ibsim")
    print(f"  {' '.join(PEER):50} {peer_s:6.3f} s")
    for name, seconds in zip(("a sweep", "a sweep and a discovery, which the peer's time has",
                              "the timer's command, with the routes and the files"), ours):
        print(f"  {name:50} {seconds:6.3f} s  {seconds / peer_s:.2f} of its time")
    met = ours[1] <= peer_s
    print(f"  a sweep and a discovery are no slower: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
