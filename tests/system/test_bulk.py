"""GETBULK with `listen`, where our handler fills the repetitions itself."""

import random

import pytest

from harness import Host
from harness.mib import format_oid, parse_oid

SYSTEM, ENGINE = parse_oid("1.3.6.1.2.1.1"), parse_oid("1.3.6.1.6.3.10.2.1")


@pytest.fixture
def host(mib):
    hidden = "rdmaPortName", "rdmaPortErrorTable", "rdmaHealth"
    with Host(mib, "listen") as new:
        new.snmpd.extra_config = [
            f"view part included {format_oid(mib.root)}", "rocommunity some 127.0.0.1 -V part",
            *(f"view part excluded {format_oid(mib[name].oid)}" for name in hidden)]
        yield new.start("mlx4", sample_interval="1h", lifespan="1h")


@pytest.mark.parametrize("community", ["public", "some"])
def test_it_gives_what_as_many_getnexts_give(host, mib, community):
    def ask(tool, *oids, flags=(), community=community):
        found = host.snmpd.varbinds(tool, *oids, security=("-v2c", "-c", community), flags=flags)
        return [(cell.oid, cell.value is None) for cell in found]
    # snmpwalk uses GETNEXT, for which net-snmp checks the access itself.
    visible = [oid for oid, ended in ask("snmpwalk", (1, 3)) if not ended]
    everything = [oid for oid, _ in ask("snmpbulkwalk", mib.root, community="public")]
    edges = [SYSTEM, SYSTEM + (6, 0), mib.root, ENGINE, *everything[-3:]]
    choose = random.Random(1)

    def after(oid, count):
        return [other for other in visible if other > oid][:count]
    for _ in range(25):
        starts = [choose.choice(choose.choice([edges, everything])) for _ in range(4)]
        single, repetitions = choose.randrange(3), choose.choice([1, 2, 7, 20])
        found = ask("snmpbulkget", *starts, flags=[f"-Cn{single}", f"-Cr{repetitions}"])
        # The end of the view names no object that the poller may not see.
        assert all(oid in visible or oid in starts for oid, _ in found), starts
        rows = (len(found) - single) // (len(starts) - single)
        # net-snmp may leave out the rows after one in which a column has ended.
        assert rows == repetitions or any(ended for _, ended in found[single:]), starts
        for at, start in enumerate(starts):
            column = [found[at]] if at < single else found[at::len(starts) - single]
            assert [oid for oid, ended in column if not ended] == after(start, len(column)), starts
