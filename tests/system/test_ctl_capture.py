"""A capture must replay to the same walk, and an anonymized one must give nothing away."""

import gzip
import json
import os
import re
import shutil
import socket
import tarfile

import pytest

from harness import checked, checkout, run, wait_equal
from harness.ctl import Ctl

FIXTURES = "mlx4 rxe siw efa unknown mlx5-sriov".split()
# These tell of the agent's run, not of the host.
OF_THE_RUN = re.compile(r"rdmaSnapshot|rdmaReadErrors|rdmaLog|rdmaAlarm(?!Count)|rdmaEvents"
                        r"|.*(Time|Change|Rate|Utilization)$")
IDENTIFYING = {"rdmaDeviceNodeGuid", "rdmaDeviceSystemGuid", "rdmaDeviceDescription", "rdmaPortGid"}


@pytest.fixture
def ctl(host):
    new = Ctl(host)
    new.env["TMPDIR"] = str(host.folder / "scratch")
    os.mkdir(new.env["TMPDIR"])
    yield new
    assert os.listdir(new.env["TMPDIR"]) == []


def capture(host, ctl, *flags):
    """Returns the unpacked tree."""
    archive = host.folder / "capture.tar.gz"
    report = ctl.json("capture", archive, *flags)
    checked("tar", "-xf", archive, "-C", host.folder)
    tree = host.folder / "rdma-capture"
    assert report == {**json.loads((tree / "capture.json").read_text()), "file": str(archive)}
    return tree


def cells(host, ignored=()):
    return {(cell.name, cell.index): cell.value for cell in host.walk()
            if not OF_THE_RUN.match(cell.name) and cell.name not in ignored}


def assert_replays(host, tree, ignored=()):
    host.start()
    host.settle()
    original, ports = cells(host, ignored), len(host.tree.ports())
    host.agent.stop()
    shutil.rmtree(host.tree.root)
    host.start(sysfs=tree, state_dir=host.folder / "replay.state", ports=ports)
    wait_equal(lambda: cells(host, ignored).items() ^ original.items(), set())


def test_a_mixed_host_replays_to_the_same_walk(host, ctl):
    for name in FIXTURES:
        host.tree.unpack(name)
    host.tree.write("mlx4_0", "node_desc", b"\xff\0odd\033\n")
    (host.tree.devices / "scif0").symlink_to("../../devices/virtual/nowhere")
    (host.tree.devices / "loop").symlink_to("loop")
    tree = capture(host, ctl)
    assert (tree / "class/infiniband/mlx4_0/node_desc").read_bytes() == b"\xff\0odd\033\n"
    assert_replays(host, tree)


@pytest.mark.parametrize("fixture", ["mlx5-bond", "mlx5-switchdev", "mlx5-planes"])
def test_bonds_and_roles_replay_to_the_same_walk(host, ctl, fixture):
    host.tree.unpack(fixture)
    assert_replays(host, capture(host, ctl))


def test_a_replay_knows_representors_and_a_made_up_speed(host, ctl):
    host.tree.unpack("mlx5")
    host.tree.write("mlx5_bond_0/1", "rate", "40 Gb/sec (4X QDR)")
    host.tree.write("mlx5_bond_0", "device/net/eth0/speed", -1)
    host.tree.path("mlx5_0", "device/net/eth9").mkdir()
    host.tree.write("mlx5_0", "device/net/eth9/phys_port_name", "pf0vf0")
    ports = ctl.ports("--sysfs", capture(host, ctl))
    assert (ports["mlx5_bond_0/1"]["speed_mbps"], ports["mlx5_0/1"]["interfaces"]) == (None, "ib0")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gpud-h100", "hwloc-mlx4-scif", "node_exporter", "rxe-siw"])
def test_a_real_host_replays_also_when_anonymized(host, ctl, shared, name):
    host.tree.extract(shared / f"sysfs/{name}.tar.gz", name)
    secrets = identifiers(host.tree)
    tree = capture(host, ctl, "--anonymize")
    assert not leaks(host, secrets)
    assert_replays(host, tree, IDENTIFYING)


def identifiers(tree):
    files = [*tree.devices.glob("*/*_guid"), *tree.devices.glob("*/ports/*/gids/*")]
    halves = {file.read_text().strip().replace(":", "")[-16:] for file in files}
    return {half for half in halves if half.strip("0")}


def leaks(host, secrets):
    """Looks at every byte of the archive: contents, names, link targets and headers."""
    everything = gzip.decompress((host.folder / "capture.tar.gz").read_bytes())
    everything = everything.lower().replace(b":", b"")
    return {secret for secret in secrets if secret.encode() in everything}


