"""Installing from a clone and from the tarball, "make distcheck", and the RPM."""

import os
import re
import shutil
from pathlib import Path

import pytest

from debian_root import LONG_S, Machine, command_blocks, follow, pristine_root
from harness import Host, Mib, checked, checkout, need, run, wait_equal
from harness.mib import format_oid

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("source")]

PROGRAMS = ["sbin/rdma-snmpd", "bin/rdma-snmpctl", "bin/rdma-fabric"]
# Stand-ins for systemd's. A scriptlet's $1 is how many versions will be installed after it.
SYSTEMD_MACROS = {
    "systemd_post()": "if [ $1 = 1 ]; then systemctl preset %*; fi",
    "systemd_preun()": "if [ $1 = 0 ]; then systemctl disable --now %*; fi",
    "systemd_postun_with_restart()": "if [ $1 != 0 ]; then systemctl try-restart %*; fi",
}


@pytest.fixture(scope="module", autouse=True)
def quick_builds():
    """Only the Debian package is built with the real flags."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CFLAGS", "-O0")
        patch.setenv("MAKEFLAGS", f"-j{os.cpu_count()}")
        yield


def sh(command, folder):
    """Builds give way to the tests beside them, which have deadlines."""
    __tracebackhide__ = True
    return checked("nice", "sh", "-ec", command, cwd=folder, timeout=LONG_S)


@pytest.fixture(scope="module")
def clone(repository, tmp_path_factory):
    """A configured clone, whose prefix is beside it."""
    work = tmp_path_factory.mktemp("clone")
    sh(f"git clone {repository} source; cd source; autoreconf -i; ./configure --prefix={work}/usr",
       work)
    return work / "source"


@pytest.fixture(scope="module")
def tarball(clone):
    sh("make dist", clone)
    [path] = clone.glob("rdma-snmp-*.tar.gz")
    return path


def check_installation(prefix, monkeypatch):
    """The installed agent serves a host, by the installed MIB, with the source out of reach.

    Return that MIB.
    """
    for program in PROGRAMS:
        assert checked(prefix / program, "--version", cwd="/").startswith(Path(program).name)
    unit = (prefix / "lib/systemd/system/rdma-snmpd.service").read_text()
    assert f"ExecStart={prefix}/sbin/rdma-snmpd\n" in unit
    assert (prefix / "share/man/man5/rdma-snmp.conf.5").exists()
    monkeypatch.chdir("/")
    mib = Mib(prefix / "share/snmp/mibs")
    with Host(mib) as host:
        host.agent.program = prefix / "sbin/rdma-snmpd"
        host.start("mlx4")
        assert len(host.walk()) > 200
        host.tree.link_down("mlx4_0/1")
        host.trapd.wait("rdmaPortDown", "mlx4_0/1")
    return mib


def test_install_from_a_clone(clone, monkeypatch):
    sh("make; make check TESTS=; make install", clone)
    assert sh("git status --short", clone) == "", "the build leaves files that git doesn't ignore"
    away = clone.rename(clone.with_name("away"))
    try:
        check_installation(clone.with_name("usr"), monkeypatch)
    finally:
        away.rename(clone)


def test_install_from_the_tarball_with_another_root(tarball, tmp_path, monkeypatch):
    root = ".1.3.6.1.4.1.32473.1"  # below the enterprise number for examples
    sh(f"mkdir source; cd source; tar -xf {tarball} --strip-components=1;"
       f"./configure --prefix={tmp_path}/usr --with-oid-root={root} --without-live"
       " --disable-dependency-tracking; make; make install", tmp_path)
    shutil.rmtree(tmp_path / "source")
    drop_in = (tmp_path / "usr/share/rdma-snmp/snmpd/rdma-snmp.conf").read_text()
    assert f"\n#view systemonly included {root}\n" in drop_in
    assert format_oid(check_installation(tmp_path / "usr", monkeypatch).root) == root
    stale = run("grep", "-rlE", r"8072[. ]9999|netSnmpPlaypen\(", tmp_path / "usr/share",
                "--exclude-dir=man", "--exclude=*.md")
    assert (stale.stdout, stale.stderr) == ("", "")


def test_the_tarball_has_all_of_the_source(clone, tarball):
    packed = {name.partition("/")[2] for name in checked("tar", "-tf", tarball).splitlines()}
    tracked = {name for name in sh("git ls-files", clone).splitlines() if "/." not in f"/{name}"}
    assert tracked - packed == set()


def test_distcheck(clone):
    assert "archives ready for distribution" in sh("make distcheck", clone)


@pytest.mark.parametrize("program, module, package", [
    ("cc", "netsnmpagent", "libsnmp-dev"),
    ("pkg-config", "", "pkg-config"),
    ("pkg-config", "libpcre2-8", "libpcre2-dev"),
    ("pkg-config", "libmnl", "libmnl-dev"),
    ("pkg-config", "json-c", "libjson-c-dev"),
    ("pkg-config", "libibnetdisc", "libibnetdisc-dev"),
    ("pkg-config", "check", "check"),
])
def test_configure_names_the_missing_package(tarball, tmp_path, program, module, package):
    """The program fails whenever it is asked for the module."""
    sh(f"tar -xf {tarball} --strip-components=1", tmp_path)
    wrapper = tmp_path / "blind"
    wrapper.write_text(f'#!/bin/sh\ncase $* in *{module}*) exit 1;; esac\nexec {program} "$@"\n')
    wrapper.chmod(0o755)
    variable = {"cc": "CC", "pkg-config": "PKG_CONFIG"}[program]
    done = run("./configure", "-q", "--disable-dependency-tracking", f"{variable}={wrapper}",
               cwd=tmp_path)
    assert re.search(rf"install the Debian packages? {package}\b", done.stderr)
    assert (done.returncode == 0) == (module in ("libibnetdisc", "check"))


def test_configure_refuses_a_library_that_is_too_old(tarball, tmp_path):
    sh(f"tar -xf {tarball} --strip-components=1", tmp_path)
    (tmp_path / "json-c.pc").write_text("Name: json-c\nDescription: old\nVersion: 0.12.1\n")
    done = run("./configure", "-q", f"PKG_CONFIG_PATH={tmp_path}", cwd=tmp_path)
    assert done.returncode and "json-c >= 0.13.1 is needed" in done.stderr


@pytest.mark.parametrize("missing", ["g?cc|clang", "g?make"])
def test_configure_names_the_package_of_the_tools(tarball, tmp_path, missing):
    sh(f"tar -xf {tarball} --strip-components=1; mkdir bin", tmp_path)
    for program in Path("/usr/bin").iterdir():
        if not re.fullmatch(missing, program.name):
            (tmp_path / "bin" / program.name).symlink_to(program)
    done = run("env", "-i", f"PATH={tmp_path}/bin", "./configure", "-q", cwd=tmp_path)
    assert done.returncode and "install the Debian package build-essential" in done.stderr


def test_configure_refuses_a_wrong_oid_root(tarball, tmp_path):
    sh(f"tar -xf {tarball} --strip-components=1", tmp_path)
    done = run("./configure", "-q", "--with-oid-root=1.3.six", cwd=tmp_path)
    assert done.returncode and "--with-oid-root takes" in done.stderr


def test_the_unit_scores_well(clone, tmp_path):
    need("systemd-analyze")
    unit = "subagent/packaging/rdma-snmpd.service"
    sh(f"make {unit}", clone)
    report = checked("systemd-analyze", "security", "--offline=true", clone / unit)
    assert float(re.search(r"exposure level for \S+ (\d+\.\d)", report)[1]) <= 2.0, report


def test_the_spec_asks_for_the_versions_that_configure_does():
    configure = (checkout.SOURCE / "configure.ac").read_text()
    spec = (checkout.SOURCE / "subagent/packaging/rdma-snmp.spec.in").read_text()
    needed = dict(re.findall(r"([\w-]+) >= ([\d.]+)", configure))
    del needed["fuse3"]  # for the system tests, which the RPM's build doesn't run
    stated = re.findall(r"^BuildRequires: +(?:pkgconfig\()?(\S+?)(?:\)|-devel) >= (?:\d:)?(\S+)",
                        spec, re.M)
    assert dict(stated) == needed != {}


@pytest.fixture(scope="module")
def rpm(tarball, tmp_path_factory):
    """Debian's rpmbuild can't see the build dependencies, and lacks systemd's macros."""
    need("rpmbuild")
    top = tmp_path_factory.mktemp("rpm")
    macros = {"_topdir": top, "_dbpath": top / "db", "optflags": "-O0", **SYSTEMD_MACROS}
    checked("nice", "rpmbuild", "-tb", "--nodeps", "--nocheck", tarball,
            *(f"--define={name} {body}" for name, body in macros.items()), timeout=LONG_S)
    [package] = top.glob("RPMS/*/rdma-snmp-[0-9]*.rpm")
    return package


