"""The man page, the example file and the completion, held against the settings in the code."""

import os
import re

import pytest

from harness import checkout, need, run

PACKAGING = checkout.SOURCE / "subagent/packaging"
DAEMON = checkout.BUILD / "rdma-snmpd"
PROGRAMS = ["rdma-snmpd", "rdma-snmpctl", "rdma-fabric"]


def roff(page):
    return (checkout.SOURCE / "docs/man" / page).read_text().replace("\\-", "-")


def code_table(name):
    source = (checkout.SOURCE / "src/config/settings.c").read_text()
    table = re.search(name + r"\[\] = \{(.*?)\n\};", source, re.S)[1]
    rows = re.findall(r'\{ "([^"]+)",\s+(?:"([^"]+)")?', table)
    assert len(rows) >= 10
    return rows


KEYS = {key for key, _ in code_table("keys")}
DEFAULTS = set(code_table("defaults"))


def example_lines(examples):
    """The switched-off settings that the file calls examples, or those that it doesn't."""
    paragraphs = (PACKAGING / "rdma-snmp.conf").read_text().split("\n\n")
    return [line for text in paragraphs if ("example" in text.lower()) == examples
            for line in re.findall(r"^#([a-z]\S*) (.*)", text, re.M)]


def complete(line):
    """What bash offers at the end of this line."""
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
              '_rdma_snmp "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    done = run("bash", "-c", script, PACKAGING / "completion.bash",
               *line.replace("=", " = ").split(" "),
               env={"PATH": f"{checkout.BUILD}:{os.environ['PATH']}"})
    assert (done.returncode, done.stderr) == (0, "")
    return set(done.stdout.split())


def test_the_man_page_has_every_key_and_default():
    settings = roff("rdma-snmp.conf.5").split(".SH SETTINGS")[1].split(".SH")[0]
    assert set(re.findall(r"^\.T[PQ]\n\.B[IR] (\S+)", settings, re.M)) == KEYS
    stated = set(re.findall(r"^(threshold) (.*)", settings, re.M))
    for entry in settings.split(".TP\n")[1:]:
        stated |= {(entry.split()[1], value)
                   for value in re.findall(r"Default:\n\.BR (\S+)", entry)}
    assert stated == DEFAULTS


def test_the_example_has_every_key_and_default():
    assert set(example_lines(False)) == DEFAULTS
    assert {key for key, _ in example_lines(False) + example_lines(True)} == KEYS


def test_the_example_sets_nothing_and_each_line_is_valid(tmp_path):
    assert not re.search(r"^[^#\n]", (PACKAGING / "rdma-snmp.conf").read_text(), re.M)
    lines = example_lines(False) + example_lines(True)
    (tmp_path / "all").write_text("".join(f"{key} {value}\n" for key, value in lines))
    (tmp_path / "snmp").touch(0o600)
    (tmp_path / "snmp").write_text("rocommunity secret\n")
    done = run(DAEMON, "--check-config", "--config", tmp_path / "all",
               "--snmp-config", tmp_path / "snmp")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("stated, last_good, first_bad", [
    ("1 MiB", "#" * 2**20, "#" * (2**20 + 1)),
    ("24h", "hold-down 24h", "hold-down 24.001h"),
    ("10ms", "link-interval 10ms", "link-interval 9ms"),
    ("168h", "flap 1/168h", "flap 1/169h"),
    ("1000000", "expect-ports 1000000", "expect-ports 1000001"),
    ("100000G", "expect-speed 100000G", "expect-speed 100001G"),
    ("1024", "expect-speed 1G\n" * 1024, "expect-speed 1G\n" * 1025),
    ("2047", "sysfs " + "x" * 2047, "sysfs " + "x" * 2048),
    ("107", "agentx " + "x" * 107, "agentx " + "x" * 108),
], ids=lambda value: value[:12])
def test_the_man_page_has_the_real_limits(tmp_path, stated, last_good, first_bad):
    assert stated in roff("rdma-snmp.conf.5").split(".SH LIMITS")[1]
    for content, status in (last_good, 0), (first_bad, 2):
        (tmp_path / "conf").write_text(content)
        assert run(DAEMON, "--check-config", "--config", tmp_path / "conf").returncode == status


def test_completion_has_every_key():
    own = {"--config", "--check-config", "--help", "--version"}
    assert complete("rdma-snmpd --") == {f"--{key}" for key in KEYS} | own


def test_completion_and_the_man_page_have_every_alarm_kind():
    refusal = run(DAEMON, "--check-config", "--config=/dev/null", "--health-disable=?").stderr
    kinds = {"none", *refusal.split("they are ")[1].strip().split(", ")}
    assert complete("rdma-snmpd --health-disable ") == kinds
    entry = roff("rdma-snmp.conf.5").split(".BI health-disable")[1].split(".SS")[0]
    assert set(re.findall(r"^\.BR? (\w+)", entry, re.M)) == kinds


@pytest.mark.parametrize("line, offers", [
    ("rdma-snmpd --gpu ", "on off"),
    ("rdma-snmpd --gpu=of", "off"),
    ("rdma-snmpd --lifespan ", ""),
    ("rdma-snmpd --check-config --ver", "--version"),
    ("rdma-snmpctl ", "status check alarms doctor test-trap clear forget repaired release-gpus "
                      "capture silence unsilence top baseline"),
    ("rdma-snmpctl --json st", "status"),
    ("rdma-snmpctl status --w", "--watch"),
    ("rdma-snmpctl --state-dir ", ""),
    ("rdma-snmpctl forget st", ""),
    ("rdma-fabric --live --pa", "--pairs --pattern"),
    ("rdma-fabric --order l", "lid"),
])
def test_completion(line, offers):
    assert complete(line) == set(offers.split())


@pytest.mark.parametrize("page", [*PROGRAMS, "rdma-snmp.conf"])
def test_man_pages_format_without_warnings(page):
    need("groff")
    [path] = (checkout.SOURCE / "docs/man").glob(f"{page}.[158]")
    done = run("groff", "-man", "-t", "-Tutf8", "-ww", "-z", path)
    assert (done.returncode, done.stderr) == (0, "")
