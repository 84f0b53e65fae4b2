/* A Gaussian term of a linear or logarithmic variable has closed-form moments. Near an asymptote,
 * for integers, and on the asinh scale, the moments are computed by quadrature. */
#include "spn/query/marginal/moments.h"

#include "spn/query/marginal/quantile.h"

#include <string.h>

static constexpr double QUADRATURE_RADIUS = 6.0; /* half-width of the quadrature, in sd */
/* Above this value, an integral replaces the sum over integers. */
static constexpr double MAX_SUMMED_INTEGER = 48.0;
static constexpr double LARGE_BOUND = 1e100;
/* Values whose binary exponent exceeds this in magnitude are rescaled before they are squared. */
static constexpr int MAX_UNSCALED_EXPONENT = 256;
/* A clip limit more than this many sd away changes E[x^2] by less than 2e-4. */
static constexpr double CLIP_RADIUS = 3.5;
/* The mass beyond an asymptote that is ignored, per unit variance of the latent. */
static constexpr double TAIL_TOLERANCE = 1e-8;
/* A term whose weight is below this multiple of `tail_tolerance` is integrated to four digits. */
static constexpr double SMALL_WEIGHT_FACTOR = 1e5;

static constexpr size_t NODE_CAPACITY = 512;
static constexpr size_t MAX_NODES_PER_TERM = 128;

/* The sums are centred on a typical value, to avoid cancellation in the variance of a narrow
 * distribution. */
typedef struct {
    const spn_variable_t *variable;
    double origin, log_origin;
    double clip_limit; /* on the magnitude of values in the mean and sd; may be infinite */
    double tail_tolerance;
    bool needs_sd;
    double mass, first_moment, second_moment;
    double positive_mass, log_first_moment, log_second_moment;
    size_t node_count; /* buffered nodes that are not yet decoded */
    double latents[NODE_CAPACITY];
    double z_scores[NODE_CAPACITY]; /* in sd from the mean of their term */
    double weights[NODE_CAPACITY];
} moment_sums_t;

VECTORISED static void add_values(moment_sums_t *sums, size_t count, const double *values,
                                  const double *weights)
{
    double mass = 0;
    double first_moment = 0;
    double second_moment = 0;
    double positive_mass = 0;
    double log_first_moment = 0;
    double log_second_moment = 0;
#pragma omp simd reduction(+ : mass, first_moment, second_moment, positive_mass, log_first_moment, \
                               log_second_moment)
    for (size_t i = 0; i < count; i++) {
        double offset = MIN(MAX(values[i], -sums->clip_limit), sums->clip_limit) - sums->origin;
        double positive_weight = values[i] > 0 ? weights[i] : 0;
        double log_offset = log(MAX(values[i], 1e-300)) - sums->log_origin;
        mass += weights[i];
        first_moment += weights[i] * offset;
        second_moment += weights[i] * offset * offset;
        positive_mass += positive_weight;
        log_first_moment += positive_weight * log_offset;
        log_second_moment += positive_weight * log_offset * log_offset;
    }
    sums->mass += mass;
    sums->first_moment += first_moment;
    sums->second_moment += second_moment;
    sums->positive_mass += positive_mass;
    sums->log_first_moment += log_first_moment;
    sums->log_second_moment += log_second_moment;
}

VECTORISED static void flush_nodes(moment_sums_t *sums)
{
#pragma omp simd
    for (size_t i = 0; i < sums->node_count; i++)
        sums->weights[i] *= spn_normal_pdf(sums->z_scores[i]);
    spn_decode_latents(sums->variable, sums->node_count, sums->latents);
    add_values(sums, sums->node_count, sums->latents, sums->weights);
    sums->node_count = 0;
}

/* Buffers the nodes of a trapezoid rule for one Gaussian term. The rule converges geometrically
 * once its step resolves both the Gaussian and the ramp. The range is extended where x^2 shifts the
 * integrand. A term with a small `weight` gets fewer nodes. */