def test_the_rpm_has_its_parts(rpm, tmp_path):
    query = ["rpm", f"--dbpath={tmp_path}", "--query", "--package", rpm]
    assert {f"/usr/{program}" for program in PROGRAMS} < set(checked(*query, "--list").split())
    assert checked(*query, "--configfiles").split() == [
        "/etc/rdma-snmp.conf", "/etc/snmp/snmpd.conf.d/rdma-snmp.conf"]
    assert checked(*query, "--recommends").split() == ["net-snmp"]


def test_the_rpms_scriptlets(rpm):
    """On Debian, whose libraries rpm knows nothing of."""
    with Machine(pristine_root()) as machine:
        machine.sh("apt-get install --yes snmpd snmp procps rpm libjson-c5 libmnl0;"
                   "systemctl start snmpd")
        wait_equal(lambda: machine.attempt("stat -c %a /var/agentx").stdout, "700\n")
        shutil.copy(rpm, machine.root / "root")
        # As on Enterprise Linux, a new service is off until the operator enables it.
        machine.sh("mkdir /etc/systemd/system-preset;"
                   "echo 'disable *' > /etc/systemd/system-preset/99-default.preset")

        def run_rpm(arguments):
            done = machine.attempt(f"rpm --force-debian --nodeps {arguments}")
            assert done.returncode == 0 and "scriptlet" not in done.stderr, done.stderr

        run_rpm(f"--install {rpm.name}")
        assert machine.sh("id -gn rdma-snmp; stat -c %a /var/agentx") == "rdma-snmp\n755"
        assert machine.unit("UnitFileState") == "disabled"
        machine.sh("sed -i 's/^#view/view/' /etc/snmp/snmpd.conf.d/rdma-snmp.conf")
        follow(machine, [*command_blocks("docs/install.md", "RPM")[1],
                         command_blocks("README.md", "Install")[1][-1]])

        pid = machine.unit("MainPID")
        machine.sh("echo 'lifespan 2s' >> /etc/rdma-snmp.conf")
        run_rpm(f"--upgrade --replacepkgs {rpm.name}")
        assert machine.unit("MainPID") not in ("0", pid)
        assert machine.unit("UnitFileState") == "enabled"
        assert machine.sh("tail -n 1 /etc/rdma-snmp.conf") == "lifespan 2s"

        machine.sh("systemctl enable --now rdma-fabric-save.timer")
        run_rpm("--erase rdma-snmp")
        assert machine.attempt("pgrep -u rdma-snmp").returncode == 1
        assert machine.unit("ActiveState", "rdma-fabric-save.timer") == "inactive"
        assert machine.sh("find /etc/systemd /usr -iname '*rdma-*'") == ""
        machine.sh("test -s /var/lib/rdma-snmp/state -a -s /etc/rdma-snmp.conf.rpmsave")
