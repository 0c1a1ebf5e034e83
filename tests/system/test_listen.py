"""The agent without snmpd. conftest.py names the other tests that run in this mode too."""

import os
import random
import re
import shutil
import socket
import time
from pathlib import Path

import pytest

from harness import Host, checkout, run, wait_equal, wait_for
from harness.ctl import Ctl
from harness.mib import format_oid, parse_oid
from harness.process import Port
from harness.snmpd import V2C, V3
from test_roles import into_another_boot, replace_tree, set_guids, start_cards

PORT, OTHER = "mlx4_0/1", "mlx4_0/2"
SYSTEM, ENGINE = parse_oid("1.3.6.1.2.1.1"), parse_oid("1.3.6.1.6.3.10.2.1")
SECRET = "hunter2hunter2"
GRANT = "rocommunity public 127.0.0.1\n"
# A v2c GETBULK of 50 values from .1.3, with the community "public".
GETBULK = bytes.fromhex("301f020101" "04067075626c6963"
                        "a512020101020100020132" "3007300506012b0500")
# A v3 request for the engine id.
PROBE = bytes.fromhex("3038020103" "300e020101020300ffe3040104020103"
                      "0410300e0400020100020100040004000400"
                      "301104000400a00b0201010201000201003000")


@pytest.fixture
def host(mib):
    with Host(mib, "listen") as new:
        yield new


def values(host, group, **options):
    return [cell.value for cell in host.snmpd.varbinds("snmpwalk", group, **options)
            if cell.value is not None]


def answers(host, *security, oid=SYSTEM + (3, 0)):
    """For a request that may get no answer, so with a short timeout."""
    return "Timeticks" in host.snmpd.tool("snmpget", oid, security=security, flags=["-t1"]).stdout


def run_with(host, content, *flags):
    host.snmpd.start()
    host.snmpd.config_path.write_text(content)
    return host.agent.run(*flags)


def sequences(host):
    """An inform may come twice."""
    return list(dict.fromkeys(trap["rdmaEventSeq"] for trap in host.trapd.received()))


