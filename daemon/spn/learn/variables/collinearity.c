#include "spn/learn/variables/collinearity.h"

#include "common/macros.h"

#include <gsl/gsl_cblas.h>

static constexpr size_t MAX_SAMPLE_ROWS = 2000;
/* The sample needs this many complete rows beyond twice its column count, or a regression could be
 * exact by chance. */
static constexpr size_t MIN_EXCESS_ROWS = 20;

typedef struct {
    size_t row_count, column_count;
    uint32_t *rows;
    uint32_t *columns;
    double *correlations;  /* [column][column] */
    double *means, *norms; /* [column]: of the standardised values; norms are about the mean */
    arena_t arena;
} correlation_sample_t;

static bool is_continuous_value(const spn_variable_t *variable, double value)
{
    return spn_is_in_domain(variable, value) && spn_find_level(variable, value) < 0;
}

/* Keeps the rows whose value equals `level` or, if `level` is NaN, is continuous. Returns false and
 * leaves `sample` unchanged if too few rows match. */
static bool filter_rows(correlation_sample_t *sample, const spn_variable_t *variable,
                        const double *values, double level)
{
    for (size_t pass = 0; pass < 2; pass++) {
        size_t match_count = 0;
        for (size_t i = 0; i < sample->row_count; i++) {
            double value = values[sample->rows[i]];
            if (isnan(level) ? !is_continuous_value(variable, value) : value != level)
                continue;
            if (pass == 1)
                sample->rows[match_count] = sample->rows[i];
            match_count++;
        }
        if (match_count < 2 * sample->column_count + MIN_EXCESS_ROWS)
            return false;
        sample->row_count = pass == 1 ? match_count : sample->row_count;
    }
    return true;
}

/* Selects the sample's columns, with the inputs first so that they become basis variables.
 * Restricts the rows to the median level of each ordered variable, such as a snapshot number,
 * because the constant of a relation changes with redshift. */
static void select_sample(correlation_sample_t *sample, const spn_model_t *model,
                          const double *const *values)
{
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < model->variable_count; i++) {
            const spn_variable_t *variable = &model->variables[i];
            if (variable->scale != SPN_SCALE_NONE && variable->is_input == (pass == 0) &&
                filter_rows(sample, variable, values[i], NAN))
                sample->columns[sample->column_count++] = i;
        }
    }
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        if (variable->is_ordered &&
            sample->row_count > 8 * (sample->column_count + MIN_EXCESS_ROWS))
            filter_rows(sample, variable, values[i],
                        variable->percentiles[SPN_PERCENTILE_COUNT / 2]);
    }
}

static void compute_correlations(correlation_sample_t *sample, const spn_model_t *model,
                                 const double *const *values)
{
    size_t row_count = sample->row_count;
    int column_count = (int)sample->column_count;
    double *centered = ARENA_NEW_ARRAY(&sample->arena, double, column_count *row_count);
    sample->correlations =
        ARENA_NEW_ARRAY(&sample->arena, double, sample->column_count *column_count);
    sample->means = ARENA_NEW_ARRAY(&sample->arena, double, column_count);
    sample->norms = ARENA_NEW_ARRAY(&sample->arena, double, column_count);
    for (size_t i = 0; i < sample->column_count && !sample->arena.failed; i++) {
        size_t variable = sample->columns[i];
        double *column = centered + i * row_count;
        double mean = 0;
        for (size_t row = 0; row < row_count; row++) {
            column[row] = spn_standardize_value(&model->variables[variable],
                                                values[variable][sample->rows[row]]);
            mean += column[row] / (double)row_count;
        }
        for (size_t row = 0; row < row_count; row++)
            column[row] -= mean;
        sample->means[i] = mean;
        double norm = sample->norms[i] = cblas_dnrm2((int)row_count, column, 1);
        cblas_dscal((int)row_count, norm > 1e-9 ? 1 / norm : 0, column, 1);
    }
    if (!sample->arena.failed && column_count > 0)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, column_count, (int)row_count, 1,
                    centered, (int)row_count, 0, sample->correlations, column_count);
}

/* Regresses each column on the preceding basis columns. If its residual variance is at most
 * SPN_COLLINEAR_TOLERANCE, sets `is_collinear` for it and for each basis column with a nonzero
 * coefficient. */
