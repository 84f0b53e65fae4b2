#include "spn/learn/variables/type_inference.h"

#include "common/macros.h"
#include "spn/learn/variables/fill_values.h"
#include "spn/learn/variables/radix_sort.h"
#include "spn/learn/variables/transform_fit.h"
#include "table/units/unit.h"

#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A numeric column is categorical if it has at most this many distinct values, and each occurs at
 * least MIN_REPEAT_COUNT times. */
static constexpr size_t MAX_INFERRED_CATEGORIES = 12;
static constexpr size_t MIN_REPEAT_COUNT = 5;
static constexpr size_t MAX_INFERRED_POINT_MASSES = 8;
/* With fewer rows, the distinctness of the values does not mark a column as an identifier. */
static constexpr size_t MIN_IDENTIFIER_ROWS = 20;
/* Integers with a larger median are treated as rounded measurements, not as counts. */
static constexpr double MAX_COUNT_MEDIAN = 1e4;
/* Includes the two infinities. */
static constexpr size_t MAX_FILL_VALUES = 6;
/* No logarithm or magnitude in astronomy exceeds this. */
static constexpr double MAX_LOGARITHM = 100;

spn_column_settings_t spn_init_column_settings(const char *name)
{
    return (spn_column_settings_t){.name = name,
                                   .lower = NAN,
                                   .upper = NAN,
                                   .valid_min = NAN,
                                   .valid_max = NAN,
                                   .selection_min = -INFINITY,
                                   .selection_max = INFINITY};
}

bool spn_is_measurement(const spn_column_settings_t *settings)
{
    return settings->error_column || settings->upper_limit_column || settings->lower_limit_column ||
           isfinite(settings->selection_min) || isfinite(settings->selection_max);
}

static int compare_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void skip_key_release(void *)
{
}

static bool infer_text_categories(const column_t *column, size_t row_count, bool is_requested,
                                  spn_variable_t *variable, const char **exclusion_reason,
                                  arena_t *arena)
{
    const char **labels = ARENA_NEW_ARRAY(arena, const char *, SPN_MAX_LEVELS + 1);
    double *levels = ARENA_NEW_ARRAY(arena, double, SPN_MAX_LEVELS + 1);
    void *label_tree = nullptr;
    size_t count = 0;
    size_t nonempty_count = 0;
    for (size_t row = 0; row < row_count && count <= SPN_MAX_LEVELS && !arena->failed; row++) {
        const char *text = column_get_text(column, row);
        nonempty_count += *text != '\0';
        if (!*text || tfind(text, &label_tree, compare_text))
            continue;
        levels[count] = (double)count;
        labels[count++] = arena_strdup(arena, text);
        arena->failed |= !tsearch(text, &label_tree, compare_text);
    }
    tdestroy(label_tree, skip_key_release);
    if (arena->failed)
        return false;
    qsort(labels, count, sizeof *labels, compare_labels);
    variable->scale = SPN_SCALE_NONE;
    variable->level_count = count;
    variable->levels = levels;
    variable->labels = labels;
    if (count == 0)
        *exclusion_reason = "is empty";
    else if (count > SPN_MAX_LEVELS ||
             (!is_requested && nonempty_count >= MIN_IDENTIFIER_ROWS && 2 * count > nonempty_count))
        *exclusion_reason = "has too many distinct strings to be categorical";
    return true;
}

/* A run of equal values. */
typedef struct {
    double value;
    size_t count;
} value_run_t;

typedef struct {
    double *values; /* ascending, without the fill values */
    size_t count;
    double fills[MAX_FILL_VALUES];
    size_t fill_count;
    size_t distinct_count, min_run_length;
    bool is_integer;
    value_run_t longest_runs[MAX_INFERRED_POINT_MASSES + 1]; /* by descending length */
} value_statistics_t;

static size_t get_run_length(const value_statistics_t *statistics, size_t first)
{
    size_t end = first + 1;
    while (end < statistics->count && statistics->values[end] == statistics->values[first])
        end++;
    return end - first;
}

