"""The modules as files, and RDMA-PORT-MIB against what is served."""

from harness import card, run, wait_equal
from harness.ctl import Ctl
from harness.ethtool_standin import EthtoolStandin, mlx5_names
from harness.mib import base_mibs


def test_smilint_has_nothing_to_say(mib):
    for file in mib.files:
        done = run("smilint", "-l", "6", file, env=mib.smi_env)
        assert done.stdout + done.stderr == ""


def test_net_snmp_reads_the_modules_without_complaint(host, mib):
    done = run("snmptranslate", "-M", f"{base_mibs()}:{mib.folder}", "-m",
               ":".join(file.stem for file in mib.files), "-On", "RDMA-PORT-MIB::rdmaPortState",
               env=host.snmpd.env)
    assert done.stderr == ""
    assert done.stdout.split(".")[-5:] == ["1", "1", "3", "1", "6\n"]


def test_all_that_is_declared_is_served_and_nothing_else(host, mib):
    """The walk itself fails on an object that is undeclared, of another type or out of range."""
    host.tree.unpack("mlx5")
    card.equip(host.tree, "mlx5_1")
    names = [*mlx5_names(), "rx_fec_uncorrectable_blocks"]
    EthtoolStandin(host).netdev("ib1", dict.fromkeys(names, 0))
    host.start("mlx5-bond", "hfi1", "bnxt_re-6.12")
    host.tree.link_down("mlx5_0/1")
    host.trapd.wait("rdmaPortDown")
    host.tree.link_down("mlx5_1/1")
    host.trapd.wait("rdmaPortDown")
    host.tree.link_up("mlx5_1/1")
    Ctl(host).run("silence", "1h", "mlx5_7")
    declared = mib.readable("RDMA-PORT-MIB")
    assert len(declared) > 130
    wait_equal(lambda: declared ^ {cell.name for cell in host.walk("rdmaPortMIB")}, set())
    assert host.walk()


def test_no_notification_carries_a_counter64(mib):
    """One would keep the whole trap from SNMPv1 receivers."""
    notifications = [item for item in mib.objects.values() if item.kind == "notification"]
    assert len(notifications) >= 16
    for item in notifications:
        assert item.members[:5] == ["rdmaEventSeq", "rdmaEventAlarmId", "rdmaEventSeverity",
                                    "rdmaEventEntity", "rdmaEventText"]
        assert "Counter64" not in [mib[name].wire_type for name in item.members]
