libdaemon_a_SOURCES += \
	daemon/field/analysis/cosmic_web.c daemon/field/analysis/cosmic_web.h \
	daemon/field/analysis/environment.c daemon/field/analysis/environment.h \
	daemon/field/analysis/field_interpolation.c daemon/field/analysis/field_interpolation.h \
	daemon/field/analysis/power_spectrum.c daemon/field/analysis/power_spectrum.h \
	daemon/field/analysis/sample_reader.h \
	daemon/field/backend/backend.h \
	daemon/field/backend/cic_stencil.h \
	daemon/field/backend/cpu.c daemon/field/backend/cpu.h \
	daemon/field/backend/cpu_cic.c daemon/field/backend/cpu_cic.h \
	daemon/field/backend/cpu_fft.c daemon/field/backend/cpu_fft.h \
	daemon/field/backend/cpu_lattice.c daemon/field/backend/cpu_lattice.h \
	daemon/field/backend/cpu_spectral.c daemon/field/backend/cpu_spectral.h \
	daemon/field/backend/fft_lines.c daemon/field/backend/fft_lines.h \
	daemon/field/backend/fft_plans.c daemon/field/backend/fft_plans.h \
	daemon/field/backend/tsc_stencil.h \
	daemon/field/chain/chain.c daemon/field/chain/chain.h \
	daemon/field/chain/convergence.c daemon/field/chain/convergence.h \
	daemon/field/chain/diagnostic_tables.c daemon/field/chain/diagnostic_tables.h \
	daemon/field/chain/model.h \
	daemon/field/chain/monitor.c daemon/field/chain/monitor.h \
	daemon/field/chain/progress.c daemon/field/chain/progress.h \
	daemon/field/chain/running_moments.c daemon/field/chain/running_moments.h \
	daemon/field/chain/sampler_benchmark.c daemon/field/chain/sampler_benchmark.h \
	daemon/field/chain/stopping_rule.c daemon/field/chain/stopping_rule.h \
	daemon/field/chain/trace.c daemon/field/chain/trace.h \
	daemon/field/clustering/correlation.c daemon/field/clustering/correlation.h \
	daemon/field/clustering/pair_bins.c daemon/field/clustering/pair_bins.h \
	daemon/field/clustering/pair_count.c daemon/field/clustering/pair_count.h \
	daemon/field/clustering/pair_kernel.c daemon/field/clustering/pair_kernel.h \
	daemon/field/clustering/point_grid.c daemon/field/clustering/point_grid.h \
	daemon/field/clustering/points.c daemon/field/clustering/points.h \
	daemon/field/clustering/power_multipoles.c daemon/field/clustering/power_multipoles.h \
	daemon/field/clustering/regions.c daemon/field/clustering/regions.h \
	daemon/field/column_names.h \
	daemon/field/cosmology/background.c daemon/field/cosmology/background.h \
	daemon/field/cosmology/eisenstein_hu.c daemon/field/cosmology/eisenstein_hu.h \
	daemon/field/cosmology/linear_power.c daemon/field/cosmology/linear_power.h \
	daemon/field/cosmology/linear_power_table.c daemon/field/cosmology/linear_power_table.h \
	daemon/field/export/field.h \
	daemon/field/export/fits.c daemon/field/export/fits.h \
	daemon/field/export/hdf5.c daemon/field/export/hdf5.h \
	daemon/field/export/npy.c daemon/field/export/npy.h \
	daemon/field/export/slice.c daemon/field/export/slice.h \
	daemon/field/fit/clustering.c daemon/field/fit/clustering.h \
	daemon/field/fit/counts.c daemon/field/fit/counts.h \
	daemon/field/fit/fit.c daemon/field/fit/fit.h \
	daemon/field/fit/regions.c daemon/field/fit/regions.h \
	daemon/field/fit/report.c daemon/field/fit/report.h \
	daemon/field/fit/sample_field.c daemon/field/fit/sample_field.h \
	daemon/field/fit/spectrum.c daemon/field/fit/spectrum.h \
	daemon/field/fit/white_noise.c daemon/field/fit/white_noise.h \
	daemon/field/forward/eulerian_fields.c daemon/field/forward/eulerian_fields.h \
	daemon/field/forward/light_cone.c daemon/field/forward/light_cone.h \
	daemon/field/forward/lpt.c daemon/field/forward/lpt.h \
	daemon/field/forward/particle_mesh.c daemon/field/forward/particle_mesh.h \
	daemon/field/forward/redshift_space.c daemon/field/forward/redshift_space.h \
	daemon/field/forward/velocity_dispersion.c daemon/field/forward/velocity_dispersion.h \
	daemon/field/interpolation.h \
	daemon/field/mesh/cic.h \
	daemon/field/mesh/conjugate_gradient.c daemon/field/mesh/conjugate_gradient.h \
	daemon/field/mesh/context.c daemon/field/mesh/context.h \
	daemon/field/mesh/fft.h \
	daemon/field/mesh/field_ops.c daemon/field/mesh/field_ops.h \
	daemon/field/mesh/gaussian_field.c daemon/field/mesh/gaussian_field.h \
	daemon/field/mesh/k_bins.c daemon/field/mesh/k_bins.h \
	daemon/field/mesh/mesh.c daemon/field/mesh/mesh.h \
	daemon/field/mesh/particle_sort.c daemon/field/mesh/particle_sort.h \
	daemon/field/mesh/poisson.h \
	daemon/field/mesh/tsc.h \
	daemon/field/mesh/workspace.c daemon/field/mesh/workspace.h \
	daemon/field/models/birth/birth.c daemon/field/models/birth/birth.h \
	daemon/field/models/birth/context.c daemon/field/models/birth/context.h \
	daemon/field/models/birth/evolution.c daemon/field/models/birth/evolution.h \
	daemon/field/models/birth/hmc_target.c daemon/field/models/birth/hmc_target.h \
	daemon/field/models/birth/homogeneous_filter.c \
	daemon/field/models/birth/homogeneous_filter.h \
	daemon/field/models/birth/options.h \
	daemon/field/models/birth/posterior.c daemon/field/models/birth/posterior.h \
	daemon/field/models/birth/reconstruction/edge_error.c \
	daemon/field/models/birth/reconstruction/edge_error.h \
	daemon/field/models/birth/reconstruction/friends_of_friends.c \
	daemon/field/models/birth/reconstruction/friends_of_friends.h \
	daemon/field/models/birth/reconstruction/inverse_mapping.c \
	daemon/field/models/birth/reconstruction/inverse_mapping.h \
	daemon/field/models/birth/reconstruction/lagrangian_counts.c \
	daemon/field/models/birth/reconstruction/lagrangian_counts.h \
	daemon/field/models/birth/reconstruction/reconstruction.c \
	daemon/field/models/birth/reconstruction/reconstruction.h \
	daemon/field/models/birth/reconstruction/response.c \
	daemon/field/models/birth/reconstruction/response.h \
	daemon/field/models/birth/reconstruction/response_fit.c \
	daemon/field/models/birth/reconstruction/response_fit.h \
	daemon/field/models/birth/reconstruction/shell_power.c \
	daemon/field/models/birth/reconstruction/shell_power.h \
	daemon/field/models/birth/reconstruction/tracer_groups.c \
	daemon/field/models/birth/reconstruction/tracer_groups.h \
	daemon/field/models/birth/tracer_positions.c daemon/field/models/birth/tracer_positions.h \
	daemon/field/models/birth/wiener_filter.c daemon/field/models/birth/wiener_filter.h \
	daemon/field/models/lognormal/chain_state.c daemon/field/models/lognormal/chain_state.h \
	daemon/field/models/lognormal/hmc_target.c daemon/field/models/lognormal/hmc_target.h \
	daemon/field/models/lognormal/likelihood.c daemon/field/models/lognormal/likelihood.h \
	daemon/field/models/lognormal/lognormal.c daemon/field/models/lognormal/lognormal.h \
	daemon/field/models/lognormal/mass_fourier.c daemon/field/models/lognormal/mass_fourier.h \
	daemon/field/models/lognormal/mass_local.c daemon/field/models/lognormal/mass_local.h \
	daemon/field/models/lognormal/mode_coordinates.c \
	daemon/field/models/lognormal/mode_coordinates.h \
	daemon/field/models/lognormal/parameter_response.c \
	daemon/field/models/lognormal/parameter_response.h \
	daemon/field/slab.h \
	daemon/field/survey/box_geometry.c daemon/field/survey/box_geometry.h \
	daemon/field/survey/completeness/angular_mask.c \
	daemon/field/survey/completeness/angular_mask.h \
	daemon/field/survey/completeness/completeness.c \
	daemon/field/survey/completeness/completeness.h \
	daemon/field/survey/completeness/coverage_validation.c \
	daemon/field/survey/completeness/coverage_validation.h \
	daemon/field/survey/completeness/mask_table.c daemon/field/survey/completeness/mask_table.h \
	daemon/field/survey/completeness/radial_selection.c \
	daemon/field/survey/completeness/radial_selection.h \
	daemon/field/survey/completeness/random_correction.c \
	daemon/field/survey/completeness/random_correction.h \
	daemon/field/survey/completeness/sample_bounds.c \
	daemon/field/survey/completeness/sample_bounds.h \
	daemon/field/survey/completeness/sample_builder.h \
	daemon/field/survey/completeness/selection_table.c \
	daemon/field/survey/completeness/selection_table.h \
	daemon/field/survey/config.h \
	daemon/field/survey/coordinates.c daemon/field/survey/coordinates.h \
	daemon/field/survey/periodic_box.c daemon/field/survey/periodic_box.h \
	daemon/field/survey/serialization.c daemon/field/survey/serialization.h \
	daemon/field/survey/sky_validation.c daemon/field/survey/sky_validation.h \
	daemon/field/survey/survey.c daemon/field/survey/survey.h \
	daemon/field/survey/tracers.c daemon/field/survey/tracers.h
