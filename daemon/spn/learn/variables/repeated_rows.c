#include "spn/learn/variables/repeated_rows.h"

#include "common/macros.h"
#include "spn/circuit/column_conversion.h"
#include "spn/learn/variables/radix_sort.h"

#include <string.h>
#include <xxhash.h>

static constexpr size_t MIN_DISTINCT_ROWS = 20;
static constexpr double MIN_REPEATED_FRACTION = 0.02;
static constexpr size_t MAX_SAMPLE_ROWS = 2000;

/* The distinct rows, in the order of their first occurrence. */
typedef struct {
    size_t count;
    size_t *rows;
    double *multiplicities, *weights;
} row_groups_t;

static uint64_t hash_row(const double *const *values, size_t variable_count, size_t row)
{
    double cells[SPN_MAX_VARIABLES];
    for (size_t i = 0; i < variable_count; i++)
        cells[i] = isnan(values[i][row]) ? NAN : values[i][row] + 0.0;
    return XXH3_64bits(cells, variable_count * sizeof *cells);
}

/* Inserts `hash` into the ascending fingerprints, which keep only the smallest hashes. */
static void add_fingerprint(spn_training_summary_t *training, uint64_t hash)
{
    size_t index = training->fingerprint_count;
    if (index == SPN_MAX_FINGERPRINTS && hash > training->fingerprints[--index])
        return;
    training->fingerprint_count = index + 1;
    for (; index > 0 && training->fingerprints[index - 1] > hash; index--)
        training->fingerprints[index] = training->fingerprints[index - 1];
    training->fingerprints[index] = hash;
}

static void group_rows(spn_model_t *model, const double *const *values, const double *weights,
                       size_t row_count, row_groups_t *groups, arena_t *arena)
{
    size_t slot_count = 2 * row_count;
    uint32_t *slots = ARENA_NEW_ARRAY(arena, uint32_t, slot_count); /* a group index plus 1, or 0 */
    uint64_t *hashes = ARENA_NEW_ARRAY(arena, uint64_t, row_count);
    *groups = (row_groups_t){0, ARENA_NEW_ARRAY(arena, size_t, row_count),
                             ARENA_NEW_ARRAY(arena, double, row_count),
                             ARENA_NEW_ARRAY(arena, double, row_count)};
    for (size_t row = 0; row < row_count && !arena->failed; row++) {
        uint64_t hash = hash_row(values, model->variable_count, row);
        size_t slot = hash % slot_count;
        while (slots[slot] && hashes[slots[slot] - 1] != hash)
            slot = (slot + 1) % slot_count;
        if (!slots[slot]) {
            hashes[groups->count] = hash;
            groups->rows[groups->count++] = row;
            slots[slot] = groups->count;
            add_fingerprint(&model->training, hash);
        }
        groups->multiplicities[slots[slot] - 1]++;
        groups->weights[slots[slot] - 1] += weights ? weights[row] : 1;
    }
}

/* Returns whether two columns have mostly distinct values, so that equal rows are no coincidence.
 */
static bool has_distinctive_columns(const spn_model_t *model, const double *const *values,
                                    const row_groups_t *groups)
{
    size_t sample_size = MIN(groups->count, MAX_SAMPLE_ROWS);
    size_t column_count = 0;
    for (size_t i = 0; i < model->variable_count && column_count < 2; i++) {
        double sample[2][MAX_SAMPLE_ROWS];
        size_t count = 0;
        for (size_t group = 0; group < sample_size; group++)
            if (isfinite(values[i][groups->rows[group]]))
                sample[0][count++] = values[i][groups->rows[group]];
        radix_sort_doubles(sample[0], sample[1], count);
        size_t distinct_count = 0;
        for (size_t j = 0; j < count; j++)
            distinct_count += j == 0 || sample[0][j] != sample[0][j - 1];
        column_count += 2 * distinct_count > sample_size;
    }
    return column_count == 2;
}

/* Returns the number of equal rows that one kept row represents. If rows may coincide, that is the
 * greatest common divisor of the multiplicities. Otherwise it is their 99th percentile, which
 * leaves a point mass in all columns its many rows. */
