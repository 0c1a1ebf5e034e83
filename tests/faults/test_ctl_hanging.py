"""rdma-snmpctl must end, and let go of its output, while a read of its still hangs."""

import errno
import os

from fault_view import glob_of
from harness.ctl import Ctl


def test_status_names_a_stuck_device_and_shows_the_others(host, view):
    for name in "mlx4", "rxe":
        host.tree.unpack(name)
    view.hang(glob_of("mlx4_0/1", "state"))
    devices = Ctl(host).json("status")["devices"]
    assert {d["name"]: d["status"] for d in devices} == {"mlx4_0": "stuck", "rxe0": "present"}


def test_capture_gives_up_on_a_device_that_hangs(host, view):
    for name in "mlx4", "rxe":
        host.tree.unpack(name)
    view.hang(glob_of("mlx4_0/1", "counters/*"))
    view.fail(glob_of("rxe0/1", "rate"), errno.EINVAL)
    report = Ctl(host).json("capture", host.folder / "capture.tar.gz", "--timeout", "1s")
    reasons = {failure["reason"] for failure in report["unreadable"]}
    assert report["devices"] == 2 and reasons == {
        "the read hangs", "not tried, since its device hangs", os.strerror(errno.EINVAL)}
