AC_INIT([rdma-snmp], [0.2.0])
AC_CONFIG_SRCDIR([src/base/log.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CHECK_PROGS([any_cc], [$CC gcc cc clang])
AC_CHECK_PROGS([any_make], [$MAKE make gmake])
AS_IF([test -z "$CC$any_cc" || test -z "$MAKE$any_make"],
	[AC_MSG_ERROR([a C compiler or make is missing; install the Debian package build-essential])])
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
m4_ifndef([PKG_PROG_PKG_CONFIG],
	[m4_fatal([pkg-config is missing; install the Debian package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
	[AC_MSG_ERROR([pkg-config is missing; install the Debian package pkg-config])])

dnl REQUIRE_MODULE(VARIABLE, MODULE, DEBIAN-PACKAGE)
AC_DEFUN([REQUIRE_MODULE], [PKG_CHECK_MODULES([$1], [$2], [],
	[AC_MSG_ERROR([$2 is needed; install the Debian package $3])])])

dnl The least versions are those of Enterprise Linux 8. The RPM spec states them too.
dnl Not by pkg-config: net-snmp's adds snmpd's own MIB modules and Perl, megabytes on every node.
AC_CHECK_LIB([netsnmpagent], [init_agent], [AC_SUBST([NETSNMP_LIBS], ["-lnetsnmpagent -lnetsnmp"])],
	[AC_MSG_ERROR([net-snmp's agent library is missing; install the Debian package libsnmp-dev])],
	[-lnetsnmp])
dnl Its headers have no version to compare; this name came with 5.8.
AC_CHECK_DECL([NETSNMP_USMAUTH_HMAC192SHA256], [],
	[AC_MSG_ERROR([net-snmp >= 5.8 is needed; install the Debian package libsnmp-dev])],
	[#include <net-snmp/net-snmp-config.h>
	#include <net-snmp/net-snmp-includes.h>])
AC_SEARCH_LIBS([dlopen], [dl])
REQUIRE_MODULE([PCRE2], [libpcre2-8 >= 10.32], [libpcre2-dev])
REQUIRE_MODULE([MNL], [libmnl >= 1.0.4], [libmnl-dev])
REQUIRE_MODULE([JSON], [json-c >= 0.13.1], [libjson-c-dev])

AC_ARG_WITH([live],
	[AS_HELP_STRING([--without-live], [build rdma-fabric without --live and the libraries for it])])
have_live=no
AS_IF([test "$with_live" != no],
	[PKG_CHECK_MODULES([IBNETDISC], [libibnetdisc >= 5.0.28 libibmad >= 5.3.28 libibumad >= 3.1.28],
		[have_live=yes],
		[live_hint="install the Debian packages libibnetdisc-dev, libibmad-dev and libibumad-dev"
		AS_IF([test "$with_live" = yes], [AC_MSG_ERROR([--with-live: $live_hint])])
		AC_MSG_WARN([rdma-fabric will lack --live; for that, $live_hint])])])
AM_CONDITIONAL([HAVE_LIVE], [test "$have_live" = yes])

PKG_CHECK_MODULES([CHECK], [check >= 0.12], [have_check=yes], [have_check=no
	AC_MSG_WARN([Check is missing, so "make check" will fail; install the Debian package check])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl Only for the tests of failing reads, which skip without it.
PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.12], [have_fuse=yes], [have_fuse=no])
AM_CONDITIONAL([HAVE_FUSE], [test "$have_fuse" = yes])

AC_ARG_WITH([oid-root],
	[AS_HELP_STRING([--with-oid-root=OID], [the arc above the MIB modules])],
	[], [with_oid_root=1.3.6.1.4.1.8072.9999.9999.4791])
OID_ROOT=${with_oid_root#.}
AS_IF([echo "$OID_ROOT" | grep -Eqx ['1\.3(\.(0|[1-9][0-9]{0,8})){1,30}']], [],
	[AC_MSG_ERROR([--with-oid-root takes 3 to 32 numbers under 1.3, such as 1.3.6.1.4.1.32473.1])])
AC_SUBST([OID_ROOT])
AC_SUBST([OID_ROOT_NAMED], [`$AWK -v oid="$OID_ROOT" -f "$srcdir/mibs/name-arcs.awk"`])
AC_DEFINE_UNQUOTED([OID_ROOT], ["$OID_ROOT"], [The arc above the MIB modules, as text.])
AC_DEFINE_UNQUOTED([OID_ROOT_ARCS], [`echo "$OID_ROOT" | tr . ,`], [The same, as an initializer.])

dnl PROBE_FLAGS(VARIABLE, FLAGS): append those that the compiler and the linker take.
AC_DEFUN([PROBE_FLAGS], [for flag in $2; do
	AC_MSG_CHECKING([whether $CC takes $flag])
	saved_CFLAGS=$CFLAGS
	CFLAGS="$CFLAGS -Werror $flag"
	AC_LINK_IFELSE([AC_LANG_PROGRAM()], [$1="$$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	CFLAGS=$saved_CFLAGS
done
AC_SUBST([$1])])
PROBE_FLAGS([HARDEN_CFLAGS], [-fstack-protector-strong -fstack-clash-protection])
PROBE_FLAGS([HARDEN_LDFLAGS], [-Wl,-z,relro -Wl,-z,now -Wl,--as-needed])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [stop at a compiler warning])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
