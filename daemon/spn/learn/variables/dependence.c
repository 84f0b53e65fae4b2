#include "spn/learn/variables/dependence.h"

#include "common/macros.h"
#include "spn/learn/em.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_linalg.h>

/* The bin with this index holds the missing values. */
static constexpr int BIN_COUNT = 6;
/* With fewer rows the tests would miss real dependence, and with more variables they are slow. All
 * variables then share one group. */
static constexpr size_t MIN_GROUPING_ROWS = 200;
static constexpr size_t MAX_GROUPED_VARIABLES = 128;
static constexpr size_t MAX_SAMPLE_ROWS = 4000;
/* A link must be significant, and large enough to matter: large-scale structure makes positions
 * weakly dependent on everything. */
static constexpr double MIN_CHI_SQUARED = 12.0;
static constexpr double MIN_MUTUAL_INFORMATION = 0.01; /* in nats */
static constexpr double MIN_SQUARED_CORRELATION = 0.004;
static constexpr double RIDGE = 1e-3;
/* Each group costs two evaluations of the circuit on the sample. */
static constexpr size_t MAX_TESTED_GROUPS = 32;

void spn_bin_column(const spn_encoded_column_t *column, const uint32_t *rows, size_t row_count,
                    uint8_t *bins)
{
    double sums[3] = {1e-9, 0, 0};
    for (size_t i = 0; column->low && i < row_count; i++) {
        double latent = MAX(column->low[rows[i]], -3);
        if (!isnan(column->low[rows[i]])) {
            sums[0]++;
            sums[1] += latent;
            sums[2] += latent * latent;
        }
    }
    double mean = sums[1] / sums[0];
    double quartile = 0.674 * sqrt(fmax(sums[2] / sums[0] - mean * mean, 0));
    for (size_t i = 0; i < row_count; i++) {
        double offset = column->low ? column->low[rows[i]] - mean : NAN;
        int state = column->states ? column->states[rows[i]] : -1;
        int bin = state < 0 ? BIN_COUNT : state % (column->low ? 2 : BIN_COUNT);
        if (!isnan(offset))
            bin = 2 + (offset > -quartile) + (offset > 0) + (offset > quartile);
        bins[i] = bin;
    }
}

double spn_compute_g_excess(const uint8_t *first, const uint8_t *second, size_t row_count)
{
    uint32_t counts[BIN_COUNT + 1][BIN_COUNT + 1] = {};
    for (size_t i = 0; i < row_count; i++)
        counts[first[i]][second[i]]++;
    double marginal_counts[2][BIN_COUNT] = {};
    double total = 0;
    for (size_t i = 0; i < BIN_COUNT; i++) {
        for (size_t j = 0; j < BIN_COUNT; j++) {
            marginal_counts[0][i] += counts[i][j];
            marginal_counts[1][j] += counts[i][j];
            total += counts[i][j];
        }
    }
    double statistic = 0;
    double nonempty_bins[2] = {};
    for (size_t i = 0; i < BIN_COUNT; i++) {
        nonempty_bins[0] += marginal_counts[0][i] > 0;
        nonempty_bins[1] += marginal_counts[1][i] > 0;
        for (size_t j = 0; j < BIN_COUNT; j++)
            if (counts[i][j])
                statistic +=
                    2 * counts[i][j] *
                    log(counts[i][j] * total / (marginal_counts[0][i] * marginal_counts[1][j]));
    }
    return statistic - 2 * (nonempty_bins[0] - 1) * (nonempty_bins[1] - 1);
}

/* Fills `features` with the latents or states of `column`, centred and of unit norm. A missing
 * value is 0. */
static void compute_features(const spn_encoded_column_t *column, const uint32_t *rows,
                             size_t row_count, double *features)
{
    double total = 0;
    double count = 1e-9;
    for (size_t i = 0; i < row_count; i++) {
        int state = column->states ? column->states[rows[i]] : -1;
        features[i] = column->low ? column->low[rows[i]] : state < 0 ? NAN : (double)state;
        if (isinf(features[i]) && column->high)
            features[i] = column->high[rows[i]];
        total += isfinite(features[i]) ? features[i] : 0;
        count += isfinite(features[i]);
    }
    for (size_t i = 0; i < row_count; i++)
        features[i] = isfinite(features[i]) ? features[i] - total / count : 0;
    cblas_dscal((int)row_count, 1 / (cblas_dnrm2((int)row_count, features, 1) + 1e-9), features, 1);
}

static void merge_groups(spn_model_t *model, uint32_t source, uint32_t destination)
{
    for (size_t i = 0; i < model->variable_count; i++)
        if (model->variables[i].dependence_group == source)
            model->variables[i].dependence_group = destination;
}

static void link_variables(spn_model_t *model, const double *precision, const uint8_t *bins,
                           size_t row_count)
{
    size_t count = model->variable_count;
    double min_squared_correlation =
        fmax(MIN_CHI_SQUARED / (double)row_count, MIN_SQUARED_CORRELATION);
    double min_g_excess = MIN_CHI_SQUARED + 2 * MIN_MUTUAL_INFORMATION * (double)row_count;
    for (size_t i = 0; i < count; i++) {
        model->variables[i].dependence_group = i + 1;
        for (size_t j = 0; j < i; j++) {
            uint32_t groups[] = {model->variables[i].dependence_group,
                                 model->variables[j].dependence_group};
            double squared_correlation = pow(precision[i * count + j], 2) /
                                         (precision[i * count + i] * precision[j * count + j]);
            if (groups[0] != groups[1] &&
                (squared_correlation > min_squared_correlation ||
                 spn_compute_g_excess(bins + i * row_count, bins + j * row_count, row_count) >
                     min_g_excess))
                merge_groups(model, groups[0], groups[1]);
        }
    }
}

