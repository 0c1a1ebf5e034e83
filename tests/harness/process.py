"""Child processes that never outlive the tests, and waiting for what they do."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import time

import pytest

# Only a failing test waits this long, so it can allow for a sanitizer on a loaded machine.
DEADLINE_S = float(os.environ.get("TEST_DEADLINE_S", 30))
NOBODY = 65534
AS_NOBODY = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]  # flags of setpriv
# Debian keeps the servers out of a user's PATH.
SERVER_FOLDERS = ":/usr/sbin:/sbin"


def wait_for(condition, what=None, timeout=DEADLINE_S):
    """Return condition()'s first true value."""
    __tracebackhide__ = True
    end = time.monotonic() + timeout
    pause, longest_pause = 0.01, max(0.25, timeout / 200)
    while True:
        began = time.monotonic()
        if value := condition():
            return value
        if time.monotonic() > end:
            raise AssertionError(f"waited {timeout} s for {what or 'a condition'}")
        # A condition that starts a program would otherwise keep a core busy.
        time.sleep(min(max(pause, 4 * (time.monotonic() - began)), longest_pause))
        pause *= 1.3


def wait_equal(read, expected, timeout=DEADLINE_S):
    """Wait until read() gives the expected value; a failure shows what it gave."""
    __tracebackhide__ = True
    last = None

    def is_equal():
        nonlocal last
        last = read()
        return last == expected
    try:
        wait_for(is_equal, repr(expected), timeout)
    except AssertionError as error:
        raise AssertionError(f"{error}; last seen: {last!r}") from None


def wait_row(read, **expected):
    """Wait until the row that read() gives has these columns, and return it."""
    __tracebackhide__ = True
    row = {}

    def read_columns():
        row.update(read())
        # An unexpected hole is left out: Debian 11's pytest.approx() fails on None.
        return {name: row[name] for name, value in expected.items()
                if row[name] is not None or value is None}
    wait_equal(read_columns, expected)
    return row


def _command(argv, unprivileged):
    drop = AS_NOBODY if unprivileged and os.geteuid() == 0 else []
    return ["setpriv", *drop, "--pdeathsig=KILL", *map(str, argv)]


def _environment(extra):
    return {**os.environ, "PATH": os.environ["PATH"] + SERVER_FOLDERS, **(extra or {})}


def run(*argv, env=None, timeout=4 * DEADLINE_S, **options):
    """Run a command to its end and return its CompletedProcess, whatever its status."""
    return subprocess.run(_command(argv, False), env=_environment(env), timeout=timeout,
                          capture_output=True, text=True, errors="backslashreplace", **options)


def checked(*argv, **options):
    """The output of a command that must succeed."""
    __tracebackhide__ = True
    done = run(*argv, **options)
    assert done.returncode == 0, (f"status {done.returncode} from {' '.join(map(str, argv))}\n"
                                  f"{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def need(*programs):
    """Skip the test unless these are installed."""
    __tracebackhide__ = True
    for program in programs:
        if not shutil.which(program, path=os.environ["PATH"] + SERVER_FOLDERS):
            pytest.skip(f"{program} is not installed")


class Port:
    """A loopback port that stays ours, also while its server is down."""

    def __init__(self):
        while True:
            self.number = random.SystemRandom().randrange(20000, 32000)  # below the ephemeral ones
            self._claim = socket.socket(socket.AF_UNIX)
            try:
                self._claim.bind(f"\0rdma-snmp-test-port-{self.number}")
                for kind in socket.SOCK_DGRAM, socket.SOCK_STREAM:
                    with socket.socket(type=kind) as probe:
                        probe.bind(("127.0.0.1", self.number))
                return
            except OSError:
                self._claim.close()

    def __str__(self):
        return f"127.0.0.1:{self.number}"

    def release(self):
        self._claim.close()


class Process:
    """A server that may be started many times; all its output goes to one log."""

    def __init__(self, log_path):
        self.log_path = log_path
        self._child = None
        self._log_start = 0
        log_path.touch()

    def spawn(self, argv, env=None, unprivileged=False):
        assert not self.running, f"{argv[0]} is running already"
        with open(self.log_path, "ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(_command(argv, unprivileged), env=_environment(env),
                                           stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def pid(self):
        return self._child.pid

    @property
    def running(self):
        return self._child is not None and self._child.poll() is None

    @property
    def log(self):
        """The output since the last start."""
        return self.log_path.read_bytes()[self._log_start:].decode(errors="backslashreplace")

    def wait_until(self, condition, what):
        """Like wait_for, but gives up as soon as the process has ended."""
        def check():
            alive = self.running
            value = condition()
            assert value or alive, f"it ended before {what}:\n{self.log}"
            return value
        return wait_for(check, what)

    def wait_log(self, text):
        self.wait_until(lambda: text in self.log, f"{text!r} in {self.log_path.name}")

    def signal(self, number):
        self._child.send_signal(number)

    @contextlib.contextmanager
    def paused(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def wait_exit(self, timeout=DEADLINE_S):
        """Return the exit status of a process that is expected to end."""
        status = self._child.wait(timeout)
        self._child = None
        return status

    def kill(self):
        if self._child:
            self._child.kill()
            self.wait_exit()

    def stop(self):
        """End it with SIGTERM and return its exit status; None if it wasn't started."""
        if not self._child:
            return None
        try:
            # In this order: a SIGCONT during the exit would hang LeakSanitizer.
            self.signal(signal.SIGCONT)
            self.signal(signal.SIGTERM)
            return self.wait_exit()
        finally:
            self.kill()