static void mark_collinear_columns(correlation_sample_t *sample, bool *is_collinear)
{
    size_t column_count = sample->column_count;
    double *cholesky_factor = ARENA_NEW_ARRAY(&sample->arena, double, column_count *column_count);
    size_t *basis_columns = ARENA_NEW_ARRAY(&sample->arena, size_t, column_count);
    int basis_count = 0;
    for (size_t i = 0; i < column_count && !sample->arena.failed; i++) {
        double *row = cholesky_factor + basis_count * column_count;
        for (int j = 0; j < basis_count; j++)
            row[j] = sample->correlations[i * column_count + basis_columns[j]];
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, basis_count,
                    cholesky_factor, (int)column_count, row, 1);
        double residual_variance = 1 - cblas_ddot(basis_count, row, 1, row, 1);
        if (residual_variance > SPN_COLLINEAR_TOLERANCE) {
            row[basis_count] = sqrt(residual_variance);
            basis_columns[basis_count++] = i;
            continue;
        }
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, basis_count,
                    cholesky_factor, (int)column_count, row, 1);
        is_collinear[i] = true;
        for (int j = 0; j < basis_count; j++)
            is_collinear[basis_columns[j]] |= fabs(row[j]) > 1e-3;
    }
}

static void fill_collinear_set(const correlation_sample_t *sample, const bool *is_collinear,
                               spn_collinear_set_t *collinear_set)
{
    size_t columns[SPN_MAX_COLLINEAR];
    for (size_t i = 0; i < sample->column_count && collinear_set->count < SPN_MAX_COLLINEAR; i++) {
        if (!is_collinear[i])
            continue;
        size_t position = collinear_set->count++;
        columns[position] = i;
        collinear_set->variables[position] = sample->columns[i];
        for (size_t j = 0; j <= position; j++)
            collinear_set->correlations[position][j] =
                sample->correlations[i * sample->column_count + columns[j]];
    }
}

/* Extends each bound and asymptote of `variable` to that of `other`, where both are finite. */
static void widen_bounds(spn_variable_t *variable, const spn_variable_t *other)
{
    if (isfinite(other->lower_asymptote) && other->lower_asymptote < variable->lower_asymptote) {
        variable->lower_asymptote = other->lower_asymptote;
        variable->lower =
            fmin(variable->lower,
                 spn_unstandardize_value(variable, spn_standardize_value(other, other->lower)));
    }
    if (isfinite(other->upper_asymptote) && other->upper_asymptote > variable->upper_asymptote) {
        variable->upper_asymptote = other->upper_asymptote;
        variable->upper =
            fmax(variable->upper,
                 spn_unstandardize_value(variable, spn_standardize_value(other, other->upper)));
    }
}

/* Adjusts the transform of a variable that depends on a single basis variable, so that both have
 * the same latent. Slightly different asymptotes would make the relation between the latents
 * nonlinear, and the learner would use extra components to fit it. */
static void align_transform(const correlation_sample_t *sample, size_t dependent_index,
                            size_t basis_index, spn_model_t *model)
{
    spn_variable_t *dependent = &model->variables[sample->columns[dependent_index]];
    spn_variable_t *basis = &model->variables[sample->columns[basis_index]];
    if (!spn_has_asymptotes(dependent) || !spn_has_asymptotes(basis))
        return;
    double ratio = sample->norms[dependent_index] / sample->norms[basis_index];
    double offset = sample->means[dependent_index] - ratio * sample->means[basis_index];
    dependent->mean += offset * dependent->sd;
    dependent->sd *= ratio;
    dependent->lower_asymptote = (dependent->lower_asymptote - offset) / ratio;
    dependent->upper_asymptote = (dependent->upper_asymptote - offset) / ratio;
    dependent->ramp_width = basis->ramp_width;
    widen_bounds(dependent, basis);
    widen_bounds(basis, dependent);
}

static void align_dependent_variables(const correlation_sample_t *sample, spn_model_t *model)
{
    for (size_t i = 0; i < sample->column_count; i++) {
        size_t j = 0;
        while (j < i &&
               sample->correlations[i * sample->column_count + j] < 1 - SPN_COLLINEAR_TOLERANCE / 2)
            j++;
        if (j < i)
            align_transform(sample, i, j, model);
    }
}

bool spn_detect_collinearity(spn_model_t *model, const double *const *values, const uint32_t *rows,
                             size_t row_count, error_info_t *error)
{
    correlation_sample_t sample = {.row_count = MIN(row_count, MAX_SAMPLE_ROWS)};
    sample.rows = arena_copy(&sample.arena, rows, sample.row_count, sizeof *rows);
    sample.columns = ARENA_NEW_ARRAY(&sample.arena, uint32_t, model->variable_count);
    bool *is_collinear = ARENA_NEW_ARRAY(&sample.arena, bool, model->variable_count);
    if (!sample.arena.failed) {
        select_sample(&sample, model, values);
        compute_correlations(&sample, model, values);
        mark_collinear_columns(&sample, is_collinear);
    }
    bool succeeded = !sample.arena.failed;
    if (succeeded) {
        fill_collinear_set(&sample, is_collinear, &model->collinear_set);
        align_dependent_variables(&sample, model);
    }
    arena_release(&sample.arena);
    return succeeded || fail_no_memory(error);
}
