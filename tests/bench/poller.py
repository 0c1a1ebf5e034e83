"""A walk as from another machine.

On loopback the agent's sendmsg() also wakes the poller, and in a virtual machine the agent is
charged tens of microseconds for that. This poller never sleeps, so there is nothing to wake.
"""

import contextlib
import socket
import time

# Between an answer and the next request, so that the agent goes to sleep as it would on a network.
ROUND_TRIP_S = 200e-6
TIMEOUT_S = 20
INTEGER, OCTETS, NULL, OID, SEQUENCE, GETBULK = 0x02, 0x04, 0x05, 0x06, 0x30, 0xa5


def ber(tag, *parts):
    content = b"".join(parts)
    return bytes([tag, len(content)] if len(content) < 128 else [tag, 0x81, len(content)]) + content


def ber_arc(number, more=0):
    return (ber_arc(number >> 7, 0x80) if number >> 7 else b"") + bytes([number & 0x7f | more])


def ber_oid(oid):
    return ber(OID, *map(ber_arc, (40 * oid[0] + oid[1], *oid[2:])))


def getbulk(oid, repetitions):
    one, zero = ber(INTEGER, b"\1"), ber(INTEGER, b"\0")
    varbinds = ber(SEQUENCE, ber(SEQUENCE, ber_oid(oid), ber(NULL)))
    return ber(SEQUENCE, one, ber(OCTETS, b"public"),
               ber(GETBULK, one, zero, ber(INTEGER, bytes([repetitions])), varbinds))


def ask(poller, request):
    poller.send(request)
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return poller.recv(65536)
    raise TimeoutError("the agent doesn't answer")


def walk(port, oids, repetitions):
    """Sends what snmpbulkwalk would. `oids` are the root, and then every cell below it."""
    with socket.socket(type=socket.SOCK_DGRAM) as poller:
        poller.connect(("127.0.0.1", port))
        poller.setblocking(False)
        for at in range(0, len(oids), repetitions):
            answer = ask(poller, getbulk(oids[at], repetitions))
            ready = time.monotonic() + ROUND_TRIP_S
            expected = oids[at + 1:at + 1 + repetitions]
            assert not expected or ber_oid(expected[-1]) in answer, "that was no whole walk"
            while time.monotonic() < ready:
                pass
