AC_INIT([cosmod], [0.2.0])
AC_CONFIG_SRCDIR([daemon/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-g -O3}" "${CXXFLAGS=-g -O3}"
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_MSG_CHECKING([whether $CC is GCC 16 or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16
#error
#endif
]])], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([GCC 16 or later is required: set CC and CXX, as in CC=gcc-16 CXX=g++-16])])

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([SERVER], [libmicrohttpd >= 0.9.75 sqlite3 >= 3.38 libsodium libxxhash >= 0.8])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.85])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([NUMERIC], [fftw3f gsl])
PKG_CHECK_MODULES([FORMATS], [cfitsio hdf5 chealpix expat yaml-0.1 libpng zlib libisal wcslib])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
  [AC_MSG_WARN([cmocka was not found, so `make check' will not build])])
AC_CHECK_HEADER([Random123/philox.h], [], [AC_MSG_ERROR([Random123 was not found])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash was not found])])
AC_CHECK_LIB([unistring], [u8_check], [AC_SUBST([UNISTRING_LIBS], [-lunistring])],
  [AC_MSG_ERROR([libunistring was not found])])

AC_ARG_VAR([CHART_JS], [absolute path of chart.min.js from Chart.js 3, which the dashboard embeds])
: "${CHART_JS=/usr/share/javascript/chart.js/chart.min.js}"
AS_IF([test ! -r "$CHART_JS"],
  [AC_MSG_ERROR([Chart.js was not found at $CHART_JS: install libjs-chart.js, or set CHART_JS])])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR_FLAGS], [-Werror])])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST])])
AS_IF([test -n "$enable_sanitizers" && test "x$enable_sanitizers" != xno],
  [AC_SUBST([SANITIZER_FLAGS],
    ["-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
