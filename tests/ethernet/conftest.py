import pytest

from harness.ethtool_standin import EthtoolStandin


@pytest.fixture
def ethtool(host):
    """The stand-in, preloaded into the host's agent, with no netdev yet."""
    return EthtoolStandin(host)
