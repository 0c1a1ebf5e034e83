"""The agent on a real RDMA stack. Only test_kernel.py runs this, as root of a throw-away guest."""

import fcntl
import json
import os
import shutil
import socket
import statistics
import struct
import time
from pathlib import Path

import pytest

from harness import Process, run, wait_equal, wait_for
from harness.process import NOBODY

if "/run/stage2" not in Path("/proc/1/cmdline").read_text():
    pytest.skip("this loads modules and sets the clock, so it runs only under vm-run",
                allow_module_level=True)

PORT = "rxe0/1"
# Nothing is polled, so whatever the agent learns, the kernel has told it.
EVENTS_ONLY = {"link_interval": "1h", "sample_interval": "1h", "lifespan": "1h"}
SIOCSIFFLAGS, IFF_UP, IFF_NOARP = 0x8914, 0x1, 0x80


def sh(command):
    done = run("sh", "-ec", command)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def set_flags(interface, flags):
    """Without starting a program, which takes a tenth of a second here."""
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", interface.encode(), flags))


def wait_state(state):
    wait_for(lambda: state in Path("/sys/class/infiniband/rxe0/ports/1/state").read_text(), state)


def pull_cable():
    set_flags("far0", 0)


def plug_cable():
    set_flags("far0", IFF_UP)


def add_device():
    sh("modprobe -a rdma_rxe crc32c_generic; rdma link add rxe0 type rxe netdev near0")
    wait_state("ACTIVE")


@pytest.fixture(autouse=True)
def cable():
    sh("""modprobe veth; ip link add near0 type veth peer name far0
          ip address add 192.0.2.1/24 dev near0; ip link set near0 up; ip link set far0 up""")
    yield
    sh("ip link delete near0")
    wait_for(lambda: not list(Path("/sys/class").glob("infiniband/*")), "the device to go")


@pytest.fixture
def host(host):
    """The agent reads /sys as nobody, who may be unable to reach the build folder."""
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True
    os.chown(host.agent.state_dir, NOBODY, NOBODY)
    host.agent.configure(sysfs=None, hold_down=None, link_interval=None, sample_interval=None)
    return host


def send_traffic(host):
    server = Process(host.folder / "pingpong.log")
    pingpong = "ibv_rc_pingpong -d rxe0 -g 1 -n 20"
    server.spawn(pingpong.split())
    try:
        server.wait_until(lambda: ":18515" in sh("ss -Hltn"), "ibv_rc_pingpong to listen")
        sh(f"{pingpong} 127.0.0.1")
        assert server.wait_exit() == 0, server.log
    finally:
        server.kill()


def kernel_counters():
    [counters] = json.loads(sh("rdma -j statistic show link rxe0/1"))
    return {name: value for name, value in counters.items() if name not in ("ifname", "port")}


def test_an_agent_started_before_the_module_picks_the_device_up(host):
    """This one comes first: the module stays loaded."""
    assert not os.path.exists("/sys/class/infiniband")
    host.start(**EVENTS_ONLY)
    status = Path(f"/proc/{host.agent.pid}/status").read_text()
    assert f"Uid:\t{NOBODY}\t{NOBODY}" in status and "CapEff:\t0000000000000000" in status
    assert host.get("rdmaHealth") == "notMonitored"

    add_device()
    host.expect_port(PORT, State="active", LinkLayer="ethernet", Health="ok", Interfaces="near0",
                     IfIndex=socket.if_nametoindex("near0"))
    host.expect_device("rxe0", Status="present", Driver="rdma_rxe",
                       DriverVersion=os.uname().release,
                       NodeGuid=sh("cat /sys/class/infiniband/rxe0/node_guid").strip())
    assert host.trapd.names() == []


def test_counters_equal_the_kernels_and_outlive_the_device(host):
    add_device()
    host.start(ports=1)
    index = host.index(PORT)
    send_traffic(host)
    first = kernel_counters()
    assert first["sent_pkts"] > 100
    wait_equal(lambda: host.column("rdmaDriverCounterValue"),
               {(index, name): value for name, value in first.items()})
    host.expect_port(PORT, InPkts=first["rcvd_pkts"], OutPkts=first["sent_pkts"])
    assert host.get("rdmaReadErrors") == 0

    sh("rdma link delete rxe0")
    host.trapd.wait("rdmaDeviceFault", "rxe0")
    add_device()
    host.trapd.wait("rdmaDeviceRecovered", "rxe0")
    assert kernel_counters()["sent_pkts"] == 0
    host.expect_port(PORT, OutPkts=first["sent_pkts"])
    send_traffic(host)
    host.expect_port(PORT, OutPkts=first["sent_pkts"] + kernel_counters()["sent_pkts"])
    assert host.index(PORT) == index