ALWAYS_INLINE void add_quadrature_nodes(moment_sums_t *sums, double weight, double mean, double sd)
{
    const spn_variable_t *variable = sums->variable;
    double shift = variable->scale == SPN_SCALE_LINEAR ? 0 : MIN(2 * variable->sd * sd, 12);
    double ratio = sd / (spn_has_asymptotes(variable) ? variable->ramp_width : 1);
    double resolution = weight < SMALL_WEIGHT_FACTOR * sums->tail_tolerance ? 0.7 : 1;
    double radius = resolution * QUADRATURE_RADIUS;
    double from = -radius - (variable->scale == SPN_SCALE_ASINH ? shift : 0);
    double step = MAX(1.1 / resolution / sqrt(1 + ratio * ratio),
                      (radius + shift - from) / MAX_NODES_PER_TERM);
    int count = (int)((radius + shift - from) / step) + 1;
    if (sums->node_count + count > NODE_CAPACITY)
        flush_nodes(sums);
    for (int i = 0; i < count; i++) {
        sums->latents[sums->node_count + i] = mean + sd * (from + i * step);
        sums->z_scores[sums->node_count + i] = from + i * step;
        sums->weights[sums->node_count + i] = weight * step;
    }
    sums->node_count += count;
}

/* Adds a Gaussian term of an integer variable. Sums over the integers up to MAX_SUMMED_INTEGER, or
 * over all of them if the term is narrow, and integrates the remainder. */
static void add_integer_term(moment_sums_t *sums, double weight, double mean, double sd)
{
    const spn_variable_t *variable = sums->variable;
    double min_value = spn_decode_value(variable, mean - QUADRATURE_RADIUS * sd);
    double max_value = spn_decode_value(variable, mean + (QUADRATURE_RADIUS + 2) * sd);
    double values[MAX_NODES_PER_TERM];
    double weights[MAX_NODES_PER_TERM];
    size_t count = 0;
    double lower_cdf = 0;
    double boundary = -LARGE_BOUND;
    bool is_narrow = max_value - min_value < MAX_NODES_PER_TERM - 1 || isfinite(variable->upper);
    for (; count < MAX_NODES_PER_TERM - 1 && min_value + (double)count <= max_value; count++) {
        values[count] = min_value + (double)count;
        if (!is_narrow && fabs(values[count]) > MAX_SUMMED_INTEGER)
            break;
        boundary = (spn_standardize_value(variable, values[count] + 0.5) - mean) / sd;
        boundary = values[count] == max_value ? LARGE_BOUND : boundary;
        weights[count] = weight * (spn_normal_cdf(boundary) - lower_cdf);
        lower_cdf = spn_normal_cdf(boundary);
    }
    add_values(sums, count, values, weights);
    if (boundary > QUADRATURE_RADIUS + 2)
        return;

    spn_selection_normal_t tail = {.low = boundary, .high = LARGE_BOUND};
    spn_compute_selection_nodes(&tail, values, weights);
    for (size_t i = 0; i < SPN_SELECTION_NODE_COUNT; i++) {
        values[i] = mean + sd * values[i];
        weights[i] *= weight;
    }
    spn_decode_latents(variable, SPN_SELECTION_NODE_COUNT, values);
    for (size_t i = 0; i < SPN_SELECTION_NODE_COUNT; i++)
        values[i] = fmin(fmax(values[i], variable->lower), variable->upper);
    add_values(sums, SPN_SELECTION_NODE_COUNT, values, weights);
    sums->second_moment += weight * (1 - lower_cdf) / 12; /* the variance of the rounding error */
}

/* Sums over the terms that have a closed form, centred on the origins in moment_sums_t. */
typedef struct {
    double mass[SPN_TERM_LANES];
    double first_moment[SPN_TERM_LANES], second_moment[SPN_TERM_LANES]; /* of scale(x) */
    /* Of x / origin - 1, for a logarithmic variable. */
    double relative_first_moment[SPN_TERM_LANES], relative_second_moment[SPN_TERM_LANES];
} closed_form_sums_t;

ALWAYS_INLINE void add_closed_form(closed_form_sums_t *closed_form, const moment_sums_t *sums,
                                   const double *weights, const double *means, const double *sds,
                                   const double *is_closed_form)
{
    const spn_variable_t *variable = sums->variable;
    double is_log = variable->scale == SPN_SCALE_LOG;
    double offset = variable->mean - (is_log ? sums->log_origin : sums->origin);
    double sd = variable->sd;
    double variances[SPN_TERM_LANES];
    double mean_ratios[SPN_TERM_LANES];
    SPN_FOR_TERM_LANES()
    {
        double weight = is_closed_form[i] * weights[i];
        double mean = is_closed_form[i] * (offset + sd * means[i]);
        variances[i] = is_closed_form[i] * sd * sd * sds[i] * sds[i];
        mean_ratios[i] = exp(is_log * (mean + 0.5 * variances[i]));
        closed_form->mass[i] += weight;
        closed_form->first_moment[i] += weight * mean;
        closed_form->second_moment[i] += weight * (mean * mean + variances[i]);
        closed_form->relative_first_moment[i] += weight * (mean_ratios[i] - 1);
    }
    if (!sums->needs_sd)
        return;
    SPN_FOR_TERM_LANES()
    {
        double mean_ratio = mean_ratios[i];
        double relative_variance = exp(is_log * variances[i]) - 1;
        relative_variance = variances[i] < 1e-8
                                ? variances[i]
                                : relative_variance; /* exp(v) - 1 cancels for small v */
        closed_form->relative_second_moment[i] +=
            is_closed_form[i] * weights[i] *
            ((mean_ratio - 1) * (mean_ratio - 1) + mean_ratio * mean_ratio * relative_variance);
    }
}

