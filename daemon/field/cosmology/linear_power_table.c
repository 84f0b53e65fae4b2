/* The interpolated quantity is the ratio of the table to the built-in fit, which is nearly
 * constant. This preserves the baryon oscillations of a coarse table and extrapolates it at both
 * ends. A ratio that varies strongly indicates invalid input. */
#include "field/cosmology/linear_power_table.h"

#include "field/interpolation.h"
#include "table/units/conversion.h"

#include <stdlib.h>

/* The shape is validated from K_MIN to K_MAX, in h/Mpc. Non-linear growth is negligible below
 * K_LINEAR. */
constexpr double K_MIN = 0.01;
constexpr double K_LINEAR = 0.15;
constexpr double K_MAX = 1;
/* The maximum range of ln(table / fit). It allows a 25% difference in omega_m h. */
constexpr double MAX_LOG_RATIO_SPREAD = 0.7;

/* The most by which ln(table / fit) may rise from K_TREND to k = 0.3, beyond its trend at lower k.
 * Non-linear growth gives 0.3 at z = 0, and another cosmology a slope that flattens. */
constexpr double K_TREND = 0.1;
constexpr double MAX_UPTURN = 0.15;
/* The largest relative difference between a table's own sigma8 and a default one. */
constexpr double MAX_SIGMA8_DIFFERENCE = 0.03;

typedef struct {
    double k;
    double log_power;
} power_sample_t;

typedef struct {
    power_sample_t *samples; /* sorted by increasing k */
    size_t count;
    const linear_power_t *fit;
} tabulated_power_t;

static int compare_samples(const void *first, const void *second)
{
    double difference = ((const power_sample_t *)first)->k - ((const power_sample_t *)second)->k;
    return (difference > 0) - (difference < 0);
}

static bool find_conversion(const column_t *column, const char *unit, double h,
                            unit_conversion_t *conversion, error_info_t *error)
{
    if (unit_find_conversion(column->unit, unit, (unit_context_t){.h = h, .is_comoving = true},
                             conversion, error))
        return true;
    error_add_context(error, "column \"%s\"", column->name);
    return false;
}

static bool read_samples(tabulated_power_t *tabulated, const table_t *table, double h,
                         error_info_t *error)
{
    unit_conversion_t k_conversion, power_conversion;
    if (!find_conversion(&table->columns[0], "h/Mpc", h, &k_conversion, error) ||
        !find_conversion(&table->columns[1], "(Mpc/h)^3", h, &power_conversion, error))
        return false;
    for (size_t row = 0; row < table->row_count; row++) {
        double k = unit_convert_value(&k_conversion, column_get_number(&table->columns[0], row));
        double power =
            unit_convert_value(&power_conversion, column_get_number(&table->columns[1], row));
        if (k == 0)
            continue;
        if (!(k > 0 && power > 0 && isfinite(k) && isfinite(power)))
            return fail_invalid_input(
                error,
                "row %zu has k = %g and P = %g; both must be positive numbers, not logarithms",
                row + 1, k, power);
        tabulated->samples[tabulated->count++] = (power_sample_t){k, log(power)};
    }
    if (tabulated->count < 8)
        return fail_invalid_input(error,
                                  "the table has %zu rows with k > 0, but at least 8 are required",
                                  tabulated->count);
    qsort(tabulated->samples, tabulated->count, sizeof(power_sample_t), compare_samples);
    for (size_t i = 1; i < tabulated->count; i++) {
        const power_sample_t *sample = &tabulated->samples[i];
        if (sample->k == sample[-1].k && fabs(sample->log_power - sample[-1].log_power) > 0.05)
            return fail_invalid_input(
                error,
                "the table has two values of P at k = %g; supply the spectrum at one redshift",
                sample->k);
    }
    return true;
}

/* Returns ln(table / fit) for sample `index`. `k_unit` is the unit of the table's k, in h/Mpc. */
static double compute_log_ratio(const tabulated_power_t *tabulated, size_t index, double k_unit)
{
    const power_sample_t *sample = &tabulated->samples[index];
    return sample->log_power - log(linear_power_evaluate(tabulated->fit, sample->k * k_unit));
}

typedef struct {
    double spread;   /* maximum minus minimum of the log ratio */
    double increase; /* last minus first log ratio */
} shape_residual_t;

static shape_residual_t compute_shape_residual(const tabulated_power_t *tabulated, double k_unit,
                                               double k_min, double k_max)
{
    double min_ratio = INFINITY, max_ratio = -INFINITY, first_ratio = NAN, last_ratio = NAN;
    for (size_t i = 0; i < tabulated->count; i++) {
        double k = tabulated->samples[i].k * k_unit;
        if (k < k_min || k > k_max)
            continue;
        last_ratio = compute_log_ratio(tabulated, i, k_unit);
        first_ratio = isnan(first_ratio) ? last_ratio : first_ratio;
        min_ratio = fmin(min_ratio, last_ratio);
        max_ratio = fmax(max_ratio, last_ratio);
    }
    return (shape_residual_t){.spread = isnan(last_ratio) ? INFINITY : max_ratio - min_ratio,
                              .increase = last_ratio - first_ratio};
}

