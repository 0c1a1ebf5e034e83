# shellcheck shell=sh
# Sourced by the scripts of this folder, from the top of the source tree.

# Debian keeps the servers out of a user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '\n== %s\n' "$*"
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

# packages_of GROUP...
packages_of() {
	awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
		scripts/packages | sort -u
}

is_installed() {
	[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | sort -u)" = installed ]
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

# Debian starts a service with its package. A second subnet manager on a real fabric, or a listener
# on every address, is nothing that a test may leave behind.
mask_services_of() {
	command -v systemctl >/dev/null || return 0
	for package; do
		case $package in
		opensm | prometheus-node-exporter | slurmctld | slurmd) units=$package.service ;;
		snmptrapd) units="snmptrapd.service snmptrapd.socket" ;;
		*) continue ;;
		esac
		echo "Only the programs of $package are needed; for its service: systemctl unmask $units"
		# shellcheck disable=SC2086 # a list of words
		as_root systemctl --quiet mask $units
	done
}

# install_missing GROUP...: the packages of these groups in scripts/packages.
install_missing() (
	if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
		say "This is neither Debian nor Ubuntu. You need what they package as:"
		packages_of "$@" | xargs
		return
	fi
	missing=$(for package in $(packages_of "$@"); do
		is_installed "$package" || echo "$package"
	done | xargs)
	[ -n "$missing" ] || return 0
	[ "$(id -u)" = 0 ] || command -v sudo >/dev/null ||
		die "there is no sudo; as root, run: apt-get install $missing"

	say "Installing $missing"
	# shellcheck disable=SC2086 # a list of words
	mask_services_of $missing
	apt_get update || echo "apt-get update failed; trying with the lists at hand" >&2
	# shellcheck disable=SC2086 # a list of words
	apt_get install -y --no-install-recommends $missing >/dev/null ||
		die "cannot install $missing"
)

# build FOLDER [CONFIGURE-ARGUMENT...]: without arguments, a configured folder stays as it is.
build() (
	source=$PWD
	folder=$1
	shift
	say "Building in $folder"
	[ -x configure ] || autoreconf -i || die "autoreconf failed"
	mkdir -p "$folder" && cd "$folder" || exit
	if [ ! -f Makefile ] || { [ $# -gt 0 ] && [ "$*" != "$(cat .arguments 2>/dev/null)" ]; }; then
		# Make doesn't know that other flags need other objects.
		[ ! -f Makefile ] || make -s clean >/dev/null
		"$source/configure" -q "$@" || die "configure failed"
		echo "$*" >.arguments
	fi
	make -s -j"$(nproc)" || die "the build failed"
)

# run_pytest FOLDER ARGUMENT...: most tests wait for a server, so several share a core.
run_pytest() (
	folder=$PWD/$1
	shift
	python=/usr/bin/python3 # the one that sees the distribution's pytest
	[ -x $python ] || python=python3
	unset PYTHONDONTWRITEBYTECODE # or each worker of each run would compile every test
	BUILD_DIR=$folder $python -m pytest -q -n "${JOBS:-8}" "$@"
)

run_unit_tests() {
	say "Unit tests in $1"
	make -s -C "$1" -j"$(nproc)" check VERBOSE=1
}
