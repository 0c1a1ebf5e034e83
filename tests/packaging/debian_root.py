"""A clean Debian root, made by debootstrap and run by systemd-nspawn without a network."""

import contextlib
import fcntl
import hashlib
import os
import platform
import re
import shutil
import socket
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import Process, checked, checkout, need, run, wait_for

CACHE = Path("/var/cache/rdma-snmp")
BASE = ["systemd", "systemd-sysv", "dbus", "sudo"]
# Fetched beforehand but not installed, so that apt works in the root as if it had a network.
FOR_NODE = ["snmpd", "snmp", "procps", "rpm"]
LONG_S = 1200  # for a build or a download
USER = "admin"
ENVIRONMENT = ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "LC_ALL=C.UTF-8",
               "DEBIAN_FRONTEND=noninteractive"]


def _mirror(release):
    """Where this machine gets Debian from."""
    sources = checked("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                      f"Codename: {release}").split()
    if not sources:
        pytest.skip("this machine has no package lists from Debian itself")
    return sources[0]


def _bootstrap(root, release, for_builder):
    mirror = _mirror(release)
    settings = re.findall(r"^Acquire::(?:https?::|Check-).*\n", checked("apt-config", "dump"), re.M)
    env = {f"{scheme}_proxy": proxy for scheme, proxy in
           re.findall(r'::(https?)::Proxy "(\w+://.+)";', "".join(settings))}
    proxy = {**os.environ, **env}.get(f"{urlsplit(mirror).scheme}_proxy")
    first_hop = urlsplit(proxy or mirror)
    try:
        if first_hop.hostname:
            socket.create_connection((first_hop.hostname, first_hop.port or first_hop.scheme),
                                     timeout=20).close()
    except OSError as error:
        pytest.skip(f"the Debian mirror can't be reached: {error}")

    checked("unshare", "--mount", "debootstrap", "--variant=minbase",
            f"--include={','.join(BASE)}", release, root, mirror, env=env, timeout=LONG_S)
    (root / "etc/apt/apt.conf.d/machine").write_text("".join(settings))
    (root / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
    (root / "etc/sudoers.d" / USER).write_text(
        f"{USER} ALL=NOPASSWD: ALL\nDefaults !fqdn, env_keep += DEBIAN_FRONTEND\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    fetch = ["apt-get", "install", "--yes", "--download-only"]
    for command in (["useradd", "--create-home", USER], ["apt-get", "clean"], ["apt-get", "update"],
                    [*fetch, *FOR_NODE], [*fetch, "--no-install-recommends", *for_builder]):
        checked("chroot", root, *command, env={**env, "TMPDIR": "/tmp"}, timeout=LONG_S)
    (root / "etc/apt/apt.conf.d/offline").write_text('Acquire::Retries "0";\n')


def pristine_root():
    """The cached root, which is only ever copied."""
    if os.geteuid():
        pytest.skip("debootstrap and systemd-nspawn need root")
    need("apt-get", "debootstrap", "systemd-nspawn")
    if (refusal := run("unshare", "--mount", "--net", "--pid", "--fork", "true")).returncode:
        pytest.skip(f"there are no namespaces here: {refusal.stderr}")
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    for_builder = checked("sh", "-c", ". scripts/common.sh; packages_of build deb",
                          cwd=checkout.SOURCE).split()
    recipe = repr((BASE, FOR_NODE, for_builder)).encode()
    root = CACHE / f"{release}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "debootstrap.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            draft = root.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            _bootstrap(draft, release, for_builder)
            draft.rename(root)
    return root


@contextlib.contextmanager
def _nspawn_in_own_group(name):
    """The start of its command. Where no systemd gives it a control group, we make one."""
    if Path("/run/systemd/system").exists():
        yield ["systemd-nspawn"]
        return
    groups = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, ours = line.split(":", 2)
        folders = {"": ["", "unified"], "name=systemd": ["systemd"]}.get(controllers, [])
        parents = [Path(f"/sys/fs/cgroup/{folder}{ours}") for folder in folders]
        groups += [path / name for path in parents if os.access(path / "cgroup.procs", os.W_OK)]
    if not groups:
        pytest.skip("systemd can't boot here: there is no control group to write to")
    join = "".join(f"echo $$ > '{group}/cgroup.procs'; " for group in groups)
    try:
        for group in groups:
            group.mkdir()
        yield ["sh", "-ec", join + 'exec systemd-nspawn --keep-unit "$@"', "sh"]
    finally:
        for group in groups:
            run("find", group, "-type", "d", "-delete")


class Machine:
    """A copy of the root, booted. It has only a loopback interface, and that is its own."""

    def __init__(self, pristine):
        self._pristine = pristine
        self._cleanup = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            work = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rdma-root-")))
            self.root = work / "root"
            self.home = self.root / "home" / USER
            checked("cp", "-a", "--reflink=auto", self._pristine, self.root, timeout=LONG_S)
            nspawn = Process(work / "console")
            name = work.name.replace("_", "0")
            nspawn.spawn([*cleanup.enter_context(_nspawn_in_own_group(name)), "--boot",
                          "--private-network", "--register=no", "--link-journal=no",
                          "--console=read-only", f"--machine={name}", "--hostname=localhost",
                          f"--directory={self.root}"])
            cleanup.callback(nspawn.stop)
            nspawn.wait_log("Multi-User System")
            self._init = Path(f"/proc/{nspawn.pid}/task/{nspawn.pid}/children").read_text().strip()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *problem):
        self._cleanup.close()

    def _argv(self, command, user):
        return ["nsenter", "--all", f"--target={self._init}", "env", "-i", *ENVIRONMENT,
                "runuser", "-u", user, "--", "sh", "-ec", f"cd\n{command}"]

    def attempt(self, command, user="root"):
        return run(*self._argv(command, user), input="", timeout=LONG_S)

    def sh(self, command, user="root", answers=""):
        """The output of a shell command that must succeed, run in that user's home."""
        __tracebackhide__ = True
        return checked(*self._argv(command, user), input=answers, timeout=LONG_S).strip()

    def unit(self, name, unit="rdma-snmpd"):
        return self.sh(f"systemctl show --value --property={name} {unit}")

    def wait_journal(self, text):
        wait_for(lambda: text in self.sh("journalctl --unit=rdma-snmpd"), f"{text!r} logged")


def code_blocks(page, heading):
    """The language and the text of each block in that section of the manual."""
    section = (checkout.SOURCE / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^```(\w*)\n(.*?)^```", section, re.M | re.S)


def command_blocks(page, heading):
    return [text.splitlines() for language, text in code_blocks(page, heading) if language == "sh"]


def follow(machine, commands):
    """Type the commands. A person is slower, so the walk that ends them may be repeated."""
    for command in commands[:-1]:
        machine.sh(command, USER, answers="y\n")
    version = machine.sh("rdma-snmpd --version").split()[1]
    wait_for(lambda: f'STRING: "{version}"' in machine.attempt(commands[-1], USER).stdout, "a walk")
