AM_CPPFLAGS = -include config.h -I$(srcdir)/src $(PCRE2_CFLAGS) $(MNL_CFLAGS) $(JSON_CFLAGS)
# gcc 10 warns of missing initializers even where they are designated.
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wconversion -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers $(WERROR) $(HARDEN_CFLAGS)
AM_LDFLAGS = $(HARDEN_LDFLAGS)
ARFLAGS = cr

# Everything under src/ but the commands. A program links only the parts that it calls.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
CORE_LIBS = libcore.a $(PCRE2_LIBS) $(MNL_LIBS) $(JSON_LIBS)

bin_PROGRAMS =
sbin_PROGRAMS =
check_PROGRAMS =
check_LIBRARIES =
check_DATA =
UNIT_TESTS =
CLEANFILES =
EXTRA_DIST = LICENSE scripts

# For NAME.in: the OID root and the installed paths.
SUBSTITUTE = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) \
	-e 's|@OID_ROOT[@]|$(OID_ROOT)|g' -e 's|@OID_ROOT_NAMED[@]|$(OID_ROOT_NAMED)|g' \
	-e 's|@VERSION[@]|$(VERSION)|g' -e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@sbindir[@]|$(sbindir)|g' -e 's|@datadir[@]|$(datadir)|g'

include mibs/local.am
include src/base/local.am
include src/model/local.am
include src/config/local.am
include src/sysfs/local.am
include src/pci/local.am
include src/health/local.am
include src/state/local.am
include src/view/local.am
include src/gpu/local.am
include src/ethtool/local.am
include src/collect/local.am
include src/publish/local.am
include src/control/local.am
include subagent/local.am
include src/fabric/local.am
include src/cli/fabric/local.am
include src/cli/ctl/local.am

include subagent/packaging/local.am
include docs/local.am

include tests/local.am
include tests/unit/local.am
include tests/gpu/local.am
include tests/ethernet/local.am
include tests/fuzz/local.am
include tests/bench/local.am
include tests/faults/local.am