bool spn_find_dependence_groups(spn_model_t *model, const spn_encoded_table_t *encoded,
                                const uint32_t *rows, error_info_t *error)
{
    size_t count = model->variable_count;
    size_t row_count = MIN(encoded->row_count, MAX_SAMPLE_ROWS);
    if (row_count < MIN_GROUPING_ROWS + 2 * count || count > MAX_GROUPED_VARIABLES)
        return true;
    arena_t arena = {};
    uint8_t *bins = ARENA_NEW_ARRAY(&arena, uint8_t, count *row_count);
    double *features = ARENA_NEW_ARRAY(&arena, double, count *row_count);
    double *precision = ARENA_NEW_ARRAY(&arena, double, count *count);
    bool succeeded = !arena.failed || fail_no_memory(error);
    for (size_t i = 0; succeeded && i < count; i++) {
        spn_bin_column(&encoded->columns[i], rows, row_count, bins + i * row_count);
        compute_features(&encoded->columns[i], rows, row_count, features + i * row_count);
        precision[i * count + i] = RIDGE;
    }
    if (succeeded) {
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)count, (int)row_count, 1,
                    features, (int)row_count, 1, precision, (int)count);
        gsl_matrix_view view = gsl_matrix_view_array(precision, count, count);
        gsl_linalg_cholesky_decomp1(&view.matrix);
        gsl_linalg_cholesky_invert(&view.matrix);
        link_variables(model, precision, bins, row_count);
    }
    arena_release(&arena);
    return succeeded;
}

/* Sets `log_likelihood` to the mean over a prefix of `rows` of the marginal log density of the
 * variables for which `is_included` is true. */
static bool compute_marginal_log_likelihood(spn_model_t *model, const spn_encoded_table_t *encoded,
                                            const uint32_t *rows, const bool *is_included,
                                            double *log_likelihood,
                                            const execution_context_t *execution,
                                            error_info_t *error)
{
    spn_encoded_column_t columns[MAX_GROUPED_VARIABLES];
    for (size_t i = 0; i < model->variable_count; i++)
        columns[i] = is_included[i] ? encoded->columns[i] : (spn_encoded_column_t){};
    spn_encoded_table_t marginal = *encoded;
    marginal.columns = columns;
    size_t row_count = MIN(encoded->row_count, MAX_SAMPLE_ROWS);
    spn_pattern_blocks_t blocks;
    bool succeeded =
        spn_pattern_blocks_create(&blocks, &marginal, rows, row_count, error) &&
        spn_run_em(&model->circuit, &blocks, nullptr, 0, execution, log_likelihood, error);
    spn_pattern_blocks_release(&blocks);
    *log_likelihood /= (double)row_count;
    return succeeded;
}

/* Returns the mutual information, on its training rows, above which a group of `group_size`
 * variables depends on the others. Overfitting gives an independent group about half a nat in total
 * for each of one member's parameters that involve it. */
static double compute_information_threshold(const spn_model_t *model, size_t group_size)
{
    size_t count = model->variable_count;
    double parameter_count = (double)model->circuit.parameter_count /
                             (double)model->training.member_count *
                             (double)MIN(group_size, count - group_size) / (double)count;
    return MIN_MUTUAL_INFORMATION + parameter_count / model->training.row_count;
}

/* Fills `groups` with the distinct dependence groups, and returns their count, which is at most
 * MAX_TESTED_GROUPS + 1. */
static size_t list_groups(const spn_model_t *model, uint32_t *groups)
{
    size_t count = 0;
    for (size_t i = 0; i < model->variable_count && count <= MAX_TESTED_GROUPS; i++) {
        size_t index = 0;
        while (index < count && groups[index] != model->variables[i].dependence_group)
            index++;
        groups[index] = model->variables[i].dependence_group;
        count += index == count;
    }
    return count;
}

bool spn_merge_dependent_groups(spn_model_t *model, const spn_encoded_table_t *encoded,
                                const uint32_t *rows, const execution_context_t *execution,
                                error_info_t *error)
{
    uint32_t groups[MAX_TESTED_GROUPS + 1];
    size_t group_count = list_groups(model, groups);
    if (group_count < 2 || group_count > MAX_TESTED_GROUPS)
        return true;
    bool is_in_group[MAX_GROUPED_VARIABLES] = {};
    bool is_in_rest[MAX_GROUPED_VARIABLES] = {};
    for (size_t i = 0; i < model->variable_count; i++)
        is_in_rest[i] = true;
    double joint = 0;
    if (!compute_marginal_log_likelihood(model, encoded, rows, is_in_rest, &joint, execution,
                                         error))
        return false;
    size_t dependent_count = 0;
    for (size_t index = 0; index < group_count; index++) {
        size_t group_size = 0;
        for (size_t i = 0; i < model->variable_count; i++) {
            is_in_group[i] = model->variables[i].dependence_group == groups[index];
            is_in_rest[i] = !is_in_group[i];
            group_size += is_in_group[i];
        }
        double inside = 0;
        double outside = 0;
        if (!compute_marginal_log_likelihood(model, encoded, rows, is_in_group, &inside, execution,
                                             error) ||
            !compute_marginal_log_likelihood(model, encoded, rows, is_in_rest, &outside, execution,
                                             error))
            return false;
        if (joint - inside - outside > compute_information_threshold(model, group_size))
            groups[dependent_count++] = groups[index];
    }
    for (size_t index = 1; index < dependent_count; index++)
        merge_groups(model, groups[index], groups[0]);
    return true;
}
