"""Each cause that the doctor knows is set up for real, and fixed with what it prints."""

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


class Site:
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

    def verdicts(self, *flags):
        report = self.ctl.json("doctor", "--snmpd-config", self.conf, *flags, status=None)
        self.findings = {finding["check"]: finding for finding in report["findings"]}
        return {check: finding["verdict"] for check, finding in self.findings.items()
                if finding["verdict"] in ("warning", "problem")}

    def expect(self, **verdicts):
        wait_equal(self.verdicts, {k.replace("_", "-"): v for k, v in verdicts.items()})

    def steps(self, check):
        return [step["line"] for step in self.findings[check]["mend"]]

    def follow(self, check):
        """Apply the remedy; of its commands, only those on this test's files and servers."""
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

    def expect_working(self):
        self.host.wait_served()
        self.expect()


@pytest.fixture
def site(host):
    return Site(host)


@pytest.fixture
def root(mib):
    return "".join(f".{arc}" for arc in mib.root)


@pytest.mark.parametrize("stock, view", [(DEBIAN, "systemonly"), (RHEL, "systemview")])
def test_a_stock_view_hides_us_until_the_printed_line_is_added(host, site, root, stock, view):
    site.drop_in.write_text(f"#view systemonly included {root}\n")
    includes = [f"includeDir {site.drop_in.parent}"] * (stock is DEBIAN)
    host.trapd.start()
    site.start(*stock, *includes)
    site.expect(view="problem")
    assert host.walk() == []
    text = site.ctl.text("doctor", "--snmpd-config", site.conf, status=1)
    where = site.drop_in if includes else site.conf
    assert f"Put in {where}: view {view} included {root} " in text and "public" not in text

    site.follow("view")
    site.expect_working()
    assert "No problem was found" in site.ctl.text("doctor", "--snmpd-config", site.conf)
    site.ctl.run("test-trap")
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
def test_the_verdict_on_a_view_is_snmpd_s_own(host, site, root, lines):
    site.drop_in.write_text("view v included .1\n")
    (host.folder / "elsewhere").mkdir()
    shutil.copy(site.drop_in, host.folder / "elsewhere/rdma-snmp.conf.dpkg-old")
    site.start(*(line.format(root=root, folder=host.folder) for line in lines))
    host.agent.wait_log("connected to snmpd")
    # It may connect before it has opened its control socket, or has read a device.
    wait_equal(lambda: site.verdicts().keys() - {"view"}, set())
    hidden = site.findings["view"]["verdict"] == "problem"
    assert hidden or site.findings["view"]["verdict"] == "ok"
    if hidden:
        # One that snmpd doesn't know gets no answer at all.
        done = host.snmpd.tool("snmpget", host.mib.oid("rdmaAgentVersion", 0), flags=["-t1"])
        assert "Hex-STRING" not in done.stdout
    else:
        host.wait_served()


def test_a_narrow_public_beside_a_user_who_sees_us_is_fine(site):
    site.start(*DEBIAN, "view all included .iso.org.dod.internet.private.enterprises",
               "rouser -s usm noc priv -V all", f"includeFile {site.conf}.missing")
    site.expect()
    assert site.findings["other-view"]["verdict"] == "note"


def test_no_community_or_user(site):
    site.start()
    site.expect(access="problem")


def test_a_daemon_that_is_down_or_hung(host, site):
    site.lines["perms"] = "agentXPerms 0777 0755"  # this machine may have the package's user
    site.configure(*OPEN)
    site.start_snmpd()
    site.expect(daemon="problem")
    assert site.steps("daemon")[0] == "systemctl enable --now rdma-snmpd"
    site.start_agent()
    site.expect_working()
    host.agent.signal(signal.SIGSTOP)
    assert site.verdicts("--timeout", "200ms")["daemon"] == "problem"
    assert site.steps("daemon") == ["systemctl restart rdma-snmpd"]


def test_no_master_agentx(site):
    site.lines["master"] = "#master agentx"
    site.start(*OPEN)
    site.expect(master="problem")
    site.follow("master")
    site.expect_working()


def test_a_master_by_snmpd_s_flag_is_fine(host, site):
    del site.lines["master"], site.lines["socket"]
    site.configure(*OPEN)
    site.start_snmpd("-x", host.snmpd.agentx)
    site.start_agent()
    site.expect_working()


