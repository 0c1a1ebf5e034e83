"""snmp_exporter's modules, as the input of its generator and as what that would make of it."""

from output import NOTICE, Document, to_yaml
from smi import Mib, Object, groups, name_column

# Every other object is a metric.
LEFT_OUT = {
    "rdmaLogTable",  # every event would be a new series
    "rdmaDriverCounterName", "rdmaDeviceCounterName", "rdmaAlarmTime", "rdmaAlarmDateTime",
    "rdmaAlarmWorstUnsilenced", "rdmaAlarmLeadsKind", "rdmaSilenceEnd",
    "rdmaFabricLinkGuid", "rdmaFabricLinkPeerGuid", "rdmaFabricLinkPeerPort",
    "rdmaFabricFaultOutcome", "rdmaFabricFaultSwitchGuid", "rdmaFabricFaultSwitchName",
    "rdmaFabricFaultPort", "rdmaFabricFaultLid", "rdmaFabricFaultDestination",
}

# Each of these columns labels every series that has its indexes. A table with other indexes is
# labelled by its name column.
LOOKUPS = [
    "rdmaDeviceName", "rdmaPortName", "rdmaAlarmKind", "rdmaAlarmEntity", "rdmaGpuUuid",
    "rdmaFabricLinkName", "rdmaFabricLinkPeerName", "rdmaFabricFaultText",
]


def _modules(mib: Mib) -> dict[str, list[Object]]:
    """The fabric's tables have thousands of rows, and only on the hosts that analyse it."""
    modules: dict[str, list[Object]] = {"rdma": [], "rdma_fabric": []}
    for item in mib.values():
        if item.readable and not LEFT_OUT & {item.name, item.group}:
            of_fabric = item.indexes and item.oid.startswith(mib["rdmaFabricMIB"].oid + ".")
            modules["rdma_fabric" if of_fabric else "rdma"].append(item)
    return modules


def _walk(mib: Mib, items: list[Object]) -> list[str]:
    """Whole groups, but single columns where some are left out."""
    whole = {name for name, members in groups(mib).items() if all(m in items for m in members)}
    return list(dict.fromkeys(item.group if item.group in whole else item.name for item in items))


def _labels(mib: Mib) -> list[Object]:
    listed = [mib[name] for name in LOOKUPS]
    names = [name_column(mib, group) for group in groups(mib)]
    return listed + [column for column in names if column and column.name not in LEFT_OUT
                     and all(column.indexes != other.indexes for other in listed)]


def _type(item: Object) -> str:
    if item.is_text:
        return "DisplayString"
    if item.syntax == "DateAndTime":
        return item.syntax
    if item.base_type in ("OctetString", "Bits"):
        return item.base_type
    return "counter" if item.is_counter else "gauge"


def _index(item: Object) -> Document:
    size = {"fixed_size": item.fixed_size} if item.fixed_size else {}
    return {"labelname": item.name, "type": _type(item), **size}


def _lookups(mib: Mib, indexes: list[str]) -> list[Object]:
    return [column for column in _labels(mib) if set(column.indexes) <= set(indexes)]


def _metric(mib: Mib, item: Object) -> Document:
    metric = {
        "name": item.name,
        "oid": item.oid,
        "type": _type(item),
        "help": item.summary + (f" ({item.units})" if item.units else ""),
        "indexes": [_index(mib[index]) for index in item.indexes],
        "lookups": [{"labels": column.indexes, "labelname": column.name, "oid": column.oid,
                     "type": _type(column)} for column in _lookups(mib, item.indexes)],
    }
    return {key: value for key, value in metric.items() if value}


def snmp_yml(mib: Mib) -> str:
    modules = {name: {"walk": [mib[node].oid for node in _walk(mib, items)],
                      "metrics": [_metric(mib, item) for item in items]}
               for name, items in _modules(mib).items()}
    return NOTICE + "# For snmp_exporter 0.23 and later.\n" + to_yaml({
        "auths": {"public_v2": {"version": 2, "community": "public"}}, "modules": modules})


def generator_yml(mib: Mib) -> str:
    def module(items: list[Object]) -> Document:
        indexes = [index for item in items for index in item.indexes]
        return {"walk": _walk(mib, items),
                "lookups": [{"source_indexes": column.indexes, "lookup": column.name}
                            for column in _lookups(mib, indexes)]}

    return NOTICE + "# For snmp_exporter's generator, of any version.\n" + to_yaml(
        {"modules": {name: module(items) for name, items in _modules(mib).items()}})