/* Replaces the smallest value by 0 if it is a rounded zero, and then returns the next larger value.
 * Otherwise returns -infinity. */
static double snap_rounded_zeros(value_statistics_t *statistics)
{
    size_t zero_count = statistics->count && statistics->values[0] > 0
                            ? get_run_length(statistics, 0)
                            : statistics->count;
    if (zero_count == statistics->count ||
        statistics->values[0] > SPN_ZERO_TOLERANCE * statistics->values[zero_count])
        return -INFINITY;
    memset(statistics->values, 0, zero_count * sizeof *statistics->values);
    return statistics->values[zero_count];
}

static void compute_run_statistics(value_statistics_t *statistics)
{
    statistics->is_integer = true;
    statistics->min_run_length = SIZE_MAX;
    for (size_t first = 0, length = 0; first < statistics->count; first += length) {
        length = get_run_length(statistics, first);
        value_run_t run = {statistics->values[first], length};
        statistics->distinct_count++;
        statistics->min_run_length = MIN(statistics->min_run_length, length);
        statistics->is_integer &= run.value == floor(run.value);
        size_t rank = MAX_INFERRED_POINT_MASSES + 1;
        for (; rank > 0 && statistics->longest_runs[rank - 1].count < length; rank--)
            if (rank <= MAX_INFERRED_POINT_MASSES)
                statistics->longest_runs[rank] = statistics->longest_runs[rank - 1];
        if (rank <= MAX_INFERRED_POINT_MASSES)
            statistics->longest_runs[rank] = run;
    }
}

static bool matches_any_pattern(const char *const *patterns, size_t count, const char *name,
                                int flags)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, flags) == 0)
            return true;
    return false;
}

/* Matches "id" only as a separate word or after a known stem, which excludes "centroid" and
 * "void". */
static bool has_identifier_name(const char *name)
{
    static const char *const CAMEL_CASE[] = {"*[a-z]I[dD]", "*[a-z]I[dD]s"};
    static const char *const ANY_CASE[] = {
        "?(*[!a-z])id?(s)",
        "id_*",
        "*@(halo|gal|galaxy|obj|object|sub|group|fof|tree|desc|prog|leaf|host|parent)id?(s)",
        "*@(source|part|particle|spec|target|tile|row|file|cluster|snap|root|cell|run)id?(s)",
        "@(p|up|u|uu|g|h)id?(s)",
        "*@(index|idx|grnr|_nr|idmostbound|firstsub)",
        "@(groupnum|unnamed)*",
    };
    return matches_any_pattern(CAMEL_CASE, ARRAY_SIZE(CAMEL_CASE), name, 0) ||
           matches_any_pattern(ANY_CASE, ARRAY_SIZE(ANY_CASE), name, FNM_CASEFOLD | FNM_EXTMATCH);
}

static bool is_identifier(const column_t *column, const value_statistics_t *statistics)
{
    if (!statistics->is_integer || statistics->distinct_count <= MAX_INFERRED_CATEGORIES)
        return false;
    if (has_identifier_name(column->name))
        return true;
    double largest = statistics->values[statistics->count - 1];
    if (column->type == COLUMN_INTEGER && largest > 0x1p56)
        return true;
    /* Measurements with this density would contain duplicates. */
    return statistics->count >= MIN_IDENTIFIER_ROWS &&
           statistics->distinct_count == statistics->count &&
           largest - statistics->values[0] < pow((double)statistics->count, 2) / 20;
}

/* Returns the number of leading rows that hold sentinels for "none", such as 0, -1 or -99. More
 * than two distinct non-positive values are not sentinels. */
static size_t count_sentinels(const value_statistics_t *statistics, bool is_count)
{
    size_t distinct_count = 0;
    size_t first = 0;
    for (; first < statistics->count && statistics->values[first] <= 0 && distinct_count <= 2;
         distinct_count++) {
        double value = statistics->values[first];
        size_t length = get_run_length(statistics, first);
        if (value == 0 && is_count)
            break;
        if (value != floor(value) && length < MIN_REPEAT_COUNT)
            return 0;
        first += length;
    }
    return distinct_count <= 2 ? first : 0;
}

