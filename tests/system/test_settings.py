"""The settings file, the flags and the filters."""

import os
import signal

import pytest

from harness import wait_for

TYPED = {
    "CRLF": b"lifespan 1500ms\r\ndevice-exclude rxe\r\n",
    "byte-order mark": b"\xef\xbb\xbflifespan 1.5\ndevice-exclude rxe\n",
    "UTF-16": "lifespan 1.5s\r\ndevice-exclude rxe\r\n".encode("utf-16"),
    "tabs": b"\tlifespan\t\t1.5s\t\n\n  device-exclude\trxe\n",
    "comments": b"# f\xfcr K\xf6ln\nlifespan 1.5s # \xff\xfe\ndevice-exclude rxe\t# soft\n",
    "equals signs": b"lifespan = 1.5s\ndevice-exclude=rxe\n",
    "quotes": b"lifespan \"1.5s\"\ndevice-exclude = 'rxe' # soft\n",
    "letter case": b"LifeSpan 1.5s\nDEVICE_EXCLUDE rxe\n",
    "space before the unit, no final newline": b"device-exclude rxe\nlifespan 1.5 s",
}

# A wrong line, and a word that the message must have.
WRONG = [
    ("treshold symbol_error 1/1m", '"threshold"'),
    ("lifespan", "lifespan"),
    ("lifespan soon", "soon"),
    ("lifespan -1s", "-1s"),
    ("lifespan 1 fortnight", "fortnight"),
    ("lifespan 99999999999999999999h", "lifespan"),
    ("link-interval 0", "link-interval"),
    ("sample-interval 0ms", "sample-interval"),
    ("device-include mlx5_(", "mlx5_("),
    ("counter-exclude [z-a]", "[z-a]"),
    ("ignore-ports *", "*"),
    ('device-exclude "rxe', "quote"),
    ("threshold symbol_error", "threshold"),
    ("threshold symbol_error 10", "10"),
    ("threshold symbol_error many/1m", "many"),
    ("threshold symbol_error 10/0s", "window"),
    ("threshold symbol_error 10/1m warning (", "("),
    ("flap 3", "flap"),
    ("expect-speed fast", "fast"),
    ("expect-ports -1", "-1"),
    ("notify-limit 60", "60"),
    ("health-disable link,lnik", "lnik"),
    ("gpu maybe", "maybe"),
]


def start_with_file(host, text, *flags, **options):
    """The file holds only `text`; what the harness needs goes in as flags."""
    host.agent.config_path.write_bytes(text)
    host.start(flags=["--sysfs", host.tree.root, f"--agentx={host.snmpd.agentx}",
                      "--state-dir", host.agent.state_dir, *flags], **options)


def test_a_file_as_people_type_it_means_the_same_as_a_clean_one(host):
    host.tree.unpack("mlx4")
    host.tree.unpack("rxe")
    for style, text in TYPED.items():
        start_with_file(host, text, ports=2)
        assert host.get("rdmaSnapshotLifespan") == 1500, style
        assert list(host.column("rdmaDeviceName").values()) == ["mlx4_0"], style
        host.agent.stop()


def test_a_flag_wins_over_the_file(host):
    start_with_file(host, b"lifespan 7s\n", "--lifespan", "2m")
    assert host.get("rdmaSnapshotLifespan") == 120000


def test_a_flag_s_name_is_spelt_as_freely_as_a_key_but_its_value_is_kept(host):
    host.tree.unpack("mlx4")
    host.tree.unpack("rxe")
    host.tree.rename("rxe0", "Soft_0")
    start_with_file(host, b"", "--LifeSpan=1500ms", "--DEVICE_EXCLUDE", "--|Soft_0", ports=2)
    assert host.get("rdmaSnapshotLifespan") == 1500
    assert list(host.column("rdmaDeviceName").values()) == ["mlx4_0"]


def test_sighup_while_the_settings_are_read_is_a_reload(host):
    """A FIFO holds the daemon inside its first read of the file."""
    path, fifo = host.agent.config_path, host.folder / "fifo"
    settings = path.read_bytes()
    path.rename(host.folder / "plain")
    os.mkfifo(fifo)
    path.symlink_to(fifo)
    host.agent.start()

    def open_fifo():
        try:
            return open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError:  # the daemon has not opened it yet
            return None
    with wait_for(open_fifo, "the daemon to open its settings") as writer:
        (host.folder / "plain").rename(path)
        host.agent.signal(signal.SIGHUP)
        writer.write(settings)
    host.agent.wait_log("reloaded")


@pytest.mark.parametrize("flag, start", [("-h", "Usage: "), ("--version", "rdma-snmpd ")])
def test_help_and_version_need_no_valid_settings(host, flag, start):
    done = host.agent.run("--lifespan", "soon", flag)
    assert done.returncode == 0 and done.stdout.startswith(start)


def test_an_empty_file_gives_the_defaults(host):
    start_with_file(host, b"")
    assert host.get("rdmaSnapshotLifespan") == 1000


