# Print the dotted OID in the variable "oid" as a MIB wants it: "iso org(3) dod(6) ... 4791".
# MIB compilers warn about a node without a name, and net-snmp shows ours in place of the
# owner's, so a well-known node keeps its own.
BEGIN {
	known["1.3"] = "org"
	known["1.3.6"] = "dod"
	known["1.3.6.1"] = "internet"
	known["1.3.6.1.3"] = "experimental"
	known["1.3.6.1.4"] = "private"
	known["1.3.6.1.4.1"] = "enterprises"
	known["1.3.6.1.4.1.8072"] = "netSnmp"
	known["1.3.6.1.4.1.8072.9999"] = "netSnmpExperimental"
	known["1.3.6.1.4.1.8072.9999.9999"] = "netSnmpPlaypen"

	count = split(oid, arc, ".")
	path = arc[1]
	text = "iso"
	for (i = 2; i < count; i++) {
		path = path "." arc[i]
		text = text " " (path in known ? known[path] : "rdmaArc" i) "(" arc[i] ")"
	}
	print text " " arc[count]
}
