import pytest

from noc import Noc


@pytest.fixture
def noc():
    with Noc() as new:
        yield new