static double find_copy_count(const row_groups_t *groups, bool is_distinctive, arena_t *arena)
{
    if (is_distinctive) {
        double *sorted = arena_copy(arena, groups->multiplicities, groups->count, sizeof *sorted);
        double *scratch = ARENA_NEW_ARRAY(arena, double, groups->count);
        if (arena->failed)
            return 1;
        radix_sort_doubles(sorted, scratch, groups->count);
        return sorted[(groups->count - 1) * 99 / 100];
    }
    double divisor = 0;
    for (size_t i = 0; i < groups->count; i++) {
        for (size_t remainder = (size_t)groups->multiplicities[i]; remainder > 0;) {
            size_t next = (size_t)divisor % remainder;
            divisor = (double)remainder;
            remainder = next;
        }
    }
    return divisor;
}

bool spn_collapse_repeated_rows(spn_model_t *model, const double *const *values,
                                const double *weights, size_t row_count,
                                spn_weighted_rows_t *result, arena_t *arena, error_info_t *error)
{
    arena_t scratch = {};
    row_groups_t groups;
    group_rows(model, values, weights, row_count, &groups, &scratch);
    bool is_distinctive = has_distinctive_columns(model, values, &groups);
    if (!is_distinctive)
        model->training.fingerprint_count = 0;
    bool has_repeats =
        groups.count >= MIN_DISTINCT_ROWS &&
        (double)(row_count - groups.count) > MIN_REPEATED_FRACTION * (double)row_count;
    double copy_count = has_repeats ? find_copy_count(&groups, is_distinctive, &scratch) : 1;
    *result = (spn_weighted_rows_t){};
    if (copy_count > 1)
        *result = (spn_weighted_rows_t){0, ARENA_NEW_ARRAY(arena, size_t, row_count),
                                        ARENA_NEW_ARRAY(arena, double, row_count)};
    for (size_t i = 0; result->rows && result->weights && i < groups.count; i++) {
        size_t kept_count = (size_t)fmax(floor(groups.multiplicities[i] / copy_count), 1);
        for (size_t copy = 0; copy < kept_count; copy++) {
            result->rows[result->count] = groups.rows[i];
            result->weights[result->count++] = groups.weights[i] / (double)kept_count;
        }
    }
    bool succeeded = !scratch.failed && !arena->failed;
    arena_release(&scratch);
    return succeeded || fail_no_memory(error);
}

/* Returns the values of the model's columns in `table`, or nullptr if it lacks one. */
static const double *const *read_model_columns(const spn_model_t *model, const table_t *table,
                                               arena_t *arena)
{
    const double **values = ARENA_NEW_ARRAY(arena, const double *, model->variable_count);
    for (size_t i = 0; values && i < model->variable_count; i++) {
        int column = table_find_column(table, model->variables[i].name);
        values[i] = column < 0
                        ? nullptr
                        : spn_get_column_values(&model->variables[i], &table->columns[column],
                                                table->row_count, arena);
        if (!values[i])
            return nullptr;
    }
    return values;
}

bool spn_estimate_training_overlap(const spn_model_t *model, const table_t *table, double *fraction,
                                   error_info_t *error)
{
    const spn_training_summary_t *training = &model->training;
    size_t count = training->fingerprint_count;
    arena_t arena = {};
    const double *const *values = count ? read_model_columns(model, table, &arena) : nullptr;
    uint64_t found_mask = 0;
    for (size_t row = 0; values && row < table->row_count; row++) {
        uint64_t hash = hash_row(values, model->variable_count, row);
        for (size_t i = 0; i < count && hash <= training->fingerprints[count - 1]; i++)
            found_mask |= (uint64_t)(training->fingerprints[i] == hash) << i;
    }
    *fraction = count ? __builtin_popcountll(found_mask) / (double)count : NAN;
    bool succeeded = !arena.failed;
    arena_release(&arena);
    return succeeded || fail_no_memory(error);
}
