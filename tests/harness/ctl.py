"""rdma-snmpctl under test."""

import json
import os
import shutil

from .agent import SANITIZER_REPORT
from .checkout import BUILD, SOURCE
from .process import AS_NOBODY, DEADLINE_S, run


def dump_fabric(host, case="16-hosts"):
    """Puts that fixture's topology beside healthy routes. Returns the agent's settings for them."""
    fixtures = SOURCE / "fixtures/fabric"
    topology, routes = host.folder / "topology", host.folder / "routes"
    if not routes.exists():
        shutil.copy(fixtures / "16-hosts/opensm-lfts.dump", routes)
    os.replace(shutil.copy(fixtures / case / "ibnetdiscover.txt", host.folder / "draft"), topology)
    return {"fabric_topology": topology, "fabric_routes": routes}


class Ctl:
    """With a host's settings, and none of this machine's own net-snmp files."""

    def __init__(self, host):
        self.host = host
        self.program = BUILD / "rdma-snmpctl"
        self.env = {**host.snmpd.env, "NO_COLOR": "", "TERM": "xterm", "TZ": "UTC"}
        self.wrapper = []

    def become_nobody(self):
        """The build may lie in a folder that others can't enter."""
        assert os.geteuid() == 0
        self.program = shutil.copy(self.program, self.host.folder)
        self.wrapper = ["setpriv", *AS_NOBODY]

    def argv(self, *words):
        return [*self.wrapper, self.program, "--config", self.host.agent.config_path,
                "--timeout", f"{DEADLINE_S:g}", *words]

    def run(self, *words, status=0, **options):
        """A `status` of None allows any."""
        done = run(*self.argv(*words), env=self.env, **options)
        assert not SANITIZER_REPORT.search(done.stderr), done.stderr
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def text(self, *words, **options):
        """The output on one line, once it is seen to be plain and to fit 80 columns."""
        output = self.run(*words, **options).stdout
        assert all(len(line) <= 80 and line.isprintable() for line in output.split("\n")), output
        return " ".join(output.split())

    def json(self, *words, **options):
        report = json.loads(self.run(*words, "--json", **options).stdout)
        assert report["version"] == 1
        return report

    def ports(self, *words):
        return {port["name"]: port for port in self.json("status", *words)["ports"]}
