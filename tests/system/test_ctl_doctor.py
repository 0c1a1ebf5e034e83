"""Each cause that the doctor knows is set up for real, and mended with what it prints."""

import os
import shutil
import signal

import pytest

from harness import checked, wait_equal, wait_for
from harness.ctl import Ctl, dump_fabric
from harness.process import Port
from harness.snmpd import STARTED

# The access lines of each distribution's stock snmpd.conf.
DEBIAN = ["view   systemonly  included   .1.3.6.1.2.1.1",
          "view   systemonly  included   .1.3.6.1.2.1.25.1",
          "rocommunity  public default -V systemonly", "rocommunity6 public default -V systemonly",
          "rouser authPrivUser authpriv -V systemonly"]
RHEL = ["com2sec notConfigUser  default       public",
        "group   notConfigGroup v1           notConfigUser",
        "group   notConfigGroup v2c           notConfigUser",
        "view    systemview    included   .1.3.6.1.2.1.1",
        'access  notConfigGroup ""      any       noauth    exact  systemview none none']
OPEN = ["rocommunity public"]
VIEW = "rocommunity public default -V v"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


class Clinic:
    """A host whose snmpd reads only what the test wrote, as a distribution lays it out."""

    def __init__(self, host):
        self.host = host
        self.ctl = Ctl(host)
        self.conf = host.snmpd.config_path
        self.drop_in = host.folder / "snmpd.conf.d/rdma-snmp.conf"
        self.drop_in.parent.mkdir()
        self.lines = {"master": "master  agentx", "socket": f"agentXSocket {host.snmpd.agentx}",
                      "sink": f"trap2sink udp:{host.trapd.address} public"}
        host.tree.unpack("rxe")

    def configure(self, *lines):
        lines = [f"agentaddress udp:{self.host.snmpd.address}", "agentXTimeout 10",
                 *self.lines.values(), *lines]
        self.conf.write_text("".join(f"{line}\n" for line in lines))

    def start_snmpd(self, *flags):
        snmpd = self.host.snmpd
        snmpd.stop()
        snmpd.spawn(["snmpd", "-f", "-Le", "-C", "-c", self.conf, "-I", "-smux", *flags], snmpd.env)
        snmpd.wait_log(STARTED)

    def start_agent(self, **settings):
        self.host.agent.configure(**settings)
        self.host.agent.start()
        self.host.agent.wait_log("snmpd at" if not self.host.agent.unprivileged else "denied")

    def start(self, *lines, **settings):
        self.configure(*lines)
        self.start_snmpd()
        self.start_agent(**settings)

    def examine(self, *flags):
        report = self.ctl.json("doctor", "--snmpd-config", self.conf, *flags, status=None)
        self.findings = {finding["check"]: finding for finding in report["findings"]}
        return {check: finding["verdict"] for check, finding in self.findings.items()
                if finding["verdict"] in ("warning", "problem")}

    def expect(self, **verdicts):
        wait_equal(self.examine, {k.replace("_", "-"): v for k, v in verdicts.items()})

    def steps(self, check):
        return [step["line"] for step in self.findings[check]["mend"]]

    def follow(self, check):
        """Do as told; of the commands, only what concerns this test's own files and servers."""
        for step in self.findings[check]["mend"]:
            if step["file"]:
                assert step["file"].startswith(str(self.host.folder))
                with open(step["file"], "a") as file:
                    print(step["line"], file=file)
            elif step["line"] == "systemctl restart snmpd":
                self.start_snmpd()
            elif step["line"] == "systemctl restart rdma-snmpd":
                self.host.agent.stop()
                self.host.agent.start()
            else:
                assert step["line"].startswith(f"chmod go+x {self.host.folder}/")
                checked(*step["line"].split())

    def is_cured(self):
        self.host.wait_served()
        self.expect()


@pytest.fixture
def clinic(host):
    return Clinic(host)


@pytest.fixture
def root(mib):
    return "".join(f".{arc}" for arc in mib.root)


