"""PCIe, firmware and heat through snmpd and snmptrapd. tests/unit/test_card.c has the timing."""

import json
import os

import pytest

from harness import card, checkout, run, wait_equal
from harness.ctl import Ctl
from harness.process import checked


def status(sysfs, *flags):
    """Without a daemon, as {device: its JSON}."""
    done = run(checkout.BUILD / "rdma-snmpctl", "status", "--json", "--config=/dev/null",
               f"--sysfs={sysfs}", *flags)
    return {device["name"]: device for device in json.loads(done.stdout)["devices"]}


def reasons(devices):
    return {name: device["reason"] for name, device in devices.items()
            if device["health"] in ("warning", "critical", "unknown")}


@pytest.fixture
def tree(host):
    host.tree.unpack("mlx5", counters=False)
    return host.tree


def test_each_kind_is_raised_and_cleared(host, tree):
    function = card.equip(tree, "mlx5_1")
    card.put(function.parent / "aer_rootport_total_err_fatal", 4)
    card.set_errors(function, corrected=90000, nonfatal=3, fatal=1)
    card.set_reporter(function, "fw", errors=2, recoveries=2)
    card.set_sensor(function, 2, "Module0", input=-5, crit=0)
    host.start()
    index = host.index("mlx5_1")
    wait_equal(lambda: host.get("rdmaPcieLinkCapacity", index), 504123)
    assert host.get("rdmaPcieCorrectedErrors", index) == 90000
    assert card.parts(host, "Sensor", "Temperature", "WarningLimit", "CriticalLimit") == [
        ("asic", 55000, 100000, 105000), ("Module0", -5000, None, None)]
    assert card.parts(host, "Reporter", "State", "Errors") == [
        ("fw", "healthy", 2), ("fw_fatal", "healthy", 0)]
    host.settle()
    assert host.alarms() == [], "old totals are no alarm"

    expected = []
    for change, trap in [
        (lambda: card.set_link(function, (32, 8)), ("rdmaPcieFault", function.name, "warning")),
        (lambda: card.set_link(function, (32, 16)), ("rdmaPcieRecovered", function.name, "ok")),
        (lambda: card.set_sensor(function, 1, input=101), ("rdmaDeviceHot", "asic", "warning")),
        (lambda: card.set_sensor(function, 1, input=105), ("rdmaDeviceHot", "asic", "critical")),
        (lambda: card.set_sensor(function, 1, input=60), ("rdmaDeviceCooled", "asic", "ok")),
        (lambda: card.put(function.parent / "aer_rootport_total_err_fatal", 5),
         ("rdmaPcieFault", "pcie_fatal_errors", "critical")),
        (lambda: card.set_reporter(function, "fw_fatal", "error", 1),
         ("rdmaFirmwareFault", "", "critical")),
        (lambda: host.agent.reload(health_disable="firmware"), ("rdmaFirmwareRecovered", "", "ok")),
    ]:
        change()
        expected.append(trap)
        wait_equal(lambda: card.traps(host), expected)
    assert host.alarms() == [("pcie", "mlx5_1")]

    card.set_reporter(function, "fw", errors=0, recoveries=0)
    card.set_errors(function, fatal=2)
    wait_equal(lambda: host.get("rdmaPcieFatalErrors", index), 2)
    assert card.parts(host, "Reporter", "Errors")[0] == ("fw", 2), "a served total never falls"


