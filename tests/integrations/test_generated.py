"""The integration files agree with the MIB modules, and follow the OID root."""

import re
import sys

import pytest

from harness import Mib, checked, checkout, run
from noc import SOURCE

OTHER_ROOT = "1.3.6.1.4.1.32473.7"


def test_generated_files_are_current(tmp_path):
    checked(sys.executable, "-B", SOURCE / "generate", checkout.BUILD / "mibs", tmp_path)
    fresh = [path.relative_to(tmp_path) for path in tmp_path.glob("*/*")]
    stale = [str(name) for name in fresh
             if (tmp_path / name).read_text() != (SOURCE / name).read_text()]
    assert fresh and not stale, 'run "make update-integrations"'


def test_every_alarm_kind_has_an_alert(mib):
    kinds = {number for number, label in mib["rdmaAlarmKind"].labels.items() if label != "none"}
    rules = (SOURCE / "prometheus/alerts.yml").read_text()
    assert {int(number) for number in re.findall(r'rdmaAlarmKind="(\d+)"', rules)} == kinds


def test_zabbix_takes_the_longest_root_that_the_manual_allows():
    manual = (checkout.SOURCE / "docs/integrations.md").read_text()
    root = "1" * int(re.search(r"OID root of at most\s+(\d+) characters", manual)[1])
    template = (SOURCE / "zabbix/template.yaml.in").read_text().replace("@OID_ROOT@", root)
    assert max(map(len, re.findall(r'snmp_oid: "(discovery.*)"', template))) <= 512


@pytest.mark.slow
def test_installed_files_follow_the_oid_root(tmp_path):
    checked(checkout.SOURCE / "configure", f"--with-oid-root={OTHER_ROOT}", f"--prefix={tmp_path}",
            "--disable-dependency-tracking", cwd=tmp_path)
    tools = ["icinga", "nagios", "prometheus", "snmptrapd", "snmptt", "zabbix"]
    checked("make", "install-mibDATA", *(f"install-{tool}DATA" for tool in tools), cwd=tmp_path)

    mib = Mib(tmp_path / "share/snmp/mibs")
    assert ".".join(map(str, mib.root)) == OTHER_ROOT
    for file in mib.files:
        assert run("smilint", "-l", "6", file, env=mib.smi_env).stderr == ""

    declared = {".".join(map(str, item.oid)) for item in mib.objects.values()}
    texts = [path.read_text() for path in tmp_path.glob("share/rdma-snmp/*/*")]
    used = {oid.removesuffix(".0") for text in texts
            for oid in re.findall(r"1\.3\.6(?:\.\d+)+", text)}
    assert len(used) > 100 and used <= declared
    assert not any(re.search("@[A-Za-z_]+@", text) for text in texts)
