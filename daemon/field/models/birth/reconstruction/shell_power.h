/* The power spectra of the Lagrangian counts, to which the response is fitted.
 *
 * A survey is divided into overlapping radial shells: only the variation of the tracer density with
 * distance separates shot noise from noise that is independent of that density. */
#pragma once

#include "field/mesh/k_bins.h"
#include "field/models/birth/reconstruction/lagrangian_counts.h"

constexpr size_t BIRTH_SHELLS_PER_SAMPLE = 4;
constexpr size_t BIRTH_SHELL_BIN_COUNT = 20;

typedef struct {
    size_t sample_index;
    double volume_fraction; /* effective volume over the box's volume */
    double distance, growth, growth_rate;
    double shot_noise;                   /* Poisson value, in (Mpc/h)³ */
    double power[BIRTH_SHELL_BIN_COUNT]; /* of the count contrast */
    double mu2_weighted_power[BIRTH_SHELL_BIN_COUNT];
} radial_shell_t;

typedef struct {
    size_t shell_count;
    radial_shell_t shells[SURVEY_MAX_SAMPLES * BIRTH_SHELLS_PER_SAMPLE];
    size_t bin_count;
    double mean_k[BIRTH_SHELL_BIN_COUNT], mode_counts[BIRTH_SHELL_BIN_COUNT];
    double prior_power[BIRTH_SHELL_BIN_COUNT];   /* linear, at z = 0, times the counts' window² */
    double aliased_power[BIRTH_SHELL_BIN_COUNT]; /* from above the Nyquist wavenumber */
} birth_shell_power_t;

/* Returns bins over the scales that the model describes and `mesh` resolves. Release with free. */
[[nodiscard]] k_bins_t *birth_create_shell_bins(const mesh_t *mesh, error_info_t *error);

/* Buffers that birth_measure_shell_power borrows from counts->workspace. */
constexpr size_t BIRTH_SHELL_SCRATCH_COUNT = 3 + RSD_SCRATCH_COUNT;

void birth_measure_shell_power(birth_shell_power_t *power, const birth_counts_t *counts,
                               const k_bins_t *bins);
