libdaemon_a_SOURCES += \
	daemon/checkpoint/format.c daemon/checkpoint/format.h \
	daemon/checkpoint/layout.c daemon/checkpoint/layout.h \
	daemon/checkpoint/record.c daemon/checkpoint/record.h \
	daemon/checkpoint/replica_set.c daemon/checkpoint/replica_set.h \
	daemon/checkpoint/storage.c daemon/checkpoint/storage.h \
	daemon/checkpoint/stored_array.c daemon/checkpoint/stored_array.h \
	daemon/checkpoint/stored_chain.c daemon/checkpoint/stored_chain.h \
	daemon/checkpoint/stored_posterior.c daemon/checkpoint/stored_posterior.h \
	daemon/checkpoint/thinning.c daemon/checkpoint/thinning.h