ALWAYS_INLINE void flush_closed_form(moment_sums_t *sums, const closed_form_sums_t *closed_form)
{
    bool is_log = sums->variable->scale == SPN_SCALE_LOG;
    double mass = spn_sum_term_lanes(closed_form->mass);
    double first_moment = spn_sum_term_lanes(closed_form->first_moment);
    double second_moment = spn_sum_term_lanes(closed_form->second_moment);
    sums->mass += mass;
    sums->first_moment +=
        is_log ? sums->origin * spn_sum_term_lanes(closed_form->relative_first_moment)
               : first_moment;
    sums->second_moment += is_log ? sums->origin * sums->origin *
                                        spn_sum_term_lanes(closed_form->relative_second_moment)
                                  : second_moment;
    sums->positive_mass += is_log ? mass : 0;
    sums->log_first_moment += is_log ? first_moment : 0;
    sums->log_second_moment += is_log ? second_moment : 0;
}

/* Clears `is_closed_form` for each term with significant mass near an asymptote. The test for the
 * lower asymptote scales with the term's weight, because small values cannot offset a small
 * weight. */
ALWAYS_INLINE void exclude_near_asymptotes(const moment_sums_t *sums, const double *weights,
                                           const double *means, const double *sds,
                                           double *is_closed_form)
{
    const spn_variable_t *variable = sums->variable;
    double ramp_width = variable->ramp_width;
    SPN_FOR_TERM_LANES()
    {
        double width = sqrt(sds[i] * sds[i] + ramp_width * ramp_width);
        double lower_distance = MAX(means[i] - variable->lower_asymptote, 0) / width;
        double upper_distance =
            (variable->upper_asymptote - means[i]) / width - 2 * variable->sd * width;
        double tail_mass = weights[i] * spn_normal_pdf(lower_distance);
        is_closed_form[i] =
            MIN(upper_distance - QUADRATURE_RADIUS, sums->tail_tolerance - tail_mass) > 0
                ? is_closed_form[i]
                : 0;
    }
}

/* Adds Gaussian terms in closed form, except those near an asymptote or the clip limit, which use
 * quadrature. */
ALWAYS_INLINE void add_closed_form_terms(moment_sums_t *sums, size_t count, const double *weights,
                                         const double *means, const double *sds)
{
    const spn_variable_t *variable = sums->variable;
    double latent_clip_limit = spn_standardize_value(variable, sums->clip_limit);
    closed_form_sums_t closed_form = {};
    for (size_t offset = 0; offset < count; offset += SPN_TERM_LANES) {
        double is_closed_form[SPN_TERM_LANES];
        SPN_FOR_TERM_LANES()
        {
            double sd = sds[offset + i];
            double upper_extent = means[offset + i] + (CLIP_RADIUS + 2 * variable->sd * sd) * sd;
            is_closed_form[i] = upper_extent < latent_clip_limit ? 1 : 0;
        }
        if (spn_has_asymptotes(variable))
            exclude_near_asymptotes(sums, weights + offset, means + offset, sds + offset,
                                    is_closed_form);
        add_closed_form(&closed_form, sums, weights + offset, means + offset, sds + offset,
                        is_closed_form);
        if (spn_sum_term_lanes(is_closed_form) == SPN_TERM_LANES)
            continue;
        for (size_t i = offset; i < MIN(offset + SPN_TERM_LANES, count); i++)
            if (is_closed_form[i - offset] == 0)
                add_quadrature_nodes(sums, weights[i], means[i], sds[i]);
    }
    flush_closed_form(sums, &closed_form);
}

VECTORISED static void add_gaussian_terms(moment_sums_t *sums, size_t count, const double *weights,
                                          const double *means, const double *sds)
{
    const spn_variable_t *variable = sums->variable;
    if (variable->is_integer) {
        for (size_t i = 0; i < count; i++)
            add_integer_term(sums, weights[i], means[i], sds[i]);
    } else if (variable->scale == SPN_SCALE_LOG ||
               (variable->scale == SPN_SCALE_LINEAR && !spn_has_asymptotes(variable))) {
        add_closed_form_terms(sums, count, weights, means, sds);
    } else {
        for (size_t i = 0; i < count; i++)
            add_quadrature_nodes(sums, weights[i], means[i], sds[i]);
    }
}

