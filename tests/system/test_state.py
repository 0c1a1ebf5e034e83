"""Indexes, and the file that keeps them."""

import shutil

import pytest

from harness import wait_equal, wait_for


def indexes(host):
    return {name: index for index, name in host.column("rdmaDeviceName").items()}


def state_file(host):
    return host.agent.state_dir / "state"


def test_indexes_survive_a_restart_and_a_newcomer(host):
    before = indexes(host.start("mlx4", "rxe"))
    host.agent.stop()
    after = indexes(host.start("efa", "qib"))
    assert after.items() > before.items() and len(set(after.values())) == 4


def test_a_device_is_known_by_pci_address_else_guid_else_name(host):
    for name in "mlx4", "rxe", "siw":
        host.tree.unpack(name)
    host.tree.path("siw0", "node_guid").unlink()
    before = indexes(host.start())
    host.agent.stop()

    host.tree.write("mlx4_0", "node_guid", "0200:00ff:0000:0001")  # a new card in the same slot
    host.tree.rename("mlx4_0", "zz0")
    host.tree.rename("rxe0", "aa0")
    host.start()
    wait_equal(lambda: indexes(host),
               {"zz0": before["mlx4_0"], "aa0": before["rxe0"], "siw0": before["siw0"]})
    host.settle()
    assert host.alarms() == []


def test_two_devices_that_swap_names_keep_their_indexes(host):
    host.tree.unpack("mlx5", copies=2)
    before = indexes(host.start())
    host.agent.stop()
    for old, new in ("mlx5_0", "spare"), ("mlx5_1", "mlx5_0"), ("spare", "mlx5_1"):
        host.tree.rename(old, new)
    host.start()
    wait_equal(lambda: indexes(host), {"mlx5_0": before["mlx5_1"], "mlx5_1": before["mlx5_0"]})


def test_a_rename_keeps_the_index_and_raises_nothing(host):
    index = host.start("mlx4").index("mlx4_0/2")
    host.tree.rename("mlx4_0", "ibp130s0")
    assert host.index("ibp130s0/2") == index
    host.expect_port("ibp130s0/2", InPkts=7000007)
    host.settle()
    assert host.get("rdmaPortCount") == 2 and host.events() == []


def test_devices_with_the_same_guid_get_their_own_rows(host):
    host.tree.unpack("siw", copies=3)
    for n in range(3):
        host.tree.path(f"siw{n}", "device").unlink()
        host.tree.write(f"siw{n}", "node_guid", "0200:0009:0000:0000")
    before = indexes(host.start())
    assert len(before) == 3
    host.agent.stop()
    assert indexes(host.start()) == before


@pytest.mark.parametrize("damage", [
    lambda text: b"\xff\x00junk\n", lambda text: text[:len(text) * 2 // 3],
    lambda text: text.replace(b"1", b"999", 1),
], ids=["junk", "cut short", "later version"])
def test_a_damaged_file_is_set_aside(host, damage):
    host.start("mlx4", "rxe").agent.stop()
    damaged = damage(state_file(host).read_bytes())
    state_file(host).write_bytes(damaged)
    host.start()
    host.agent.wait_log(str(state_file(host)))
    assert "warning" in host.agent.log
    host.agent.stop()
    contents = {f: f.read_bytes() for f in host.agent.state_dir.iterdir() if f.is_file()}
    assert contents.pop(state_file(host)) != damaged and damaged in contents.values()


def test_an_unwritable_folder_is_only_a_warning(host):
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True  # root could write anyway
    host.agent.state_dir.chmod(0o555)
    host.start("mlx4")
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")
    host.settle()
    assert 1 <= host.agent.log.count(str(host.agent.state_dir)) <= 3


def test_a_missing_folder_is_made(host):
    host.agent.state_dir.rmdir()
    host.start("mlx4")
    wait_for(state_file(host).exists, "the state file")


def test_the_file_is_replaced_whole_and_only_when_it_changes(host):
    def identity():
        status = state_file(host).stat()
        return status.st_ino, status.st_mtime_ns

    host.start("mlx4")
    wait_for(state_file(host).exists, "the state file")
    wait_equal(lambda: state_file(host).read_text().count("\t56000\n"), 2)  # the best speeds
    host.settle()
    before, content = identity(), state_file(host).read_bytes()
    with open(state_file(host), "rb") as old:
        with host.tree.traffic({("mlx4_0/1", "counters/port_rcv_data"): 10**6}):
            host.settle()
        assert identity() == before
        host.tree.link_down("mlx4_0/1")
        wait_for(lambda: identity() != before, "a new state file")
        assert old.read() == content
