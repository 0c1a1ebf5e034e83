"""snmp_exporter's modules, as the input of its generator and as what that would make of it."""

from output import NOTICE, Document, to_yaml
from smi import Mib, Object, below

# What each module walks. The log is left out, as every event would be a new series.
MODULES = {
    "rdma": [
        "rdmaScalars", "rdmaDeviceTable", "rdmaPortTable", "rdmaPortTrafficTable",
        "rdmaPortErrorTable", "rdmaPortTransportTable",
        "rdmaDriverCounterValue", "rdmaDriverCounterLevel",
        "rdmaDeviceCounterValue", "rdmaDeviceCounterLevel",
        "rdmaAlarmKind", "rdmaAlarmSeverity", "rdmaAlarmEntity", "rdmaAlarmText",
        "rdmaGpuScalars", "rdmaGpuTable", "rdmaGpuInstanceTable", "rdmaFabricScalars",
    ],
    # Thousands of rows, and only on the hosts that analyse the fabric.
    "rdma_fabric": [
        "rdmaFabricLinkName", "rdmaFabricLinkPeerName", "rdmaFabricLinkSpeed",
        "rdmaFabricLinkRoutes", "rdmaFabricLinkWorstFlows", "rdmaFabricLoadTable",
        "rdmaFabricStageTable", "rdmaFabricFaultPairs", "rdmaFabricFaultText",
    ],
}

# Each of these columns labels every series that has its indexes.
LOOKUPS = [
    "rdmaDeviceName", "rdmaPortName", "rdmaAlarmKind", "rdmaAlarmEntity", "rdmaGpuUuid",
    "rdmaFabricLinkName", "rdmaFabricLinkPeerName", "rdmaFabricFaultText",
]


def _type(item: Object) -> str:
    if item.is_text:
        return "DisplayString"
    other = "OctetString" if item.fixed_size else "gauge"
    return {"Counter64": "counter", "DateAndTime": "DateAndTime"}.get(item.syntax, other)


def _index(item: Object) -> Document:
    size = {"fixed_size": item.fixed_size} if item.fixed_size else {}
    return {"labelname": item.name, "type": _type(item), **size}


def _lookups(mib: Mib, indexes: list[str]) -> list[Object]:
    return [mib[name] for name in LOOKUPS if set(mib[name].indexes) <= set(indexes)]


def _objects(mib: Mib, walk: list[str]) -> list[Object]:
    return [item for name in walk for item in below(mib, name)]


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
    modules = {name: {"walk": [mib[node].oid for node in walk],
                      "metrics": [_metric(mib, item) for item in _objects(mib, walk)]}
               for name, walk in MODULES.items()}
    return NOTICE + "# For snmp_exporter 0.23 and later.\n" + to_yaml({
        "auths": {"public_v2": {"version": 2, "community": "public"}}, "modules": modules})


def generator_yml(mib: Mib) -> str:
    def module(walk: list[str]) -> Document:
        indexes = [index for item in _objects(mib, walk) for index in item.indexes]
        return {"walk": walk, "lookups": [{"source_indexes": column.indexes, "lookup": column.name}
                                          for column in _lookups(mib, indexes)]}

    return NOTICE + "# For snmp_exporter's generator, of any version.\n" + to_yaml(
        {"modules": {name: module(walk) for name, walk in MODULES.items()}})
