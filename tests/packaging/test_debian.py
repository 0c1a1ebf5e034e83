"""The Debian package, built and installed by the README's own commands on clean machines."""

import re
import shutil

import pytest

from debian_root import LONG_S, USER, Machine, pristine_root
from harness import checked, checkout, need, wait_equal, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("debian")]

DROP_IN = "/etc/snmp/snmpd.conf.d/rdma-snmp.conf"
SETTINGS = "/etc/rdma-snmp.conf"


def command_blocks(page, heading):
    section = (checkout.SOURCE / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return [block.splitlines() for block in re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S)]


@pytest.fixture(scope="module")
def readme():
    """The install section's commands: those for the build host, and those for a node."""
    build, node = command_blocks("README.md", "Install")
    return build, node


@pytest.fixture(scope="module")
def package(readme, repository, tmp_path_factory):
    with Machine(pristine_root()) as builder:
        checked("git", "clone", repository, builder.home / "rdma-snmp")
        builder.sh(f"chown -R {USER}: /home/{USER}")
        for command in readme[0]:
            # "make distcheck" runs the unit tests.
            builder.sh(f"cd rdma-snmp; export DEB_BUILD_OPTIONS=nocheck; {command}", USER)
        [built] = builder.home.glob("rdma-snmp/build-deb/rdma-snmp_*.deb")
        return shutil.copy(built, tmp_path_factory.mktemp("deb"))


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
        rdma-snmp/systemd/gpu.conf rdma-snmp/zabbix/template.yaml docs/install.md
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
        self.sh(f"echo 'sysfs /srv/sys' >> {SETTINGS}; systemctl restart rdma-snmpd")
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
    assert re.search(r"open files\s+8448", machine.sh(f"cat /proc/{pid}/limits"))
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


def follow(machine, commands):
    """Type the commands. A person is slower, so the walk that ends them may be repeated."""
    for command in commands[:-1]:
        machine.sh(command, USER, answers="y\n")
    version = machine.sh("rdma-snmpd --version").split()[1]
    wait_for(lambda: f'STRING: "{version}"' in machine.attempt(commands[-1], USER).stdout, "a walk")


def test_the_readme_on_a_node_without_snmpd(package, readme):
    with Machine(pristine_root()) as machine:
        shutil.copy(package, machine.home)
        follow(machine, readme[1])


def test_the_steps_after_make_install(readme):
    if "\nprefix = /usr/local\n" not in (checkout.BUILD / "Makefile").read_text():
        pytest.skip("the manual's steps are for the default prefix")
    with Machine(pristine_root()) as machine:
        machine.sh("apt-get install --yes snmpd snmp procps libjson-c5 libmnl0")
        checked("make", "-C", checkout.BUILD, "install", f"DESTDIR={machine.root}", timeout=LONG_S)
        follow(machine, command_blocks("docs/install.md", "From source")[1] + readme[1][1:])
