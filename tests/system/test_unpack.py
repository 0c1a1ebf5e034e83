"""fixtures/unpack, given a host with a mistake in it."""

import shutil
import sys

import pytest

from harness import checkout, run


@pytest.mark.parametrize("line, complaint", [
    ("@drivr = acme", "@drivr is unknown"),
    ("@like = acme9", "acme9, which is no earlier device"),
    ("node_desc = {name}", "node_desc: braces may hold only n or lid"),
    ("node_desc", "[line  5]"),
])
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, line, complaint):
    unpack = shutil.copy(checkout.SOURCE / "fixtures/unpack", tmp_path)
    (tmp_path / "hosts").mkdir()
    (tmp_path / "hosts/acme.ini").write_text(
        f"# rdma-snmp fixture, format 1\n[acme0]\nfw_ver = 1\n[acme1]\n{line}\n")
    done = run(sys.executable, unpack, "acme", tmp_path / "sys")
    assert done.returncode == 1 and done.stderr.startswith("acme.ini: ")
    assert complaint in done.stderr
    assert not (tmp_path / "sys").exists()
