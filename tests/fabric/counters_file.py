"""The file that rdma-fabric --live --counters --save writes, for a FatTree on simulated time."""

import time

NAMES = """port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets port_xmit_wait
    symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
    port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors
    port_rcv_constraint_errors local_link_integrity_errors excessive_buffer_overrun_errors
    VL15_dropped""".split()


class Counters:
    def __init__(self, tree):
        self.switches = sorted(tree.switches, key=lambda switch: switch.guid)
        self.time_s = int(time.time()) - 7 * 86400
        self.manager, self.activity, self.activity_step = 0x11, 0, 30
        self.values = {}  # (switch, port) -> {counter: number, or "65535+" or "-"}
        self.silent = set()  # of switches' names
        self.without_link = set()  # of (switch, port)

    def set(self, switch, port, **values):
        assert set(values) <= set(NAMES)
        self.values.setdefault((switch, port), {}).update(values)

    def sweep(self, after_s=300):
        """The text of the next sweep."""
        self.time_s += after_s
        self.activity += self.activity_step
        lines = ["# rdma-fabric counters version 1",
                 f"time {self.time_s * 1000} manager {self.manager:#x} activity {self.activity}"]
        for switch in self.switches:
            lines.append(f"switch {switch.guid:#x}")
            for port in range(1, len(switch.cables) + 1):
                values = self.values.get((switch.name, port), {})
                row = " ".join(str(values.get(name, 0)) for name in NAMES)
                if (switch.name, port) not in self.without_link:
                    lines.append(f"{port} " + ("silent" if switch.name in self.silent
                                               else f"0 {row}"))
        return "\n".join([*lines, "end\n"])
