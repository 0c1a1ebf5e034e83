"""The units and drop-ins against systemd 239, which Enterprise Linux 8 has."""

import re

import pytest

from harness import checkout

PACKAGING = checkout.SOURCE / "subagent/packaging"
UNITS = sorted([*PACKAGING.glob("*.service.in"), *PACKAGING.glob("*.timer"),
                *(path for path in PACKAGING.glob("*.conf") if "[Service]" in path.read_text())])

# Those that we need of src/core/load-fragment-gperf.gperf.m4 in the source of EL8's systemd.
# Look a directive up there before you add it.
KNOWN = {
    "Unit": "After Description Documentation",
    "Install": "WantedBy",
    "Timer": "AccuracySec OnActiveSec OnUnitInactiveSec",
    "Service": """
        AmbientCapabilities CapabilityBoundingSet DeviceAllow DevicePolicy Environment ExecReload
        ExecStart Group IPAddressAllow IPAddressDeny LockPersonality MemoryDenyWriteExecute Nice
        NoNewPrivileges PrivateDevices PrivateMounts PrivateTmp ProtectControlGroups ProtectHome
        ProtectKernelModules ProtectKernelTunables ProtectSystem RemoveIPC Restart
        RestartPreventExitStatus RestartSec RestrictAddressFamilies RestrictNamespaces
        RestrictRealtime RestrictSUIDSGID StandardError StandardOutput StateDirectory
        StateDirectoryMode SuccessExitStatus SupplementaryGroups SystemCallArchitectures
        SystemCallErrorNumber SystemCallFilter TimeoutStartSec Type UMask User WatchdogSec""",
}
# It logs these and goes on. They only confine, so the service works without them.
IGNORED = {"ProtectClock", "ProtectHostname", "ProtectKernelLogs", "ProtectProc"}
# Where later releases take more values.
VALUES = {
    "Type": "simple|forking|oneshot|dbus|notify|idle",
    "StandardOutput": "null|journal",
    "StandardError": "null|journal",
    "SystemCallErrorNumber": "E[A-Z]+",
    "SystemCallFilter": "~?@(system-service|privileged)",
}


def directives(path):
    """Also those that are commented out, ready to be switched on."""
    for section, body in re.findall(r"^\[(\w+)\]\n(.*?)(?=^\[|\Z)", path.read_text(), re.M | re.S):
        for name, value in re.findall(r"^#?(\w+)=(.*)", body, re.M):
            yield section, name, value


@pytest.mark.parametrize("path", UNITS, ids=lambda path: path.name)
def test_systemd_239_knows_all_that_the_service_needs(path):
    found = list(directives(path))
    assert found
    for section, name, value in found:
        assert name in KNOWN[section].split() or (section == "Service" and name in IGNORED)
        assert re.fullmatch(VALUES.get(name, ".*"), value), name


def test_the_manual_names_what_it_ignores():
    assert IGNORED <= {name for path in UNITS for _, name, _ in directives(path)}
    manual = (checkout.SOURCE / "docs/install.md").read_text()
    [sentence] = re.findall(r"systemd 239[^.]* ignores[^.]*\.", manual)
    assert set(re.findall(r"`(\w+)`", sentence)) == IGNORED
