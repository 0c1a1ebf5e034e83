# shellcheck shell=bash
# Completes rdma-snmpd, rdma-snmpctl and rdma-fabric. Commands and options come from each
# program's --help, so they are always those of the installed version.

# What the help on standard input shows after option $1; nothing for a switch.
_rdma_snmp_argument() {
	awk -v start="  $1 " 'index($0, start) == 1 && substr($0, length(start) + 1, 1) != " " {
		print $2
	}'
}

# The daemon lists the kinds of alarm when it refuses one.
_rdma_snmp_kinds() {
	rdma-snmpd --check-config --config=/dev/null --health-disable='?' 2>&1 |
		sed -n 's/,//g; s/.*they are //p'
}

# The words that may follow option $1, whose --help shows $2 after it. Fails for a file's name.
_rdma_snmp_values() {
	case $1:$2 in
	--health-disable:* | *:KINDS) echo none "$(_rdma_snmp_kinds)" ;;
	--gpu-xid-policy:*) echo catalogue device-plugin ;;
	--pattern:*) echo shift ;;
	--order:*) echo topology name lid ;;
	*:on\|off) echo on off ;;
	*:COUNT/WINDOW) echo off ;;
	*:FILE | *:DIR | *:PATH | *:SOCKET) return 1 ;;
	esac
}

_rdma_snmp() {
	local word=$2 option=$3 help argument words
	local PATH=$PATH:/usr/sbin:/usr/local/sbin

	# Bash makes three words of --key=value.
	[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word == = ]] && word=
	help=$("$1" --help 2>/dev/null)
	argument=$(_rdma_snmp_argument "$option" <<<"$help")
	# rdma-snmpctl also takes the daemon's settings.
	[[ $argument || $1 != *ctl ]] ||
		argument=$(rdma-snmpd --help 2>/dev/null | _rdma_snmp_argument "$option")

	if [[ $option == --* && $argument ]]; then
		words=$(_rdma_snmp_values "$option" "$argument") || compopt -o default 2>/dev/null
	elif [[ $word != -* && $1 == *ctl ]]; then
		words=$(sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
		if grep -qxFf <(printf '%s\n' "${COMP_WORDS[@]:1:COMP_CWORD-1}") <<<"$words"; then
			words=
			compopt -o default 2>/dev/null
		fi
	else
		words=$(grep -oE -- '--[a-z][a-z-]*' <<<"$help" | sort -u)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _rdma_snmp rdma-snmpd rdma-snmpctl rdma-fabric
