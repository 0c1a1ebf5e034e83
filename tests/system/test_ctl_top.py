"""rdma-snmpctl top, with no daemon."""

import json
import os
import re

import pytest

from harness import Process, wait_for
from harness.ctl import Ctl
from harness.ethtool_standin import EthtoolStandin, mlx5_names

PORT = "mlx5_0/1"


def frames_of(top):
    return [{port["name"]: port for port in json.loads(line)["ports"]}
            for line in top.log.split("\n")[:-1]]


@pytest.fixture
def top(host):
    process = Process(host.folder / "top.log")
    yield process
    process.kill()


def test_a_burst_shows_at_its_true_rate_and_then_ends(host, top):
    host.tree.unpack("mlx5", copies=2)
    host.tree.write(PORT, "hw_counters/rp_cnp_handled", 0)
    top.spawn(Ctl(host).argv("top", "--json", "--interval", "500ms"))
    idle = wait_for(lambda: frames_of(top), "a frame")[0][PORT]
    assert (idle["errors_per_s"], idle["paused_percent"], idle["unusual"]) == (0, None, [])
    expected = {"out_kbps": 352e6, "utilization_percent": 88, "waits_per_s": 5e7,
                "retries_per_s": 300, "cnps_per_s": 200, "errors_per_s": 100}

    def true_frames():
        return [frame for frame in frames_of(top)
                if {key: frame[PORT][key] for key in expected} == pytest.approx(expected, rel=0.1)]
    with host.tree.traffic({(PORT, "counters/port_xmit_data"): 352e9 / 32,
                            (PORT, "counters/port_xmit_wait"): 5e7,
                            (PORT, "counters/symbol_error"): 100,
                            (PORT, "hw_counters/packet_seq_err"): 300,
                            (PORT, "hw_counters/rp_cnp_handled"): 200}):
        frame = wait_for(true_frames, "the true rates")[0]
    assert frame[PORT]["unusual"] == ["waits_per_s", "retries_per_s", "errors_per_s"]
    assert frame["mlx5_1/1"]["unusual"] == []
    wait_for(lambda: frames_of(top)[-1][PORT]["out_kbps"] == 0, "the end of the burst")


def test_a_pipe_gets_plain_frames_without_root(host):
    host.tree.unpack("mlx4")
    host.tree.unpack("siw")
    host.tree.write("mlx4_0/2", "counters/port_xmit_wait", 2**32 - 1)
    ctl = Ctl(host)
    if os.geteuid() == 0:
        ctl.become_nobody()
    text = ctl.text("top", "--count", "3", "--interval", "100ms")
    assert text.count("PORT STATE IN OUT USE WAITS RETRIES CNPS PAUSED ERRORS") == 3
    assert "mlx4_0/1 active 0 0 0% 0 - - - 0" in text and "siw0/1 active - - - - - - - -" in text
    assert "mlx4_0/2 active 0 0 0% - - - - 0" in text, "a stuck counter is no rate of 0"


def test_the_paused_share_comes_from_ethtool(host):
    host.tree.unpack("bnxt_re")
    ethtool, ctl = EthtoolStandin(host), Ctl(host)
    ethtool.netdev("ens2f0", dict.fromkeys(mlx5_names(), 0)).rise(rx_prio3_pause_duration=400_000)
    ctl.env.update(ethtool.env)
    wait_for(lambda: re.search(r"\*(3[89]|4[012])%",
                               ctl.text("top", "--count", "2", "--interval", "200ms")), "40%")