static bool may_be_fill_value(const spn_column_settings_t *settings, double value)
{
    bool is_allowed = !settings->has_point_masses && !settings->is_portable &&
                      settings->kind != SPN_KIND_CATEGORY;
    for (size_t i = 0; i < settings->point_mass_count; i++)
        is_allowed |= (float)settings->point_masses[i] == (float)value;
    return is_allowed;
}

/* Moves the finite fill values from both ends of `statistics->values` to `statistics->fills`. A
 * single such row would distort the scale. */
static void remove_fill_values(value_statistics_t *statistics,
                               const spn_column_settings_t *settings, spn_variable_t *variable)
{
    bool is_upper = false;
    for (size_t miss_count = 0;
         miss_count < 2 && statistics->count && statistics->fill_count < MAX_FILL_VALUES;
         is_upper = !is_upper) {
        size_t length = spn_count_fill_run(statistics->values, statistics->count, is_upper);
        double value = statistics->values[is_upper ? statistics->count - 1 : 0];
        bool is_fill = length > 0 && may_be_fill_value(settings, value);
        miss_count = is_fill ? 0 : miss_count + 1;
        if (!is_fill)
            continue;
        *(is_upper ? &variable->upper_fill : &variable->lower_fill) = value;
        statistics->fills[statistics->fill_count++] = value;
        statistics->values += is_upper ? 0 : length;
        statistics->count -= length;
    }
}

/* Returns whether the unit or the name of `variable` says that its values are logarithms. */
static bool is_declared_logarithm(const spn_variable_t *variable,
                                  const value_statistics_t *statistics)
{
    static const char *const NAMES[] = {"?(*[!a-z])@(log|lg)*", "?(*[!a-z])@(ln|dex|mag)?([!a-z]*)",
                                        "*log10*", "*log?([!a-z]*)"};
    return unit_is_logarithmic(variable->unit) ||
           (fmax(-statistics->values[0], statistics->values[statistics->count - 1]) <
                MAX_LOGARITHM &&
            matches_any_pattern(NAMES, ARRAY_SIZE(NAMES), variable->name,
                                FNM_CASEFOLD | FNM_EXTMATCH));
}

/* Writes the point masses to `levels` and returns their count. A point mass is much more frequent
 * than the other repeated values. This excludes masses that are multiples of a particle mass, which
 * repeat with similar frequencies. */
static size_t find_point_masses(const value_statistics_t *statistics, bool is_count, double *levels)
{
    size_t count = 0;
    size_t sentinel_count = count_sentinels(statistics, is_count);
    for (size_t first = 0; first < sentinel_count; first += get_run_length(statistics, first))
        levels[count++] = statistics->values[first];
    size_t baseline_count = MAX(statistics->longest_runs[MAX_INFERRED_POINT_MASSES].count, 1);
    for (size_t i = 0; i < MAX_INFERRED_POINT_MASSES; i++) {
        value_run_t run = statistics->longest_runs[i];
        bool is_sentinel =
            sentinel_count > 0 && run.value <= statistics->values[sentinel_count - 1];
        bool exceeds_baseline =
            run.count >= 10 * baseline_count && run.count >= statistics->count / 2000;
        bool is_dominant =
            run.count >= MIN_REPEAT_COUNT * baseline_count && run.count >= statistics->count / 5;
        if (!is_count && !is_sentinel && (exceeds_baseline || is_dominant))
            levels[count++] = run.value;
    }

    return count;
}

/* Appends the fill values to `levels`, sorts them, and merges those that spn_find_level treats as
 * equal. */
static void set_levels(spn_variable_t *variable, const value_statistics_t *statistics,
                       double *levels, size_t count)
{
    double scratch[SPN_MAX_LEVELS];
    memcpy(levels + count, statistics->fills, statistics->fill_count * sizeof *levels);
    count += statistics->fill_count;
    radix_sort_doubles(levels, scratch, count);
    variable->levels = levels;
    variable->level_count = 0;
    for (size_t i = 0; i < count; i++)
        if (spn_find_level(variable, levels[i]) < 0)
            levels[variable->level_count++] = levels[i];
}

