"""Scripts the stand-in for NVML, tests/gpu/standin.c:

    nvml = Nvml(host, gpus=2).start("mlx5")
    nvml.xid(nvml.uuids[0], 79)
    host.trapd.wait("rdmaGpuUnhealthy", nvml.uuids[0])
"""

from . import card
from .checkout import BUILD
from .process import wait_equal, wait_for, wait_row

LIBRARY = BUILD / "tests/gpu/standin.so"
BARE_LIBRARY = BUILD / "tests/gpu/standin-bare.so"
OLD_LIBRARY = BUILD / "tests/gpu/standin-old.so"
SINGLE_BIT, DOUBLE_BIT, XID = 0x1, 0x2, 0x8
OTHER_EVENT = 0x4  # a change of power state, which the agent has no use for
EVERY_EVENT = 0xff9f
WHOLE = 0xffffffff
NOT_SUPPORTED, NO_PERMISSION, NO_DRIVER, GPU_IS_LOST, MISMATCH, UNKNOWN = 3, 4, 9, 15, 18, 999


def place(tree, path, numa_node=0):
    """Put a PCI function at that path below devices/, with all that it holds."""
    address = path.rsplit("/", 1)[1]
    link, folder = tree.root / "bus/pci/devices" / address, tree.root / "devices" / path
    folder.parent.mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.exists():
        links = {p: p.resolve() for p in tree.root.rglob("*") if p.is_symlink()}
        old = link.resolve()
        old.rename(folder)
        for source, target in links.items():
            source, target = (folder / p.relative_to(old) if p.is_relative_to(old) else p
                              for p in (source, target))
            source.unlink()
            source.symlink_to(target)
    else:
        folder.mkdir()
        link.symlink_to(folder)
    (folder / "numa_node").write_text(f"{numa_node}\n")


def plug(tree, address, driver="nvidia", kind="0x030200"):
    """Put a function of NVIDIA's on the PCI bus, or bind it anew. Returns its folder."""
    folder = tree.root / "bus/pci/devices" / address
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "new").symlink_to(f"../../drivers/{driver}")
    (folder / "new").replace(folder / "driver")
    if not (folder / "vendor").exists():
        (folder / "class").write_text(f"{kind}\n")
        (folder / "vendor").write_text("0x10de\n")
    return folder


def put_in_slot(tree, address, **modes):
    """Put a GPU's function below a root port of its own. Returns its folder."""
    place(tree, f"pci0000:18/{address}")
    return card.put_behind_port(tree.root, (tree.root / "bus/pci/devices" / address).resolve(),
                                f"0000:18:{address[5:7]}.0", **modes)


