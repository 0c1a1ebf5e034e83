"""What the tests of every NOC tool need."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import urllib.request
from pathlib import Path

from harness import Process, card, checkout, wait_equal
from harness.ethtool_standin import EthtoolStandin, mlx5_names
from harness.process import NOBODY, Port

BUILT = checkout.BUILD / "mibs/integrations"
SOURCE = checkout.SOURCE / "mibs/integrations"
FABRICS = checkout.SOURCE / "fixtures/fabric"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, document=None):
    """The body of a GET, or of a POST of JSON. Empty while the server isn't up."""
    request = urllib.request.Request(url, document and json.dumps(document).encode(),
                                     {"Content-Type": "application/json"})
    try:
        with DIRECT.open(request, timeout=120) as response:
            return response.read().decode()
    except OSError:
        return ""


def built_with(name, paths):
    """A built file's text, with each word that ends in a key of `paths` replaced by its value."""
    text = (BUILT / name).read_text()
    for ending, path in paths.items():
        text, count = re.subn(rf"\S*{re.escape(ending)}(?!\S)", lambda _: str(path), text)
        assert count, f"{name} has no path that ends in {ending}"
    return text


class Fabric:
    """Has a host's agent analyse a fabric of 16 hosts."""

    def __init__(self, host):
        self.host = host
        self.topology = host.folder / "topology"
        self._use("16-hosts")
        # The checkout's own file may be old enough to raise an alert.
        routes = shutil.copy(FABRICS / "16-hosts/opensm-lfts.dump", host.folder / "routes")
        host.agent.configure(fabric_topology=self.topology, fabric_routes=routes)

    def _use(self, case):
        card.put(self.topology, (FABRICS / case / "ibnetdiscover.txt").read_text())

    def wait_analysed(self):
        wait_equal(lambda: self.host.get("rdmaFabricStatus"), "upToDate")

    def pull_cable(self):
        """Return the alarm's text."""
        self._use("16-hosts-stale-routes")
        return self.host.trapd.wait("rdmaFabricFault")["rdmaEventText"]

    def slow_cable(self):
        """Return the alarm's text."""
        ends = r'("S-0002c90300400010"\[4]|"S-0002c90300200040"\[5])'  # spine001 and leaf004
        slow = re.sub(f"({ends}.*)4xEDR", r"\g<1>1xEDR", self.topology.read_text())
        card.put(self.topology, slow)
        return self.host.trapd.wait("rdmaFabricCableFault")["rdmaEventText"]

    def mend(self):
        self._use("16-hosts")


def equip(host):
    """Unpacks cards that have rows in every table of ports and devices. Returns a card's PCI
    function, and the netdev of the port bnxt_re0/1."""
    host.tree.unpack("mlx5")
    host.tree.unpack("bnxt_re")
    netdev = EthtoolStandin(host).netdev("ens2f0", dict.fromkeys(mlx5_names(), 0))
    return card.equip(host.tree, "mlx5_2"), netdev


class Noc(contextlib.ExitStack):
    """A folder that unprivileged servers can write, and those servers."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="rdma-snmp-noc-", dir="/tmp"))
        self.callback(shutil.rmtree, self.folder, ignore_errors=True)
        if os.geteuid() == 0:
            os.chown(self.folder, NOBODY, NOBODY)
        return super().__enter__()

    def port(self):
        port = Port()
        self.callback(port.release)
        return port

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, name, *argv, env=None, unprivileged=False):
        process = Process(self.folder / f"{name}.log")
        self.callback(lambda: print(f"--- {name}\n{process.log[-3000:]}"))
        self.callback(process.stop)
        process.spawn(argv, env, unprivileged)
        return process

    def start_snmptrapd(self, config, env):
        """Return a receiver for the community "public", and its address."""
        address = self.port()
        path = self.write("snmptrapd.conf", f"authCommunity log,execute public\n{config}")
        process = self.start("snmptrapd", "snmptrapd", "-f", "-Le", "-C", "-c", path, "-X", "-n",
                             f"udp:{address}", env=env)
        process.wait_log("NET-SNMP version")
        return process, address