static bool set_categorical(const value_statistics_t *statistics, spn_variable_t *variable,
                            arena_t *arena, error_info_t *error)
{
    if (statistics->distinct_count + statistics->fill_count > SPN_MAX_LEVELS)
        return fail_invalid_input(
            error, "column \"%s\" has %zu distinct values; the limit for a category is %d",
            variable->name, statistics->distinct_count, (int)SPN_MAX_LEVELS);
    double *levels =
        ARENA_NEW_ARRAY(arena, double, statistics->distinct_count + statistics->fill_count);
    if (!levels)
        return fail_no_memory(error);
    for (size_t first = 0, i = 0; first < statistics->count;
         first += get_run_length(statistics, first))
        levels[i++] = statistics->values[first];
    bool is_boolean = statistics->distinct_count == 2 && levels[1] <= 1 && statistics->is_integer;
    set_levels(variable, statistics, levels, statistics->distinct_count);
    variable->scale = SPN_SCALE_NONE;
    variable->is_ordered = variable->level_count > 1 + statistics->fill_count && !is_boolean;
    return true;
}

/* Copies the values that are not levels of `variable` to `destination`, and returns their count. */
static size_t copy_continuous_values(const value_statistics_t *statistics,
                                     const spn_variable_t *variable, double *destination)
{
    size_t count = 0;
    for (size_t i = 0; i < statistics->count; i++)
        if (variable->level_count == 0 || spn_find_level(variable, statistics->values[i]) < 0)
            destination[count++] = statistics->values[i];
    return count;
}

static bool is_count_data(const value_statistics_t *statistics)
{
    size_t first = 0;
    while (first + 1 < statistics->count && statistics->values[first] <= 0)
        first++;
    return statistics->is_integer && statistics->values[0] > -1e9 &&
           fabs(statistics->values[(first + statistics->count) / 2]) < MAX_COUNT_MEDIAN;
}

static bool infer_numeric_variable(const value_statistics_t *statistics,
                                   const spn_column_settings_t *settings, double *scratch,
                                   spn_variable_t *variable, arena_t *arena, error_info_t *error)
{
    for (size_t i = 0; i < SPN_PERCENTILE_COUNT; i++)
        variable->percentiles[i] =
            statistics->values[i * (statistics->count - 1) / (SPN_PERCENTILE_COUNT - 1)];
    variable->valid_min = isnan(settings->valid_min) ? statistics->values[0] : settings->valid_min;
    variable->valid_max = isnan(settings->valid_max) ? statistics->values[statistics->count - 1]
                                                     : settings->valid_max;
    /* Limits repeat, and rounded measurements are not counts. */
    bool is_measurement = spn_is_measurement(settings);
    bool has_few_levels =
        !is_measurement && (statistics->distinct_count <= 2 ||
                            (statistics->distinct_count <= MAX_INFERRED_CATEGORIES &&
                             statistics->min_run_length >= MIN_REPEAT_COUNT));
    if (settings->kind == SPN_KIND_CATEGORY ||
        (settings->kind == SPN_KIND_AUTO && has_few_levels)) {
        bool succeeded = set_categorical(statistics, variable, arena, error);
        variable->is_ordered &= settings->kind == SPN_KIND_AUTO;
        return succeeded;
    }
    if (settings->kind == SPN_KIND_COUNT && !statistics->is_integer)
        return fail_invalid_input(error,
                                  "column \"%s\" has kind \"count\", but holds non-integer values",
                                  variable->name);
    bool is_count = settings->kind == SPN_KIND_COUNT ||
                    (settings->kind == SPN_KIND_AUTO && !settings->is_portable && !is_measurement &&
                     is_count_data(statistics));

    double *levels = ARENA_NEW_ARRAY(arena, double,
                                     settings->point_mass_count + MAX_INFERRED_POINT_MASSES + 2 +
                                         MAX_FILL_VALUES);
    if (!levels)
        return fail_no_memory(error);
    for (size_t i = 0; i < settings->point_mass_count; i++)
        levels[i] = settings->point_masses[i];
    set_levels(variable, statistics, levels,
               settings->has_point_masses || settings->is_portable || is_measurement
                   ? settings->point_mass_count
                   : find_point_masses(statistics, is_count, levels));
    size_t count = copy_continuous_values(statistics, variable, scratch);
    if (count == 0 || scratch[count - 1] - scratch[0] <= 1e-14 * fabs(scratch[0]))
        return set_categorical(statistics, variable, arena, error);
    variable->is_integer = is_count;
    return spn_fit_transform(variable, scratch, count, settings,
                             !is_count && is_declared_logarithm(variable, statistics), error);
}