@pytest.mark.parametrize("line, word", WRONG, ids=[line for line, _ in WRONG])
def test_a_wrong_line_is_named(host, line, word):
    path = host.agent.config_path
    good = path.read_text()
    path.write_text(f"{good}\n# next\n{line}\n")
    started, checked = host.agent.run(), host.agent.run("--check-config")
    assert started.returncode == checked.returncode == 2
    assert started.stderr == checked.stderr
    _, found, message = checked.stderr.partition(f"{path}:{len(good.splitlines()) + 3}: ")
    assert found and word in message


def test_check_config_starts_nothing(host):
    assert host.agent.run("--check-config").returncode == 0
    assert list(host.agent.state_dir.iterdir()) == []


@pytest.mark.parametrize("flags, word", [
    (["--lifespan", "soon"], "soon"), (["--lifespan"], "lifespan"), (["--bogus", "1"], "bogus"),
    (["stray"], "stray"), (["--device-include", "("], "device-include"), (["-x"], '"-x"'),
    (["--Treshold=x"], '"Treshold"; did you mean "threshold"'), (["--confg", "x"], '"--config"'),
    (["--check-config=1"], "takes no value"), (["--"], "unknown"),
    # Abbreviations, unique or not, and with or without their value.
    (["--life", "1s"], 'unknown setting "life"'), (["--life"], 'unknown setting "life"'),
    (["--expect=1"], 'unknown setting "expect"'), (["--check"], 'unknown setting "check"'),
])
def test_a_wrong_flag_is_named(host, flags, word):
    done = host.agent.run(*flags)
    assert done.returncode == 2 and word in done.stderr


@pytest.mark.parametrize("content", [None, b"# padding\n" * 2_000_000, b"lifespan 1\0s\n",
                                     b"\x1b[2J 1\n"], ids=["missing", "huge", "NUL", "escape"])
def test_a_file_that_is_no_settings_file_is_refused(host, content):
    host.agent.config_path.unlink()
    if content:
        host.agent.config_path.write_bytes(content)
    done = host.agent.run("--check-config")
    assert done.returncode == 2 and str(host.agent.config_path) in done.stderr
    assert done.stderr.rstrip("\n").isprintable()


def test_help_lists_every_setting(host):
    done = host.agent.run("--help")
    assert done.returncode == 0
    for key in ("config check-config version sysfs agentx state-dir lifespan link-interval "
                "sample-interval device-include device-exclude counter-include counter-exclude "
                "threshold hold-down flap expect-up expect-speed expect-ports ignore-ports "
                "notify-limit health-disable descriptor-budget gpu gpu-library gpu-ignore-xids "
                "gpu-xid-policy expect-gpus "
                "fabric-topology fabric-routes").split():
        assert f"--{key}" in done.stdout.split()


def test_device_filters(host):
    host.start("mlx5", "mlx4", device_include=r"x5_(?!bond)", device_exclude=r"_[2-7]$", ports=2)
    host.tree.link_down("mlx5_2/1")
    host.settle()
    assert sorted(host.column("rdmaDeviceName").values()) == ["mlx5_0", "mlx5_1"]
    assert host.events() == []


def test_counter_filters(host):
    host.start("mlx5", counter_include=r"^port_\w+_data$|out_of", counter_exclude="xmit|sequence")
    host.expect_port("mlx5_0/1", InOctets=4 * 8104062519370, OutOfBuffer=3, OutOctets=None,
                     TotalOctets=None, OutOfSequence=None, SymbolErrors=None, State="active")
    assert set(host.column("rdmaDriverCounterName").values()) == {"out_of_buffer"}


def test_a_rule_that_fits_nothing_is_logged(host):
    host.start("mlx4", ignore_ports="last_of_all", threshold=[
        "port_xmit_wait off mlx4_0", "symbol_error off mlx9", "symbol_eror 1/1m"])
    host.agent.wait_log('"last_of_all" matches no port')
    log = host.agent.log
    assert '"mlx9" matches no port' in log and 'a counter named "symbol_eror"' in log
    assert '"mlx4_0" matches no port' not in log


def test_a_pattern_that_explodes_is_given_up_on(host):
    host.tree.unpack("mlx4")
    host.tree.unpack("rxe")
    host.tree.rename("rxe0", "a" * 60 + "b")
    host.start(device_exclude=r"^(a|aa|a+)+$")
    host.agent.wait_log("(a|aa|a+)+")
    host.expect_port("mlx4_0/1", State="active")


def test_too_many_counters_are_skipped_with_a_message(host):
    host.tree.unpack("rxe")
    for n in range(2100):
        host.tree.path("rxe0/1", f"hw_counters/z{n}").write_text("1\n")
    host.start("mlx4", lifespan="1h", sample_interval="1h")
    host.agent.wait_log("the limit is 2048")
    index = host.index("rxe0/1")
    assert [port for port, _ in host.column("rdmaDriverCounterName")].count(index) == 2048
    host.expect_port("mlx4_0/1", InPkts=61000003)


def test_too_many_devices_are_skipped_with_a_message(host):
    for n in range(4100):
        host.tree.path(f"dev{n}/1").mkdir(parents=True)
    host.start(ports=4096, link_interval="1h", sample_interval="1h", lifespan="5s")
    assert host.agent.log.count("the limit is 4096 devices") == 1