def test_which_links_are_too_slow(tree):
    """Each port runs at 400 Gb/s, and the bond's at 100."""
    def equip(device, **modes):
        return card.equip(tree, device, **modes)

    card.set_link(equip("mlx5_0"), (16, 16))
    equip("mlx5_1", slot=(16, 16))
    equip("mlx5_bond_0", slot=(8, 16), own=(16, 16))
    card.put(equip("mlx5_2", slot=(2.5, 1)).parent / "vendor", "0x1b36")
    card.set_mode(equip("mlx5_3"), "current", (2.5, 1))
    card.set_mode(card.function_of(tree, "mlx5_4"), "current", (2.5, 1))
    for half in "mlx5_5", "mlx5_6":
        equip(half, slot=(16, 16))
        tree.write(half, "sys_image_guid", "0200:0005:0000:0099")
    uplink = equip("mlx5_7", port="0000:d0:01.0/0000:d1:00.0/0000:d2:00.0").parents[1]
    for end in uplink, uplink.parent:
        card.set_mode(end, "max", (32, 16))
    card.set_link(uplink, (32, 4))

    devices = status(tree.root)
    assert reasons(devices) == {
        "mlx5_0": "mlx5_0: the PCIe link of 0000:18:00.0 runs at 16 GT/s x16, but both ends can do "
                  "32 GT/s x16; reseat the card and its riser",
        "mlx5_1": "mlx5_1: the PCIe link of 0000:29:00.0 runs at 16 GT/s x16, which carries "
                  "252 Gb/s, and the port needs 400 Gb/s; move the card to a better slot",
        "mlx5_7": "mlx5_7: the PCIe link of the switch 0000:d1:00.0 runs at 32 GT/s x4, but both "
                  "ends can do 32 GT/s x16; reseat the switch's board or cable"}
    assert devices["mlx5_7"]["pcie"]["narrowest_link"] == "0000:d1:00.0"
    assert devices["mlx5_bond_0"]["pcie"]["capacity_mbps"] == 126030
    assert [devices[guest]["pcie"]["width"] for guest in ("mlx5_2", "mlx5_3")] == [None, None]
    assert devices["mlx5_4"]["pcie"] is None


def test_a_fatal_error_behind_a_switch(host, tree):
    first = card.equip(tree, "mlx5_0", port="0000:20:01.0/0000:21:00.0/0000:22:00.0")
    switch, root = first.parents[1], first.parents[2]
    second = card.put_behind_port(tree.root, card.function_of(tree, "mlx5_1"),
                                  switch / "0000:22:01.0")
    card.put(root / "aer_rootport_total_err_fatal", 3)
    host.start()
    wait_equal(lambda: host.get("rdmaPcieFatalErrors", host.index("mlx5_0")), 0)

    def count(function, corrected):
        """Twice, so that a whole reading of the card has followed what went before."""
        index = host.index("mlx5_0" if function == first else "mlx5_1")
        for total in corrected - 1, corrected:
            card.set_errors(function, corrected=total)
            wait_equal(lambda: host.get("rdmaPcieCorrectedErrors", index), total)

    card.set_errors(switch / "0000:22:02.0", fatal=1)  # the port of a disk that is pulled
    card.put(root / "aer_rootport_total_err_fatal", 4)
    count(first, 2)
    assert host.alarms() == []

    card.put(root / "aer_rootport_total_err_fatal", 5)  # a card, which counts nothing itself
    assert host.trapd.wait("rdmaPcieFault", "mlx5_0")["rdmaEventValue"] == 1
    count(second, 2)
    assert host.alarms() == [("pcie", "mlx5_0")]
    assert card.traps(host) == [("rdmaPcieFault", "pcie_switch_fatal_errors", "critical")]

    Ctl(host).run("repaired", "mlx5_0")
    host.trapd.wait("rdmaPcieRecovered", "mlx5_0")
    count(first, 4)
    card.set_errors(root, fatal=1)  # the switch's uplink, whose reset takes the cards along
    card.put(root / "aer_rootport_total_err_fatal", 6)
    host.trapd.wait("rdmaPcieFault", "mlx5_0")


