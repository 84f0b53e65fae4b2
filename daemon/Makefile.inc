bin_PROGRAMS += daemon/cosmod
daemon_cosmod_SOURCES = daemon/main.c
daemon_cosmod_LDADD = $(DAEMON_LIBS)
daemon_cosmod_DEPENDENCIES = libdaemon.a libcommon.a

noinst_LIBRARIES += libdaemon.a
libdaemon_a_SOURCES = \
	daemon/command_line.c daemon/command_line.h \
	daemon/data_dir.c daemon/data_dir.h \
	daemon/service.c daemon/service.h \
	daemon/settings.c daemon/settings.h

include daemon/api/Makefile.inc
include daemon/checkpoint/Makefile.inc
include daemon/compute/Makefile.inc
include daemon/derive/Makefile.inc
include daemon/field/Makefile.inc
include daemon/http/Makefile.inc
include daemon/jobs/Makefile.inc
include daemon/sampler/Makefile.inc
include daemon/spn/Makefile.inc
include daemon/store/Makefile.inc
include daemon/table/Makefile.inc
include daemon/web/Makefile.inc
