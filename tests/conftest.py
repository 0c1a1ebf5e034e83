"""Fixtures for every folder of tests. The parts are in harness/."""

import pytest

from harness import Host, Mib, checkout


@pytest.fixture(scope="session")
def mib():
    """Every module of the build, parsed."""
    return Mib(checkout.BUILD / "mibs")


@pytest.fixture
def host(mib):
    """A sysfs tree, an snmptrapd, an snmpd and an agent, none of them started yet."""
    with Host(mib) as new:
        yield new


@pytest.fixture(scope="session")
def shared():
    """The folder of captured hosts and fabrics, which is no part of the project."""
    if not checkout.SHARED.is_dir():
        pytest.skip(f"{checkout.SHARED} is absent; set RDMA_SNMP_SHARED to the captures' folder")
    return checkout.SHARED
