#include "field/models/birth/reconstruction/response.h"

/* In Mpc/h. Mode coupling is white noise on scales above that of the collapsing patches. */
constexpr double MODE_COUPLING_RADIUS = 3;

static double compute_gaussian_damping(double k, double radius)
{
    return exp(-0.5 * k * k * radius * radius);
}

double birth_compute_density_transfer(const birth_response_t *response, double k)
{
    return birth_compute_soft_exp(response->higher_derivative_bias * k * k) *
           compute_gaussian_damping(k, response->displacement_dispersion);
}

/* T_v is the difference between the responses at μ = 1 and μ = 0, over f. At μ = 1 the displacement
 * dispersion is multiplied by 1 + f, and virial motions add to it. The added variance ranges from
 * nearly zero in voids to a large value in clusters, so its damping falls only as 1 / k. */
double birth_compute_velocity_transfer(const birth_response_t *response, double k)
{
    double bias = 0, rate = response->growth_rate, k_sigma = k * response->virial_dispersion;
    for (size_t i = 0; i < response->sample_count; i++)
        bias += response->samples[i].bias / (double)response->sample_count;
    double variance =
        rate * (2 + rate) * pow(response->displacement_dispersion * k, 2) + k_sigma * k_sigma;
    double parallel_response =
        (bias + rate) * birth_compute_density_transfer(response, k) / sqrt(1 + variance);
    return (parallel_response - bias * birth_compute_density_transfer(response, k)) / rate;
}

double birth_compute_noise_power(const birth_response_t *response, double shot_noise,
                                 double model_noise, double k)
{
    return shot_noise *
               exp(response->noise_tilt * compute_gaussian_damping(k, response->noise_radius)) +
           model_noise * compute_gaussian_damping(k, MODE_COUPLING_RADIUS);
}

double birth_compute_noise_shape(const birth_response_t *response, double k)
{
    double fraction = response->model_noise_fraction;
    return birth_compute_noise_power(response, 1 - fraction, fraction, k);
}

void birth_serialize_response(birth_response_t *response, serializer_t *serializer)
{
    for (size_t i = 0; i < response->sample_count; i++) {
        birth_sample_response_t *sample = &response->samples[i];
        serialize_value(serializer, sample->bias);
        serialize_value(serializer, sample->slope);
        serialize_value(serializer, sample->bias_error);
        serialize_value(serializer, sample->median_distance);
        serialize_value(serializer, sample->median_growth);
    }
    serialize_value(serializer, response->growth_rate);
    serialize_value(serializer, response->displacement_dispersion);
    serialize_value(serializer, response->virial_dispersion);
    serialize_value(serializer, response->model_noise_fraction);
    serialize_value(serializer, response->higher_derivative_bias);
    serialize_value(serializer, response->shot_noise_ratio);
    serialize_value(serializer, response->model_noise);
    serialize_value(serializer, response->noise_tilt);
    serialize_value(serializer, response->noise_radius);
    serialize_value(serializer, response->aliasing_weight);
}
