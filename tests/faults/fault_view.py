"""A FUSE view of a host's tree, whose reads can fail, crawl or hang. See faultfs.c."""

import os
import subprocess
from collections import namedtuple
from fnmatch import fnmatchcase

import pytest

from harness import checkout, run

PROGRAM = checkout.BUILD / "tests/faults/faultfs"
FOREVER = -1

Access = namedtuple("Access", "seconds operation path")


def glob_of(entity, file="*"):
    """The glob for files of a device, "mlx5_0", or of a port, "mlx5_0/1"."""
    return f"/devices/*/infiniband/{entity.replace('/', '/ports/')}/{file}"


class View:
    """A change of names in the tree shows within half a second; one of values, at once."""

    def __init__(self, tree, folder):
        if not PROGRAM.exists():
            pytest.skip(f"{PROGRAM} is absent; make check builds it if libfuse3-dev is installed")
        self.root = folder / "view"
        self.root.mkdir()
        self._journal = folder / "view.journal"
        self._log = folder / "view.log"
        with open(self._log, "w") as log:
            self._server = subprocess.Popen(
                [PROGRAM, tree.root, self.root, self._journal], text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        if self._server.stdout.readline() != "ok\n":
            self.close()
            assert self._server.returncode == 1, self._log.read_text()
            pytest.skip(f"FUSE can't be mounted here: {self._log.read_text().strip()}")

    def _command(self, line):
        print(line, file=self._server.stdin, flush=True)
        assert self._server.stdout.readline() == "ok\n", self._log.read_text()

    def fail(self, glob, error, operation="read"):
        self._command(f"{operation} 0 {error} {glob}")

    def delay(self, glob, seconds):
        self._command(f"read {int(seconds * 1000)} 0 {glob}")

    def hang(self, glob, then_error=0, operation="read"):
        """Until heal()."""
        self._command(f"{operation} {FOREVER} {then_error} {glob}")

    def heal(self):
        self._command("heal")

    def accesses(self, glob="*", operation=None):
        """What the agent has done or begun, oldest first. The times are time.monotonic()'s."""
        lines = (line.split(" ", 2) for line in self._journal.read_text().split("\n")[:-1])
        return [Access(int(ms) / 1000, kind, path) for ms, kind, path in lines
                if operation in (None, kind) and fnmatchcase(path, glob)]

    def reads(self, glob="*"):
        return self.accesses(glob, "read")

    def close(self):
        self._server.stdin.close()
        self._server.stdout.close()
        try:
            self._server.wait(10)
        finally:
            self._server.kill()
            if os.path.exists("/dev/fuse"):  # auto_unmount would too, but in its own time
                run("fusermount3", "-quz", self.root)
