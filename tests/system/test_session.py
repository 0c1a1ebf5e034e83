"""The AgentX session, and the agent's life as a process."""

import random
import shutil
import signal
import time

import pytest

from harness import Agent, wait_equal
from harness.process import Port
from harness.snmpd import V1, V2C_WRITE, V3


def oids(host, tool, *start, **options):
    return [varbind.oid for varbind in host.snmpd.varbinds(tool, *start, **options)
            if varbind.value is not None]


@pytest.fixture
def still(host):
    """A host on which no cell comes or goes."""
    return host.start("mlx4", "rxe", sample_interval="1h", lifespan="1h")


def test_v2c_and_v3_walks_agree(still):
    v2c, v3 = still.walk(), still.walk(security=V3)
    assert len(v2c) > 300
    assert [cell[:2] for cell in v2c] == [cell[:2] for cell in v3]
    assert ("rdmaPortInOctets", still.index("rxe0/1"), 7300001) in v3


def test_v1_sees_all_but_counter64(still, mib):
    cells = still.snmpd.varbinds("snmpbulkwalk", mib["rdmaPortMIB"].oid)
    expected = [cell.oid for cell in cells if cell.type != "Counter64"]
    assert 100 < len(expected) < len(cells)
    assert oids(still, "snmpwalk", mib["rdmaPortMIB"].oid, security=V1) == expected


def test_get_getnext_and_getbulk_agree(still, mib):
    walked = oids(still, "snmpwalk", mib.root)
    assert walked == sorted(set(walked)) and len(walked) > 300
    for repetitions in 7, 100:
        assert oids(still, "snmpbulkwalk", mib.root, flags=[f"-Cr{repetitions}"]) == walked
    for start in range(0, len(walked), 100):
        assert oids(still, "snmpget", *walked[start:start + 100]) == walked[start:start + 100]
    a, b, c = walked[0], walked[50], walked[200]
    assert oids(still, "snmpbulkget", a, b, c, flags=["-Cn1", "-Cr2"]) == [
        walked[n] for n in (1, 51, 201, 52, 202)]


def test_getnext_from_any_oid_gives_the_next_cell(still, mib):
    walked = oids(still, "snmpbulkwalk", mib.root)
    rng = random.Random(4791)
    arcs = [0, 1, 2, 255, 256, 1001, 2**31 - 1, 2**31, 2**32 - 1]
    for _ in range(5):
        starts = [oid[:rng.randint(len(mib.root), len(oid))] +
                  tuple(rng.choices(arcs, k=rng.randrange(3))) for oid in rng.choices(walked, k=80)]
        starts = [start for start in starts if start < walked[-1]]
        assert oids(still, "snmpgetnext", *starts) == [
            next(oid for oid in walked if oid > start) for start in starts]


def test_a_hole_and_an_unknown_object_are_told_apart(still, mib):
    rxe = still.index("rxe0/1")
    missing = {
        mib.oid("rdmaPortSymbolErrors", rxe): "No Such Instance",
        mib.oid("rdmaPortName", 999001): "No Such Instance",
        mib.oid("rdmaPortName", rxe, 0): "No Such Instance",
        mib.oid("rdmaHealth", 1): "No Such Instance",
        mib.oid("rdmaPortIndex", rxe): "No Such Object",
        mib.oid("rdmaPortEntry", 99, rxe): "No Such Object",
    }
    answers = still.snmpd.varbinds("snmpget", *missing)
    assert {a.oid: " ".join(a.type.split()[:3]) for a in answers} == missing


def test_set_is_refused(still, mib):
    index = still.index("mlx4_0/1")
    done = still.snmpd.tool("snmpset", mib.oid("rdmaPortState", index), "i", "1",
                            security=V2C_WRITE)
    assert done.returncode != 0 and "notWritable" in done.stderr
    assert still.get("rdmaPortState", index) == "active"


def test_it_waits_quietly_for_a_late_snmpd(host):
    host.tree.unpack("mlx4")
    host.agent.start()
    host.agent.wait_log(host.snmpd.agentx)
    time.sleep(3.5)  # several attempts to connect
    assert host.agent.log.count(host.snmpd.agentx) == 1 and len(host.agent.log.splitlines()) < 6
    host.snmpd.start()
    host.wait_served()
    host.expect_port("mlx4_0/1", State="active")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_comes_back_after_a_restart_of_snmpd(host, end):
    host.start("mlx4")
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")
    getattr(host.snmpd, end)()
    time.sleep(0.3)
    host.snmpd.start()
    # The library's own default would take 15 s.
    wait_equal(host.snmpd.serves_agent, True, timeout=10)
    host.expect_port("mlx4_0/1", State="down", LastChange=0)
    assert list(host.column("rdmaAlarmTime").values()) == [0]


@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_agentx_takes_a_transport_as_snmpd_conf_does(host, transport):
    port = Port()
    address = f"tcp:{port}" if transport == "tcp" else f"unix:{host.snmpd.agentx}"
    host.snmpd.agentx = address
    host.start("mlx4", agentx=address).expect_port("mlx4_0/1", State="active")
    port.release()


@pytest.mark.parametrize("same_state", [True, False], ids=["same state-dir", "other state-dir"])
def test_a_second_instance_leaves_the_first_one_serving(host, same_state):
    host.start("mlx4")
    second = Agent(host.folder, host.tree.root, host.snmpd.agentx, name="second")
    if same_state:
        second.configure(state_dir=host.agent.state_dir)
    done = second.run()
    assert done.returncode == 1
    assert "already" in done.stderr or "another" in done.stderr
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")
    host.expect_port("mlx4_0/1", State="down")


@pytest.mark.parametrize("snmpd", ["running", "stopped", "gone"])
def test_sigterm_ends_it_whatever_snmpd_does(host, snmpd):
    host.start("mlx4")
    if snmpd == "stopped":
        host.snmpd.signal(signal.SIGSTOP)
        time.sleep(1.5)  # by now a ping waits for its answer
    elif snmpd == "gone":
        host.snmpd.kill()
    host.agent.signal(signal.SIGTERM)
    # The promise is 2 s. Without a bound, the library would wait 6 s for a stopped snmpd.
    assert host.agent.wait_exit(timeout=5) == 0


def test_sigint_ends_it_too(host):
    host.start("mlx4").agent.signal(signal.SIGINT)
    assert host.agent.wait_exit() == 0
    assert not host.snmpd.serves_agent()


def test_it_needs_no_root(host):
    # A copy, because the build may lie in a home folder that others can't enter.
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True
    host.agent.state_dir.chmod(0o777)
    host.start("mlx4")
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")
    owners = {file.lstat().st_uid for file in host.agent.state_dir.iterdir()}
    assert owners and 0 not in owners
