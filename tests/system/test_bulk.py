"""GETBULK with `listen`, where our handler fills the repetitions itself."""

import random
import re

import pytest

from harness import Host
from harness.mib import format_oid, parse_oid
from harness.snmpd import USER, V2C, V3

SYSTEM, ENGINE = parse_oid("1.3.6.1.2.1.1"), parse_oid("1.3.6.1.6.3.10.2.1")
POLLERS = {
    "all": V2C,
    "only ours": ("-v2c", "-c", "some"),
    "parts of each group": (*V3, "-u", "guest"),
    # In v3 a poller says how long a message it takes; this is the least that it may say.
    "short messages": (*V3, "--sendMessageMaxSize=484"),
}


@pytest.fixture
def host(mib):
    hidden = [mib[name].oid for name in ("rdmaPortName", "rdmaPortErrorTable", "rdmaHealth")]
    hidden_too = [SYSTEM + (2,), SYSTEM + (4,), SYSTEM + (7,), ENGINE + (2,), ENGINE + (4,)]
    with Host(mib, "listen") as new:
        new.snmpd.extra_config = [
            f"view ours included {format_oid(mib.root)}", "rocommunity some 127.0.0.1 -V ours",
            *(f"view ours excluded {format_oid(oid)}" for oid in hidden),
            f"createUser {USER.replace('noc', 'guest')}", "rouser guest priv -V parts",
            "view parts included .1",
            *(f"view parts excluded {format_oid(oid)}" for oid in hidden + hidden_too)]
        yield new.start("mlx4", sample_interval="1h", lifespan="1h")


@pytest.mark.parametrize("poller", POLLERS)
def test_it_gives_what_as_many_getnexts_give(host, mib, poller):
    def ask(tool, *oids, flags=(), security=POLLERS[poller]):
        found = host.snmpd.varbinds(tool, *oids, security=security, flags=flags)
        return [(cell.oid, cell.value is None) for cell in found]
    # snmpwalk uses GETNEXT, for which net-snmp checks the access itself.
    visible = [oid for oid, ended in ask("snmpwalk", (1, 3)) if not ended]
    everything = [oid for oid, _ in ask("snmpbulkwalk", mib.root, security=V2C)]
    edges = [(1, 3), SYSTEM, SYSTEM + (2, 0), SYSTEM + (6, 0), mib.root, ENGINE, *everything[-3:]]
    choose = random.Random(1)

    def after(oid, count):
        return [other for other in visible if other > oid][:count]
    for _ in range(40):
        starts = [choose.choice(choose.choice([edges, everything]))
                  for _ in range(choose.choice([3, 4, 8]))]
        single, repetitions = choose.randrange(3), choose.choice([0, 1, 2, 3, 7, 12])
        found = ask("snmpbulkget", *starts, flags=[f"-Cn{single}", f"-Cr{repetitions}"])
        case = starts, single, repetitions
        # The end of the view names no object that the poller may not see.
        assert all(oid in visible or oid in starts for oid, _ in found), case
        repeaters = len(starts) - single
        rows = min(repetitions, 1) if poller == "short messages" else repetitions
        # net-snmp may leave out the rows after one in which a column has ended.
        assert (len(found) == single + repeaters * rows or
                any(ended for _, ended in found[single:])), case
        for at, start in enumerate(starts):
            column = found[at:at + 1] if at < single else found[at::repeaters]
            assert [oid for oid, ended in column if not ended] == after(start, len(column)), case


@pytest.mark.parametrize("size", [484, 1472])
def test_a_v3_poller_that_takes_only_short_messages_gets_all(host, mib, size):
    security = (*V3, f"--sendMessageMaxSize={size}")
    done = host.snmpd.tool("snmpbulkwalk", mib.root, security=security, flags=["-Cr100", "-d"])
    assert done.returncode == 0
    assert len(done.stdout.splitlines()) == len(host.snmpd.walk())
    assert size / 3 < max(map(int, re.findall(r"Received (\d+) byte", done.stderr))) <= size


def test_a_v3_getnext_whose_answer_is_too_long_does_no_harm(host, mib):
    # The last takes net-snmp longer to find, and meanwhile it weighs what it has.
    starts = [(1, 3, 6, 1, 3)] * 33 + [SYSTEM + (7, 0)]
    first = host.snmpd.varbinds("snmpgetnext", mib.root)[0].oid
    for _ in range(3):
        found = host.snmpd.varbinds("snmpgetnext", *starts, security=POLLERS["short messages"])
        assert [cell.oid for cell in found] == [first] * len(starts)