class TestTheFile:
    @pytest.mark.parametrize("line", [
        "rwcommunity {secret}", "RWUSER noc", "rwcommunity6 {secret}", "{secret}",
        "authcommunity read,write {secret}", "access g '' any noauth exact all all all",
        "includeFile {folder}/other", "includeDir {folder}", "includeSearch other",
        "[snmp] logTimestamp 1", "[rdma-snmpd] rwcommunity {secret}", "dlmod x {folder}/x.so",
        "perl open F, '>{folder}/ran'", "exec x /bin/touch {folder}/ran", "pass .1.3 /bin/true",
        "extend x /bin/touch {folder}/ran", "agentaddress {sink}", "master agentx",
        "trapsess -v2c -c {secret} -Y 'rwcommunity x' {sink}",
        "trapsess -v2c -c {secret} --rwcommunity=x {sink}",
        "trapsess -v2c -c {secret} \\-Lf{folder}/ran {sink}",
        "trapsess -v2c -c {secret} '-d' {sink}", "trapsess -v2c -c {secret} {sink} -DALL",
        "trapsess -v2c -c {secret} tcp:{sink}", "trapsess -v2c -c {secret} unix:{folder}/s",
        "trapsess -v2c -c {secret}", "trapsess -v2c {sink}", "trapsess -v1 -Ci -c x {sink}",
        "trapsess -v3 -u x -l authPriv -a {secret} {sink}",
        "trapsess -v3 -u x -l authPriv -a SHA -A {secret} {sink}",
        "trap2sink {sink}", "informsink tcp:{sink} {secret}", "trap2sink {sink} '{secret} x'",
        "rocommunity", "rocommunity ''", "rocommunity \"{secret}", "rocommunity = {secret}",
        "rocommunity a'{secret}", "rocommunity {secret} default -V absent", "rouser absent",
        "rouser noc\ncreateUser noc", "rouser noc priv\ncreateUser noc SHA {secret}",
        *(f"trapsess -v3 -l authNoPriv -u noc -a SHA -A {{secret}} {{sink}}\n{other}" for other in (
            "createUser noc SHA otherphrase", "createUser noc MD5 {secret}",
            "trapsess -v3 -l authNoPriv -u noc -a SHA -A otherphrase {sink}")),
        pytest.param("rocommunity " + "x" * 256, id="long word"), "exactEngineID {secret}",
    ])
    def test_a_line_that_is_not_allowed_is_refused(self, host, line):
        line = line.format(secret=SECRET, folder=host.folder, sink=host.trapd.address)
        done = run_with(host, GRANT + line, "--check-config")
        assert done.returncode == 2 and f"{host.snmpd.config_path}:2: " in done.stderr
        assert SECRET not in done.stderr and not (host.folder / "ran").exists()

    @pytest.mark.parametrize("line", [
        f"createUser noc {SECRET} SHA", "createUser noc SHA short", f"view v included {SECRET}",
        f"rocommunity x 127.0.0.1/{SECRET}", f"rocommunity x default {SECRET}",
    ])
    def test_one_that_net_snmp_refuses_stops_the_start(self, host, line):
        done = run_with(host, GRANT + line)
        assert done.returncode == 1 and f"{host.snmpd.config_path}:2: " in done.stderr
        assert SECRET not in done.stderr

    @pytest.mark.parametrize("content", ["", f"createUser noc SHA {SECRET}\n#rouser noc\n"])
    def test_it_must_grant_something(self, host, content):
        done = run_with(host, content)
        assert done.returncode == 2 and "grants nothing" in done.stderr

    @pytest.mark.parametrize("settings, message", [
        ({"snmp_config": "/nonexistent"}, "No such file"), ({"snmp_config": "/"}, "directory"),
        ({"snmp_config": None}, "go together"), ({"listen": None}, "go together"),
        ({"listen": "tcp:127.0.0.1:1161"}, "no UDP"), ({"listen": "127.0.0.1:65536"}, "no UDP"),
    ])
    def test_wrong_settings(self, host, settings, message):
        host.snmpd.start()
        host.agent.configure(**settings)
        done = host.agent.run("--check-config")
        assert done.returncode == 2 and message in done.stderr

    def test_secrets_that_others_can_read_are_a_warning(self, host):
        host.snmpd.start()
        for mode, warns in (0o640, False), (0o644, True):
            host.snmpd.config_path.chmod(mode)
            done = host.agent.run("--check-config")
            assert (done.returncode, "secrets" in done.stderr) == (0, warns)

    def test_a_user_may_poll_and_send_with_the_same_keys_and_inform_with_others(self, host):
        options = f"-v3 -l authPriv -u noc -a sha -x aes -X {SECRET}"
        done = run_with(host, f"""createUser noc SHA {SECRET} AES
            rouser noc priv
            trapsess {options} -A {SECRET} {host.trapd.address}
            trapsess {options} -A otherphrase -Ci {host.trapd.address}""", "--check-config")
        assert done.returncode == 0
        assert ":3: this trap sink gets nothing while no inform sink answers" in done.stderr

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_as_an_editor_saves_it(self, host, encoding):
        host.snmpd.start()
        host.snmpd.config_path.write_bytes(
            'ROCommunity\t“two words”  127.0.0.1 # the NOC\r\n\r\nsyslocation Rack #4\r\n'
            'rocommunity a#b\\"c'.encode(encoding))
        host.agent.start()
        host.agent.wait_log("listening on")
        for community in "two words", 'a#b"c':
            assert values(host, SYSTEM, security=("-v2c", "-c", community))[5] == b"Rack #4"


def test_only_those_named_may_read_and_nobody_may_write(host):
    host.snmpd.extra_config = ["rocommunity elsewhere 192.0.2.0/24"]
    host.start("mlx4")
    assert not answers(host, "-v2c", "-c", "private")
    assert not answers(host, "-v2c", "-c", "elsewhere")
    assert not answers(host, *V3, "-A", SECRET)
    assert not answers(host, *V3, "-l", "authNoPriv")
    for security in V2C, V3:
        done = host.snmpd.tool("snmpset", SYSTEM + (6, 0), "s", "x", security=security)
        assert "noAccess" in done.stderr
    assert SECRET not in host.agent.log


def test_a_view_holds_at_every_place_in_a_getbulk(host, mib):
    hidden = [mib[name].oid for name in ("rdmaPortName", "rdmaPortErrorTable")]
    host.snmpd.extra_config = [
        f"view part included {format_oid(mib.root)}", "rocommunity some 127.0.0.1 -V part",
        *(f"view part excluded {format_oid(oid)}" for oid in hidden)]
    host.start("mlx4", sample_interval="1h", lifespan="1h")

    def walk(community, repetitions):
        return [cell.oid for cell in host.snmpd.varbinds(
            "snmpbulkwalk", mib.root, security=("-v2c", "-c", community),
            flags=[f"-Cr{repetitions}"]) if cell.value is not None]
    everything = walk("public", 10)
    expected = [oid for oid in everything if all(oid[:len(top)] != top for top in hidden)]
    assert 50 < len(expected) < len(everything)
    for repetitions in 1, 2, 3, 10, 1000:
        assert walk("some", repetitions) == expected


