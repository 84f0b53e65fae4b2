libdaemon_a_SOURCES += \
	daemon/jobs/backend.h \
	daemon/jobs/cluster/cluster_run.c daemon/jobs/cluster/cluster_run.h \
	daemon/jobs/cluster/node.c daemon/jobs/cluster/node.h \
	daemon/jobs/cluster/node_client.c daemon/jobs/cluster/node_client.h \
	daemon/jobs/cluster/slurm_commands.c daemon/jobs/cluster/slurm_commands.h \
	daemon/jobs/cluster/slurm_executor.c daemon/jobs/cluster/slurm_executor.h \
	daemon/jobs/cluster/task.c daemon/jobs/cluster/task.h \
	daemon/jobs/control.c \
	daemon/jobs/daemon_backend.c daemon/jobs/daemon_backend.h \
	daemon/jobs/executor.c daemon/jobs/executor.h \
	daemon/jobs/job.c daemon/jobs/job.h \
	daemon/jobs/queue.c daemon/jobs/queue.h \
	daemon/jobs/queue_state.h \
	daemon/jobs/request_fields.c daemon/jobs/request_fields.h \
	daemon/jobs/scheduler.c daemon/jobs/scheduler.h \
	daemon/jobs/step.c daemon/jobs/step.h \
	daemon/jobs/submit.c \
	daemon/jobs/versions/inputs.c daemon/jobs/versions/inputs.h \
	daemon/jobs/versions/outputs.c daemon/jobs/versions/outputs.h
