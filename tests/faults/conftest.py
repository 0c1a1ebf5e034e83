import pytest

from fault_view import View


@pytest.fixture
def view(host):
    """A view of the host's tree, which its agent reads in place of the tree."""
    new = View(host.tree, host.folder)
    try:
        host.agent.configure(sysfs=new.root, link_interval="100ms", sample_interval="500ms")
        yield new
        new.heal()  # no process can end while a read of it hangs
        host.agent.stop()
    finally:
        new.close()