@pytest.mark.parametrize("stock, view", [(DEBIAN, "systemonly"), (RHEL, "systemview")])
def test_a_stock_view_hides_us_until_the_printed_line_is_added(host, clinic, root, stock, view):
    clinic.drop_in.write_text(f"#view systemonly included {root}\n")
    includes = [f"includeDir {clinic.drop_in.parent}"] * (stock is DEBIAN)
    host.trapd.start()
    clinic.start(*stock, *includes)
    clinic.expect(view="problem")
    assert host.walk() == []
    text = clinic.ctl.text("doctor", "--snmpd-config", clinic.conf, status=1)
    where = clinic.drop_in if includes else clinic.conf
    assert f"Put in {where}: view {view} included {root} " in text and "public" not in text

    clinic.follow("view")
    clinic.is_cured()
    assert "No problem was found" in clinic.ctl.text("doctor", "--snmpd-config", clinic.conf)
    clinic.ctl.run("test-trap")
    host.trapd.wait("rdmaTestNotification")


@pytest.mark.parametrize("lines", [
    ["rocommunity public default .1.3.6.1.2.1"],
    ["rocommunity public default {root}"],
    ["rocommunity public default {root}.1.1.1"],
    [VIEW, "view v included .1 80"],
    [VIEW, "view v included .iso", "view v excluded .1.3.6.1.4"],
    [VIEW, "view v included {root}", "view v excluded .1.3.6.1.4"],
    [VIEW, "view v included .1.3.6.1.2.1 f6"],
    [VIEW, "view v included .1.3.6.1.2.1 0xfe:ff"],
    [VIEW, "view other included .1", "[snmptrapd] view v included .1"],
    [VIEW, "VIEW v included .1"],
    [VIEW, "view v included .1  # snmpd takes this for a mask", "view v INCLUDED .1"],
    ["view v included .1", "authcommunity read public default -V v"],
    ["authcommunity log,net public", "rocommunity other default .1.3.6.1.2"],
    [VIEW, "includeFile snmpd.conf.d/rdma-snmp.conf"],
    [VIEW, "includeDir {folder}/snmpd.conf.d"],
    [VIEW, "includeDir {folder}/elsewhere"],
], ids=lambda lines: "; ".join(lines).replace(VIEW + "; ", ""))
def test_the_verdict_on_a_view_is_snmpd_s_own(host, clinic, root, lines):
    clinic.drop_in.write_text("view v included .1\n")
    (host.folder / "elsewhere").mkdir()
    shutil.copy(clinic.drop_in, host.folder / "elsewhere/rdma-snmp.conf.dpkg-old")
    clinic.start(*(line.format(root=root, folder=host.folder) for line in lines))
    host.agent.wait_log("connected to snmpd")
    hidden = clinic.examine() == {"view": "problem"}
    assert hidden or clinic.findings["view"]["verdict"] == "ok"
    if hidden:
        # One that snmpd doesn't know gets no answer at all.
        done = host.snmpd.tool("snmpget", host.mib.oid("rdmaAgentVersion", 0), flags=["-t1"])
        assert "Hex-STRING" not in done.stdout
    else:
        host.wait_served()


def test_a_narrow_public_beside_a_user_who_sees_us_is_fine(clinic):
    clinic.start(*DEBIAN, "view all included .iso.org.dod.internet.private.enterprises",
                 "rouser -s usm noc priv -V all", f"includeFile {clinic.conf}.missing")
    clinic.expect()
    assert clinic.findings["other-view"]["verdict"] == "note"


def test_no_community_or_user(clinic):
    clinic.start()
    clinic.expect(access="problem")


def test_a_daemon_that_is_down_or_hung(host, clinic):
    clinic.lines["perms"] = "agentXPerms 0777 0755"  # this machine may have the package's user
    clinic.configure(*OPEN)
    clinic.start_snmpd()
    clinic.expect(daemon="problem")
    assert clinic.steps("daemon")[0] == "systemctl enable --now rdma-snmpd"
    clinic.start_agent()
    clinic.is_cured()
    host.agent.signal(signal.SIGSTOP)
    assert clinic.examine("--timeout", "200ms")["daemon"] == "problem"
    assert clinic.steps("daemon") == ["systemctl restart rdma-snmpd"]


def test_no_master_agentx(clinic):
    clinic.lines["master"] = "#master agentx"
    clinic.start(*OPEN)
    clinic.expect(master="problem")
    clinic.follow("master")
    clinic.is_cured()


def test_a_master_by_snmpd_s_flag_is_fine(host, clinic):
    del clinic.lines["master"], clinic.lines["socket"]
    clinic.configure(*OPEN)
    clinic.start_snmpd("-x", host.snmpd.agentx)
    clinic.start_agent()
    clinic.is_cured()