def test_the_system_group(host):
    host.snmpd.extra_config = ["sysContact noc@example.org", "sysLocation Hall 2, rack 7"]
    host.start("mlx4")
    description, object_id, uptime, *rest = values(host, SYSTEM)
    assert description.startswith(f"Linux {os.uname().nodename} {os.uname().release}".encode())
    assert object_id == parse_oid("1.3.6.1.4.1.8072.3.2.10")
    assert rest == [b"noc@example.org", os.uname().nodename.encode(), b"Hall 2, rack 7", 72]
    wait_for(lambda: values(host, SYSTEM)[2] > uptime, "sysUpTime to advance")


def test_a_walk_of_everything_crosses_all_three_subtrees(host, mib):
    host.start("mlx4", sample_interval="1h", lifespan="1h")
    walked, *parts = ([cell.oid for cell in host.snmpd.varbinds("snmpbulkwalk", top)
                       if cell.value is not None] for top in ((1, 3), SYSTEM, mib.root, ENGINE))
    assert all(parts) and walked == sum(parts, [])


def test_it_opens_only_the_ports_that_it_is_given(host):
    second = Port()
    host.snmpd.sinks = []
    host.start("mlx4", flags=["--listen", f"{host.snmpd.address}, udp:{second}"])
    ours = {fd.readlink().name for fd in Path(f"/proc/{host.agent.pid}/fd").glob("*")
            if fd.is_socket()}

    def ports():
        """The kernel repeats or skips a row if other programs' sockets change during the read."""
        rows = [line.split() for table in Path("/proc/net").glob("[tu][cd]p*")
                for line in table.read_text().splitlines()[1:]]
        by_socket = {f"socket:[{row[9]}]": int(row[1][-4:], 16) for row in rows}
        return sorted(port for name, port in by_socket.items() if name in ours)
    wait_equal(ports, sorted([host.snmpd.address.number, second.number]))
    second.release()


def test_a_reload_keeps_the_address_and_the_file(host):
    host.start("mlx4").agent.reload(listen=None, snmp_config=None)
    assert all(f"{key} takes a restart" in host.agent.log for key in ("listen", "snmp-config"))
    assert answers(host, *V2C, "-r9")


def test_a_port_in_use_is_a_clear_error(host):
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", host.snmpd.address.number))
        done = run_with(host, GRANT)
    assert done.returncode == 1 and "already in use" in done.stderr


def test_the_engine_survives_a_kill_and_needs_no_root(host):
    host.agent.program = shutil.copy(host.agent.program, host.folder)
    host.agent.unprivileged = True
    host.agent.state_dir.chmod(0o777)
    host.snmpd.engine_id = None
    engine, boots, _, _ = values(host.start("mlx4"), ENGINE, security=V3)
    assert boots == 1 and f"0x{engine.hex()}" in host.agent.log
    host.agent.kill()
    assert values(host.start(), ENGINE, security=V3)[:2] == [engine, 2]
    host.agent.stop()
    (host.agent.state_dir / "snmp-engine").write_text("rdma-snmp engine 1\nid 0x80")
    fresh, boots, _, _ = values(host.start(), ENGINE, security=V3)
    assert fresh != engine and boots == 1 and "damaged" in host.agent.log


@pytest.mark.parametrize("guid, warns", [(1, False), (11, True)], ids=["own", "cloned"])
def test_an_engine_id_from_a_disk_image_is_a_warning(host, guid, warns):
    host.snmpd.engine_id = None
    start_cards(host, 1)
    replace_tree(host, "mlx5", counters=False)
    set_guids(host, guid)
    into_another_boot(host)
    host.start(hold_down="200ms")
    Ctl(host).run("test-trap")  # held back until the agent knows whose state it is
    assert ("same SNMPv3 engine id" in host.agent.log) == warns