static void add_selection_term(moment_sums_t *sums, const spn_selection_term_t *term)
{
    double means[SPN_SELECTION_NODE_COUNT];
    double weights[SPN_SELECTION_NODE_COUNT];
    double sds[SPN_SELECTION_NODE_COUNT];
    spn_compute_selection_nodes(&term->distribution, means, weights);
    for (size_t i = 0; i < SPN_SELECTION_NODE_COUNT; i++) {
        means[i] = term->distribution.mean + term->distribution.slope * means[i];
        weights[i] *= term->weight;
        sds[i] = term->distribution.residual_sd;
    }
    add_gaussian_terms(sums, SPN_SELECTION_NODE_COUNT, weights, means, sds);
}

static void add_levels(moment_sums_t *sums, const spn_marginal_t *marginal)
{
    const spn_variable_t *variable = marginal->variable;
    size_t first = 0;
    size_t end = variable->level_count;
    while (first < end && spn_is_fill_level(variable, first))
        first++;
    while (first < end && spn_is_fill_level(variable, end - 1))
        end--;
    if (first < end)
        add_values(sums, end - first, variable->levels + first, marginal->level_masses + first);
}

static spn_moments_t integrate_moments(const spn_marginal_t *marginal, bool needs_sd)
{
    const spn_variable_t *variable = marginal->variable;
    if (variable->labels)
        return (spn_moments_t){NAN, NAN, NAN, NAN};
    spn_truncated_moments_t latent_moments = spn_compute_latent_moments(marginal);
    if (marginal->univariate_terms.count)
        return (spn_moments_t){latent_moments.mean, sqrt(latent_moments.variance), NAN, NAN};

    moment_sums_t sums;
    sums.variable = variable;
    sums.needs_sd = needs_sd;
    sums.origin = marginal->continuous_mass > 0 ? spn_decode_value(variable, latent_moments.mean)
                                                : spn_compute_quantile(marginal, 0.5);
    sums.origin = isfinite(sums.origin) ? sums.origin : 0;
    sums.clip_limit = spn_get_clip_limit(variable, sums.origin);
    sums.tail_tolerance = TAIL_TOLERANCE * MIN(latent_moments.variance, 1);
    sums.log_origin = sums.origin > 0 ? log(sums.origin) : 0;
    sums.mass = sums.first_moment = sums.second_moment = sums.positive_mass =
        sums.log_first_moment = sums.log_second_moment = 0;
    sums.node_count = 0;
    add_levels(&sums, marginal);
    add_gaussian_terms(&sums, marginal->gaussian_count, marginal->weights, marginal->means,
                       marginal->sds);
    for (size_t i = 0; i < marginal->selection_terms.count; i++)
        add_selection_term(&sums, &marginal->selection_terms.items[i]);
    if (sums.node_count)
        flush_nodes(&sums);

    double shift = sums.first_moment / sums.mass;
    double log_shift = sums.log_first_moment / sums.positive_mass;
    double log_variance = sums.log_second_moment / sums.positive_mass - log_shift * log_shift;
    bool has_log_moments = spn_has_log_moments(variable) && sums.positive_mass > 0;
    return (spn_moments_t){sums.origin + shift,
                           sqrt(fmax(sums.second_moment / sums.mass - shift * shift, 0)),
                           has_log_moments ? (sums.log_origin + log_shift) / M_LN10 : NAN,
                           has_log_moments ? sqrt(fmax(log_variance, 0)) / M_LN10 : NAN};
}

/* Integrates the values times 2^-`exponent`, whose squares neither overflow nor underflow. */
SPN_NOINLINE static spn_moments_t integrate_scaled_moments(const spn_marginal_t *marginal,
                                                           bool needs_sd, int exponent)
{
    spn_variable_t variable = *marginal->variable;
    double levels[SPN_MAX_LEVELS];
    for (size_t i = 0; i < variable.level_count; i++)
        levels[i] = ldexp(variable.levels[i], -exponent);
    variable.levels = levels;
    double *values[] = {&variable.linear_width,   &variable.lower,
                        &variable.upper,          &variable.continuous_min,
                        &variable.lower_fill,     &variable.upper_fill,
                        &variable.percentiles[0], &variable.percentiles[SPN_PERCENTILE_COUNT - 1]};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        *values[i] = ldexp(*values[i], -exponent);
    if (variable.scale == SPN_SCALE_LOG) {
        variable.mean -= exponent * M_LN2;
    } else if (variable.scale == SPN_SCALE_LINEAR) {
        variable.mean = ldexp(variable.mean, -exponent);
        variable.sd = ldexp(variable.sd, -exponent);
    }
    spn_marginal_t scaled = *marginal;
    scaled.variable = &variable;
    spn_moments_t moments = integrate_moments(&scaled, needs_sd);
    return (spn_moments_t){ldexp(moments.mean, exponent), ldexp(moments.sd, exponent),
                           moments.log10_mean + exponent * M_LN2 / M_LN10, moments.log10_sd};
}

