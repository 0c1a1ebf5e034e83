"""The Debian package, built and installed by the README's own commands on clean machines."""

import json
import re
import shutil

import pytest

from debian_root import LONG_S, USER, Machine, code_blocks, command_blocks, follow, pristine_root
from harness import Tree, checked, checkout, need, run, wait_equal, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("debian")]

DROP_IN = "/etc/snmp/snmpd.conf.d/rdma-snmp.conf"
SETTINGS = "/etc/rdma-snmp.conf"
FIRST_RELEASE = "52ed347e46291115442ecb8aa9ac09a523e1f8ac"  # 0.1.0


@pytest.fixture(scope="module")
def readme():
    """The install section's commands: those for the build host, and those for a node."""
    build, node = command_blocks("README.md", "Install")
    return build, node


@pytest.fixture(scope="module")
def builder():
    with Machine(pristine_root()) as machine:
        yield machine


def build_package(builder, folder, commands, options):
    builder.sh(f"chown -R {USER}: /home/{USER}")
    for command in commands:
        builder.sh(f"cd {folder}; export DEB_BUILD_OPTIONS='{options}'; nice {command}", USER)
    [built] = builder.home.glob(f"{folder}/build-deb/rdma-snmp_*.deb")
    return built


@pytest.fixture(scope="module")
def package(builder, readme, repository):
    checked("git", "clone", repository, builder.home / "rdma-snmp")
    # "make distcheck" runs the unit tests.
    return build_package(builder, "rdma-snmp", readme[0], "nocheck")


@pytest.fixture(scope="module")
def first_package(builder):
    need("git")
    archive = builder.home / "first.tar"
    if run("git", "archive", "--prefix=first/", f"--output={archive}", FIRST_RELEASE,
           cwd=checkout.SOURCE).returncode:
        pytest.skip(f"git lacks the commit of release 0.1.0, {FIRST_RELEASE}")
    checked("tar", "-xf", archive, "-C", builder.home)
    return build_package(builder, "first", ["scripts/build-deb"], "nocheck noopt")


def test_lintian_finds_no_errors(package):
    need("lintian")
    print(checked("lintian", "--allow-root", "--fail-on=error", package, timeout=LONG_S))


def test_the_package_has_every_part(package):
    listing = checked("dpkg-deb", "--contents", package)
    for part in """
        sbin/rdma-snmpd bin/rdma-snmpctl bin/rdma-fabric
        mibs/RDMA-PORT-MIB.txt mibs/RDMA-GPU-MIB.txt mibs/RDMA-FABRIC-MIB.txt
        man8/rdma-snmpd.8.gz man1/rdma-snmpctl.1.gz man1/rdma-fabric.1.gz man5/rdma-snmp.conf.5.gz
        completions/rdma-snmpd completions/rdma-snmpctl completions/rdma-fabric
        system/rdma-snmpd.service system/rdma-fabric-save.service system/rdma-fabric-save.timer
        rdma-snmp/systemd/gpu.conf rdma-snmp/systemd/listen.conf rdma-snmp/zabbix/template.yaml
        rdma-snmp/slurm/health-check etc/rdma-snmp.conf.d/ docs/install.md
    """.split():
        assert f"/{part}\n" in listing
    assert set(checked("dpkg-deb", "--info", package, "conffiles").split()) == {SETTINGS, DROP_IN}