def test_snmpd_is_down(host, clinic):
    clinic.start(*OPEN)
    host.snmpd.kill()
    clinic.expect(snmpd="problem")
    clinic.follow("snmpd")
    clinic.is_cured()


def test_two_different_sockets(host, clinic):
    clinic.start(*OPEN, agentx=host.folder / "elsewhere")
    clinic.expect(agentx_address="problem")
    clinic.follow("agentx-address")
    clinic.is_cured()


def test_another_name_for_a_transport_is_the_same_socket(host):
    port = Port()
    config = host.folder / "snmpd-v6.conf"
    config.write_text(f"master agentx\nagentXSocket tcpv6:[::1]:{port.number}\n")
    host.agent.configure(agentx=f"tcp6:[::1]:{port.number}")
    host.agent.start()
    host.agent.wait_log("waiting for snmpd")
    report = Ctl(host).json("doctor", "--snmpd-config", config, "--timeout", "1s", status=1)
    assert "agentx-address" not in [finding["check"] for finding in report["findings"]]
    port.release()


def test_a_socket_that_lacks_its_transport_is_mended_on_snmpd_s_side(host, clinic, monkeypatch):
    monkeypatch.chdir(host.folder)  # snmpd makes a file of that name
    port = Port()
    clinic.lines["socket"] = f"agentXSocket {port}"
    clinic.start(*OPEN, agentx=f"tcp:{port}")
    assert (host.folder / str(port)).is_socket()
    assert clinic.examine() == {"agentx-address": "problem"}
    clinic.follow("agentx-address")
    clinic.is_cured()
    port.release()


@needs_root
def test_socket_and_folder_permissions(host, clinic):
    folder = host.folder / "private"
    folder.mkdir(mode=0o700)
    clinic.lines["socket"] = f"agentXSocket {folder}/master"
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True
    host.agent.state_dir.chmod(0o777)
    clinic.start(*OPEN, agentx=folder / "master")
    clinic.expect(agentx_folder="problem", agentx_permissions="problem")
    clinic.follow("agentx-permissions")
    clinic.expect(agentx_folder="problem")
    clinic.follow("agentx-folder")
    clinic.is_cured()


@needs_root
def test_what_a_user_cannot_see_is_not_called_a_problem(clinic):
    clinic.lines["perms"] = "agentXPerms 0777 0755"
    clinic.start(*OPEN)
    clinic.conf.chmod(0o600)
    clinic.ctl.become_nobody()
    clinic.expect(daemon="warning", snmpd_config="warning")


def test_nothing_to_send_or_nowhere_to_send_it(clinic):
    del clinic.lines["sink"]
    clinic.drop_in.touch()
    clinic.start(*OPEN, f"includeFile {clinic.drop_in}", health_disable="all")
    clinic.expect(trap_sink="warning", health_disable="warning")
    assert clinic.steps("trap-sink")[0].startswith("trap2sink ")
    assert clinic.findings["trap-sink"]["mend"][0]["file"] == str(clinic.conf)


def test_the_daemon_s_own_silence_is_found_without_snmpd_s_file(host, clinic):
    clinic.start(*OPEN, health_disable="all")
    host.wait_served()
    clinic.conf = host.folder  # which not even root can read as a file
    assert clinic.examine() == {"snmpd-config": "warning", "health-disable": "warning"}


def test_traps_that_the_limit_held_back(host, clinic):
    host.tree.unpack("mlx4")
    clinic.start(*OPEN, notify_limit="1/1h")
    clinic.is_cured()
    assert "notify-limit" not in clinic.findings
    for port in "mlx4_0/1", "mlx4_0/2":
        host.expect_port(port, Health="ok")
        host.tree.link_down(port)
    wait_for(lambda: clinic.examine() == {} and "notify-limit" in clinic.findings, "the note")


def test_notes_on_loopback_and_on_a_change_that_snmpd_has_not_read(host, clinic):
    clinic.start(*OPEN)
    clinic.is_cured()
    assert "listening" in clinic.findings and "snmpd-restart" not in clinic.findings
    clinic.configure(*OPEN, "agentaddress udp:161")  # snmpd never reads this one
    os.utime(clinic.conf, (0, os.stat(host.snmpd.agentx).st_mtime + 5))
    clinic.expect()
    assert "listening" not in clinic.findings and "snmpd-restart" in clinic.findings