def test_a_capture_replays_the_card(host, tree):
    function = card.equip(tree, "mlx5_1", port="0000:20:01.0/0000:21:00.0/0000:22:00.0")
    for end in function.parents[1], function.parents[2]:
        card.set_mode(end, "max", (32, 16))
    card.set_link(function.parents[1], (8, 16))
    card.set_errors(function.parent, corrected=7)
    card.set_reporter(function, "tx", "error", 4, 3)
    card.set_sensor(function, 2, input=61, max=70, emergency=90)
    checked(checkout.BUILD / "rdma-snmpctl", "capture", "--anonymize", "--config=/dev/null",
            f"--sysfs={tree.root}", "--device-include=mlx5_1", host.folder / "capture.tar.gz")
    checked("tar", "-xf", host.folder / "capture.tar.gz", "-C", host.folder)

    replayed = status(host.folder / "rdma-capture")["mlx5_1"]
    original = status(tree.root)["mlx5_1"]
    for key in "pcie", "reporters", "sensors", "reason":
        assert replayed[key] == original[key]
    assert replayed["pcie"]["bridge_corrected_errors"] == 7
    assert replayed["reporters"][0] != replayed["reporters"][1] == {
        "name": "tx", "state": "error", "errors": 4, "recoveries": 3}
    assert replayed["sensors"][1] == {"name": "temp2", "celsius": 61, "warning_celsius": 70,
                                      "critical_celsius": 90}


def test_a_virtual_function_is_left_to_its_card(host):
    host.tree.unpack("mlx5-sriov", counters=False)
    names = sorted(path.name for path in host.tree.devices.iterdir())
    for name in names:
        card.set_sensor(card.function_of(host.tree, name), 1, "asic", input=110, crit=105)
    devices = status(host.tree.root, "--expect-firmware=1.2.3")
    virtual = [device for device in devices.values() if device["virtual_function"]]
    assert virtual and all(device["sensors"] == [] for device in virtual)
    assert list(reasons(devices)) == names[:1]


def test_a_sensor_that_hangs_makes_only_its_cards_values_holes(host, tree):
    hot = card.equip(tree, "mlx5_1")
    other = card.equip(tree, "mlx5_2")
    card.set_link(hot, (32, 8))
    host.start()
    host.trapd.wait("rdmaPcieFault", "mlx5_1")
    index = host.index("mlx5_1")
    os.mkfifo(hot / "pipe")
    os.link(hot / "pipe", hot / "same-pipe")
    (hot / "pipe").replace(hot / "hwmon/hwmon3/temp1_input")
    wait_equal(lambda: host.get("rdmaPcieLinkWidth", index), None)

    card.set_sensor(other, 1, input=106)
    host.trapd.wait("rdmaDeviceHot", "mlx5_2")
    tree.link_down("mlx5_1/1")
    host.trapd.wait("rdmaPortDown", "mlx5_1/1")
    assert ("pcie", "mlx5_1") in host.alarms()

    card.set_sensor(hot, 1, input=50)
    (hot / "same-pipe").write_text("50000\n")
    wait_equal(lambda: host.get("rdmaPcieLinkWidth", index), 8)


@pytest.mark.parametrize("value, complaint", [
    ("^mlx5_ 28.43.1014", "is not a version"), ("mlx5_0 28.43.1014", "is not a version"),
    ("28.43.*", "is not a version"), ("28.43.1014, 22.41.1000", "is not a version"),
    ("28.43.1014 (MT_0000000838)", "the board's id"), ("", "VERSION")])
def test_a_slip_in_expect_firmware_is_refused(host, value, complaint):
    done = host.agent.run("--check-config", f"--expect-firmware={value}")
    assert done.returncode == 2 and complaint in done.stderr


def test_a_slot_need_not_carry_a_whole_bond(host):
    host.tree.unpack("mlx5-bond", counters=False)
    card.equip(host.tree, "mlx5_bond_1", slot=(8, 16))
    devices = status(host.tree.root)
    assert devices["mlx5_bond_1"]["pcie"]["capacity_mbps"] == 126030
    assert reasons(devices) == {}


def test_a_management_device_doubles_nothing(host):
    host.tree.unpack("mlx5-planes", counters=False)
    card.set_sensor(card.equip(host.tree, "mlx5_0", slot=(64, 16), own=(64, 16)), 1, input=105)
    devices = status(host.tree.root)
    assert len(devices) > 1 and list(reasons(devices)) == ["mlx5_0"]
    assert [name for name, device in devices.items() if device["sensors"]] == ["mlx5_0"]