class Node:
    """The steps in the life of a node; each builds on the one before."""

    def __init__(self, machine, commands):
        self.machine, self.sh = machine, machine.sh
        self.install_command, *self.setup_commands, self.walk_command = commands

    def walk(self):
        return self.machine.attempt(self.walk_command, USER).stdout

    def ports(self):
        return set(re.findall(r'^(\S+) = STRING: "(mlx\w+/\d)"$', self.walk(), re.M))

    def health(self):
        ports = json.loads(self.sh("rdma-snmpctl status --json"))["ports"]
        return {port["name"]: port["health"] for port in ports}

    def alarms(self):
        alarms = json.loads(self.sh("rdma-snmpctl alarms --json"))["alarms"]
        return [(alarm["id"], alarm["kind"], alarm["entity"]) for alarm in alarms]

    def listeners(self):
        tables = "/proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6"
        return self.sh(f"cat {tables} 2>/dev/null | awk '$4 ~ /^0[7A]$/ {{ print $2 }}' | sort")

    def doctor(self):
        report = self.machine.attempt("sudo rdma-snmpctl doctor", USER).stdout
        print(report)
        return report

    def install_changes_nothing_of_snmpd(self):
        stock = self.sh("cat /etc/snmp/snmpd.conf"), self.machine.unit("MainPID", "snmpd")
        self.sh(self.install_command, USER, answers="y\n")
        assert (self.sh("cat /etc/snmp/snmpd.conf"), self.machine.unit("MainPID", "snmpd")) == stock
        assert self.machine.unit("ActiveState") == "active"
        assert self.machine.unit("UnitFileState") == "enabled"
        assert self.machine.unit("UnitFileState", "rdma-fabric-save.timer") == "disabled"
        assert self.machine.unit("ActiveState", "rdma-fabric-save.timer") == "inactive"
        self.machine.wait_journal("permission denied; see agentXPerms")
        assert "restart snmpd" in self.doctor()

    def only_the_operator_opens_the_view(self):
        listeners = self.listeners()
        self.sh("systemctl restart snmpd")
        self.machine.wait_journal("connected to snmpd")
        assert self.listeners() == listeners != ""
        assert "No more variables left in this MIB View" in self.walk()
        assert self.sh("stat -c '%a %U %G' /var/agentx/master") == "660 root rdma-snmp"
        assert self.sh("journalctl --unit=snmpd --quiet _COMM=snmpd") == ""
        assert "view systemonly included" in self.doctor()

        follow(self.machine, [*self.setup_commands, self.walk_command])
        assert "view systemonly included" not in self.doctor()

    def serves_ports(self):
        checked(checkout.SOURCE / "fixtures/unpack", "mlx4", self.machine.root / "srv/sys")
        self.sh(f"printf '%s\\n' 'sysfs /srv/sys' 'descriptor-budget 2000' >> {SETTINGS};"
                "systemctl restart rdma-snmpd")
        wait_equal(lambda: {name for _, name in self.ports()}, {"mlx4_0/1", "mlx4_0/2"})

    def upgrade_keeps_settings_and_indexes(self):
        pid = self.machine.unit("MainPID")
        kept = self.ports(), self.sh(f"cat {SETTINGS} {DROP_IN}")
        self.sh("dpkg-deb -R rdma-snmp_*.deb next; sed -i '/^Version:/s/$/+1/' next/DEBIAN/control;"
                "dpkg-deb --root-owner-group -Znone -b next next.deb; sudo apt install ./next.deb",
                USER)
        assert self.sh("dpkg-query -W rdma-snmp").endswith("+1")
        assert self.machine.unit("MainPID") not in ("0", pid)
        wait_equal(lambda: (self.ports(), self.sh(f"cat {SETTINGS} {DROP_IN}")), kept)

    def purge_leaves_nothing(self):
        self.sh("systemctl enable --now rdma-fabric-save.timer; apt-get remove --yes rdma-snmp")
        assert self.machine.unit("ActiveState", "rdma-fabric-save.timer") == "inactive"
        assert self.machine.attempt("pgrep -u rdma-snmp").returncode == 1
        self.sh(f"test -s /var/lib/rdma-snmp/state -a -s {SETTINGS}; systemctl restart snmpd")
        self.sh("apt-get purge --yes rdma-snmp; systemctl restart snmpd")
        assert self.sh("find /etc /usr /var/lib -iname '*rdma-*'") == ""
        assert "Linux" in self.sh("snmpget -v2c -c public localhost .1.3.6.1.2.1.1.1.0")


