# One non-recursive build. Each directory's Makefile.inc lists its files.

WARNING_FLAGS = -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith -Wwrite-strings \
	-Wfloat-conversion $(WERROR_FLAGS)

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/daemon --embed-dir=$(top_srcdir) \
	$(JANSSON_CFLAGS) $(CURL_CFLAGS) $(SERVER_CFLAGS) $(INIH_CFLAGS) $(NUMERIC_CFLAGS) \
	$(FORMATS_CFLAGS) $(CMOCKA_CFLAGS)
# -std=gnu23:          -std=c23 disables fused multiply-add, which changes speed and rounding.
# The two -fno flags:  vectorise loops over exp, log and comparisons; neither changes a result.
# -fvisibility=hidden: cfitsio exports names such as file_open, and must not bind to ours.
AM_CFLAGS = -std=gnu23 -pthread -fopenmp-simd -fno-math-errno -fno-trapping-math \
	-fvisibility=hidden $(WARNING_FLAGS) -Wmissing-prototypes $(SANITIZER_FLAGS)
AM_CXXFLAGS = -std=c++23 -fno-exceptions $(WARNING_FLAGS) $(SANITIZER_FLAGS)
LINKER_FLAGS = -Wl,--as-needed -Wl,--build-id -static-libgcc
# daemon/compute/allocator.c charges each allocation to a memory account.
AM_LDFLAGS = $(LINKER_FLAGS) -Wl,--undefined=__wrap_malloc,--wrap=malloc,--wrap=calloc \
	-Wl,--wrap=aligned_alloc,--wrap=realloc,--wrap=reallocarray,--wrap=free
ARFLAGS = cr

# Only <charconv> comes from libstdc++. It and libgcc are linked statically, so that the programs
# run on a system that lacks GCC 16's shared libraries.
COMMON_LIBS = libcommon.a $(JANSSON_LIBS) -l:libstdc++.a -lm
# HDF5's pkg-config file omits hdf5_hl, which has the dimension scales.
DAEMON_LIBS = libdaemon.a $(COMMON_LIBS) $(NUMERIC_LIBS) $(FORMATS_LIBS) \
	-lhdf5_hl $(UNISTRING_LIBS) $(SERVER_LIBS) $(CURL_LIBS) $(INIH_LIBS)
LDADD = libtesting.a $(DAEMON_LIBS) $(CMOCKA_LIBS)

bin_PROGRAMS =
noinst_LIBRARIES =
EXTRA_PROGRAMS =
BUILT_SOURCES =
dist_man_MANS =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = CHANGELOG.md pyproject.toml bench debian docs schema scripts tests

include common/Makefile.inc
include client/Makefile.inc
include daemon/Makefile.inc
include etc/Makefile.inc
include tests/Makefile.inc
include bench/Makefile.inc

# EXTRA_DIST copies whole directories, which hold build products after a build in the source tree.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \
		-o -name '*.test' -o -name '*.bench' -o -name '*.log' -o -name '*.trs' \) \
		-prune -exec rm -r {} +
