"""Scripts the netdevs' drivers that tests/ethernet/standin.c plays."""

import os
import time

from .checkout import BUILD
from .process import wait_for

# Extended link states of linux/ethtool.h.
NO_REASON, LOGICAL_MISMATCH, NO_CABLE = -1, 2, 4


def mlx5_names(lossless=(3,)):
    """What mlx5 lists of interest, with PFC on for those priorities."""
    names = ["rx_packets", "link_down_events_phy", "rx_discards_phy", "rx_pcs_symbol_err_phy",
             "rx_corrected_bits_phy", "rx_crc_errors_phy"]
    for priority in range(8):
        names += [f"rx_prio{priority}_{name}"
                  for name in ("discards", "buf_discard", "cong_discard")]
    names += [f"{way}_prio{priority}_{name}" for priority in lossless for way in ("rx", "tx")
              for name in ("pause", "pause_duration")]
    # The space is in the driver's source.
    return names + ["tx_pause_storm_warning_events ", "tx_pause_storm_error_events"]


class Netdev:
    """Each change takes effect in one step."""

    def __init__(self, folder, name, index):
        self.name, self.index = name, index
        self._folder = folder
        self._counters = {}  # name: (base, rise in a second, since)
        self._options = {}

    def _write(self):
        lines = [f"name {self.name}"]
        lines += [f"{key} {'' if value is True else value}"
                  for key, value in self._options.items() if value is not None]
        lines += [f"counter {base} {rise} {since} {name}"
                  for name, (base, rise, since) in self._counters.items()]
        (self._folder / "draft").write_text("\n".join(lines) + "\n")
        os.replace(self._folder / "draft", self._folder / str(self.index))

    def set_list(self, values):
        """Replaces all counters by these, {name: value}."""
        self._counters = {name: (value, 0, 0) for name, value in values.items()}
        self._write()

    def add(self, **amounts):
        for name, amount in amounts.items():
            base, rise, since = self._counters[name]
            self._counters[name] = (base + amount, rise, since)
        self._write()

    def rise(self, **per_second):
        """Makes counters follow the clock from now on; 0 stops one."""
        now = time.monotonic()
        for name, rise in per_second.items():
            base, old_rise, since = self._counters[name]
            # Ahead of what the agent may read before this is written, so that it never falls.
            self._counters[name] = (base + int(old_rise * (now + 0.05 - since)), rise, now)
        self._write()

    def set(self, **options):
        """The other lines of the stand-in's file. None removes one."""
        self._options.update(options)
        self._write()

    def calls(self, command):
        return (self._folder / "calls").read_text().split("\n").count(f"{self.name} {command}")

    def wait_readings(self, count=4):
        """By default, so many that errors from now on count, and earlier ones have been judged."""
        before = self.calls("values")
        wait_for(lambda: self.calls("values") > before + count, f"readings of {self.name}")


class EthtoolStandin:
    def __init__(self, host):
        self.tree = host.tree
        self.folder = host.folder / "ethtool"
        self.folder.mkdir()
        (self.folder / "calls").touch()
        preloaded = host.agent.env.get("LD_PRELOAD", "")
        self.env = {"ETHTOOL_STANDIN": str(self.folder),
                    "LD_PRELOAD": f"{preloaded} {BUILD / 'tests/ethernet/standin.so'}".strip()}
        host.agent.env.update(self.env)

    def netdev(self, name, values, index=None):
        """Gives a driver to that netdev of the tree. `values` is {name: value}."""
        index = index or int((self.tree.root / "class/net" / name / "ifindex").read_text())
        netdev = Netdev(self.folder, name, index)
        netdev.set_list(values)
        return netdev

    def cpu_s(self):
        """What the stand-in itself has cost the agent so far."""
        return sum(map(int, (self.folder / "cpu").read_text().split())) / 1e9
