import os
import re
from pathlib import Path

import pytest

from debian_packages import Packages
from harness import run
from noc import BUILT, Noc, fetch


@pytest.fixture
def noc():
    with Noc() as new:
        yield new


@pytest.fixture(scope="session")
def prometheus():
    return Packages("prometheus", "prometheus-snmp-exporter")


@pytest.fixture(scope="session")
def exporter_root(prometheus):
    """$SNMP_EXPORTER_ROOT may name another unpacked release, to test the other file format."""
    return Path(os.environ.get("SNMP_EXPORTER_ROOT") or prometheus.root)


@pytest.fixture(scope="session")
def snmp_yml(exporter_root):
    done = run(exporter_root / "usr/bin/prometheus-snmp-exporter", "--version")
    version = re.search(r"version (\d+)\.(\d+)", done.stdout + done.stderr).groups()
    is_old = tuple(map(int, version)) < (0, 23)
    return BUILT / "prometheus" / ("snmp-before-0.23.yml" if is_old else "snmp.yml")


@pytest.fixture
def exporter(noc, exporter_root, snmp_yml):
    address = noc.port()
    process = noc.start("exporter", exporter_root / "usr/bin/prometheus-snmp-exporter",
                        f"--config.file={snmp_yml}", f"--web.listen-address={address}")
    process.wait_until(lambda: fetch(f"http://{address}/metrics"), "the exporter")
    return address
