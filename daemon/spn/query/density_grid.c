#include "spn/query/density_grid.h"

#include "spn/query/marginal/quantile.h"

#include <stdlib.h>
#include <string.h>

bool spn_grid_axis_create(spn_grid_axis_t *axis, const spn_model_t *model, size_t variable_index,
                          double low, double high, size_t max_bin_count, arena_t *arena)
{
    const spn_variable_t *variable = &model->variables[variable_index];
    *axis = (spn_grid_axis_t){.variable = variable_index,
                              .edges = ARENA_NEW_ARRAY(arena, double, max_bin_count + 1)};
    if (!axis->edges)
        return false;
    axis->edges[0] = variable->is_integer ? ceil(low) - 0.5 : low;
    for (size_t i = 1; i <= max_bin_count; i++) {
        double edge = spn_interpolate_value(variable, low, high, (double)i / (double)max_bin_count);
        edge = variable->is_integer ? floor(edge) + 0.5 : edge;
        if (edge > axis->edges[axis->bin_count])
            axis->edges[++axis->bin_count] = edge;
    }
    axis->is_log = variable->scale == SPN_SCALE_LOG && axis->edges[0] > 0;
    return true;
}

double spn_get_bin_width(const spn_grid_axis_t *axis, size_t bin)
{
    const double *edges = axis->edges + bin;
    return axis->is_log ? log10(edges[1] / edges[0]) : edges[1] - edges[0];
}

void spn_compute_bin_densities(const spn_marginal_t *marginal, const spn_grid_axis_t *axis,
                               double *densities)
{
    double lower_cdf = spn_compute_continuous_cdf(marginal, axis->edges[0]);
    for (size_t bin = 0; bin < axis->bin_count; bin++) {
        double upper_cdf = spn_compute_continuous_cdf(marginal, axis->edges[bin + 1]);
        densities[bin] = fmax(upper_cdf - lower_cdf, 0) / spn_get_bin_width(axis, bin);
        lower_cdf = upper_cdf;
    }
}

static bool compute_conditional_densities(const spn_model_t *model, const spn_condition_t *evidence,
                                          const spn_grid_axis_t *axis, spn_marginal_t *marginal,
                                          double *densities, error_info_t *error)
{
    spn_posterior_t posterior;
    bool ok = spn_posterior_create(&posterior, model, evidence, error);
    if (ok && isfinite(posterior.log_mass)) {
        ok = spn_compute_marginal(&posterior, axis->variable, marginal, error);
        if (ok)
            spn_compute_bin_densities(marginal, axis, densities);
    }
    spn_posterior_release(&posterior);
    return ok;
}

bool spn_compute_joint_densities(const spn_posterior_t *posterior, const spn_grid_axis_t axes[2],
                                 double *densities, const execution_context_t *execution,
                                 error_info_t *error)
{
    const spn_model_t *model = posterior->model;
    const spn_variable_t *x_variable = &model->variables[axes[0].variable];
    arena_t arena = {};
    spn_condition_t *evidence =
        arena_copy(&arena, posterior->evidence, model->variable_count, sizeof *evidence);
    double *x_densities = ARENA_NEW_ARRAY(&arena, double, axes[0].bin_count);
    spn_marginal_t marginal = {};
    bool ok = (!arena.failed || fail_no_memory(error)) &&
              spn_compute_marginal(posterior, axes[0].variable, &marginal, error);
    if (ok)
        spn_compute_bin_densities(&marginal, &axes[0], x_densities);
    memset(densities, 0, axes[0].bin_count * axes[1].bin_count * sizeof *densities);
    for (size_t x = 0; ok && x < axes[0].bin_count; x++) {
        double midpoint =
            spn_interpolate_value(x_variable, axes[0].edges[x], axes[0].edges[x + 1], 0.5);
        midpoint = x_variable->is_integer ? round(midpoint) : midpoint;
        evidence[axes[0].variable] = spn_make_value_condition(&midpoint);
        double *column = densities + x * axes[1].bin_count;
        ok = execution_check_cancellation(execution, error) &&
             (x_densities[x] == 0 ||
              compute_conditional_densities(model, evidence, &axes[1], &marginal, column, error));
        for (size_t y = 0; y < axes[1].bin_count; y++)
            column[y] *= x_densities[x];
    }
    spn_marginal_release(&marginal);
    arena_release(&arena);
    return ok;
}
