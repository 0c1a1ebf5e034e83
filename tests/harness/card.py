"""The PCI side of a tree: links, AER totals, sensors, and health reporters as a capture has them.

A mode is (GT/s, lanes). Each function takes a PCI function's folder.
"""

import os

AER_FILES = {"corrected": ("aer_dev_correctable", "COR"),
             "nonfatal": ("aer_dev_nonfatal", "NONFATAL"), "fatal": ("aer_dev_fatal", "FATAL")}


def put(path, value):
    """In one step, as sysfs would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_text(f"{value}\n")
    draft.replace(path)


def function_of(tree, device):
    return tree.path(device, "device").resolve()


def set_mode(folder, which, mode):
    put(folder / f"{which}_link_speed", f"{mode[0]:.1f} GT/s PCIe")
    put(folder / f"{which}_link_width", mode[1])


def set_link(lower_end, mode):
    for end in lower_end, lower_end.parent:
        set_mode(end, "current", mode)


def set_errors(folder, **totals):
    for kind, total in totals.items():
        name, label = AER_FILES[kind]
        put(folder / name, f"RxErr 0\nBadTLP {total}\nTOTAL_ERR_{label} {total}")


def move(root, folder, parent):
    """Moves a folder, and mends the links that lead into it and out of it."""
    links = {path: path.resolve() for path in root.rglob("*") if path.is_symlink()}
    parent.mkdir(parents=True, exist_ok=True)
    moved = folder.rename(parent / folder.name)

    def now(path):
        return moved / path.relative_to(folder) if path.is_relative_to(folder) else path
    for link, target in links.items():
        if (now(link), now(target)) != (link, target):
            now(link).unlink()
            now(link).symlink_to(os.path.relpath(now(target), now(link).parent))
    return moved


def put_behind_port(root, function, port, slot=(32, 16), own=(32, 16)):
    """Puts it below the bridge `port`, a path from its present parent, and returns its folder.

    The link runs at the best that both ends can do.
    """
    function = move(root.resolve(), function, function.parent / port)
    for end, best in (function, own), (function.parent, slot):
        set_mode(end, "max", best)
        set_errors(end, corrected=0, nonfatal=0, fatal=0)
    set_link(function, tuple(map(min, slot, own)))
    return function


def set_sensor(function, number, label=None, chip="hwmon3", **degrees):
    """`degrees` has the files' endings: input, max, crit."""
    stem = function / "hwmon" / chip / f"temp{number}"
    if label:
        put(stem.with_name(f"{stem.name}_label"), label)
    for ending, value in degrees.items():
        put(stem.with_name(f"{stem.name}_{ending}"), int(value * 1000))


def set_reporter(function, name, state="healthy", errors=0, recoveries=0):
    put(function / "devlink_health" / name, f"{state} {errors} {recoveries}")


def equip(tree, device, port="0000:00:01.0", **modes):
    """Gives a device of a fixture all that a healthy mlx5 card has. Returns its folder."""
    function = put_behind_port(tree.root, function_of(tree, device), port, **modes)
    set_sensor(function, 1, "asic", input=55, crit=105)
    set_reporter(function, "fw")
    set_reporter(function, "fw_fatal")
    return function


def parts(host, table, *columns):
    """The rows of "Reporter" or "Sensor", as (name, *columns). A hole is None."""
    return [tuple(row.get(f"rdma{table}{column}") for column in ("Name", *columns))
            for row in host.table(f"rdma{table}Table").values()]


def traps(host):
    """All so far, as (notification, counter, severity)."""
    return [(trap.name, trap.get("rdmaEventCounter"), trap["rdmaEventSeverity"])
            for trap in host.trapd.received()]
