"""Records data/ from a release that has been built with "make check" in its folder build/:

    BUILD_DIR=RELEASE/build PYTHONPATH=tests python3 tests/release/record.py FOLDER

data/ is that of commit 52ed347. Never record over it: a later release gets a folder of its own.
"""

import json
import shutil
import sys
from pathlib import Path

import public_names
from harness import Host, Mib, checkout, wait_equal, wait_for


def write_json(path, document):
    """An entry a line."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record_state(host, folder):
    """One alarm that the receiver knows of, and one whose notification waits for snmpd."""
    host.start("rxe").agent.stop()  # so that the indexes are not those of a first start
    host.start("mlx4")
    host.settle()
    host.tree.link_down("mlx4_0/1")
    host.trapd.wait("rdmaPortDown")
    host.settle()
    host.snmpd.kill()
    host.tree.link_down("mlx4_0/2")
    wait_for(lambda: "\nqueue\t" in (host.agent.state_dir / "state").read_text(), "a queued event")
    host.agent.stop()
    shutil.copyfile(host.agent.state_dir / "state", folder / "state")


def record_walk(host, folder):
    public_names.start_everything(host)
    readable = [item for item in host.mib.objects.values() if item.access == "readonly"]
    wait_equal(lambda: len(public_names.served(host)), len(readable))
    write_json(folder / "walk.json", public_names.served(host))


def main(folder):
    mib = Mib(checkout.BUILD / "mibs")
    write_json(folder / "mib.json", public_names.declared(mib))
    names = public_names.integration_names(checkout.BUILD.parent / "mibs/integrations")
    (folder / "integrations.json").write_text(json.dumps(names, indent=0) + "\n")
    for record in record_state, record_walk:
        with Host(mib) as host:
            record(host, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
