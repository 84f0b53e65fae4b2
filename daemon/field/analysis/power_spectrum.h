/* Power spectra of a field's posterior mean and samples, and their correlation with a true field.
 * For a bounded survey all are restricted to the observed cells. */
#pragma once

#include "field/analysis/sample_reader.h"
#include "field/cosmology/linear_power.h"
#include "field/mesh/k_bins.h"
#include "field/survey/survey.h"

typedef enum {
    POWER_WAVENUMBER,
    POWER_MODE_COUNT,
    POWER_LINEAR,
    POWER_OF_MEAN,
    POWER_OF_SAMPLES, /* averaged over the samples; NaN if there are none */
    POWER_OF_TRUTH,   /* this and the following quantities require the true field */
    POWER_MEAN_CORRELATION,
    POWER_SAMPLE_CORRELATION,
    POWER_SLOPE, /* of the regression of the true modes on the mean's */
    POWER_QUANTITY_COUNT,
} power_quantity_t;

typedef struct {
    size_t bin_count;      /* of k_bins_create_linear */
    size_t quantity_count; /* POWER_OF_TRUTH if there is no true field */
    double values[POWER_QUANTITY_COUNT][K_BINS_MAX];
} power_spectra_t;

typedef struct {
    const survey_t *survey;
    const linear_power_t *linear_power;
    const float *mean;
    const float *truth; /* optional */
    field_sample_reader_t samples;
} power_input_t;

[[nodiscard]] bool power_measure_spectra(const power_input_t *input,
                                         const execution_context_t *execution,
                                         power_spectra_t *spectra, error_info_t *error);
