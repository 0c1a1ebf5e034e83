"""A sysfs tree that a test can change under a running agent."""

import contextlib
import functools
import os
import runpy
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

from .checkout import SOURCE
from .process import checked

STATES = {"down": "1: DOWN", "init": "2: INIT", "armed": "3: ARMED", "active": "4: ACTIVE"}


@functools.cache
def _unpacker():
    """In this process, since starting Python takes longer than unpacking most hosts."""
    return runpy.run_path(str(SOURCE / "fixtures/unpack"))["main"]


class Tree:
    """An entity is a device, "mlx5_0", or a port, "mlx5_0/1"."""

    def __init__(self, root):
        self.root = Path(root)
        self.devices = self.root / "class/infiniband"

    def unpack(self, name, copies=None, counters=True):
        """Add a host of fixtures/hosts."""
        flags = [f"--copies={copies}"] if copies else []
        if not counters:
            flags.append("--no-counters")
        with mock.patch("sys.argv", ["unpack", name, str(self.root), *flags]):
            _unpacker()()

    def extract(self, archive, top):
        """Add a capture: the folder `top` of a tarball."""
        checked("tar", "-xf", archive, "-C", self.root, "--strip-components=1", "--no-same-owner",
                top)

    def ports(self):
        return sorted(f"{port.parts[-3]}/{port.name}" for port in self.devices.glob("*/ports/*"))

    def path(self, entity, file=""):
        return self.devices / entity.replace("/", "/ports/") / file

    def read(self, entity, file):
        return self.path(entity, file).read_text().strip()

    def write(self, entity, file, value):
        """Replace a file in one step, as sysfs would. Only bytes get no newline."""
        descriptor, draft = tempfile.mkstemp(dir=self.root)
        with open(descriptor, "wb") as out:
            out.write(value if isinstance(value, bytes) else f"{value}\n".encode())
        os.chmod(draft, 0o644)
        os.replace(draft, self.path(entity, file))

    def add(self, entity, file, amount):
        self.write(entity, file, int(self.read(entity, file)) + amount)

    def set_state(self, port, state):
        self.write(port, "state", STATES[state])

    def link_down(self, port):
        self.write(port, "phys_state", "2: Polling")
        self.set_state(port, "down")

    def link_up(self, port):
        self.write(port, "phys_state", "5: LinkUp")
        self.set_state(port, "active")

    def unplug(self, device):
        self.path(device).rename(self.root / f"unplugged-{device}")

    def plug(self, device):
        (self.root / f"unplugged-{device}").rename(self.path(device))

    def rename(self, device, name):
        """Only the class link changes, so that it takes one step."""
        self.path(device).rename(self.path(name))

    @contextlib.contextmanager
    def traffic(self, rates):
        """Make counters follow the clock: {(port, file): its rise in a second}."""
        bases = {key: int(self.read(*key)) for key in rates}
        start, done = time.monotonic(), threading.Event()

        def count():
            while not done.wait(0.02):
                for key, rate in rates.items():
                    self.write(*key, bases[key] + int(rate * (time.monotonic() - start)))
        thread = threading.Thread(target=count)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
