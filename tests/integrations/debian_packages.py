"""Debian's builds of the NOC tools, unpacked into a cache and not installed.

Installing them would start services, and create users and a database cluster.
"""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import checked, run

# Some of these programs won't run as root, and nobody else can enter root's home.
CACHE = Path("/var/cache" if os.geteuid() == 0 else
             os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rdma-snmp"
# Container images turn apt's index off, and then each call takes seconds to read the lists.
APT_GET = ["apt-get", f"-oDir::Cache::pkgcache={CACHE}/apt-index.bin"]


def _download(names, folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as work:
        checked(*APT_GET, "download", *names, cwd=work, timeout=900)
        for package in Path(work).glob("*.deb"):
            checked("dpkg-deb", "-x", package, folder)


class Packages:
    """Some packages and the dependencies that this machine lacks, as a layer over its root."""

    def __init__(self, *names):
        if not shutil.which("apt-get"):
            pytest.skip(f"there is no apt-get to fetch {', '.join(names)}")
        CACHE.mkdir(parents=True, exist_ok=True)
        plan = run(*APT_GET, "install", "--simulate", "--no-install-recommends", "--no-upgrade",
                   *names, env={"LC_ALL": "C"})
        if absent := re.search("Unable to locate package.*|.*no installation cand.*", plan.stderr):
            pytest.skip(f"this distribution lacks a package: {absent[0]}")
        assert plan.returncode == 0, plan.stderr
        wanted = sorted({*names, *re.findall(r"^Inst (\S+)", plan.stdout, re.MULTILINE)})

        version = hashlib.sha256(repr(wanted).encode()).hexdigest()[:12]
        self.root = CACHE / f"{names[0]}-{version}"
        with open(CACHE / f"{names[0]}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.root.exists():
                draft = self.root.with_suffix(".part")
                shutil.rmtree(draft, ignore_errors=True)
                _download(wanted, draft)
                draft.rename(self.root)
        self.env = {
            "LD_LIBRARY_PATH": self._search_path("usr/lib/*-linux-*", "lib/*-linux-*"),
            "PERL5LIB": self._search_path("usr/share/perl5", "usr/lib/*/perl5/*"),
        }

    def _search_path(self, *patterns):
        return ":".join(str(path) for pattern in patterns for path in self.root.glob(pattern))

    def __truediv__(self, pattern):
        """A file by a glob pattern, from the layer or else from the machine."""
        found = sorted(self.root.glob(pattern)) or sorted(Path("/").glob(pattern))
        assert found, f"no package has {pattern}"
        return found[-1]