/* Fills `statistics` from the numeric `column`. Its `values` must hold 2 * `row_count` elements. */
static void collect_statistics(value_statistics_t *statistics, const column_t *column,
                               size_t row_count, const spn_column_settings_t *settings,
                               spn_variable_t *variable)
{
    bool has_infinity[2] = {};
    for (size_t row = 0; row < row_count; row++) {
        double value = column_get_number(column, row) + 0.0; /* converts -0 to +0 */
        if (isfinite(value))
            statistics->values[statistics->count++] = value;
        else if (isinf(value) && !settings->is_portable)
            has_infinity[value > 0] = true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(has_infinity); i++)
        if (has_infinity[i])
            statistics->fills[statistics->fill_count++] = i ? INFINITY : -INFINITY;
    radix_sort_doubles(statistics->values, statistics->values + row_count, statistics->count);
    remove_fill_values(statistics, settings, variable);
    variable->continuous_min = snap_rounded_zeros(statistics);
    compute_run_statistics(statistics);
}

bool spn_infer_variable(const column_t *column, size_t row_count,
                        const spn_column_settings_t *settings, bool is_requested,
                        spn_variable_t *variable, const char **exclusion_reason, arena_t *arena,
                        error_info_t *error)
{
    *exclusion_reason = nullptr;
    *variable = spn_make_real_variable(arena_strdup(arena, column->name));
    variable->unit = arena_strdup(arena, settings->unit ? settings->unit : column->unit);
    variable->type = column->type;
    if (column->type == COLUMN_TEXT) {
        if (settings->kind != SPN_KIND_AUTO && settings->kind != SPN_KIND_CATEGORY)
            return fail_invalid_input(
                error, "column \"%s\" has type text, so its kind must be \"category\"",
                column->name);
        return infer_text_categories(column, row_count, is_requested, variable, exclusion_reason,
                                     arena) ||
               fail_no_memory(error);
    }

    double *buffer = malloc((2 * row_count + 1) * sizeof *buffer);
    if (!buffer || arena->failed) {
        free(buffer);
        return fail_no_memory(error);
    }
    value_statistics_t statistics = {.values = buffer};
    collect_statistics(&statistics, column, row_count, settings, variable);
    if (statistics.count == 0)
        *exclusion_reason = "is empty";
    else if (!is_requested && is_identifier(column, &statistics))
        *exclusion_reason = "looks like an identifier";
    bool succeeded =
        *exclusion_reason ||
        infer_numeric_variable(&statistics, settings, buffer + row_count, variable, arena, error);
    if (variable->scale != SPN_SCALE_NONE && !variable->is_integer)
        variable->type = COLUMN_REAL;
    free(buffer);
    return succeeded;
}

void spn_binarize_variable(const column_t *column, size_t row_count, spn_variable_t *variable)
{
    static const double BITS[] = {0, 1};
    double total = 0;
    double count = 0;
    for (size_t row = 0; row < row_count; row++) {
        double value = column_get_number(column, row);
        total += isfinite(value) ? value : 0;
        count += isfinite(value);
    }
    *variable = spn_make_real_variable(variable->name);
    variable->binary_threshold = total / count;
    variable->type = COLUMN_INTEGER;
    variable->scale = SPN_SCALE_NONE;
    variable->levels = BITS;
    variable->level_count = ARRAY_SIZE(BITS);
}
