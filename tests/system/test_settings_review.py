"""Settings that are valid but probably not meant, and settings in further files."""

import os

import pytest

from harness import run
from harness.ctl import Ctl

# A line, and what its warning must say.
DOUBTFUL = [
    ("ignore-ports mlx5_2*", 'matches 9 port names here; did you mean "^mlx5_2.*"?'),
    ("ignore-ports mlx5_{1,2}", 'did you mean "^mlx5_(1|2)/"?'),
    ("ignore-ports mlx5_[0-3]*", 'matches 9 port names here; did you mean "^mlx5_[0-3].*"?'),
    ("device-exclude mlx5_?", 'did you mean "^mlx5_.$"?'),
    ("expect-up mlx5_{0..3}", "write a range like [0-3]"),
    ("expect-up mlx5_[0-11]/", "matches one digit"),
    ("counter-exclude port_*", 'did you mean "^port_.*"?'),
    ("counter-include symbol_error, link_downed", 'did you mean "symbol_error|link_downed"?'),
    ("counter-exclude VL15_droped", 'did you mean "VL15_dropped"?'),
    ("device-include mlx5_0/1", 'did you mean "mlx5_0$"?'),
    ("ignore-ports ib3", "matches no port on this host; the names here are like mlx5_0/1"),
    ("threshold symbol_error 10/1m error", "the severity warning or critical"),
    ("threshold symbol_errors 10/1m", 'no port has a counter named "symbol_errors"'),
    ("counter-exclude ^link_\nthreshold link_downed 1/1m", 'leaves out "link_downed"'),
    ("expect-speed 400G NDR", "a word after the speed"),
    ("expect-speed 50GB/s", "write 50G for that, or 400G if you mean bytes"),
    ("expect-speed 50 GBps ^mlx5_0/", '"50 GBps" is read as bits'),
]
RIGHT = r"""
ignore-ports ^mlx5_2/
ignore-ports ^mlx5_\d{1,2}/1$
ignore-ports mlx5_[0-9]*/|bond.*
expect-up ^mlx5_\d*/1?
expect-up ^mlx5_[0-9]*
expect-up mlx5_[0-24-7]/
device-exclude ^mlx5_(bond_)?7$
counter-exclude ^(uni|multi)cast_.*_packets?$
threshold out_of_sequence 1/1m critical ^mlx5_0$
threshold no_such_counter off
expect-speed 1.6T
expect-speed 400 Gb/s mlx5_1
expect-speed 400GBit/s
"""


def check(host, text, *flags):
    host.agent.config_path.write_text(text)
    return host.agent.run("--check-config", "--sysfs", host.tree.root, *flags)


def test_a_doubtful_line_loads_with_a_warning_that_names_it(host):
    host.tree.unpack("mlx5")
    for lines, advice in DOUBTFUL:
        done = check(host, f"# site\n{lines}\n")
        [warning] = done.stderr.splitlines()
        number, key = lines.count("\n") + 2, lines.splitlines()[-1].split()[0]
        assert warning.startswith(f"warning: {host.agent.config_path}:{number}: {key}: ")
        assert advice in warning and done.returncode == 0


def test_a_right_file_gives_no_warning_and_shows_its_matches(host):
    host.tree.unpack("mlx5")
    done = check(host, RIGHT)
    assert (done.returncode, done.stderr) == (0, "")
    assert f'{host.agent.config_path}:2: ignore-ports: "^mlx5_2/" matches mlx5_2/1\n' in done.stdout


def test_a_drivers_own_name_for_a_counter_will_do(host):
    host.tree.unpack("bnxt_re-6.12")
    assert check(host, "threshold out_of_sequence 1/1m").stderr == ""


def test_without_devices_only_what_is_odd_anywhere_is_doubted(host):
    assert check(host, RIGHT).stderr == ""
    assert "shell glob" in check(host, "ignore-ports mlx5_2*").stderr


def test_a_line_that_a_flag_replaces_is_not_doubted(host):
    host.tree.unpack("mlx4")
    done = check(host, "ignore-ports mlx4_0*", "--ignore-ports", "absent")
    assert done.stderr.startswith('warning: --ignore-ports: "absent"') and "glob" not in done.stderr