def test_a_view_that_snmpd_has_not_read_is_not_called_fine(host, clinic, root):
    clinic.start(*DEBIAN)
    host.agent.wait_log("connected to snmpd")
    clinic.configure(*DEBIAN, f"view systemonly included {root}")
    socket_time = os.stat(host.snmpd.agentx).st_mtime_ns
    os.utime(clinic.conf, ns=(0, socket_time + 1))
    assert host.walk() == []
    text = clinic.ctl.text("doctor", "--snmpd-config", clinic.conf)
    assert "has changed since snmpd started" in text and "Nothing is wrong" not in text


def test_snmpd_s_files_are_found_along_its_search_path(host, clinic):
    clinic.start(VIEW)
    (clinic.drop_in.parent / "snmpd.local.conf").write_text(
        f"view v included .1\nincludeFile {clinic.conf}\nincludeFile snmpd.local.conf\n")
    clinic.ctl.env["SNMPCONFPATH"] = f"{host.folder}:{clinic.drop_in.parent}"
    assert "may read the RDMA objects" in clinic.ctl.text("doctor")


def test_missing_mibs(host, clinic):
    clinic.start(*OPEN)
    folder = host.folder / "mibs"
    folder.mkdir()
    clinic.ctl.env["MIBDIRS"] = str(folder)
    for name in "SNMPv2-SMI", "SNMPv2-CONF.txt":
        (folder / name).touch()
    clinic.expect()
    assert "lack of SNMPv2-TC, SNMP-FRAMEWORK-MIB" in clinic.findings["base-mibs"]["text"]
    assert "snmp-mibs-downloader" in clinic.steps("base-mibs")[0]
    assert clinic.steps("mibs")[0].startswith("mibdirs +/")
    for name in "SNMPv2-TC", "SNMP-FRAMEWORK-MIB", "RDMA-PORT-MIB.txt":
        (folder / name).touch()
    clinic.expect()
    assert "base-mibs" not in clinic.findings and clinic.findings["mibs"]["verdict"] == "ok"


def test_no_devices(host, clinic):
    clinic.start(*OPEN, device_exclude="rxe")
    clinic.expect(device_filter="problem")
    shutil.rmtree(host.tree.devices)
    clinic.expect(devices="problem")
    assert "modprobe mlx5_ib" in clinic.steps("devices")


def test_counters_hidden_by_a_namespace_but_not_drivers_that_have_few(host, clinic):
    for name in "siw", "efa", "irdma", "hns":
        host.tree.unpack(name)
    clinic.start(*OPEN)
    wait_for(lambda: "siw0/1" in clinic.ctl.ports(), "the ports")
    clinic.is_cured()
    host.tree.unpack("mlx4", counters=False)
    clinic.expect(namespace="warning")
    assert "for mlx4_0/1, mlx4_0/2. " in clinic.findings["namespace"]["text"]
    host.agent.reload(counter_exclude=".")
    clinic.expect(counter_filter="warning")


def test_saturated_counters_and_a_lost_device(host, clinic):
    host.tree.unpack("mlx4")
    host.tree.write("mlx4_0/1", "counters/symbol_error", 65535)
    clinic.start(*OPEN)
    clinic.expect(saturation="warning")
    assert clinic.steps("saturation") == ["perfquery -R -C mlx4_0 -P 1"]
    host.tree.write("mlx4_0/1", "counters/symbol_error", 0)
    host.tree.unplug("rxe0")
    clinic.expect(device_fault="warning")
    assert "rdma-snmpctl forget rxe0" in clinic.steps("device-fault")


def test_a_fabric_that_is_not_watched_has_a_fault_or_has_lost_a_file(host, clinic):
    clinic.start(*OPEN)
    clinic.is_cured()
    assert "fabric" not in clinic.findings
    files = dump_fabric(host)
    host.agent.configure(**files)
    clinic.expect(fabric="warning")
    host.agent.reload()
    wait_for(lambda: clinic.examine() == {} and clinic.findings["fabric"]["verdict"] == "ok",
             "the analysis")
    dump_fabric(host, "16-hosts-stale-routes")
    clinic.expect(fabric_fault="warning")
    assert "24 undeliverable" in clinic.findings["fabric-fault"]["text"]
    files["fabric_routes"].unlink()
    clinic.expect(fabric_files="warning", fabric_fault="warning")
    assert f"stale: {files['fabric_routes']}" in clinic.findings["fabric-files"]["text"]
