"""The items and graphs of the Zabbix template that are picked by hand."""

from dataclasses import dataclass, field

from zabbix_items import FAST, RARE, SLOW


@dataclass
class Rule:
    """A discovery rule. Its OID field holds 512 characters: at most six optional columns."""
    title: str
    entity: str  # a key of ENTITIES
    delay: str
    columns: dict[str, str]  # and their titles
    graphs: dict[str, list[str]] = field(default_factory=dict)
    as_rate: bool = False  # its counters give a rate, not their rise between polls
    optional: bool = True  # its columns may be holes


# The column that names an entity, and the one that says what is wrong with it.
ENTITIES = {
    "device": ("rdmaDeviceName", "rdmaDeviceHealthReason"),
    "port": ("rdmaPortName", "rdmaPortHealthReason"),
    "GPU": ("rdmaGpuUuid", "rdmaGpuHealthReason"),
    "fabric": ("rdmaFabricStatus", "rdmaAlarmText"),
}

# The rules below pick from these groups up to these objects. Whatever follows one in its group,
# and every other group, gets its items from zabbix_automatic.
PICKED_UP_TO = [
    "rdmaHealthReason", "rdmaDevicePcieMaxWidth", "rdmaPortHealthReason",
    "rdmaPortDiscontinuityTime", "rdmaPortOutWaitTicks", "rdmaPortRxIcrcEncapsulated",
    "rdmaDriverCounterLevel", "rdmaDeviceCounterLevel", "rdmaLogClearReason",
    "rdmaAlarmLeadsKind", "rdmaSilenceEnd",
    "rdmaGpuOverallHealth", "rdmaGpuNearPorts", "rdmaGpuInstanceDoubleBitEccEvents",
    "rdmaFabricWorstFlows", "rdmaFabricLinkWorstFlows", "rdmaFabricLoadSamples",
    "rdmaFabricStageCount", "rdmaFabricFaultText",
]

RULES = [
    Rule("devices", "device", FAST, optional=False, columns={
        "rdmaDeviceStatus": "Status", "rdmaDeviceHealth": "Health",
        "rdmaDeviceHealthReason": "Health reason",
    }),
    Rule("device inventory", "device", RARE, {
        "rdmaDeviceVendor": "Vendor", "rdmaDeviceModel": "Model",
        "rdmaDeviceFirmwareVersion": "Firmware", "rdmaDeviceDriverVersion": "Driver version",
        "rdmaDevicePcieSpeed": "PCIe speed", "rdmaDevicePcieWidth": "PCIe lanes"}),
    Rule("ports", "port", FAST, optional=False, columns={
        "rdmaPortState": "State", "rdmaPortPhysState": "Physical state", "rdmaPortSpeed": "Speed",
        "rdmaPortHealth": "Health", "rdmaPortHealthReason": "Health reason",
    }),
    Rule("port traffic", "port", FAST, as_rate=True, columns={
        "rdmaPortInOctets": "Bits received", "rdmaPortOutOctets": "Bits sent",
        "rdmaPortInPkts": "Packets received", "rdmaPortOutPkts": "Packets sent",
        "rdmaPortInUtilization": "Utilization in", "rdmaPortOutUtilization": "Utilization out",
    }, graphs={"Traffic": ["rdmaPortInOctets", "rdmaPortOutOctets"],
               "Packets": ["rdmaPortInPkts", "rdmaPortOutPkts"]}),
    Rule("port errors", "port", SLOW, {
        "rdmaPortSymbolErrors": "Symbol errors", "rdmaPortLinkErrorRecoveries": "Link recoveries",
        "rdmaPortLinkDowned": "Link losses", "rdmaPortInErrors": "Receive errors",
        "rdmaPortOutDiscards": "Send discards", "rdmaPortSaturatedCounters": "Saturated counters",
    }, {"Link errors per poll": ["rdmaPortSymbolErrors", "rdmaPortLinkErrorRecoveries",
                                 "rdmaPortLinkDowned", "rdmaPortInErrors", "rdmaPortOutDiscards"]}),
    Rule("port retries", "port", SLOW, {
        "rdmaPortOutOfSequence": "Out of sequence", "rdmaPortPacketSeqErr": "Sequence errors",
        "rdmaPortLocalAckTimeoutErr": "Acknowledgement time-outs",
        "rdmaPortOutOfBuffer": "Out of buffer", "rdmaPortRxIcrcEncapsulated": "CRC errors",
    }, {"Transport errors per poll": ["rdmaPortOutOfSequence", "rdmaPortPacketSeqErr",
                                      "rdmaPortLocalAckTimeoutErr", "rdmaPortOutOfBuffer"]}),
    Rule("port congestion", "port", SLOW, as_rate=True, columns={
        "rdmaPortOutWaitTicks": "Send wait ticks",
        "rdmaPortNpEcnMarkedRocePackets": "ECN marks received", "rdmaPortNpCnpSent": "CNPs sent",
        "rdmaPortRpCnpHandled": "CNPs handled", "rdmaPortRpCnpIgnored": "CNPs ignored",
    }, graphs={"Send wait": ["rdmaPortOutWaitTicks"],
               "RoCE congestion": ["rdmaPortNpEcnMarkedRocePackets", "rdmaPortNpCnpSent",
                                   "rdmaPortRpCnpHandled", "rdmaPortRpCnpIgnored"]}),
    Rule("GPUs", "GPU", FAST, optional=False, columns={
        "rdmaGpuHealth": "Health", "rdmaGpuHealthReason": "Health reason",
    }),
    Rule("GPU inventory", "GPU", RARE, {
        "rdmaGpuName": "Model", "rdmaGpuPciAddress": "PCI address",
        "rdmaGpuNearestPort": "Nearest port"}),
    Rule("GPU events", "GPU", SLOW, {
        "rdmaGpuCriticalXids": "Critical Xids", "rdmaGpuIgnoredXids": "Ignored Xids",
        "rdmaGpuSingleBitEccEvents": "Single-bit ECC events",
        "rdmaGpuDoubleBitEccEvents": "Double-bit ECC events", "rdmaGpuLastXid": "Last Xid",
    }, {"Xid errors per poll": ["rdmaGpuCriticalXids", "rdmaGpuIgnoredXids"],
        "ECC errors per poll": ["rdmaGpuDoubleBitEccEvents", "rdmaGpuSingleBitEccEvents"]}),
    Rule("fabric", "fabric", FAST, optional=False, columns={
        "rdmaFabricHealth": "Health", "rdmaFabricStatus": "Status",
        "rdmaFabricStatusReason": "Status reason", "rdmaFabricDataAge": "Age of the files",
        "rdmaFabricHosts": "Hosts", "rdmaFabricLinks": "Cables",
        "rdmaFabricPairsUndeliverable": "Undeliverable pairs",
        "rdmaFabricWorstFlows": "Flows on the worst link",
    }, graphs={"Size": ["rdmaFabricHosts", "rdmaFabricLinks"],
               "Oversubscription": ["rdmaFabricWorstFlows"]}),
]

# The host's own items: their titles and periods.
SCALARS = {
    "rdmaHealth": ("Health", FAST),
    "rdmaHealthReason": ("Health reason", FAST),
    "rdmaAlarmCount": ("Alarms", FAST),
    "rdmaSilenceCount": ("Silences", FAST),
    "rdmaPortsActive": ("Active ports", FAST),
    "rdmaGpuStatus": ("GPU watch", SLOW),
    "rdmaEventsDropped": ("Notifications dropped", SLOW),
    "rdmaAgentVersion": ("Agent version", RARE),
}
