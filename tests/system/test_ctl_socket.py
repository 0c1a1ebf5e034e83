"""The control socket: who may use it, and that no client or folder can harm the daemon."""

import contextlib
import json
import os
import random
import socket
import stat
from pathlib import Path

import pytest

from harness import wait_for
from harness.ctl import Ctl
from harness.process import DEADLINE_S


def connect(host):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(DEADLINE_S)
    client.connect(str(host.agent.state_dir / "control"))
    return client


def ask(host, request):
    with connect(host) as client, contextlib.suppress(ConnectionError):
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return json.loads(client.makefile("rb").readline() or "null")


def client_threads(host):
    count = 0
    for name in Path(f"/proc/{host.agent.pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            count += name.read_text() == "control\n"
    return count


def test_the_socket_is_private_and_leaves_with_the_daemon(host):
    host.agent.wrapper = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]
    host.start("rxe")
    path = host.agent.state_dir / "control"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    host.agent.stop()
    assert not path.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_gets_sysfs_but_no_say(host):
    host.start("rxe")
    ctl = Ctl(host)
    ctl.become_nobody()
    text = ctl.text("status")
    assert "try sudo" in text and "rxe0/1" in text
    assert "try sudo" in ctl.run("forget", "rxe0", status=1).stderr
    (host.agent.state_dir / "control").chmod(0o666)
    assert "only root and the daemon's user" in ctl.run("forget", "rxe0", status=1).stderr


def test_garbled_requests_are_refused(host):
    host.start("rxe")
    assert "restart it after an upgrade" in ask(host, b"2 status\n")["error"]
    assert "has no command" in ask(host, b"1 \xff\033[2J\n")["error"]
    for request in b"\n", b"1\n", b"status\n", b"\0\n", b"1 forget\n", b"1 delivery 7\n":
        assert ask(host, request)["error"]
    for request in b"", b"1 status", b"1 forget " + b"x" * 100000 + b"\n":
        assert ask(host, request) is None
    noise = random.Random(1)
    for _ in range(50):
        start = noise.choice([b"", b"1 ", b"1 clear ", b"1 forget ", b"1 delivery "])
        assert ask(host, start + noise.randbytes(noise.randrange(400)) + b"\n")["error"]
    assert ask(host, b"1 status\n")["ports"][0]["health"] == "ok"


def test_slow_clients_hold_nothing_up_and_leave_nothing_behind(host):
    host.tree.unpack("mlx5", copies=150)
    host.start(link_interval="200ms", sample_interval="10s", lifespan="1s")
    assert client_threads(host) == 0
    with contextlib.ExitStack() as stack:
        deaf, *mute = (stack.enter_context(connect(host)) for _ in range(25))
        deaf.sendall(b"1 status\n")  # the reply is larger than a socket holds
        mute[0].sendall(b"1 sta")
        host.tree.link_down("mlx5_0/1")
        host.trapd.wait("rdmaPortDown")
        assert client_threads(host) <= 16
        assert Ctl(host).ports()["mlx5_0/1"]["state"] == "down"
        assert mute[0].recv(1) == b""
    wait_for(lambda: client_threads(host) == 0, "the clients' threads to end")


def test_monitoring_goes_on_without_a_socket(host):
    host.start("mlx4", state_dir=host.agent.config_path / "not-a-folder")
    assert "rdma-snmpctl can't reach it" in host.agent.log
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")


def test_the_state_folder_may_be_deeper_than_a_socket_address(host):
    host.start("rxe", state_dir=host.folder / ("deep" * 40))
    assert Ctl(host).json("status")["daemon"]["pid"] == host.agent.pid
