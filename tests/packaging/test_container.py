"""The command of the Containerfile and the DaemonSet, in a bare root. No container engine runs."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from harness import Host, checked, checkout, run

PACKAGING = checkout.SOURCE / "subagent/packaging"
CONTAINERFILE = (PACKAGING / "Containerfile").read_text()
POD = yaml.safe_load((PACKAGING / "daemonset.yaml").read_text())["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
USER = POD["securityContext"]["runAsUser"]


def make_root(root):
    """The programs that the image copies, and their libraries."""
    for name, folder in re.findall(r"^COPY --from=build \S+/(\S+) (\S+)", CONTAINERFILE, re.M):
        program = checkout.BUILD / name
        libraries = re.findall(r"(/\S+) \(0x", checked("ldd", program))
        for source, path in [(program, folder + name), *zip(libraries, libraries)]:
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / path[1:])
    for path in "/proc", *(mount["mountPath"] for mount in CONTAINER["volumeMounts"]):
        (root / path[1:]).mkdir(parents=True)


def as_container(root, volumes):
    """What goes before a command to run it with the pod's mounts and user."""
    mounts = [f"mount --bind -o ro {root} {root}", f"mount --rbind /proc {root}/proc"]
    mounts += [f"mount --bind -o {'ro' if mount.get('readOnly') else 'rw'} "
               f"{volumes[mount['name']]} {root}{mount['mountPath']}"
               for mount in CONTAINER["volumeMounts"]]
    # A change of user cancels the signal by which the harness ends its children, hence timeout.
    return ["unshare", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "sh",
            "timeout", "--foreground", "--preserve-status", "300", "setpriv", "--no-new-privs",
            "chroot", f"--userspec={USER}:{USER}", f"--groups={POD['securityContext']['fsGroup']}",
            root]


def make_secret(host):
    folder = host.folder / "secret"
    folder.mkdir()
    file = Path(shutil.copy(host.snmpd.config_path, folder / "snmp.conf"))
    os.chown(file, 0, POD["securityContext"]["fsGroup"])
    file.chmod(next(v["secret"]["defaultMode"] for v in POD["volumes"] if "secret" in v))
    return folder


@pytest.mark.slow
def test_the_pods_command_serves_and_keeps_its_state(mib):
    if os.geteuid() or run("unshare", "--mount", "true").returncode:
        pytest.skip("a bare root needs root and a mount namespace")
    assert f"\nUSER {USER}:{USER}\n" in CONTAINERFILE
    with Host(mib, "listen") as host:
        host.tree.unpack("mlx4")
        host.snmpd.sinks = ["inform"]
        host.snmpd.start()
        host.trapd.start()
        root, state = host.folder / "root", host.agent.state_dir
        make_root(root)
        checked(*POD["initContainers"][0]["command"][:-1], state)
        prefix = as_container(root, {"sysfs": host.tree.root, "state": state,
                                     "credentials": make_secret(host)})
        values = {"HOST_IP": "127.0.0.1", "SNMP_PORT": str(host.snmpd.address.number)}
        assert set(values) == {variable["name"] for variable in CONTAINER["env"]}
        command = json.loads(re.search(r"^ENTRYPOINT (.*)", CONTAINERFILE, re.M)[1]) + [
            re.sub(r"\$\((\w+)\)", lambda name: values[name[1]], arg) for arg in CONTAINER["args"]]

        host.agent.spawn([*prefix, *command])
        host.agent.wait_log("listening on")
        host.expect_port("mlx4_0/1", State="active")
        host.tree.link_down("mlx4_0/1")
        alarm = host.trapd.wait("rdmaPortDown")["rdmaEventAlarmId"]
        report = json.loads(run(*prefix, "/usr/bin/rdma-snmpctl", "doctor", "--json").stdout)
        verdicts = {finding["check"]: finding["verdict"] for finding in report["findings"]}
        assert verdicts["listen"] == verdicts["view"] == "ok" and "secrets" not in verdicts
        host.agent.stop()

        host.agent.spawn([*prefix, *command])
        host.agent.wait_log("listening on")
        assert list(host.table("rdmaAlarmTable")) == [alarm]
        assert "boots 2" in (state / "snmp-engine").read_text()
