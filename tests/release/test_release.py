"""What the release stored still opens, and what it named is still there. record.py made data/."""

import json
import shutil
from pathlib import Path

import pytest

import public_names
from harness import checkout, wait_equal

DATA = Path(__file__).parent / "data"


def released(name):
    return json.loads((DATA / f"{name}.json").read_text())


def test_its_state_file_keeps_alarms_indexes_and_the_queued_event(host):
    """The receiver knows of alarm 1. Alarm 2 was raised while snmpd was down."""
    shutil.copyfile(DATA / "state", host.agent.state_dir / "state")
    for name in "mlx4", "rxe":
        host.tree.unpack(name)
    for port in "mlx4_0/1", "mlx4_0/2":
        host.tree.link_down(port)

    def received():
        return [(trap.name, trap["rdmaEventSeq"], trap["rdmaEventAlarmId"], trap.entity)
                for trap in host.trapd.received()]

    queued = "rdmaPortDown", 2, 2, "mlx4_0/2"
    for _ in range(2):  # the second start reads what the first has saved
        host.agent.stop()
        host.start()
        wait_equal(received, [queued])
        host.settle()
        [trap] = host.trapd.received()
        assert (trap["rdmaPortState"], trap.indexes["rdmaPortState"]) == ("down", 2002)
        assert host.column("rdmaDeviceName") == {1: "rxe0", 2: "mlx4_0"}
        assert host.column("rdmaPortName") == {1001: "rxe0/1", 2001: "mlx4_0/1", 2002: "mlx4_0/2"}
        assert host.column("rdmaAlarmEntity") == {1: "mlx4_0/1", 2: "mlx4_0/2"}
        assert host.column("rdmaAlarmKind") == {1: "link", 2: "link"}
        assert host.column("rdmaLogDelivery") == {1: "sent", 2: "sent"}

    host.tree.link_up("mlx4_0/1")
    wait_equal(received, [queued, ("rdmaPortUp", 3, 1, "mlx4_0/1")])


def test_the_modules_declare_all_of_its_objects_as_they_were(mib):
    """An enumeration may gain labels, and a notification objects at its end."""
    today = public_names.declared(mib)
    for name, then in released("mib").items():
        now = today[name]
        if name == "rdmaFabricStatus":  # net-snmp took this label for a keyword
            then["labels"]["upToDate"] = then["labels"].pop("current")
        if "labels" in then:
            now["labels"] = {label: now["labels"].get(label) for label in then["labels"]}
        if "objects" in then:
            now["objects"] = now["objects"][:len(then["objects"])]
        assert now == then, name


def test_a_walk_shows_all_of_its_oids_with_their_types(host):
    public_names.start_everything(host)
    wait_equal(lambda: released("walk").items() - public_names.served(host).items(), set())


@pytest.mark.parametrize("tool", released("integrations"))
def test_the_integrations_have_all_of_its_names(tool):
    today = public_names.integration_names(checkout.SOURCE / "mibs/integrations")
    names = released("integrations")[tool]
    assert names and set(names) - set(today[tool]) == set()