def check_confinement(machine):
    pid = machine.unit("MainPID")
    status = dict(re.findall(r"^(\w+):\s+(\S+)", machine.sh(f"cat /proc/{pid}/status"), re.M))
    assert status["Uid"] == machine.sh("id -u rdma-snmp") != "0"
    assert (int(status["CapBnd"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    # The budget and a reserve of 256. The default one fits in systemd's limit of 1024.
    assert re.search(r"open files\s+2256", machine.sh(f"cat /proc/{pid}/limits"))
    boot_id = machine.sh(f"nsenter --mount --target={pid} cat /proc/sys/kernel/random/boot_id")
    assert boot_id in machine.sh("cat /var/lib/rdma-snmp/state")


def check_control(machine):
    assert "mlx4_0/1" in machine.sh("sudo rdma-snmpctl status", USER)
    machine.sh("sudo rdma-snmpctl test-trap", USER)
    assert machine.attempt("rdma-snmpctl test-trap", USER).returncode == 1


def check_reload(machine):
    pid = machine.unit("MainPID")
    machine.sh(f"echo 'lifespan 2s' >> {SETTINGS}; systemctl reload rdma-snmpd")
    machine.wait_journal("settings reloaded")
    machine.sh(f"echo 'lifspan 2s' >> {SETTINGS}")
    assert machine.attempt("systemctl reload rdma-snmpd").returncode
    machine.wait_journal('did you mean "lifespan"')
    assert machine.unit("MainPID") == pid

    assert machine.attempt("systemctl restart rdma-snmpd").returncode
    assert (machine.unit("SubState"), machine.unit("ExecMainStatus")) == ("failed", "2")
    machine.sh(f"sed -i /lifspan/d {SETTINGS}; systemctl reset-failed")


def check_watchdog(machine):
    """Also starts the unit with the NVIDIA drop-in, and with AgentX over TCP."""
    folder = "/etc/systemd/system/rdma-snmpd.service.d"
    machine.sh(f"mkdir {folder}; cp /usr/share/rdma-snmp/systemd/gpu.conf {folder};"
               f"printf '%s\\n' '[Service]' WatchdogSec=3 RestartSec=0 > {folder}/quick.conf;"
               f"echo 'agentXSocket tcp:127.0.0.1:705' >> {DROP_IN};"
               f"echo 'agentx tcp:127.0.0.1:705' >> {SETTINGS};"
               "systemctl daemon-reload; systemctl restart snmpd rdma-snmpd")
    machine.wait_journal("connected to snmpd at tcp:")
    pid, started = machine.unit("MainPID"), int(machine.unit("ExecMainStartTimestampMonotonic"))
    wait_for(lambda: int(machine.unit("WatchdogTimestampMonotonic")) > started + 4e6, "feeding")
    assert machine.unit("MainPID") == pid

    machine.sh(f"kill -STOP {pid}")
    machine.wait_journal("Watchdog timeout")
    wait_for(lambda: machine.unit("MainPID") not in ("0", pid), "a restart")
    machine.sh(f"rm -r {folder}; systemctl daemon-reload")


def test_life_of_a_node(package, readme):
    with Machine(pristine_root()) as machine:
        # The harder case: an snmpd that has run before the package came.
        machine.sh("apt-get install --yes snmpd; systemctl start snmpd")
        wait_equal(lambda: machine.attempt("stat -c %a /var/agentx").stdout, "700\n")
        shutil.copy(package, machine.home)
        node = Node(machine, readme[1])
        node.install_changes_nothing_of_snmpd()
        node.only_the_operator_opens_the_view()
        assert "netlink is not available" not in machine.sh("journalctl --unit=rdma-snmpd")
        node.serves_ports()
        check_control(machine)
        node.upgrade_keeps_settings_and_indexes()
        check_confinement(machine)
        check_reload(machine)
        check_watchdog(machine)
        node.purge_leaves_nothing()


def test_the_readme_on_a_node_without_snmpd(package, readme):
    with Machine(pristine_root()) as machine:
        shutil.copy(package, machine.home)
        follow(machine, readme[1])


def test_the_manual_on_a_node_that_listens(package):
    (_, access), (_, settings), (_, commands) = code_blocks("docs/standalone.md", "Setting it up")
    with Machine(pristine_root()) as machine:
        shutil.copy(package, machine.home)
        machine.sh("sudo apt install --yes --no-install-recommends snmp ./rdma-snmp_*.deb", USER)
        assert not (machine.root / "usr/sbin/snmpd").exists()
        machine.sh("cat > /etc/rdma-snmp.snmp", answers=access)
        machine.sh(f"cat >> {SETTINGS}", answers=settings)
        # The doctor finds no RDMA device here, and fails for that.
        *steps, doctor = commands.splitlines()
        follow(machine, [*steps, "snmpwalk -v3 -l priv -u noc -a SHA-256 -A 'poll auth phrase'"
                                 " -x AES -X 'poll priv phrase' localhost .1.3.6.1.4.1"])
        assert "161" in machine.attempt(doctor, USER).stdout


def test_an_upgrade_from_the_first_release_and_back(first_package, package, readme):
    upgrade, go_back = command_blocks("docs/install.md", "Upgrading from 0.1.0")
    with Machine(pristine_root()) as machine:
        shutil.copy(first_package, machine.home)
        follow(machine, readme[1])
        node, tree = Node(machine, readme[1]), Tree(machine.root / "srv/sys")
        # Found in this order, they get other indexes than a fresh start would give them.
        tree.unpack("rxe")
        machine.sh(f"printf '%s\\n' 'sysfs /srv/sys' 'flap 9/1m' >> {SETTINGS};"
                   "systemctl restart rdma-snmpd")
        wait_for(lambda: "rxe0/1" in node.walk(), "the first device")
        tree.unpack("mlx4")
        wait_equal(node.health, {"rxe0/1": "ok", "mlx4_0/1": "ok", "mlx4_0/2": "ok"})
        tree.link_down("mlx4_0/2")
        wait_for(node.alarms, "an alarm")

        def kept():
            return node.ports(), node.alarms(), machine.sh(f"cat {SETTINGS} {DROP_IN}")

        before, snmpd = kept(), machine.unit("MainPID", "snmpd")
        shutil.copy(package, machine.home)
        follow(machine, [*upgrade, node.walk_command])
        assert "0.1.0" not in machine.sh("rdma-snmpd --version")
        wait_equal(node.health, {"rxe0/1": "ok", "mlx4_0/1": "ok", "mlx4_0/2": "critical"})
        assert kept() == before
        # Only 0.1.0 depends on it.
        machine.sh("apt-mark auto snmpd; apt-get autoremove --yes")
        assert machine.unit("MainPID", "snmpd") == snmpd
        tree.link_up("mlx4_0/2")
        wait_equal(node.alarms, [])

        follow(machine, [*go_back, node.walk_command])
        assert "0.1.0" in machine.sh("rdma-snmpd --version")
        machine.wait_journal("indexes and alarms start afresh")
        wait_equal(node.health, {"rxe0/1": "ok", "mlx4_0/1": "ok", "mlx4_0/2": "ok"})


def test_the_steps_after_make_install(readme):
    if "\nprefix = /usr/local\n" not in (checkout.BUILD / "Makefile").read_text():
        pytest.skip("the manual's steps are for the default prefix")
    with Machine(pristine_root()) as machine:
        machine.sh("apt-get install --yes snmpd snmp procps libjson-c5 libmnl0")
        checked("make", "-C", checkout.BUILD, "install", f"DESTDIR={machine.root}", timeout=LONG_S)
        follow(machine, command_blocks("docs/install.md", "From source")[1] + readme[1][1:])