static spn_moments_t compute_moments(const spn_marginal_t *marginal, bool needs_sd)
{
    const spn_variable_t *variable = marginal->variable;
    double magnitude =
        MAX(-variable->percentiles[0], variable->percentiles[SPN_PERCENTILE_COUNT - 1]);
    int exponent = isnormal(magnitude) && !variable->is_integer ? ilogb(magnitude) : 0;
    return abs(exponent) > MAX_UNSCALED_EXPONENT
               ? integrate_scaled_moments(marginal, needs_sd, exponent)
               : integrate_moments(marginal, needs_sd);
}

spn_moments_t spn_compute_moments(const spn_marginal_t *marginal)
{
    return compute_moments(marginal, true);
}

spn_moments_t spn_compute_moments_without_sd(const spn_marginal_t *marginal)
{
    spn_moments_t moments = compute_moments(marginal, false);
    moments.sd = NAN;
    return moments;
}

/* Adds the effect of `asymptote` to `standardized_means`. The expectation of a ramp under a
 * Gaussian is a wider ramp, so the mean of u has a closed form. */
ALWAYS_INLINE void add_asymptote_correction(const spn_variable_t *variable, double asymptote,
                                            double direction, const double *means,
                                            const double *sds, double *standardized_means)
{
    double ramp_width = variable->ramp_width;
#pragma omp simd
    for (size_t lane = 0; lane < SPN_LANES; lane++) {
        double width = sqrt(ramp_width * ramp_width + sds[lane] * sds[lane]);
        standardized_means[lane] +=
            direction * width *
            spn_compute_smooth_ramp(direction * (asymptote - means[lane]) / width);
    }
}

VECTORISED void spn_compute_log10_means(const spn_pass_t *pass, size_t variable_index,
                                        const double *means, const double *sds,
                                        double results[SPN_LANES])
{
    const spn_circuit_t *circuit = pass->circuit;
    const spn_variable_t *variable = &circuit->variables[variable_index];
    double masses[SPN_LANES] = {};
    double totals[SPN_LANES] = {};
    for (size_t i = circuit->first_occurrence[variable_index];
         i < circuit->first_occurrence[variable_index + 1];
         i++, means += SPN_LANES, sds += SPN_LANES) {
        spn_occurrence_t occurrence = circuit->occurrences[i];
        size_t edge = circuit->nodes[occurrence.node].first_edge + occurrence.position;
        double continuous_mass = spn_get_state_probability(circuit, edge, variable->level_count);
        double mass = continuous_mass;
        double offset = continuous_mass * variable->mean;
        for (size_t level = 0; level < variable->level_count; level++) {
            if (variable->levels[level] > 0 && !spn_is_fill_level(variable, level)) {
                mass += spn_get_state_probability(circuit, edge, level);
                offset +=
                    spn_get_state_probability(circuit, edge, level) * log(variable->levels[level]);
            }
        }
        double standardized_means[SPN_LANES];
        memcpy(standardized_means, means, sizeof standardized_means);
        if (isfinite(variable->lower_asymptote))
            add_asymptote_correction(variable, variable->lower_asymptote, 1, means, sds,
                                     standardized_means);
        if (isfinite(variable->upper_asymptote))
            add_asymptote_correction(variable, variable->upper_asymptote, -1, means, sds,
                                     standardized_means);
        const double *flows = pass->flows + (size_t)occurrence.node * SPN_LANES;
#pragma omp simd
        for (size_t lane = 0; lane < SPN_LANES; lane++) {
            masses[lane] += flows[lane] * mass;
            totals[lane] +=
                flows[lane] * (offset + continuous_mass * variable->sd * standardized_means[lane]);
        }
    }
    for (size_t lane = 0; lane < SPN_LANES; lane++)
        results[lane] = totals[lane] / masses[lane] / M_LN10;
}
