"""ethtool's ioctl and netlink requests against veth. Only test_kernel.py runs this, in a guest."""

import ctypes
import errno
import fcntl
import socket
import struct
import time

from in_guest import PORT, add_device, cable, host, pull_cable, sh  # noqa: F401

from harness import wait_for

SIOCETHTOOL, ETHTOOL_STSO, ETHTOOL_SGRO = 0x8946, 0x1f, 0x2c
ETH_P_ALL, NETLINK_GENERIC, NLMSG_ERROR, NLM_F_REQUEST, GENL_ID_CTRL = 3, 16, 2, 1, 16
LINKSTATE_GET, FEC_GET = 6, 29
SO_RCVBUFFORCE = 33


def set_feature(interface, command, value):
    data = (ctypes.c_uint32 * 2)(command, value)
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, SIOCETHTOOL,
                    struct.pack("16sP16x", interface.encode(), ctypes.addressof(data)))


def test_a_threshold_on_a_counter_of_the_driver(host):  # noqa: F811
    """veth counts the packets of a queue only if they come by GRO."""
    set_feature("far0", ETHTOOL_STSO, 0)
    set_feature("near0", ETHTOOL_SGRO, 1)
    add_device()
    host.start(ports=1, sample_interval="500ms", threshold="rx_queue_0_xdp_packets 200/1m")
    host.expect_port(PORT, Health="ok")
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as far:
        def send_until_alarm():
            for _ in range(100):
                far.sendto(b"\xff" * 6 + b"\x02" * 6 + b"\x88\xb5" + bytes(46), ("far0", 0))
            return host.trapd.received("rdmaThresholdExceeded", PORT)
        [trap] = wait_for(send_until_alarm, "the threshold's trap")
    assert trap["rdmaEventCounter"] == "rx_queue_0_xdp_packets"
    assert "rx_queue_0_xdp_packets\"" not in host.agent.log, "it warns of an unknown counter"
    assert host.table("rdmaNetdevTable") == {}


def test_the_kernel_accepts_the_netlink_requests(host):  # noqa: F811
    """veth's answers change nothing that is served, so they are read from an nlmon device."""
    add_device()
    sh("modprobe nlmon; ip link add tap0 type nlmon; ip link set tap0 up")
    try:
        with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL)) as tap:
            tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)  # snmpd says a lot
            tap.bind(("tap0", ETH_P_ALL))
            tap.settimeout(60)
            host.start(ports=1)
            assert status_of(tap, FEC_GET) == errno.EOPNOTSUPP
            pull_cable()
            assert status_of(tap, LINKSTATE_GET) == 0
    finally:
        sh("ip link delete tap0")
    assert "check the cable" in host.trapd.wait("rdmaPortDown", PORT)["rdmaEventText"]


def status_of(tap, command):
    """The errno value with which the kernel ends the next generic request with that command."""
    family, end = None, time.monotonic() + 60
    while time.monotonic() < end:
        message, (_, protocol, *_) = tap.recvfrom(65536)
        if protocol != NETLINK_GENERIC:
            continue
        kind, flags = struct.unpack_from("HH", message, 4)
        if flags & NLM_F_REQUEST and kind > GENL_ID_CTRL and message[16] == command:
            family = kind
        elif kind == NLMSG_ERROR and struct.unpack_from("H", message, 24) == (family,):
            return -struct.unpack_from("i", message, 16)[0]
    raise AssertionError(f"no answer to command {command}; its family was {family}")