class Nvml:
    """Gives the host's agent `gpu on` and this library. Changes take effect at once."""

    def __init__(self, host, gpus=2):
        assert LIBRARY.exists(), f'{LIBRARY} is missing; "make check" builds it'
        self.host = host
        self.folder = host.folder / "nvml"
        self.folder.mkdir()
        for name in "events", "calls":
            (self.folder / name).touch()
        (self.folder / "calls").chmod(0o666)
        self.gpus, self.instances, self.failures, self.states = {}, [], {}, {}
        self.uuids = [self.add(number) for number in range(gpus)]
        self.write()
        host.agent.env["NVML_STANDIN"] = str(self.folder)
        host.agent.configure(gpu="on", gpu_library=LIBRARY)

    def write(self):
        lines = [f"gpu {uuid} {rest}" for uuid, rest in self.gpus.items()]
        lines += [f"instance {uuid} {gi} {ci}" for uuid, gi, ci in self.instances]
        lines += [f"state {uuid} {name} {number}" for uuid, state in self.states.items()
                  for name, number in state.items()]
        lines += [f"fail {name} {uuid} {result}" for (name, uuid), result in self.failures.items()]
        temporary = self.folder / "temporary"
        temporary.write_text("".join(f"{line}\n" for line in lines), errors="surrogateescape")
        temporary.replace(self.folder / "script")

    def add(self, number, pci=None, events=EVERY_EVENT, name="NVIDIA H100 80GB HBM3"):
        """Add the GPU of that number, or change it. Returns its UUID."""
        uuid = f"GPU-5ca1ab1e-0000-4000-8000-{number:012x}"
        self.gpus[uuid] = f"{pci or f'0000:{0x1b + number:02x}:00.0'} {events} {name}"
        self.set(uuid, nvlinks=(1 << 18) - 1, temperature=41)
        return uuid

    def set(self, uuid, **state):
        """Change a GPU's state; standin.c has the names."""
        self.states.setdefault(uuid, {}).update(state)
        self.write()

    def remove(self, uuid):
        del self.gpus[uuid]
        self.write()

    def partition(self, uuid, *instances):
        """Give a GPU these (GPU instance, compute instance) pairs."""
        self.instances = [i for i in self.instances if i[0] != uuid]
        self.instances += [(uuid, *instance) for instance in instances]
        self.write()

    def fail(self, function, result, uuid="*"):
        """`function` may be "*", and `result` "hang"."""
        self.failures[function, uuid] = result
        self.write()

    def hang(self, function, uuid="*"):
        """Make a function hang, and wait until the agent is in it."""
        self.fail(function, "hang", uuid)
        self.wait_hanging(function)

    def wait_hanging(self, function):
        wait_for(lambda: [function] in self.calls("hang"), f"a call of {function}")

    def fail_only(self, failures):
        """Replace all failures in one step: {(function, uuid): result}."""
        self.failures = failures
        self.write()

    def mend(self):
        self.fail_only({})

    def event(self, uuid, kind, data=0, instance=(WHOLE, WHOLE), times=1):
        with open(self.folder / "events", "a") as events:
            events.write(f"{uuid} {kind} {data} {instance[0]} {instance[1]}\n" * times)

    def xid(self, uuid, number, **options):
        self.event(uuid, XID, number, **options)

    def calls(self, function):
        """The arguments of each call so far."""
        lines = map(str.split, (self.folder / "calls").read_text().splitlines())
        return [words[1:] for words in lines if words[0] == function]

    def start(self, *fixtures, **settings):
        """As Host.start, and waits until the GPUs are registered."""
        self.host.start(*fixtures, **settings)
        self.wait_watching()
        return self

    def wait_watching(self):
        wait_equal(lambda: self.host.get("rdmaGpuStatus"), "watching")

    def wait_looks(self, uuid, count=2):
        """Until the agent has looked at that GPU so many times more."""
        for _ in range(count + 1):  # one look may be under way
            celsius = self.states[uuid]["temperature"] + 1
            self.set(uuid, temperature=celsius)
            wait_equal(lambda: self.host.column("rdmaGpuTemperature").get(self.index(uuid)),
                       celsius)

    def expect_events_arrive(self, uuid):
        """For a GPU that has had no ignored Xid yet."""
        self.xid(uuid, 13)
        self.expect(uuid, IgnoredXids=1, Health="ok")

    def index(self, uuid):
        return wait_for(lambda: [i for i, found in self.host.column("rdmaGpuUuid").items()
                                 if found == uuid], f"a row for {uuid}")[0]

    def expect(self, uuid, instance=(), **columns):
        """Wait for these columns of a GPU or an instance, and return the row; no prefixes."""
        __tracebackhide__ = True
        prefix = "rdmaGpuInstance" if instance else "rdmaGpu"
        entry = self.host.mib[f"{prefix}Entry"].oid
        names = [o.name for o in self.host.mib.objects.values()
                 if o.oid[:-1] == entry and o.access == "readonly"]
        index = self.index(uuid), *instance
        return wait_row(lambda: {name.removeprefix(prefix): value for name, value
                                 in self.host.snmpd.get_many(names, *index).items()}, **columns)