/* Detects non-linear growth in a table that ends before it becomes large. */
static bool has_upturn(const tabulated_power_t *tabulated, double k_unit)
{
    double k_end = fmin(tabulated->samples[tabulated->count - 1].k * k_unit, K_MAX);
    double slope =
        compute_shape_residual(tabulated, k_unit, K_TREND / 3, K_TREND).increase / log(3);
    double increase = compute_shape_residual(tabulated, k_unit, K_TREND, K_MAX).increase;
    return increase - fmax(slope, 0) * log(k_end / K_TREND) > MAX_UPTURN * fmax(1, k_end / 0.4);
}

static bool validate_default_sigma8(const linear_power_t *spectrum, double sigma8,
                                    error_info_t *error)
{
    double table_sigma8 = linear_power_compute_sigma(spectrum, 8);
    return fabs(table_sigma8 / sigma8 - 1) < MAX_SIGMA8_DIFFERENCE ||
           fail_invalid_field(
               error, "cosmology.sigma8",
               "the table has a sigma8 of %.3g, and would be rescaled to the default "
               "of %g; give \"cosmology.sigma8\" at z = 0",
               table_sigma8, sigma8);
}

static bool validate_shape(const tabulated_power_t *tabulated, double h, error_info_t *error)
{
    double k_min = tabulated->samples[0].k, k_max = tabulated->samples[tabulated->count - 1].k;
    if (k_min > 0.05 || k_max < 0.2)
        return fail_invalid_input(error,
                                  "the first column ranges from %g to %g, but must be k in h/Mpc "
                                  "covering at least 0.05 to 0.2",
                                  k_min, k_max);
    double linear_spread = compute_shape_residual(tabulated, 1, K_MIN, K_LINEAR).spread;
    bool is_k_in_inverse_mpc =
        linear_spread > 0.3 &&
        compute_shape_residual(tabulated, 1 / h, K_MIN, K_LINEAR).spread < linear_spread / 2;
    double k_unit = is_k_in_inverse_mpc ? 1 / h : 1;
    double log_excess = compute_shape_residual(tabulated, k_unit, K_LINEAR, K_MAX).increase;
    bool is_nonlinear =
        (log_excess > 0.4 || has_upturn(tabulated, k_unit)) &&
        compute_shape_residual(tabulated, k_unit, K_MIN, K_LINEAR).spread < MAX_LOG_RATIO_SPREAD;
    if (is_k_in_inverse_mpc)
        return fail_invalid_input(error,
                                  "the shape of the spectrum indicates that k is in 1/Mpc%s; "
                                  "supply the linear spectrum with k in h/Mpc",
                                  is_nonlinear ? ", and that it is non-linear" : "");
    if (is_nonlinear)
        return fail_invalid_input(error,
                                  "the spectrum appears non-linear: P is %.1f times the linear "
                                  "power at k = %.2g h/Mpc; supply the linear spectrum",
                                  exp(log_excess), fmin(k_max, K_MAX));
    double spread = compute_shape_residual(tabulated, 1, K_MIN, K_MAX).spread;
    if (spread > MAX_LOG_RATIO_SPREAD)
        return fail_invalid_input(
            error,
            "the shape of the spectrum differs from the linear spectrum of this cosmology by a "
            "factor of %.3g; check omega_m and h, and that the columns are k in h/Mpc and P(k), "
            "not k^3 P(k) or a transfer function",
            exp(spread));
    return true;
}

static bool resample_to_nodes(const tabulated_power_t *tabulated, linear_power_t *spectrum,
                              error_info_t *error)
{
    double *log_k = calloc(tabulated->count, 2 * sizeof *log_k);
    if (!log_k)
        return fail_no_memory(error);
    double *log_ratios = log_k + tabulated->count;
    for (size_t i = 0; i < tabulated->count; i++) {
        log_k[i] = log(tabulated->samples[i].k);
        log_ratios[i] = compute_log_ratio(tabulated, i, 1);
    }
    for (size_t node = 0; node < LINEAR_POWER_NODE_COUNT; node++)
        spectrum->log_power[node] = tabulated->fit->log_power[node] +
                                    interpolate_sorted_table(log_k, log_ratios, tabulated->count,
                                                             log(linear_power_get_node_k(node)));
    free(log_k);
    return true;
}

bool linear_power_init_from_table(linear_power_t *spectrum, const cosmology_t *cosmology,
                                  const table_t *table, bool is_sigma8_default, error_info_t *error)
{
    if (table->column_count < 2)
        return fail_invalid_input(
            error,
            "the first two columns must be numeric: k and P(k); the table's column count is %zu",
            table->column_count);
    for (size_t i = 0; i < 2; i++)
        if (table->columns[i].type == COLUMN_TEXT)
            return fail_invalid_input(
                error, "the first two columns must be numeric: k and P(k); column \"%s\" is text",
                table->columns[i].name);
    linear_power_t fit;
    linear_power_init_from_fit(&fit, cosmology);
    tabulated_power_t tabulated = {.samples = calloc(table->row_count + 1, sizeof(power_sample_t)),
                                   .fit = &fit};
    if (!tabulated.samples)
        return fail_no_memory(error);
    bool ok = read_samples(&tabulated, table, cosmology->h, error) &&
              validate_shape(&tabulated, cosmology->h, error) &&
              resample_to_nodes(&tabulated, spectrum, error) &&
              (!is_sigma8_default || validate_default_sigma8(spectrum, cosmology->sigma8, error));
    if (ok)
        linear_power_normalize(spectrum, cosmology->sigma8);
    free(tabulated.samples);
    return ok;
}