def test_snmpd_is_down(host, site):
    site.start(*OPEN)
    host.snmpd.kill()
    site.expect(snmpd="problem")
    site.follow("snmpd")
    site.expect_working()


def test_two_different_sockets(host, site):
    site.start(*OPEN, agentx=host.folder / "elsewhere")
    site.expect(agentx_address="problem")
    site.follow("agentx-address")
    site.expect_working()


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


def test_a_socket_that_lacks_its_transport_is_fixed_on_snmpd_s_side(host, site, monkeypatch):
    monkeypatch.chdir(host.folder)  # snmpd makes a file of that name
    port = Port()
    site.lines["socket"] = f"agentXSocket {port}"
    site.start(*OPEN, agentx=f"tcp:{port}")
    assert (host.folder / str(port)).is_socket()
    site.expect(agentx_address="problem")
    site.follow("agentx-address")
    site.expect_working()
    port.release()


@needs_root
def test_socket_and_folder_permissions(host, site):
    folder = host.folder / "private"
    folder.mkdir(mode=0o700)
    site.lines["socket"] = f"agentXSocket {folder}/master"
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True
    host.agent.state_dir.chmod(0o777)
    site.start(*OPEN, agentx=folder / "master")
    site.expect(agentx_folder="problem", agentx_permissions="problem")
    site.follow("agentx-permissions")
    site.expect(agentx_folder="problem")
    site.follow("agentx-folder")
    site.expect_working()


@needs_root
def test_what_a_user_cannot_see_is_not_called_a_problem(site):
    site.lines["perms"] = "agentXPerms 0777 0755"
    site.start(*OPEN)
    site.conf.chmod(0o600)
    site.ctl.become_nobody()
    site.expect(daemon="warning", snmpd_config="warning")


def test_nothing_to_send_or_nowhere_to_send_it(site):
    del site.lines["sink"]
    site.drop_in.touch()
    site.start(*OPEN, f"includeFile {site.drop_in}", health_disable="all")
    site.expect(trap_sink="warning", health_disable="warning")
    assert site.steps("trap-sink")[0].startswith("trap2sink ")
    assert site.findings["trap-sink"]["mend"][0]["file"] == str(site.conf)


def test_the_daemon_s_own_silence_is_found_without_snmpd_s_file(host, site):
    site.start(*OPEN, health_disable="all")
    host.wait_served()
    site.conf = host.folder  # which not even root can read as a file
    site.expect(snmpd_config="warning", health_disable="warning")


def test_traps_that_the_limit_held_back(host, site):
    host.tree.unpack("mlx4")
    site.start(*OPEN, notify_limit="1/1h")
    site.expect_working()
    assert "notify-limit" not in site.findings
    for port in "mlx4_0/1", "mlx4_0/2":
        host.expect_port(port, Health="ok")
        host.tree.link_down(port)
    wait_for(lambda: site.verdicts() == {} and "notify-limit" in site.findings, "the note")
    assert "held back 1 notification " in site.findings["notify-limit"]["text"]


def test_the_limit_is_not_blamed_for_what_the_flap_rule_held_back(host, site):
    host.tree.unpack("mlx4")
    site.start(*OPEN, flap="1/1h")
    site.expect_working()
    host.expect_port("mlx4_0/1", Health="ok")
    for change, state in [(host.tree.link_down, "down"), (host.tree.link_up, "active")] * 2:
        change("mlx4_0/1")
        host.expect_port("mlx4_0/1", State=state)
    wait_for(lambda: site.ctl.json("status")["events_suppressed"], "a suppressed event")
    assert site.verdicts() == {} and "notify-limit" not in site.findings


@pytest.mark.parametrize("address, is_loopback", [
    ("udp:localhost:161,udp6:[::1]:161,127.0.0.1", True), ("udp:localhost-mgmt:161", False)])
def test_only_loopback_addresses_get_the_note(site, address, is_loopback):
    site.start(*OPEN)
    site.configure(*OPEN, f"agentaddress {address}")  # snmpd never reads this one
    site.expect()
    assert ("listening" in site.findings) == is_loopback


def test_notes_on_loopback_and_on_a_change_that_snmpd_has_not_read(host, site):
    site.start(*OPEN)
    site.expect_working()
    assert "listening" in site.findings and "snmpd-restart" not in site.findings
    site.configure(*OPEN, "agentaddress udp:161")  # snmpd never reads this one
    os.utime(site.conf, (0, os.stat(host.snmpd.agentx).st_mtime + 5))
    site.expect()
    assert "listening" not in site.findings and "snmpd-restart" in site.findings


