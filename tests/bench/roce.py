"""The cost of ethtool's counters, for agent.py."""

import time

import rigs
from harness.agent import QUICK
from harness.ethtool_standin import EthtoolStandin, mlx5_names

PORTS, NAMES, SECONDS = 8, 750, 60


def roce(trees):
    """A minute unpolled, 8 RoCE ports with 750 ethtool counters each, beside the same without"""
    tree = rigs.make_tree(trees[PORTS].root.parent / "roce", PORTS)
    for port in tree.ports():
        tree.write(port, "link_layer", "Ethernet")
    names = mlx5_names()
    names += [f"rx{queue}_packets" for queue in range(NAMES - len(names))]
    with rigs.quiet_host() as host, rigs.agent(tree) as without:
        host.tree = tree
        standin = EthtoolStandin(host)
        for netdev in (tree.root / "class/net").iterdir():
            standin.netdev(netdev.name, dict.fromkeys(names, 1)).set(fec="0 0")
        host.start(**{**dict.fromkeys(QUICK), "sysfs": tree.root})
        time.sleep(5)
        assert len(host.table("rdmaNetdevTable")) == PORTS

        def totals():
            return (rigs.cpu_s(host.agent) - standin.cpu_s(), rigs.cpu_s(without.agent),
                    rigs.wakeups(host.agent), rigs.wakeups(without.agent))

        before = totals()
        time.sleep(SECONDS)
        cpu, plain_cpu, wakeups, plain_wakeups = (b - a for a, b in zip(before, totals()))
    print(f"  {cpu * 1e3:.1f} ms of CPU and {wakeups} wake-ups, the drivers' own work left out; "
          f"without ethtool {plain_cpu * 1e3:.1f} ms and {plain_wakeups}: "
          f"{cpu / plain_cpu:.2f} times")
