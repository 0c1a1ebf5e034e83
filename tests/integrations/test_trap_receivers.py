"""snmptrapd and snmptt make one readable line of each notification."""

import re

import pytest

from debian_packages import Packages
from harness import checked, checkout, wait_equal, wait_for
from harness.mib import base_mibs, format_oid
from noc import BUILT, built_with

pytestmark = pytest.mark.slow
TEXT = 'mlx5_0/1 (ib0): "odd" $name, 100%; check the cable'
SEVERITIES = {"ok": "Normal", "warning": "Warning", "critical": "Critical", "unknown": "Warning"}


def every_event(mib):
    names = [item.name for item in mib.objects.values() if item.kind == "notification"]
    always_ok = [name for name in names
                 if mib[name].description.startswith("Clears")
                 or name in ("rdmaTestNotification", "rdmaAlarmsReset")]
    return [(name, severity) for name in names for severity in
            (["ok"] if name in always_ok else ["warning", "critical", "unknown"])]


def send(host, address, version, name, severity):
    """Send a notification as the MIB declares it."""
    mib = host.mib
    numbers = {label: number for number, label in mib["rdmaEventSeverity"].labels.items()}
    values = {"rdmaEventSeq": 12, "rdmaEventAlarmId": 7, "rdmaEventSeverity": numbers[severity],
              "rdmaEventEntity": "mlx5_0/1", "rdmaEventText": TEXT}
    types = {"INTEGER": "i", "Gauge32": "u", "Hex-STRING": "s", "Timeticks": "t"}
    varbinds = [word for member in mib[name].members for word in (
        format_oid(mib.oid(member, 0)), types[mib[member].wire_type], values.get(member, 1))]
    oid = mib[name].oid
    header = ([format_oid(oid[:-2]), "127.0.0.1", 6, oid[-1], 0] if version == "1" else
              [0, format_oid(oid)])
    checked("snmptrap", "-v", version, "-c", "public", f"udp:{address}", *header, *varbinds,
            env=host.snmpd.env)


def pull_a_link(host, address):
    """Return the text of the real agent's notification."""
    host.snmpd.extra_config = [f"trap2sink udp:{address} public"]
    host.start("mlx4").tree.link_down("mlx4_0/1")
    return host.trapd.wait("rdmaPortDown")["rdmaEventText"]


def start_snmptrapd(noc, host):
    config = built_with("snmptrapd/snmptrapd.conf", {"/mibs": f"+{checkout.BUILD}/mibs"})
    # The environment would override the file's own lines for MIBs.
    env = {key: value for key, value in host.trapd.env.items() if not key.startswith("MIB")}
    return noc.start_snmptrapd(f"[snmp] mibdirs {base_mibs()}\n[snmp] mibs :\n{config}", env)


@pytest.mark.parametrize("version", ["1", "2c"])
def test_snmptrapd(noc, host, version):
    snmptrapd, address = start_snmptrapd(noc, host)
    start = len(snmptrapd.log)
    events = every_event(host.mib)
    for name, severity in events:
        send(host, address, version, name, severity)
    wait_equal(lambda: snmptrapd.log[start:].count("\n"), len(events))
    for line, (name, severity) in zip(snmptrapd.log[start:].splitlines(), events):
        assert re.search(rf"127\.0\.0\.1.*\b{name},.*rdmaEventSeverity.0 = {severity},", line)
        assert f"rdmaEventText.0 = {TEXT}" in line


def test_snmptrapd_with_the_agent(noc, host):
    snmptrapd, address = start_snmptrapd(noc, host)
    snmptrapd.wait_log(f"rdmaEventText.0 = {pull_a_link(host, address)}, rdmaPortState.1001 = down")


def start_snmptt(noc, host):
    """As Debian sets it up: a handler spools each trap for a daemon."""
    debian = Packages("snmptt", "libnet-ip-perl")
    log = noc.write("events.log", "")
    (noc.folder / "spool").mkdir()
    ini = (debian / "etc/snmp/snmptt.ini").read_text().replace(
        "/etc/snmptt/snmptt.conf\n", f"{BUILT}/snmptt/snmptt.conf\n")
    for key, value in {"mode": "daemon", "daemon_fork": 0, "daemon_uid": "", "sleep": 1,
                       "spool_directory": f"{noc.folder}/spool/", "log_file": log,
                       "pid_file": noc.folder / "pid", "syslog_enable": 0,
                       "syslog_system_enable": 0}.items():
        ini = re.sub(f"(?m)^{key} =.*", f"{key} = {value}", ini)
    flag = f"--ini={noc.write('snmptt.ini', ini)}"
    noc.start("snmptt", debian / "usr/sbin/snmptt", flag, env=debian.env)
    config = built_with("snmptt/snmptrapd.conf",
                        {"snmptthandler": f"{debian / 'usr/sbin/snmptthandler'} {flag}"})
    return log, noc.start_snmptrapd(config, {**host.trapd.env, **debian.env})[1]


def test_snmptt(noc, host):
    log, address = start_snmptt(noc, host)

    def lines():
        found = re.findall(r'(?m)^.* (\w+) "RDMA" 127\.0\.0\.1 - (.*)\n', log.read_text())
        return sorted((severity, text.replace('\\"', '"')) for severity, text in found)

    events = every_event(host.mib)
    for name, severity in events:
        send(host, address, "2c", name, severity)
    send(host, address, "1", *events[0])
    # snmptt removes what a shell would act on.
    ending = f": {re.sub('[$;]', '', TEXT)} [mlx5_0/1, alarm 7, event 12]"
    wait_equal(lines, sorted((SEVERITIES[severity], name + ending)
                             for name, severity in [*events, events[0]]),
               timeout=180)  # each trap starts a Perl program
    assert log.read_text().count("\n") == len(events) + 1


def test_snmptt_with_the_agent(noc, host):
    log, address = start_snmptt(noc, host)
    text = pull_a_link(host, address).replace(";", "")
    wait_for(lambda: re.search(f"Critical .* rdmaPortDown: {re.escape(text)}", log.read_text()))
    host.agent.reload(health_disable="link")
    wait_for(lambda: re.search(r"Normal .* rdmaPortUp \(no longer watched\): ", log.read_text()))