def test_a_view_that_snmpd_has_not_read_is_not_called_fine(host, site, root):
    site.start(*DEBIAN)
    host.agent.wait_log("connected to snmpd")
    site.configure(*DEBIAN, f"view systemonly included {root}")
    socket_time = os.stat(host.snmpd.agentx).st_mtime_ns
    os.utime(site.conf, ns=(0, socket_time + 1))
    assert host.walk() == []
    text = site.ctl.text("doctor", "--snmpd-config", site.conf)
    assert "has changed since snmpd started" in text and "Nothing is wrong" not in text


def test_snmpd_s_files_are_found_along_its_search_path(host, site):
    site.start(VIEW)
    (site.drop_in.parent / "snmpd.local.conf").write_text(
        f"view v included .1\nincludeFile {site.conf}\nincludeFile snmpd.local.conf\n")
    site.ctl.env["SNMPCONFPATH"] = f"{host.folder}:{site.drop_in.parent}"
    assert "may read the RDMA objects" in site.ctl.text("doctor")


def test_missing_mibs(host, site):
    site.start(*OPEN)
    folder = host.folder / "mibs"
    folder.mkdir()
    site.ctl.env["MIBDIRS"] = str(folder)
    for name in "SNMPv2-SMI", "SNMPv2-CONF.txt":
        (folder / name).touch()
    site.expect()
    assert "lack of SNMPv2-TC, SNMP-FRAMEWORK-MIB" in site.findings["base-mibs"]["text"]
    assert "snmp-mibs-downloader" in site.steps("base-mibs")[0]
    assert site.steps("mibs")[0].startswith("mibdirs +/")
    for name in "SNMPv2-TC", "SNMP-FRAMEWORK-MIB", "RDMA-PORT-MIB.txt":
        (folder / name).touch()
    site.expect()
    assert "base-mibs" not in site.findings and site.findings["mibs"]["verdict"] == "ok"


def test_no_devices(host, site):
    site.start(*OPEN, device_exclude="rxe")
    site.expect(device_filter="problem")
    shutil.rmtree(host.tree.devices)
    site.expect(devices="problem")
    assert "modprobe mlx5_ib" in site.steps("devices")


def test_counters_hidden_by_a_namespace_but_not_drivers_that_have_few(host, site):
    for name in "siw", "efa", "irdma", "hns":
        host.tree.unpack(name)
    site.start(*OPEN)
    wait_for(lambda: "siw0/1" in site.ctl.ports(), "the ports")
    site.expect_working()
    host.tree.unpack("mlx4", counters=False)
    site.expect(namespace="warning")
    assert "for mlx4_0/1, mlx4_0/2. " in site.findings["namespace"]["text"]
    host.agent.reload(counter_exclude=".")
    site.expect(counter_filter="warning")


def test_saturated_counters_and_a_lost_device(host, site):
    host.tree.unpack("mlx4")
    host.tree.write("mlx4_0/1", "counters/symbol_error", 65535)
    site.start(*OPEN)
    site.expect(saturation="warning")
    assert site.steps("saturation") == ["perfquery -R -C mlx4_0 -P 1"]
    host.tree.write("mlx4_0/1", "counters/symbol_error", 0)
    host.tree.unplug("rxe0")
    site.expect(device_fault="warning")
    assert "rdma-snmpctl forget rxe0" in site.steps("device-fault")


def test_a_fabric_that_is_not_watched_has_a_fault_or_has_lost_a_file(host, site):
    site.start(*OPEN)
    site.expect_working()
    assert "fabric" not in site.findings
    files = dump_fabric(host)
    host.agent.configure(**files)
    site.expect(fabric="warning")
    host.agent.reload()
    wait_for(lambda: site.verdicts() == {} and site.findings["fabric"]["verdict"] == "ok",
             "the analysis")
    dump_fabric(host, "16-hosts-stale-routes")
    site.expect(fabric_fault="warning")
    assert "24 undeliverable" in site.findings["fabric-fault"]["text"]
    files["fabric_routes"].unlink()
    site.expect(fabric_files="warning", fabric_fault="warning")
    assert f"stale: {files['fabric_routes']}" in site.findings["fabric-files"]["text"]