def test_the_log_and_the_doctor_warn_too_and_the_meaning_stays(host):
    host.start("mlx5", ignore_ports="mlx5_2*")
    host.agent.wait_log("looks like a shell glob")
    host.expect_port("mlx5_0/1", Health="notMonitored")
    assert "glob" in Ctl(host).run("doctor", status=None).stdout


def test_a_speed_in_terabits(host):
    host.start("mlx4", expect_speed="1.6T")
    assert host.trapd.wait("rdmaPortDegraded")["rdmaEventLimit"] == 1600000


@pytest.fixture
def parts(host):
    (host.folder / "parts").mkdir()
    return host.folder / "parts"


def test_included_files_are_read_in_place_and_in_order_also_at_a_reload(host, parts):
    (parts / "10-a.conf").write_text("lifespan 10ms\nInclude = 'deeper'\n")
    (parts / "deeper").write_text("device-exclude rxe\n")
    (parts / "9-b.conf").write_bytes("lifespan 20ms\r\n".encode("utf-16"))
    (parts / "off.conf").symlink_to("/dev/null")
    (parts / "z.conf.dpkg-old").write_text("nonsense\n")
    host.start("mlx4", "rxe", ports=2, include=["parts/*.conf", "/nowhere/*.conf", "absent"])
    assert host.get("rdmaSnapshotLifespan") == 20
    (parts / "99.conf").write_text("lifespan 30ms\n")
    host.agent.reload()
    assert host.get("rdmaSnapshotLifespan") == 30


@pytest.mark.parametrize("inner, message", [
    ("\nlifespan soon", "inner:2: lifespan: "),
    ("include inner", "inner:1: include makes a loop"),
    ("#\n\ninclude ../*.conf", "inner:3: include makes a loop"),
    ("include ..", "inner:1: {parts}/.. is a folder"),
    ("include fifo", "inner:1: {parts}/fifo is not a regular file"),
    ("include", "inner:1: include needs"),
    ("include big\ninclude big", "inner:2: {parts}/big: the settings are larger"),
    ("include /dev/null\n" * 256, "inner:256: more than the limit of 256 files"),
], ids=lambda value: value[:20])
def test_an_error_names_the_included_file_and_its_line(host, parts, inner, message):
    os.mkfifo(parts / "fifo")
    (parts / "big").write_text("#" * 600_000)
    (parts / "inner").write_text(inner)
    done = check(host, "lifespan 1s\ninclude parts/inner\n")
    assert done.returncode == 2
    assert done.stderr.startswith(f"{parts}/{message.format(parts=parts)}")


def test_the_folders_own_name_is_no_pattern(host):
    folder = host.folder / "site [2]"
    folder.mkdir()
    (folder / "main").write_text("include *.conf")
    (folder / "a.conf").write_text("flap 3")
    done = host.agent.run("--check-config", "--config", folder / "main")
    assert done.stderr.startswith(f"{folder}/a.conf:1: ")


def test_after_an_include_the_lines_are_the_outer_files_again(host, parts):
    (parts / "inner").write_text("\n\n\nlifespan 1s\n")
    done = check(host, "include parts/inner\nflap 3\n")
    assert done.stderr.startswith(f"{host.agent.config_path}:2: ")


def test_the_default_folder_is_read_with_or_without_the_default_file(host):
    own_etc = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0), "sh", "-ec"]
    mount = "mount -t tmpfs tmpfs /etc"
    if (trial := run(*own_etc, mount)).returncode:
        pytest.skip(f"a private tmpfs can't be mounted here: {trial.stderr.strip()}")
    done = run(*own_etc, f"""{mount}; mkdir /etc/rdma-snmp.conf.d
               echo expect-up late >/etc/rdma-snmp.conf.d/site.conf; "$0" --check-config
               echo expect-up early >/etc/rdma-snmp.conf; "$0" --check-config
               "$0" --check-config --config /dev/null
               (echo 'include rdma-snmp.conf.d/*'; echo expect-up last) >/etc/rdma-snmp.conf
               "$0" --check-config""", host.agent.program)
    assert [line.split('"')[1] for line in done.stdout.splitlines() if '"' in line] == [
        "late", "early", "late", "late", "last"]
