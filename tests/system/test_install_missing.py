"""How the scripts get their packages, against stand-ins for the package tools."""

import shutil

import pytest

from harness import checkout, run

RECORD = 'echo "${0##*/} $*" >>"$CALLS"'
DEBIAN = {
    "apt-get": RECORD,
    "dpkg-query": 'case "$*" in *" $MISSING") exit 1 ;; *) echo installed ;; esac',
}
SUDO = {"sudo": f'{RECORD}; exec "$@"'}


@pytest.fixture
def install(tmp_path):
    def install(tools, user=0, missing="snmpd"):
        for name in "awk", "sort", "xargs", "echo", "env":
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, body in {**tools, "id": f"echo {user}"}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        calls = tmp_path / "calls"
        calls.touch()
        done = run("sh", "-ec", '. scripts/common.sh; PATH=$1; install_missing build demo', "demo",
                   tmp_path, cwd=checkout.SOURCE, env={"CALLS": str(calls), "MISSING": missing})
        return done, calls.read_text().splitlines()
    return install


def test_root_installs_just_what_is_missing(install):
    done, calls = install(DEBIAN | SUDO)
    assert done.returncode == 0 and [call.split()[0] for call in calls] == ["apt-get"] * 2
    assert calls[-1].endswith("install -y --no-install-recommends snmpd")


def test_a_user_goes_through_sudo(install):
    done, calls = install(DEBIAN | SUDO, user=1000)
    assert done.returncode == 0 and [call.split()[0] for call in calls] == ["sudo", "apt-get"] * 2


def test_a_user_without_sudo_is_told_what_to_ask_for(install):
    done, calls = install(DEBIAN, user=1000)
    assert done.returncode == 1 and "apt-get install snmpd" in done.stderr and calls == []


def test_with_nothing_missing_nothing_is_run(install):
    done, calls = install(DEBIAN | SUDO, user=1000, missing="smitools")  # of another group
    assert (done.returncode, done.stdout, calls) == (0, "", [])


def test_elsewhere_the_packages_are_listed(install):
    done, _ = install({})
    assert done.returncode == 0 and {"snmptrapd", "libsnmp-dev"} < set(done.stdout.split())


def test_a_listener_is_masked_before_it_is_installed(install):
    done, calls = install(DEBIAN | {"systemctl": RECORD}, missing="snmptrapd")
    assert calls[0] == "systemctl --quiet mask snmptrapd.service snmptrapd.socket"
    assert "systemctl unmask" in done.stdout and calls[-1].endswith(" snmptrapd")