def test_a_pulled_cable_is_told_without_polling(host, record_testsuite_property):
    add_device()
    with socket.socket(type=socket.SOCK_DGRAM) as stopwatch:
        stopwatch.bind(("127.0.0.1", 0))
        stopwatch.settimeout(60)
        host.snmpd.extra_config = [f"trap2sink udp:127.0.0.1:{stopwatch.getsockname()[1]} public"]
        host.start(ports=1, health_disable="flap", notify_limit="off", **EVENTS_ONLY)
        times_ms = []
        for _ in range(10):
            time.sleep(0.5)  # until the agent has stopped following the last change
            began = time.monotonic()
            pull_cable()
            while b"link is down" not in stopwatch.recv(65536):
                pass
            times_ms.append(round((time.monotonic() - began) * 1000))
            trap = host.trapd.wait("rdmaPortDown", PORT)
            assert trap["rdmaPortState"] == "down" and "(near0)" in trap["rdmaEventText"]
            plug_cable()
            host.trapd.wait("rdmaPortUp", PORT)
    assert host.trapd.names() == ["rdmaPortDown", "rdmaPortUp"] * 10
    record_testsuite_property("cable_pull_to_trap_ms",
                              f"median {statistics.median(times_ms)} of {sorted(times_ms)}")
    pull_cable()
    host.expect_port(PORT, State="down", Speed=0, Health="critical")


def test_flaps_that_nobody_saw_are_counted(host):
    add_device()
    host.start(ports=1)
    host.expect_port(PORT, Health="ok", LinkDowned=0)
    with host.agent.paused():
        for _ in range(3):
            pull_cable()
            wait_state("DOWN")
            plug_cable()
            wait_state("ACTIVE")
    assert host.trapd.wait("rdmaPortFlapping", PORT)["rdmaEventValue"] == 3
    host.expect_port(PORT, State="active", LinkDowned=3, Health="critical")
    assert host.trapd.names() == ["rdmaPortFlapping"]


def test_quick_flaps_are_one_alarm(host):
    add_device()
    host.start(ports=1)
    host.expect_port(PORT, Health="ok", LinkDowned=0)
    for _ in range(8):
        pull_cable()
        wait_state("DOWN")
        time.sleep(0.05)
        plug_cable()
        wait_state("ACTIVE")
    host.trapd.wait("rdmaPortFlapping", PORT)
    host.expect_port(PORT, State="active", LinkDowned=8)
    wait_equal(host.alarms, [("flap", PORT)])
    host.settle()
    names = host.trapd.names()
    assert names.count("rdmaPortFlapping") == 1
    assert names.count("rdmaPortDown") == names.count("rdmaPortUp") <= 3


def test_rename_removal_and_return_show_without_polling(host):
    add_device()
    host.start(ports=1, **EVENTS_ONLY)
    index = host.index(PORT)
    sh("rdma dev set rxe0 name roce7")
    wait_equal(lambda: host.column("rdmaPortName"), {index: "roce7/1"})
    host.expect_port("roce7/1", State="active", Health="ok")
    assert host.trapd.names() == []

    sh("rdma link delete roce7")
    assert host.trapd.wait("rdmaDeviceFault", "roce7")["rdmaDeviceStatus"] == "gone"
    host.expect_port("roce7/1", State="unknown", OutPkts=None)

    add_device()
    host.trapd.wait("rdmaDeviceRecovered", "rxe0")
    host.expect_port(PORT, State="active", Health="ok")
    assert host.column("rdmaPortName") == {index: PORT}
    assert host.trapd.names() == ["rdmaDeviceFault", "rdmaDeviceRecovered"]

    sh("ip link set near0 down; ip link set near0 name fabric0; ip link set fabric0 up")
    try:
        host.expect_port(PORT, Interfaces="fabric0", State="active")
    finally:
        sh("ip link set fabric0 down; ip link set fabric0 name near0")


def dropped_messages():
    rows = [line.split() for line in Path("/proc/net/netlink").read_text().splitlines()]
    return sum(int(row[rows[0].index("Drops")]) for row in rows[1:])


def test_news_lost_in_an_overflow_is_found(host):
    add_device()
    host.start(ports=1, **EVENTS_ONLY)
    sh("ip link add noise0 type veth peer name noise1")
    with host.agent.paused():
        while not dropped_messages():
            for flags in [IFF_UP | IFF_NOARP, IFF_UP] * 20:
                set_flags("noise0", flags)
        pull_cable()
        wait_state("DOWN")
    host.trapd.wait("rdmaPortDown", PORT)
    sh("ip link delete noise0")


