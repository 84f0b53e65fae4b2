libdaemon_a_SOURCES += \
	daemon/api/api.c daemon/api/api.h \
	daemon/api/authorization.c daemon/api/authorization.h \
	daemon/api/catalogues/append_retry.c daemon/api/catalogues/append_retry.h \
	daemon/api/catalogues/description.c daemon/api/catalogues/description.h \
	daemon/api/catalogues/histogram.c daemon/api/catalogues/histogram.h \
	daemon/api/catalogues/module.c \
	daemon/api/catalogues/row_conditions.c daemon/api/catalogues/row_conditions.h \
	daemon/api/catalogues/rows.c daemon/api/catalogues/rows.h \
	daemon/api/catalogues/upload.c daemon/api/catalogues/upload.h \
	daemon/api/chains/analysis/chain_reader.c daemon/api/chains/analysis/chain_reader.h \
	daemon/api/chains/analysis/environment_job.c daemon/api/chains/analysis/environment_job.h \
	daemon/api/chains/analysis/module.c \
	daemon/api/chains/analysis/power.c daemon/api/chains/analysis/power.h \
	daemon/api/chains/analysis/tracer_access.c daemon/api/chains/analysis/tracer_access.h \
	daemon/api/chains/analysis/tracers.c daemon/api/chains/analysis/tracers.h \
	daemon/api/chains/analysis/values.c daemon/api/chains/analysis/values.h \
	daemon/api/chains/fields.c daemon/api/chains/fields.h \
	daemon/api/chains/jobs/chain_job.c daemon/api/chains/jobs/chain_job.h \
	daemon/api/chains/jobs/fit_tests.c daemon/api/chains/jobs/fit_tests.h \
	daemon/api/chains/jobs/replacement.c daemon/api/chains/jobs/replacement.h \
	daemon/api/chains/jobs/study_job.c daemon/api/chains/jobs/study_job.h \
	daemon/api/chains/models.c daemon/api/chains/models.h \
	daemon/api/chains/module.c \
	daemon/api/chains/request.c daemon/api/chains/request.h \
	daemon/api/chains/results.c daemon/api/chains/results.h \
	daemon/api/chains/setup/coverage.c daemon/api/chains/setup/coverage.h \
	daemon/api/chains/setup/request.c daemon/api/chains/setup/request.h \
	daemon/api/chains/setup/setup.c daemon/api/chains/setup/setup.h \
	daemon/api/chains/setup/setup_json.c daemon/api/chains/setup/setup_json.h \
	daemon/api/chains/setup/validation.c daemon/api/chains/setup/validation.h \
	daemon/api/chains/status.c daemon/api/chains/status.h \
	daemon/api/chains/storage.c daemon/api/chains/storage.h \
	daemon/api/chains/traces.c daemon/api/chains/traces.h \
	daemon/api/chains/warnings.c daemon/api/chains/warnings.h \
	daemon/api/clustering/clustering_job.c daemon/api/clustering/clustering_job.h \
	daemon/api/clustering/clustering_points.c daemon/api/clustering/clustering_points.h \
	daemon/api/clustering/clustering_request.c daemon/api/clustering/clustering_request.h \
	daemon/api/clustering/clustering_table.c daemon/api/clustering/clustering_table.h \
	daemon/api/conditions/parser.c daemon/api/conditions/parser.h \
	daemon/api/core/accounts.c \
	daemon/api/core/jobs.c daemon/api/core/jobs.h \
	daemon/api/core/metrics.c daemon/api/core/metrics.h \
	daemon/api/core/preconditions.c daemon/api/core/preconditions.h \
	daemon/api/core/resources.c daemon/api/core/resources.h \
	daemon/api/core/server.c \
	daemon/api/core/tasks.c \
	daemon/api/derive/catalogue_output.c daemon/api/derive/catalogue_output.h \
	daemon/api/derive/history_job.c daemon/api/derive/history_job.h \
	daemon/api/derive/import_job.c daemon/api/derive/import_job.h \
	daemon/api/derive/module.c \
	daemon/api/derive/simulate_job.c daemon/api/derive/simulate_job.h \
	daemon/api/derive/sql_job.c daemon/api/derive/sql_job.h \
	daemon/api/dispatch.c daemon/api/dispatch.h \
	daemon/api/event_stream.c daemon/api/event_stream.h \
	daemon/api/json_filter.c \
	daemon/api/json_reader.c daemon/api/json_reader.h \
	daemon/api/models/evaluations.c daemon/api/models/evaluations.h \
	daemon/api/models/evidence_columns.c daemon/api/models/evidence_columns.h \
	daemon/api/models/import_export.c daemon/api/models/import_export.h \
	daemon/api/models/jobs/column_mapping.c daemon/api/models/jobs/column_mapping.h \
	daemon/api/models/jobs/evaluate_job.c daemon/api/models/jobs/evaluate_job.h \
	daemon/api/models/jobs/mock_job.c daemon/api/models/jobs/mock_job.h \
	daemon/api/models/jobs/train_job.c daemon/api/models/jobs/train_job.h \
	daemon/api/models/module.c \
	daemon/api/models/queries/joint.c daemon/api/models/queries/joint.h \
	daemon/api/models/queries/marginals.c daemon/api/models/queries/marginals.h \
	daemon/api/models/queries/model_query.c daemon/api/models/queries/model_query.h \
	daemon/api/models/queries/prediction.c daemon/api/models/queries/prediction.h \
	daemon/api/models/queries/spread.c daemon/api/models/queries/spread.h \
	daemon/api/models/storage.c daemon/api/models/storage.h \
	daemon/api/models/variables.c daemon/api/models/variables.h \
	daemon/api/paper/folds.c daemon/api/paper/folds.h \
	daemon/api/paper/paper_job.c daemon/api/paper/paper_job.h \
	daemon/api/paper/steps.c daemon/api/paper/steps.h \
	daemon/api/request_context.c daemon/api/request_context.h \
	daemon/api/response.c daemon/api/response.h \
	daemon/api/route.h \
	daemon/api/router.c daemon/api/router.h \
	daemon/api/transfer/byte_range.c daemon/api/transfer/byte_range.h \
	daemon/api/transfer/download.c daemon/api/transfer/download.h \
	daemon/api/transfer/response_cache.c daemon/api/transfer/response_cache.h \
	daemon/api/transfer/upload_registry.c daemon/api/transfer/upload_registry.h \
	daemon/api/transfer/uploads.c daemon/api/transfer/uploads.h
