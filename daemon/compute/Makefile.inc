libdaemon_a_SOURCES += \
	daemon/compute/allocator.c \
	daemon/compute/byte_vector.h \
	daemon/compute/execution.c daemon/compute/execution.h \
	daemon/compute/memory_account.c daemon/compute/memory_account.h \
	daemon/compute/random.c daemon/compute/random.h \
	daemon/compute/simd.h \
	daemon/compute/thread_pool.c daemon/compute/thread_pool.h
