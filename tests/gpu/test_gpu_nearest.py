"""The RDMA port that is nearest to each GPU."""

import os

from harness.nvml_standin import Nvml, place


def test_nearest_port(host):
    nvml = Nvml(host, gpus=5)
    tree = host.tree
    tree.unpack("mlx5")
    cards = [tree.path(f"mlx5_{n}", "device").resolve().name for n in range(4)]
    switch = "pci0000:10/0000:10:01.0/0000:11:00.0"
    place(tree, f"{switch}/0000:12:00.0/{cards[0]}")
    place(tree, f"{switch}/0000:12:01.0/0000:13:00.0/0000:14:00.0/{cards[1]}")
    place(tree, f"{switch}/0000:12:01.0/0000:13:00.0/0000:14:01.0/0000:1b:00.0")
    place(tree, "pci0000:10/0000:10:02.0/0000:1c:00.0")
    place(tree, f"pci0000:e0/0000:e0:01.0/{cards[3]}", numa_node=7)
    place(tree, "pci0000:f0/0000:f0:01.0/0000:1d:00.0", numa_node=7)
    place(tree, "pci0000:f8/0000:f8:01.0/0000:1e:00.0", numa_node=-1)
    nvml.start()
    switched, bridged, on_node, far, unplaced = nvml.uuids
    nvml.expect(switched, NearestPort="mlx5_1/1", NearestPortPath="pcieSwitch",
                NearPorts="mlx5_1/1", NearestPortIndex=host.index("mlx5_1/1"))
    nvml.expect(bridged, NearestPort="mlx5_0/1", NearestPortPath="hostBridge",
                NearPorts="mlx5_0/1,mlx5_1/1")
    nvml.expect(on_node, NearestPort="mlx5_3/1", NearestPortPath="numaNode")
    nvml.expect(far, NearestPortPath="system")
    nvml.expect(unplaced, NearestPort=None, NearestPortIndex=None, NearestPortPath=None)

    # It is when the card fails that the operator wants to know whose it was.
    tree.unplug("mlx5_1")
    host.agent.reload()
    host.expect_device("mlx5_1", Status="gone")
    nvml.expect(nvml.add(9), Health="ok")  # found by a rescan since the reload
    host.settle()
    nvml.expect(switched, NearestPort="mlx5_1/1")


def test_excluded_device_is_not_opened(host):
    nvml = Nvml(host)
    host.tree.unpack("mlx4")
    numa_node = host.tree.path("mlx4_0", "device/numa_node")
    numa_node.unlink()
    os.mkfifo(numa_node)  # whoever opens it hangs
    nvml.start(device_exclude="mlx4", ports=0).expect_events_arrive(nvml.uuids[0])
