"""Icinga 2 and Nagios run check_snmp with the shipped commands."""

import grp
import os
import pwd
from pathlib import Path

import pytest

from debian_packages import Packages
from harness import wait_equal, wait_for
from harness.nvml_standin import Nvml
from harness.process import NOBODY
from harness.snmpd import V3
from noc import BUILT

pytestmark = pytest.mark.slow
ACCOUNT = pwd.getpwuid(os.geteuid() or NOBODY)
USER, GROUP = ACCOUNT.pw_name, grp.getgrgid(ACCOUNT.pw_gid).gr_name


def start_icinga(noc, debian, port, results, env):
    commands = noc.write("rdma.conf", (BUILT / "icinga/rdma.conf").read_text())
    config = noc.write("icinga2.conf", f'''
        const PluginDir = "{debian / "usr/lib/nagios/plugins"}"
        include <itl>
        include <plugins>
        include "{commands}"
        object CheckerComponent "checker" {{ }}
        object PerfdataWriter "results" {{
            service_perfdata_path = "{results}"
            service_temp_path = "{noc.folder}/service"
            host_perfdata_path = "{noc.folder}/host"
            host_temp_path = "{noc.folder}/host"
            service_format_template = "$service.name$ $service.state$ $service.output$"
            rotation_interval = 1
        }}
        object Host "node" {{ address = "127.0.0.1"; check_command = "dummy" }}
        template Service "quick" {{ host_name = "node"; check_interval = 1; retry_interval = 1 }}
        object Service "v2c" {{
            import "quick"
            check_command = "rdma-health"
            vars.snmp_port = {port}
        }}
        object Service "v3" {{
            import "quick"
            check_command = "rdma-health-v3"
            vars += {{ snmpv3_port = {port}, snmpv3_user = "noc",
                       snmpv3_auth_key = "authpassword", snmpv3_priv_key = "privpassword" }}
        }}
        ''')
    constants = {"RunAsUser": USER, "RunAsGroup": GROUP,
                 "IncludeConfDir": debian / "usr/share/icinga2/include",
                 **dict.fromkeys(["ConfigDir", "DataDir", "LogDir", "CacheDir", "SpoolDir",
                                  "InitRunDir", "ZonesDir"], noc.folder)}
    return noc.start("icinga", debian / "usr/lib/*/icinga2/sbin/icinga2", "daemon", "-c", config,
                     "--no-stack-rlimit", *(f"-D{key}={value}" for key, value in constants.items()),
                     env=env, unprivileged=True)


def start_nagios(noc, debian, port, results, env):
    def define(kind, **fields):
        return f"define {kind} {{\n" + "".join(f"{k} {v}\n" for k, v in fields.items()) + "}\n"

    access = {"v2c": "-P 2c -C public", "v3": " ".join(["-P 3 -L", V3[2], "-U", *V3[4:]])}
    objects = (BUILT / "nagios/rdma.cfg").read_text()
    objects += define("contact", contact_name="noc", host_notification_commands="check_rdma_health",
                      service_notification_commands="check_rdma_health")
    objects += define("host", host_name="node", address="127.0.0.1", max_check_attempts=1)
    for name, flags in access.items():
        objects += define("service", host_name="node", service_description=name,
                          check_command=f"check_rdma_health!-p {port} {flags}",
                          max_check_attempts=1, check_interval=1, retry_interval=1)
    plugins = debian / "usr/lib/nagios/plugins"
    settings = {
        "cfg_file": noc.write("objects.cfg", objects),
        "resource_file": noc.write("resource.cfg", f"$USER1$={plugins}\n"),
        "nagios_user": USER, "nagios_group": GROUP, "interval_length": 1, "check_workers": 1,
        "use_syslog": 0, "check_for_updates": 0, "check_external_commands": 0,
        "process_performance_data": 1, "service_perfdata_file": results,
        "service_perfdata_file_template": "$SERVICEDESC$ $SERVICESTATE$ $SERVICEOUTPUT$",
        "illegal_macro_output_chars": "`", "check_result_path": noc.folder, "temp_path": noc.folder,
        **{key: noc.folder / key for key in (
            "log_file", "lock_file", "status_file", "object_cache_file", "temp_file",
            "query_socket", "state_retention_file")}}
    config = noc.write("nagios.cfg", "".join(f"{k}={v}\n" for k, v in settings.items()))
    return noc.start("nagios", debian / "usr/sbin/nagios4", config, env=env, unprivileged=True)


@pytest.mark.parametrize("start, package", [(start_icinga, "icinga2-bin"),
                                            (start_nagios, "nagios4-core")])
def test_each_health_gives_its_state(noc, host, start, package):
    debian = Packages(package, "monitoring-plugins-standard")
    nvml = Nvml(host)
    host.start("mlx4")
    results = noc.folder / "results"
    env = {**debian.env, "SNMP_PERSISTENT_DIR": str(noc.folder), "SNMPCONFPATH": str(noc.folder)}
    process = start(noc, debian, host.snmpd.address.number, results, env)

    def lines():
        """Icinga begins a new file each second, named by the time."""
        return "".join(map(Path.read_text, sorted(noc.folder.glob("results*")))).split("\n")[:-1]

    process.wait_until(lines, "the first check")

    def expect(state, text=""):
        def states():
            last = dict(line.split(" ", 1) for line in lines())
            return {name: state if line.startswith(state) and text in line else line
                    for name, line in last.items()}
        wait_equal(states, {"v2c": state, "v3": state})

    def reason():
        # Both programs change a semicolon in a plugin's output.
        return wait_for(lambda: host.get("rdmaHealthReason")).split(";")[0]

    expect("OK")
    host.tree.write("mlx4_0/1", "rate", "14 Gb/sec (1X FDR)")
    host.trapd.wait("rdmaPortDegraded")
    expect("WARNING", reason())
    nvml.xid(nvml.uuids[0], 79)
    host.trapd.wait("rdmaGpuUnhealthy")
    expect("CRITICAL", reason())
    host.agent.reload(health_disable="all")
    expect("WARNING", "*5*")
    host.agent.stop()
    expect("UNKNOWN")