def test_anonymize_leaves_no_identifier_and_keeps_what_matches(host, ctl):
    for name in "mlx4", "rxe", "hfi1":
        host.tree.unpack(name)
    tree, name = host.tree, socket.gethostname()
    tree.write("mlx4_0", "node_guid", "b859:9f03:00d4:1f2e")
    tree.write("mlx4_0/1", "gids/0", "fec0:0000:1234:5678:b859:9f03:00d4:1f2e")
    tree.write("mlx4_0", "node_desc", "cn1042.example.org HCA-1")
    tree.write("mlx4_0", "vendor_notes", f"on {name.upper()}, B8:59:9F:D4:1F:30")
    tree.write("mlx4_0", "blob", b"\0cn1042")
    tree.write("mlx4_0/1", "counters/port_rcv_data", 123456789012345678)
    tree.write("hfi1_0", "serial", "0x00671f6b")
    tree.write("rxe0", "parent", "enx248a07abcdef")
    tree.write("rxe0/1", "gids/1", "0000:0000:0000:0000:0000:ffff:c633:6407")
    tree.write("rxe0/1", "gid_attrs/ndevs/0", b"")
    folder = tree.path("rxe0").resolve()
    folder = folder.rename(folder.with_name("rocex248a070300abcdef"))
    tree.path("rxe0").unlink()
    tree.path(folder.name).symlink_to(os.path.relpath(folder, tree.devices.resolve()))
    (tree.root / "class/net/enx248a07abcdef").mkdir()
    (tree.root / "class/net/enx248a07abcdef/ifindex").write_text("77\n")
    secrets = identifiers(tree) | {"cn1042", "b8599f", "248a07", "12345678b", "c6336407", "671f6b"}

    devices = capture(host, ctl, "--anonymize") / "class/infiniband"
    assert not leaks(host, secrets)
    assert (devices / "mlx4_0/vendor_notes").read_text().startswith("on anon, 02:aa:")
    guid = (devices / "mlx4_0/node_guid").read_text()
    gid = (devices / "mlx4_0/ports/1/gids/0").read_text()
    assert gid.endswith(guid) and "1234" not in gid
    assert guid != (devices / "hfi1_0/node_guid").read_text()
    with tarfile.open(host.folder / "capture.tar.gz") as archive:
        assert {(member.uid, member.uname) for member in archive} == {(0, "")}

    host.start(sysfs=devices.parents[1])
    host.expect_port("mlx4_0/1", InOctets=123456789012345678 * 4)
    renamed = next(port for name, port in ctl.ports().items() if name.startswith("rocex02aa"))
    assert "enx02aa" in renamed["interfaces"]
    [netdev] = devices.glob("rocex02aa*/ports/1/gid_attrs/ndevs/0")
    assert netdev.read_text().startswith("enx02aa")


def test_anonymize_finds_addresses_in_uuids_and_traffic_class_rules(host, ctl):
    tree = host.tree
    tree.unpack("rxe")
    netdev = "devices/VMBUS:01/000d3a5c-7e91-000d-3a5c-7e91000d3a5c/net/eth7"
    (tree.root / netdev).mkdir(parents=True)
    (tree.root / netdev / "ifindex").write_text("77\n")
    (tree.root / "class/net/eth7").symlink_to(f"../../{netdev}")
    tree.write("rxe0", "parent", "eth7")
    tree.path("rxe0", "tc/1").mkdir(parents=True)
    tree.write("rxe0", "tc/1/traffic_class", "src_ip=192.0.2.7,dst_ip=198.51.100.0/24,tclass=16")
    copy = capture(host, ctl, "--anonymize")
    assert not leaks(host, {"3a5c", "7e91", "192.0.2", "198.51"})
    assert (copy / "class/net/eth7/ifindex").read_text() == "77\n"


def test_files_that_fail_or_hang_become_holes(host, ctl):
    host.tree.unpack("mlx4")
    host.tree.write("mlx4_0/1", "counters/symbol_error", b"1" * 100000)
    os.mkfifo(host.tree.path("mlx4_0", "a_slow_file"))  # opening it waits for a writer
    host.tree.path("mlx4_0", "outside").symlink_to(checkout.SOURCE)
    tree = capture(host, ctl, "--timeout", "2s")
    failures = json.loads((tree / "capture.json").read_text())["unreadable"]
    assert {os.path.basename(f["path"]): f["reason"] for f in failures} == {
        "a_slow_file": "the read hangs", "symbol_error": "File too large",
        "outside": "the link leads out of the tree"}
    assert_replays(host, tree)


def test_filters_keep_devices_and_counters_out(host, ctl):
    for name in "mlx4", "rxe":
        host.tree.unpack(name)
    tree = capture(host, ctl, "--device-exclude", "rxe", "--counter-exclude", "symbol")
    assert not list(tree.rglob("rxe0")) and not list(tree.rglob("symbol_error"))
    assert list(tree.rglob("link_downed"))


def test_where_the_archive_goes(host, ctl):
    archive = host.folder / "rdma-capture.tar.gz"
    assert "no RDMA device" in ctl.run("capture", status=1, cwd=host.folder).stderr
    assert not archive.exists()
    host.tree.unpack("rxe")
    assert "Wrote rdma-capture.tar.gz: 1 device" in ctl.text("capture", cwd=host.folder)
    before = archive.read_bytes()
    assert "File exists" in ctl.run("capture", archive, status=1).stderr
    assert archive.read_bytes() == before
    piped = run("sh", "-c", '"$@" | tar -tzf -', "sh", *ctl.argv("capture", "-"), env=ctl.env)
    assert "rdma-capture/class/infiniband/rxe0\n" in piped.stdout
