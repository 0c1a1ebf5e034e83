"""Boots Debian's kernel in QEMU, and runs in_guest.py there against soft-RoCE."""

import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import checkout, run
from harness.mib import base_mibs

pytestmark = pytest.mark.slow

HERE = Path(__file__).resolve().parent
# The first needs a kernel that has not loaded its RDMA modules yet.
IN_GUEST = [HERE / "in_guest.py", *sorted(HERE.glob("*_in_guest.py"))]
CANNOT_RUN = 77
TIMEOUT_S = 900


def test_on_a_real_kernel(tmp_path, record_property):
    # The guest has no network and another home, so it can't fetch the base modules itself.
    script = tmp_path / "script"
    script.write_text(f"""
        mkdir -p ~/.snmp && ln -s {shlex.quote(base_mibs())} ~/.snmp/mibs
        cd {shlex.quote(str(checkout.SOURCE))}
        export BUILD_DIR={shlex.quote(str(checkout.BUILD))} TEST_DEADLINE_S=60
        export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
        {shlex.quote(sys.executable)} -m pytest -v -p no:cacheprovider --tb=short --durations=0 \\
            --junitxml=/out/results.xml {shlex.join(map(str, IN_GUEST))}
    """)
    done = run(HERE / "vm-run", script, tmp_path, env={"TIMEOUT": str(TIMEOUT_S)},
               timeout=2 * TIMEOUT_S)
    if done.returncode == CANNOT_RUN:
        pytest.skip(done.stderr.strip())
    print(done.stdout, done.stderr)
    assert done.returncode == 0, "see the guest's output below"

    suite = ElementTree.parse(tmp_path / "results.xml").find("testsuite")
    assert int(suite.get("tests")) > 0 and suite.get("skipped") == "0"
    for figure in suite.iter("property"):
        record_property(figure.get("name"), figure.get("value"))
        print(f"{figure.get('name')}: {figure.get('value')}")