def test_polling_alone_finds_everything_even_if_the_clock_steps(host):
    # The agent opens no netlink socket for a root that isn't itself a sysfs.
    (host.tree.root / "class").symlink_to("/sys/class")
    host.start(sysfs=host.tree.root, health_disable="flap", sample_interval="1s")
    add_device()
    host.expect_port(PORT, State="active", Health="ok")
    year_s = 365 * 86400
    for step_s in -year_s, 2 * year_s, -year_s:
        time.clock_settime(time.CLOCK_REALTIME, time.time() + step_s)
        pull_cable()
        host.trapd.wait("rdmaPortDown", PORT)
        [raised] = host.column("rdmaAlarmDateTime").values()
        assert abs(int.from_bytes(raised[:2], "big") + raised[2] / 12
                   - time.gmtime().tm_year - time.gmtime().tm_mon / 12) < 0.1
        plug_cable()
        host.trapd.wait("rdmaPortUp", PORT)
        host.expect_port(PORT, Health="ok", InPktRate=0)
    sh("rdma link delete rxe0")
    host.trapd.wait("rdmaDeviceFault", "rxe0")
    assert host.trapd.names() == ["rdmaPortDown", "rdmaPortUp"] * 3 + ["rdmaDeviceFault"]


def start_unshared(host, namespaces, mounts):
    host.agent.unprivileged = False
    host.agent.wrapper = ["unshare", *namespaces, "sh", "-ec", f'{mounts}; exec "$@"', "sh",
                          "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    host.start(ports=1)


def test_a_netdev_that_only_netlink_names(host):
    """So it is on siw, which Debian's kernels lack. Here rxe's files are hidden instead."""
    add_device()
    device = "/sys/class/infiniband/rxe0"
    start_unshared(host, ["--mount"], f"mount --bind /dev/null {device}/parent; "
                                      f"mount -t tmpfs none {device}/ports/1/gid_attrs")
    host.expect_port(PORT, Interfaces="near0", IfIndex=socket.if_nametoindex("near0"))


def test_another_network_namespace_has_no_counters_and_the_log_says_so(host):
    add_device()
    start_unshared(host, ["--mount", "--net"], "mount -t sysfs sysfs /sys")
    host.expect_port(PORT, State="active", OutPkts=None)
    host.agent.wait_log("network namespace")


@pytest.fixture
def bond(request):
    """rxe on a bond of two veths, in the mode that the test names."""
    sh(f"""modprobe -a rdma_rxe crc32c_generic; modprobe bonding max_bonds=0
           ip link add bond0 type bond mode {request.param} miimon 100
           for n in 0 1; do
               ip link add member$n type veth peer name switch$n
               ip link set member$n master bond0; ip link set switch$n up
           done
           ip link set bond0 up; rdma link add rxe0 type rxe netdev bond0""")
    wait_state("ACTIVE")
    yield
    sh("ip link delete bond0; ip link delete member0; ip link delete member1")


@pytest.mark.parametrize("bond, speed, second", [("balance-xor", 20000, "active"),
                                                 ("active-backup", 10000, "standby")],
                         indirect=["bond"])
def test_a_bond_loses_a_member(host, bond, speed, second):
    def states():
        return list(host.column("rdmaBondMemberState").values())
    host.start(ports=1, **EVENTS_ONLY)
    host.expect_port(PORT, Speed=speed, Health="ok")
    assert states() == ["active", second]
    set_flags("switch1", 0)
    assert "member1 is down" in host.trapd.wait("rdmaBondDegraded", PORT)["rdmaEventText"]
    host.expect_port(PORT, State="active", Speed=10000, Health="warning")
    set_flags("switch1", IFF_UP)
    host.trapd.wait("rdmaBondRestored", PORT)
    host.expect_port(PORT, Speed=speed, Health="ok")
    assert host.trapd.names() == ["rdmaBondDegraded", "rdmaBondRestored"]


@pytest.mark.parametrize("bond", ["802.3ad"], indirect=True)
def test_without_an_lacp_partner_only_one_member_is_aggregated(host, bond):
    host.start(ports=1, hold_down="3s", sample_interval="1s")
    host.trapd.wait("rdmaBondDegraded", PORT)
    wait_equal(lambda: sorted(host.column("rdmaBondMemberState").values()),
               ["active", "notAggregated"])
    host.expect_port(PORT, Speed=10000, Health="warning")
