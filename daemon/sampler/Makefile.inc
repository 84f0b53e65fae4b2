libdaemon_a_SOURCES += \
	daemon/sampler/adaptation.c daemon/sampler/adaptation.h \
	daemon/sampler/diagnostics.c daemon/sampler/diagnostics.h \
	daemon/sampler/fused_update.c daemon/sampler/fused_update.h \
	daemon/sampler/hmc.c daemon/sampler/hmc.h \
	daemon/sampler/integrator.c daemon/sampler/integrator.h \
	daemon/sampler/sampler.c daemon/sampler/sampler.h \
	daemon/sampler/settings.c daemon/sampler/settings.h \
	daemon/sampler/target.h
