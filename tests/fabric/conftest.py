import pytest

import simulator
from fabric_tool import PROGRAM


@pytest.fixture
def simulate(tmp_path):
    """Makes a Simulator for a FatTree, in which rdma-fabric --live can run."""
    binary = PROGRAM.read_bytes()
    if simulator.missing():
        pytest.skip(f"needs {simulator.missing()}")
    if b"libibnetdisc.so" not in binary:
        pytest.skip("rdma-fabric was built without --live")
    if b"__asan_init" in binary or b"__tsan_init" in binary:
        pytest.skip("ibsim's preloaded library doesn't work under a sanitizer")
    return lambda tree: simulator.Simulator(tmp_path / "simulator", tree)
