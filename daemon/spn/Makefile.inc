libdaemon_a_SOURCES += \
	daemon/spn/circuit/circuit.c daemon/spn/circuit/circuit.h \
	daemon/spn/circuit/collinear_set.c daemon/spn/circuit/collinear_set.h \
	daemon/spn/circuit/column_conversion.c daemon/spn/circuit/column_conversion.h \
	daemon/spn/circuit/factor_cache.c daemon/spn/circuit/factor_cache.h \
	daemon/spn/circuit/leaf_factorization.c daemon/spn/circuit/leaf_factorization.h \
	daemon/spn/circuit/model.c daemon/spn/circuit/model.h \
	daemon/spn/circuit/univariate_leaf.c daemon/spn/circuit/univariate_leaf.h \
	daemon/spn/circuit/validation.c daemon/spn/circuit/validation.h \
	daemon/spn/circuit/variable.c daemon/spn/circuit/variable.h \
	daemon/spn/formats/deeprob.c daemon/spn/formats/deeprob.h \
	daemon/spn/formats/format.c daemon/spn/formats/format.h \
	daemon/spn/formats/graphviz.c daemon/spn/formats/graphviz.h \
	daemon/spn/formats/interchange.c daemon/spn/formats/interchange.h \
	daemon/spn/formats/interchange_export.c daemon/spn/formats/interchange_export.h \
	daemon/spn/formats/interchange_import.c daemon/spn/formats/interchange_import.h \
	daemon/spn/formats/native.c daemon/spn/formats/native.h \
	daemon/spn/formats/node_list.c daemon/spn/formats/node_list.h \
	daemon/spn/formats/spflow.c daemon/spn/formats/spflow.h \
	daemon/spn/gaussian/cholesky.c daemon/spn/gaussian/cholesky.h \
	daemon/spn/gaussian/minimax_tilting.c daemon/spn/gaussian/minimax_tilting.h \
	daemon/spn/gaussian/selection_normal.c daemon/spn/gaussian/selection_normal.h \
	daemon/spn/gaussian/truncated_mvn.c daemon/spn/gaussian/truncated_mvn.h \
	daemon/spn/gaussian/truncated_normal.c daemon/spn/gaussian/truncated_normal.h \
	daemon/spn/inference/ancestral_sampling.c daemon/spn/inference/ancestral_sampling.h \
	daemon/spn/inference/batch.c daemon/spn/inference/batch.h \
	daemon/spn/inference/draw_decoding.c daemon/spn/inference/draw_decoding.h \
	daemon/spn/inference/encoding.c daemon/spn/inference/encoding.h \
	daemon/spn/inference/evaluation.c daemon/spn/inference/evaluation.h \
	daemon/spn/inference/evaluator.c daemon/spn/inference/evaluator.h \
	daemon/spn/inference/missing_values.c daemon/spn/inference/missing_values.h \
	daemon/spn/inference/outlier_score.c daemon/spn/inference/outlier_score.h \
	daemon/spn/inference/pattern_blocks.c daemon/spn/inference/pattern_blocks.h \
	daemon/spn/learn/compact_table.c daemon/spn/learn/compact_table.h \
	daemon/spn/learn/em.c daemon/spn/learn/em.h \
	daemon/spn/learn/ensemble.c daemon/spn/learn/ensemble.h \
	daemon/spn/learn/ensemble_member.c daemon/spn/learn/ensemble_member.h \
	daemon/spn/learn/gaussian_mixture.c daemon/spn/learn/gaussian_mixture.h \
	daemon/spn/learn/learnspn.c daemon/spn/learn/learnspn.h \
	daemon/spn/learn/observed/deconvolution.c daemon/spn/learn/observed/deconvolution.h \
	daemon/spn/learn/observed/measurements.c daemon/spn/learn/observed/measurements.h \
	daemon/spn/learn/observed/noisy_conditioning.c \
	daemon/spn/learn/observed/noisy_conditioning.h \
	daemon/spn/learn/observed/observed_learner.c daemon/spn/learn/observed/observed_learner.h \
	daemon/spn/learn/tail_components.c daemon/spn/learn/tail_components.h \
	daemon/spn/learn/train.c daemon/spn/learn/train.h \
	daemon/spn/learn/trees/junction_tree.c daemon/spn/learn/trees/junction_tree.h \
	daemon/spn/learn/trees/tree_mixture.c daemon/spn/learn/trees/tree_mixture.h \
	daemon/spn/learn/variable_clustering.c daemon/spn/learn/variable_clustering.h \
	daemon/spn/learn/variables/collinearity.c daemon/spn/learn/variables/collinearity.h \
	daemon/spn/learn/variables/dependence.c daemon/spn/learn/variables/dependence.h \
	daemon/spn/learn/variables/fill_values.c daemon/spn/learn/variables/fill_values.h \
	daemon/spn/learn/variables/orders.c daemon/spn/learn/variables/orders.h \
	daemon/spn/learn/variables/radix_sort.c daemon/spn/learn/variables/radix_sort.h \
	daemon/spn/learn/variables/repeated_rows.c daemon/spn/learn/variables/repeated_rows.h \
	daemon/spn/learn/variables/transform_fit.c daemon/spn/learn/variables/transform_fit.h \
	daemon/spn/learn/variables/type_inference.c daemon/spn/learn/variables/type_inference.h \
	daemon/spn/query/condition.c daemon/spn/query/condition.h \
	daemon/spn/query/covariance/covariance.c daemon/spn/query/covariance/covariance.h \
	daemon/spn/query/covariance/covariance_hermite.c \
	daemon/spn/query/covariance/covariance_hermite.h \
	daemon/spn/query/density_grid.c daemon/spn/query/density_grid.h \
	daemon/spn/query/evidence.c daemon/spn/query/evidence.h \
	daemon/spn/query/map/component_mode.c daemon/spn/query/map/component_mode.h \
	daemon/spn/query/map/map_ascent.c daemon/spn/query/map/map_ascent.h \
	daemon/spn/query/map/map_search.c daemon/spn/query/map/map_search.h \
	daemon/spn/query/marginal/marginal.c daemon/spn/query/marginal/marginal.h \
	daemon/spn/query/marginal/moments.c daemon/spn/query/marginal/moments.h \
	daemon/spn/query/marginal/quantile.c daemon/spn/query/marginal/quantile.h \
	daemon/spn/query/marginalization.c daemon/spn/query/marginalization.h \
	daemon/spn/query/metrics/evaluation.c daemon/spn/query/metrics/evaluation.h \
	daemon/spn/query/metrics/evidence_checks.c daemon/spn/query/metrics/evidence_checks.h \
	daemon/spn/query/metrics/metrics.c daemon/spn/query/metrics/metrics.h \
	daemon/spn/query/mutual_information.c daemon/spn/query/mutual_information.h \
	daemon/spn/query/posterior.c daemon/spn/query/posterior.h \
	daemon/spn/query/prediction/column_binding.c daemon/spn/query/prediction/column_binding.h \
	daemon/spn/query/prediction/input_statistics.c \
	daemon/spn/query/prediction/input_statistics.h \
	daemon/spn/query/prediction/prediction_stream.c \
	daemon/spn/query/prediction/prediction_stream.h \
	daemon/spn/query/prediction/sample_stream.c daemon/spn/query/prediction/sample_stream.h \
	daemon/spn/query/sampling.c daemon/spn/query/sampling.h \
	daemon/spn/query/uncertainty.c daemon/spn/query/uncertainty.h
