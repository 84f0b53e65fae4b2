/* Marginal densities of one or two variables on a grid of bins. */
#pragma once

#include "compute/execution.h"
#include "spn/query/posterior.h"

/* Bins over a variable's continuous part. */
typedef struct {
    size_t variable;
    size_t bin_count;
    double *edges;
    bool is_log; /* densities are per dex */
} spn_grid_axis_t;

/* Divides [low, high] into at most `max_bin_count` bins, uniform on the variable's scale. The edges
 * of an integer variable are half-integers. Returns false if an allocation fails. */
bool spn_grid_axis_create(spn_grid_axis_t *axis, const spn_model_t *model, size_t variable_index,
                          double low, double high, size_t max_bin_count, arena_t *arena);

double spn_get_bin_width(const spn_grid_axis_t *axis, size_t bin);

/* Fills `densities` with the mean density in each bin, excluding point masses. */
void spn_compute_bin_densities(const spn_marginal_t *marginal, const spn_grid_axis_t *axis,
                               double *densities);

/* Sets densities[x][y] to the mean density in bin x, times the mean density in bin y conditional
 * on the midpoint of bin x. */
[[nodiscard]] bool spn_compute_joint_densities(const spn_posterior_t *posterior,
                                               const spn_grid_axis_t axes[2], double *densities,
                                               const execution_context_t *execution,
                                               error_info_t *error);
