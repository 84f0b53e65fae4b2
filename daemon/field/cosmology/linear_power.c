#include "field/cosmology/linear_power.h"

#include "field/cosmology/eisenstein_hu.h"
#include "field/interpolation.h"

constexpr double LOG_K_MIN = -5 * M_LN10;
constexpr double LOG_K_STEP = 8 * M_LN10 / (LINEAR_POWER_NODE_COUNT - 1);

double linear_power_get_node_k(size_t node)
{
    return exp(LOG_K_MIN + (double)node * LOG_K_STEP);
}

double linear_power_evaluate(const linear_power_t *spectrum, double k)
{
    if (!(k > 0))
        return 0;
    double position = (log(k) - LOG_K_MIN) / LOG_K_STEP;
    return exp(interpolate_uniform_table(spectrum->log_power, LINEAR_POWER_NODE_COUNT, position));
}

double linear_power_compute_sigma(const linear_power_t *spectrum, double radius)
{
    double variance = 0;
    for (size_t node = 0; node < LINEAR_POWER_NODE_COUNT; node++) {
        double k = linear_power_get_node_k(node);
        double x = k * radius;
        double window = x < 1e-3 ? 1 : 3 * (sin(x) - x * cos(x)) / (x * x * x);
        variance += k * k * k * exp(spectrum->log_power[node]) * window * window;
    }
    return sqrt(variance * LOG_K_STEP / (2 * M_PI * M_PI));
}

void linear_power_normalize(linear_power_t *spectrum, double sigma8)
{
    double log_scale = 2 * log(sigma8 / linear_power_compute_sigma(spectrum, 8));
    for (size_t node = 0; node < LINEAR_POWER_NODE_COUNT; node++)
        spectrum->log_power[node] += log_scale;
}

void linear_power_init_from_fit(linear_power_t *spectrum, const cosmology_t *cosmology)
{
    eisenstein_hu_t transfer = eisenstein_hu_compute_constants(cosmology);
    for (size_t node = 0; node < LINEAR_POWER_NODE_COUNT; node++) {
        double k = linear_power_get_node_k(node);
        double amplitude = eisenstein_hu_evaluate_transfer(&transfer, k);
        spectrum->log_power[node] = cosmology->n_s * log(k) + log(amplitude * amplitude);
    }
    linear_power_normalize(spectrum, cosmology->sigma8);
}
