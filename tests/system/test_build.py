"""Configure's options and messages, and what make installs."""

import os

import pytest

from harness import Host, Mib, checkout, run

ROOT = "1.3.6.1.4.1.32473.7"  # below the enterprise number for examples

pytestmark = pytest.mark.slow


def configure(folder, *flags, env=None):
    return run(checkout.SOURCE / "configure", "-q", "CFLAGS=-O0", *flags, cwd=folder, env=env)


def test_another_oid_root_moves_the_installed_agent_and_modules_together(tmp_path):
    prefix = tmp_path / "installed"
    done = configure(tmp_path, f"--with-oid-root=.{ROOT}", "--prefix=/usr")
    assert done.returncode == 0, done.stderr
    done = run("make", f"-j{os.cpu_count()}", "install", f"DESTDIR={prefix}", cwd=tmp_path,
               timeout=900)
    assert done.returncode == 0, done.stderr

    mib = Mib(prefix / "usr/share/snmp/mibs")
    assert ".".join(map(str, mib.root)) == ROOT
    with Host(mib) as host:
        host.agent.program = prefix / "usr/sbin/rdma-snmpd"
        host.start("mlx4").tree.link_down("mlx4_0/1")
        host.trapd.wait("rdmaPortDown", "mlx4_0/1")
        assert len(host.walk()) > 200
    stale = run("grep", "-rlE", r"8072[. ]9999|netSnmpPlaypen\(", prefix / "usr/share",
                "--exclude-dir=man", "--exclude=*.md")
    assert stale.stdout == ""


def test_a_wrong_oid_root_is_refused(tmp_path):
    done = configure(tmp_path, "--with-oid-root=1.3.six")
    assert done.returncode != 0 and "--with-oid-root takes" in done.stderr


def test_configure_names_the_package_of_a_missing_library(tmp_path):
    done = configure(tmp_path, env={"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""})
    assert done.returncode != 0 and "Debian package libpcre2-dev" in done.stderr