class TestInforms:
    @pytest.mark.parametrize("sink", ["inform", "v3-inform"])
    def test_none_is_lost_while_the_receiver_is_down_and_the_agent_restarts(self, host, sink):
        host.snmpd.sinks = [sink]
        host.start("mlx4").trapd.kill()
        for port in PORT, OTHER:
            host.tree.link_down(port)
        wait_equal(lambda: host.get("rdmaEventsQueued"), 2)
        host.agent.stop()
        host.agent.start()
        host.agent.wait_log("listening on")
        # net-snmp's own wait for a v3 receiver would hold this answer back for 6 s.
        assert host.snmpd.tool("snmpget", SYSTEM + (3, 0), flags=["-t4"]).returncode == 0
        assert host.get("rdmaEventsQueued") == 2
        host.trapd.start()
        wait_equal(lambda: sequences(host), [1, 2])
        wait_equal(lambda: host.get("rdmaEventsQueued"), 0)

    @pytest.mark.slow
    @pytest.mark.parametrize("engine", ["same", "other"])
    def test_a_v3_receiver_that_is_set_up_anew(self, host, engine):
        host.snmpd.sinks = []
        host.snmpd.extra_config = [f"trapsess -Ci -r 0 {' '.join(V3)} {host.trapd.address}"]
        host.trapd.extra_config = ["engineID first", "engineBoots 50"]
        host.trapd.extra_config += [f"oldEngineID 0x80001f8804{b'first'.hex()}"]
        host.start("mlx4").tree.link_down(PORT)
        host.trapd.wait("rdmaPortDown", PORT)
        host.trapd.kill()
        host.trapd.extra_config = ["engineID first" if engine == "same" else "engineID second"]
        host.trapd.start()
        host.tree.link_down(OTHER)
        host.trapd.wait("rdmaPortDown", OTHER)

    @pytest.mark.slow
    def test_a_refusal_is_no_acknowledgement(self, host):
        host.snmpd.sinks = []
        host.snmpd.extra_config = [
            f"trapsess -Ci {' '.join(V3)} -u stranger -r 0 {host.trapd.address}"]
        host.start("mlx4").tree.link_down(PORT)
        host.agent.wait_log("stays queued")
        assert host.get("rdmaEventsQueued") == 1
        host.trapd.kill()
        host.trapd.extra_config = ["createUser stranger SHA authpassword AES privpassword"]
        host.trapd.start()
        host.trapd.wait("rdmaPortDown")

    def test_a_dead_sink_holds_up_no_other_and_a_trap_goes_once(self, host):
        dead = Port()
        host.snmpd.sinks = ["v2c", "v3-inform"]
        host.snmpd.extra_config = [f"trapsess -Ci {' '.join(V3)} {dead}", f"informsink {dead} x"]
        host.start("mlx4")
        for port in PORT, OTHER:
            host.tree.link_down(port)
        wait_equal(lambda: {trap["rdmaEventSeq"] for trap in host.trapd.received()
                            if "INFORM" in trap.protocol}, {1, 2})
        wait_equal(lambda: host.get("rdmaEventsQueued"), 0)
        assert sum("TRAP" in trap.protocol for trap in host.trapd.received()) == 2
        assert TestCtl.verdicts(host)["trap-sink"] == "warning"
        dead.release()


@pytest.mark.parametrize("kind, protocol", [("informs", "INFORM"), ("traps", "TRAP2")])
def test_the_manuals_v3_examples(host, kind, protocol):
    manual = (checkout.SOURCE / "docs/standalone.md").read_text()

    def blocks(heading):
        return re.findall(r"```conf\n(.*?)```", manual.split(f"# {heading}\n")[1], re.S)
    node, receiver = blocks(f"v3 {kind}")[:2]
    host.tree.unpack("mlx4")
    host.snmpd.start()
    host.snmpd.config_path.write_text(
        blocks("Setting it up")[0] + node.replace("noc.example.org", str(host.trapd.address)))
    host.agent.start()
    host.agent.wait_log("listening on")
    poller = *V3, "-a", "SHA-256", "-A", "poll auth phrase", "-X", "poll priv phrase"
    engine = values(host, ENGINE, security=poller)[0]
    host.trapd.access = receiver.replace("ENGINE-ID", engine.hex()).splitlines()
    host.trapd.start()
    for _ in range(2):  # after a restart too, when the receiver knows the engine's time
        wait_for(lambda: Ctl(host).json("status")["daemon"], "the control socket")
        Ctl(host).run("test-trap")
        assert host.trapd.wait("rdmaTestNotification").protocol.startswith(f"{protocol}, SNMP v3")
        host.agent.stop()
        host.agent.start()
        host.agent.wait_log("listening on")


