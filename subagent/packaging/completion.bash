# shellcheck shell=bash
# Completes rdma-snmpd, rdma-snmpctl and rdma-fabric. Commands and options come from each
# program's --help, so they are always those of the installed version.

# The words that may follow option $1, whose --help shows $2 after it. Fails for a file's name.
_rdma_snmp_values() {
	case $1:$2 in
	--health-disable:*) echo all none link flap speed threshold saturation device ports gpu fabric ;;
	--pattern:*) echo shift ;;
	--order:*) echo topology name lid ;;
	*:on\|off) echo on off ;;
	*:COUNT/WINDOW) echo off ;;
	*:FILE | *:DIR | *:PATH | *:SOCKET) return 1 ;;
	esac
}

_rdma_snmp() {
	local word=$2 option=$3 help argument words

	# Bash makes three words of --key=value.
	[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word == = ]] && word=
	help=$(PATH=$PATH:/usr/sbin:/usr/local/sbin "$1" --help 2>/dev/null)
	argument=$(awk -v option="$option" 'index($0, "  " option " ") == 1 &&
		substr($0, length(option) + 4, 1) != " " { print $2; exit }' <<<"$help")

	if [[ $option == --* && $argument ]]; then
		words=$(_rdma_snmp_values "$option" "$argument") || compopt -o default 2>/dev/null
	elif [[ $word != -* && ${1##*/} == rdma-snmpctl ]]; then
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
