"""Fat trees for tests and benchmarks: as ibsim's input, or as dumps with d-mod-k routes."""

FIRST_GUIDS = {"node": 0x0002C90300100000, "leaf": 0x0002C90300200000,
               "agg": 0x0002C90300300000, "spine": 0x0002C90300400000}


class Node:
    def __init__(self, role, index):
        self.is_host = role == "node"
        self.name = f"node{index + 1:04d} mlx5_0" if self.is_host else f"{role}{index + 1:03d}"
        self.guid = FIRST_GUIDS[role] + 16 * (index + 1)
        self.id = f'"{"H" if self.is_host else "S"}-{self.guid:016x}"'
        self.lid = 0
        self.cables = []  # (peer, its port, rate); the position + 1 is our port
        self.below = range(index, index + 1)  # the hosts under it
        self.down_ports = 0
        self.stride = 1  # of the hosts that take the same uplink


def connect(lower, upper, rate="4xEDR"):
    lower.cables.append((upper, len(upper.cables) + 1, rate))
    upper.cables.append((lower, len(lower.cables), rate))
    first = upper.below.start if upper.down_ports else lower.below.start
    upper.below = range(first, lower.below.stop)
    upper.down_ports += 1


class FatTree:
    """Pods of leaves under `uplinks` switches each; with `cores`, those have that many uplinks."""

    def __init__(self, leaves, hosts, uplinks, pods=1, cores=0, uplink_rate="4xEDR"):
        def row(role, count):
            return [Node(role, index) for index in range(count)]

        self.hosts = row("node", pods * leaves * hosts)
        bottom = row("leaf", pods * leaves)
        middle = row("agg" if cores else "spine", pods * uplinks)
        top = row("spine", uplinks * cores)
        for index, host in enumerate(self.hosts):
            connect(host, bottom[index // hosts])
        for index, leaf in enumerate(bottom):
            for uplink in range(uplinks):
                connect(leaf, middle[index // leaves * uplinks + uplink], uplink_rate)
        for index, switch in enumerate(middle):
            switch.stride = uplinks
            for core in range(cores):
                connect(switch, top[index % uplinks * cores + core])
        self.switches = bottom + middle + top
        self.nodes = self.hosts + self.switches
        for lid, node in enumerate(self.nodes, 1):
            node.lid = lid

    def ibsim_net(self):
        """The tools attach to the first host."""
        lines = []
        for node in self.nodes:
            keyword, key = ("Hca", "caguid") if node.is_host else ("Switch", "switchguid")
            lines += [f"sysimgguid={node.guid:#x}", f"{key}={node.guid:#x}",
                      f'{keyword}\t{len(node.cables)} "{node.name}"']
            own = 'lid 0 lmc 0 "" ' if node.is_host else ""  # ibsim takes the rate from a comment
            lines += [f'[{port}]\t"{peer.name}"[{peer_port}]\t# {own}lid 0 {rate}'
                      for port, (peer, peer_port, rate) in enumerate(node.cables, 1)]
            lines.append("")
        return "\n".join(lines) + "\n"

    def topology_lines(self):
        for node in self.nodes:
            address = f"lid {node.lid} lmc 0"
            if node.is_host:
                yield f'\nCa\t1 {node.id}\t\t# "{node.name}"\n'
            else:
                yield (f'\nSwitch\t{len(node.cables)} {node.id}\t\t# "{node.name}" '
                       f'base port 0 {address}\n')
            for port, (peer, peer_port, rate) in enumerate(node.cables, 1):
                guid, own = (f"({node.guid + 1:x})", address + " ") if node.is_host else ("", "")
                yield (f'[{port}]{guid}\t{peer.id}[{peer_port}]\t\t# {own}"{peer.name}" '
                       f'lid {peer.lid} {rate}\n')

    def table(self, switch):
        """A switch's ports by LID. It has no routes to other switches."""
        uplinks = len(switch.cables) - switch.down_ports
        hosts = len(self.hosts)
        period = bytes(switch.down_ports + 1 + uplink
                       for uplink in range(uplinks) for _ in range(switch.stride)) or b"\xff"
        ports = bytearray((period * (hosts // len(period) + 1))[:hosts])
        ports[switch.below.start:switch.below.stop] = b"".join(
            bytes([port + 1]) * (len(switch.below) // switch.down_ports)
            for port in range(switch.down_ports))
        table = bytearray(b"\xff" + ports + b"\xff" * len(self.switches))
        table[switch.lid] = 0
        return table

    def routes_lines(self):
        """In rdma-fabric's own format, since the others take gigabytes for a large tree."""
        yield "# rdma-fabric routes version 1 id 1\n"
        for switch in self.switches:
            table = self.table(switch)
            yield f"switch {switch.guid:#018x}\n"
            for lid in range(0, len(table), 64):
                yield f"{lid:#06x}: {table[lid:lid + 64].hex()}\n"
        yield "end\n"

    def write(self, folder):
        """Return the paths of the topology and the routes."""
        folder.mkdir(exist_ok=True)
        for name, lines in ("topology", self.topology_lines()), ("routes", self.routes_lines()):
            with open(folder / name, "w") as file:
                file.writelines(lines)
        return folder / "topology", folder / "routes"