def flood(host, rounds, rng):
    """Whole and damaged packets, from many addresses of the loopback network."""
    target = "127.0.0.1", host.snmpd.address.number
    for _ in range(rounds):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind((f"127.0.0.{rng.randint(1, 250)}", 0))
            for packet in (GETBULK, PROBE) * 20:
                damaged = bytearray(packet)
                damaged[rng.randrange(len(packet))] = rng.randrange(256)
                for sent in packet, damaged, packet[:rng.randrange(len(packet))]:
                    sender.sendto(sent, target)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for _ in range(20):
                sender.sendto(GETBULK, target)
        time.sleep(0.005)


@pytest.mark.slow
def test_a_flood_stops_no_link_check_and_grows_neither_memory_nor_log(host):
    def memory_kb():
        wait_for(lambda: answers(host, *V2C), "the flood to drain")
        return int(re.search(r"RssAnon:\s+(\d+)",
                             Path(f"/proc/{host.agent.pid}/status").read_text())[1])
    host.start("mlx4")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.settimeout(30)
        for packet in GETBULK, PROBE:
            sender.sendto(packet, ("127.0.0.1", host.snmpd.address.number))
            assert len(sender.recv(65536)) > len(packet)
    rng = random.Random(161)
    flood(host, 100, rng)
    before = memory_kb()
    flood(host, 500, rng)
    host.tree.link_down(PORT)
    wait_for(lambda: flood(host, 10, rng) or host.trapd.received("rdmaPortDown"), "the trap")
    assert memory_kb() - before < 256
    assert host.agent.log.count("net-snmp:") <= 2


class TestCtl:
    @staticmethod
    def verdicts(host, **options):
        report = Ctl(host).json("doctor", **options)
        assert not re.search("public|password", str(report))
        assert not re.search(r"(?<![-/])snmpd\b", str(report))
        return {finding["check"]: finding["verdict"] for finding in report["findings"]}

    def test_with_an_inform_sink(self, host):
        host.snmpd.sinks = ["v3-inform"]
        ctl = Ctl(host.start("mlx4"))
        found = self.verdicts(host)
        assert [found[check] for check in ("listen", "view", "trap-sink")] == ["ok"] * 3
        assert "receiver acknowledged" in ctl.text("test-trap")
        host.trapd.kill()
        assert "No receiver has" in ctl.text("test-trap", "--timeout", "1s", status=1)
        assert self.verdicts(host)["trap-sink"] == "warning"

    def test_without_a_sink_and_with_open_secrets(self, host):
        host.snmpd.sinks = []
        host.snmpd.config_mode = 0o644
        assert "no trap sink" in Ctl(host.start("mlx4")).text("test-trap")
        found = self.verdicts(host)
        assert found["trap-sink"] == found["secrets"] == "warning"

    def test_a_changed_file_is_not_taken_for_the_one_in_force(self, host):
        host.snmpd.sinks = []
        host.start("mlx4").agent.reload()
        assert "restart" not in host.agent.log and "snmp-config" not in self.verdicts(host)
        host.snmpd.sinks = ["inform"]
        host.snmpd.start()
        host.agent.reload()
        assert "has changed, which takes a restart" in host.agent.log
        assert self.verdicts(host)["snmp-config"] == "warning"
        done = Ctl(host).run("test-trap")
        assert "acknowledged" not in done.stdout and "has changed" in done.stderr

    def test_a_comment_after_a_view_is_no_mask(self, host):
        host.start("mlx4")
        with open(host.snmpd.config_path, "a") as file:
            file.write("view mine included .1.3.6 # all\nrocommunity other default -V mine\n")
        found = self.verdicts(host)
        assert found["view"] == "ok" and "other-view" not in found

    @pytest.mark.parametrize("content, check", [
        ("rwcommunity public", "snmp-config"), ("rocommunity public default .1.3.6.1.2", "view")])
    def test_a_file_that_lets_nobody_read(self, host, content, check):
        host.tree.unpack("mlx4")
        host.snmpd.start()
        host.snmpd.config_path.write_text(content)
        assert self.verdicts(host, status=1)[check] == "problem"

    def test_a_capture_has_no_secret(self, host):
        host.snmpd.extra_config = [f"rocommunity {SECRET}"]
        Ctl(host.start("mlx4")).run("capture", host.folder / "capture")
        content = run("tar", "-xOf", host.folder / "capture").stdout
        assert "ACTIVE" in content and SECRET not in content
