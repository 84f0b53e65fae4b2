libdaemon_a_SOURCES += \
	daemon/http/connection.c daemon/http/connection.h \
	daemon/http/exchange.c daemon/http/exchange.h \
	daemon/http/listener.c daemon/http/listener.h \
	daemon/http/request.c daemon/http/request.h \
	daemon/http/server.c daemon/http/server.h \
	daemon/http/server_state.h \
	daemon/http/spool.c daemon/http/spool.h \
	daemon/http/timer.c daemon/http/timer.h \
	daemon/http/worker_pool.c daemon/http/worker_pool.h
