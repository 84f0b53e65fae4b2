# Each unit test and benchmark program is one C file, linked with LDADD.
check_PROGRAMS = \
	tests/unit/api/conditions/test_parser.test \
	tests/unit/checkpoint/test_record.test \
	tests/unit/checkpoint/test_replica_set.test \
	tests/unit/checkpoint/test_stored_posterior.test \
	tests/unit/checkpoint/test_thinning.test \
	tests/unit/common/test_common.test \
	tests/unit/compute/test_compute.test \
	tests/unit/compute/test_memory_account.test \
	tests/unit/derive/import/test_allowlist.test \
	tests/unit/derive/import/test_url.test \
	tests/unit/derive/paper/test_study.test \
	tests/unit/derive/sql/test_case_collisions.test \
	tests/unit/derive/test_column_index.test \
	tests/unit/field/analysis/test_environment.test \
	tests/unit/field/analysis/test_power_spectrum.test \
	tests/unit/field/backend/test_cpu.test \
	tests/unit/field/chain/test_chain.test \
	tests/unit/field/chain/test_convergence.test \
	tests/unit/field/chain/test_running_moments.test \
	tests/unit/field/chain/test_stopping_rule.test \
	tests/unit/field/cosmology/test_cosmology.test \
	tests/unit/field/fit/test_draw.test \
	tests/unit/field/forward/test_lpt.test \
	tests/unit/field/forward/test_particle_mesh.test \
	tests/unit/field/forward/test_redshift_space.test \
	tests/unit/field/mesh/test_cic.test \
	tests/unit/field/mesh/test_conjugate_gradient.test \
	tests/unit/field/mesh/test_fft.test \
	tests/unit/field/mesh/test_workspace.test \
	tests/unit/field/models/birth/test_friends_of_friends.test \
	tests/unit/field/models/birth/test_posterior.test \
	tests/unit/field/models/birth/test_wiener_filter.test \
	tests/unit/field/models/lognormal/test_lognormal.test \
	tests/unit/field/survey/test_survey.test \
	tests/unit/field/test_interpolation.test \
	tests/unit/jobs/test_queue.test \
	tests/unit/sampler/test_diagnostics.test \
	tests/unit/sampler/test_hmc.test \
	tests/unit/sampler/test_integrator.test \
	tests/unit/sampler/test_sampler.test \
	tests/unit/spn/circuit/test_validation.test \
	tests/unit/spn/gaussian/test_truncated_mvn.test \
	tests/unit/spn/gaussian/test_truncated_normal.test \
	tests/unit/spn/inference/test_mixed_patterns.test \
	tests/unit/spn/learn/test_em.test \
	tests/unit/spn/learn/test_em_convergence.test \
	tests/unit/spn/query/map/test_map_search.test \
	tests/unit/spn/query/marginal/test_latent_quantile.test \
	tests/unit/spn/query/metrics/test_evaluation.test \
	tests/unit/spn/query/metrics/test_metrics.test \
	tests/unit/spn/query/test_posterior.test \
	tests/unit/store/catalogue/test_segment.test \
	tests/unit/store/test_commit.test \
	tests/unit/store/test_store.test \
	tests/unit/table/histogram/test_order_statistics.test \
	tests/unit/table/read/fixed_width/test_reader.test \
	tests/unit/table/read/json/test_reader.test \
	tests/unit/table/read/votable/test_reader.test \
	tests/unit/table/test_filter.test \
	tests/unit/table/test_format.test \
	tests/unit/table/text/test_reader.test \
	tests/unit/table/units/test_conversion.test

# Fixtures that several programs share.
check_LIBRARIES = libtesting.a
libtesting_a_SOURCES = \
	tests/unit/checkpoint/memory_storage.c tests/unit/checkpoint/memory_storage.h \
	tests/unit/field/analysis/scaled_samples.h \
	tests/unit/field/fixtures.h \
	tests/unit/field/mesh_fixture.h \
	tests/unit/field/models/lognormal/mock.c tests/unit/field/models/lognormal/mock.h \
	tests/unit/sampler/gamma_target.h \
	tests/unit/spn/incomplete_rows.c tests/unit/spn/incomplete_rows.h \
	tests/unit/spn/random_model.c tests/unit/spn/random_model.h \
	tests/unit/store/temp_store.h \
	tests/unit/table/fixtures.h \
	tests/unit/testing.h

TESTS = $(check_PROGRAMS)
TEST_EXTENSIONS = .test
