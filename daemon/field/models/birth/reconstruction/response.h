/* The response of the tracers' Lagrangian counts to the initial field, and their noise model.
 *
 * The contrast of the counts is D [b T_d(k) + f μ² T_v(k)] δ. The transfer functions T_d and T_v
 * are 1 on large scales, and are damped by the unconstrained part of the displacement and by virial
 * motions. The noise power is a multiple of the shot noise, which halo exclusion or grouping
 * changes on large scales, plus mode coupling on large scales. */
#pragma once

#include "field/models/birth/context.h"

typedef struct {
    double bias, slope;     /* as in tracer_bias_t */
    double bias_error;      /* 0 if the bias is not fitted */
    double median_distance; /* at which `bias` applies */
    double median_growth;   /* growth factor at median_distance */
} birth_sample_response_t;

typedef struct {
    size_t sample_count;
    birth_sample_response_t samples[SURVEY_MAX_SAMPLES];
    double growth_rate;
    double displacement_dispersion; /* Mpc/h: rms displacement error per axis */
    double virial_dispersion;       /* Mpc/h, along the line of sight */
    double higher_derivative_bias;  /* c in (Mpc/h)², where the bias is about b (1 + c k²) */
    double shot_noise_ratio;        /* to Poisson; changed by halo exclusion and galaxy groups */
    double model_noise;             /* of mode coupling, in (Mpc/h)³ */
    double noise_tilt;              /* ln(large-scale noise / small-scale noise) */
    double noise_radius;            /* Mpc/h: scale of the transition between those two */
    double model_noise_fraction;    /* model_noise over its sum with the shot noise */
    double aliasing_weight;         /* converts aliased linear power to a fraction of the noise */
} birth_response_t;

/* Equals exp(x) to second order and 2x for large x: positive, without exponential growth. */
static inline double birth_compute_soft_exp(double x)
{
    return x + sqrt(1 + x * x);
}

/* Returns the Eulerian bias at growth factor `growth` and `distance` in Mpc/h, at least 0.05. The
 * Lagrangian bias (b − 1) D is constant along a light cone. */
static inline double birth_compute_bias(const birth_sample_response_t *sample, double growth,
                                        double distance)
{
    double bias = 1 + (sample->bias - 1) * sample->median_growth / growth +
                  sample->slope * (distance - sample->median_distance) / 100;
    return bias > 0.05 ? bias : 0.05;
}

double birth_compute_density_transfer(const birth_response_t *response, double k);
double birth_compute_velocity_transfer(const birth_response_t *response, double k);

/* Returns the noise power at `k`, given the amplitudes of its two terms. */
double birth_compute_noise_power(const birth_response_t *response, double shot_noise,
                                 double model_noise, double k);

/* Returns the noise power at `k` over the sum of those amplitudes, for a typical cell. */
double birth_compute_noise_shape(const birth_response_t *response, double k);

/* Writes or reads every member except sample_count, which must be set. */
void birth_serialize_response(birth_response_t *response, serializer_t *serializer);
