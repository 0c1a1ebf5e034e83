"""A fabric in ibsim, routed by the real OpenSM and read by the real diagnostic tools."""

import contextlib
import glob
import os
import shutil
import subprocess
import time
import uuid
from pathlib import Path

PATH = os.environ["PATH"] + ":/usr/sbin"
PRELOADS = glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")
DEADLINE_S = 300


def missing():
    """What has to be installed first, or None."""
    tools = "ibsim", "opensm", "ibnetdiscover", "dump_fts"
    if PRELOADS and all(shutil.which(tool, path=PATH) for tool in tools):
        return None
    return "the Debian packages ibsim-utils, opensm and infiniband-diags"


class Simulator:
    def __init__(self, folder, tree):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "ibsim.net").write_text(tree.ibsim_net())
        self._socket = f"rdma-snmp-{uuid.uuid4().hex[:12]}"
        self._env = {**os.environ, "PATH": PATH, "IBSIM_SOCKNAME": self._socket,
                     "OSM_TMP_DIR": str(folder), "OSM_CACHE_DIR": str(folder)}
        self._log = folder / "ibsim.log"

    def __enter__(self):
        with open(self._log, "w") as log:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", "ibsim", "-s", "-N", "8192", "-S", "1024",
                 "-P", "65536", "ibsim.net"],
                cwd=self.folder, env=self._env, stdin=subprocess.PIPE, stdout=log, stderr=log,
                text=True)
        self._wait(lambda: f"@{self._socket}:ctl" in Path("/proc/net/unix").read_text(
            errors="replace") and self._prompts())
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.communicate()

    def _prompts(self):
        return self._log.read_text().count("sim> ")

    def _wait(self, condition):
        end = time.monotonic() + DEADLINE_S
        while not condition():
            assert self._child.poll() is None and time.monotonic() < end, self._log.read_text()
            time.sleep(0.02)

    def command(self, line):
        """One for ibsim's console, such as 'Unlink "leaf001"[5]'."""
        before = self._prompts()
        print(line, file=self._child.stdin, flush=True)
        self._wait(lambda: self._prompts() > before)

    def run(self, *argv, **options):
        """Run a program whose only adapter is the simulated one."""
        options = options or {"capture_output": True}
        return subprocess.run(list(map(str, argv)), cwd=self.folder, timeout=DEADLINE_S, text=True,
                              env={**self._env, "LD_PRELOAD": PRELOADS[0]}, **options)

    def spawn(self, *argv, **options):
        return subprocess.Popen(list(map(str, argv)), cwd=self.folder, text=True,
                                env={**self._env, "LD_PRELOAD": PRELOADS[0]}, **options)

    def route(self, *options, engine="ftree"):
        """One sweep of OpenSM, which leaves its dumps in the folder."""
        self.run("opensm", "-o", "-D", "0x43", "-R", engine, "-f", self.folder / "opensm.log",
                 "--dump_files_dir", self.folder, *options).check_returncode()

    @contextlib.contextmanager
    def manager(self):
        """OpenSM as the master, once it has routed the fabric."""
        log = self.folder / "master.log"
        with self.spawn("setpriv", "--pdeathsig=KILL", "opensm", "-d", "2", "-R", "ftree", "-f",
                        log, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            try:
                self._wait(lambda: log.exists() and "SUBNET UP" in log.read_text())
                yield
            finally:
                child.kill()

    def dump(self):
        """Leave each tool's output, with its warnings, in the folder as TOOL.txt."""
        for tool in "ibnetdiscover", "dump_fts":
            with open(self.folder / f"{tool}.txt", "w") as out:
                self.run(tool, stdout=out, stderr=out, check=True)
