"""The script for Slurm, run by a real slurmd for a real slurmctld."""

import contextlib
import os

import pytest

from harness import Process, checked, checkout, need, run, wait_equal, wait_for

pytestmark = pytest.mark.slow

PORT = "mlx4_0/1"
SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
Prolog={folder}/check
HealthCheckProgram={folder}/check
HealthCheckInterval={interval}
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=node1 Default=YES
"""


class Cluster:
    """One node. Slurm listens on every address, so it gets a network that has only loopback."""

    def __init__(self, host, cleanup, interval):
        self.folder = host.folder / "slurm"
        self.folder.mkdir()
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        (self.folder / "slurm.conf").write_text(
            SETTINGS.format(folder=self.folder, interval=interval))
        (self.folder / "check").write_text(
            f"#!/bin/sh\nexport SLURM_CONF={self.env['SLURM_CONF']} PATH={checkout.BUILD}\n"
            f"exec /bin/sh {checkout.BUILD}/mibs/integrations/slurm/health-check"
            f" --config {host.agent.config_path}\n")
        (self.folder / "check").chmod(0o755)

        controller, node = (Process(self.folder / f"{name}.log") for name in ("ctld", "node"))
        # Slurm resolves no IPv4 address on a host that has only 127.0.0.1.
        controller.spawn(["unshare", "--net", "--uts", "sh", "-ec",
                          "hostname localhost; ip link set lo up;"
                          "ip address add 127.0.0.2/8 dev lo; exec slurmctld -D"], self.env)
        cleanup.callback(controller.kill)
        controller.wait_log("Running as primary controller")
        self._enter = ["nsenter", "--net", "--uts", f"--target={controller.pid}"]
        node.spawn([*self._enter, "slurmd", "-D", "-N", "node1"], self.env)
        cleanup.callback(node.kill)
        cleanup.callback(lambda: print(controller.log[-3000:], node.log[-3000:]))
        wait_equal(self.node, "idle none")

    def ask(self, *command):
        return checked(*self._enter, *command, env=self.env, cwd=self.folder).strip()

    def node(self):
        return self.ask("sinfo", "--noheader", "--Node", "--format=%T %E")

    def run_the_script(self):
        return run(*self._enter, self.folder / "check", env={"SLURMD_NODENAME": "node1"})


@pytest.fixture
def start_cluster(host):
    need("slurmctld", "slurmd", "sinfo", "ip")
    if os.geteuid() or run("unshare", "--net", "--uts", "true").returncode:
        pytest.skip("slurmd needs root, and the test a network namespace")
    host.start("mlx4", flap="off")
    with contextlib.ExitStack() as cleanup:
        yield lambda interval: Cluster(host, cleanup, interval)


def pull(host):
    host.tree.link_down(PORT)
    host.expect_port(PORT, Health="critical")


def test_the_health_check_drains_with_the_alarms_text_and_undrains(host, start_cluster):
    cluster = start_cluster(interval=1)
    name = "$(touch pwned)'\"%s;`id`"
    host.tree.rename("mlx4_0", name)
    wait_for(lambda: name in host.column("rdmaDeviceName").values(), "the new name")
    host.tree.link_down(f"{name}/1")
    text = host.trapd.wait("rdmaPortDown")["rdmaEventText"]
    wait_equal(cluster.node, f"drained rdma-snmp: CRITICAL: {text}")
    host.tree.link_up(f"{name}/1")
    wait_equal(cluster.node, "idle none")
    host.agent.stop()
    wait_for(lambda: cluster.node().startswith("drained rdma-snmp: UNKNOWN"), "a drain")


def test_the_prolog_keeps_a_job_from_a_broken_node_and_anothers_drain_stays(host, start_cluster):
    cluster = start_cluster(interval=0)
    assert cluster.ask("srun", "echo", "ran") == "ran"
    pull(host)
    cluster.ask("sbatch", "--wrap=touch second-ran")
    wait_for(lambda: cluster.node().startswith(f"drained rdma-snmp: CRITICAL: {PORT}"), "a drain")
    wait_equal(lambda: cluster.ask("squeue", "--noheader", "--format=%T"), "PENDING")
    assert not (cluster.folder / "second-ran").exists()

    cluster.ask("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=new disk")
    assert (cluster.run_the_script().returncode, cluster.node()) == (1, "drained new disk")
    host.tree.link_up(PORT)
    host.expect_port(PORT, Health="ok")
    assert (cluster.run_the_script().returncode, cluster.node()) == (0, "drained new disk")

    # sinfo prints the same word for no reason at all.
    cluster.ask("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=none")
    pull(host)
    assert (cluster.run_the_script().returncode, cluster.node()) == (1, "drained none")
