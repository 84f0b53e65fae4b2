#include "spn/learn/observed/measurements.h"

#include "common/macros.h"
#include "table/units/conversion.h"

#include <gsl/gsl_statistics_double.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* An additive error below this fraction of the value is linearised. */
static constexpr double MAX_LINEARIZED_ERROR = 0.01;
static constexpr double SUPPORT_RADIUS = 5.0; /* in standard deviations of the noise */

typedef struct {
    const spn_variable_t *variable;
    const spn_column_settings_t *settings;
    const table_t *table;
    const column_t *column;
    double *errors; /* by row; NaN if missing */
    double median_error;
} measured_column_t;

/* Sets the field of `error` to the setting `key` of the column, and returns false. */
static bool set_setting_field(const measured_column_t *measured, const char *key,
                              error_info_t *error)
{
    error_set_field(error, key);
    error_prefix_field(error, measured->variable->name);
    error_prefix_field(error, "column_settings");
    return false;
}

static const column_t *get_column(const table_t *table, const char *name)
{
    return name ? &table->columns[table_find_column(table, name)] : nullptr;
}

/* Returns the factor that converts `source`, a column of errors, to the unit of the values, or to
 * dex. */
static bool find_error_scale(measured_column_t *measured, const column_t *source, double *scale,
                             error_info_t *error)
{
    unit_conversion_t conversion = UNIT_IDENTITY;
    const char *unit = measured->variable->unit;
    /* An error is a difference, so that of a logarithm has no offset to convert. */
    bool is_difference_of_logs =
        unit_is_logarithmic(source->unit) &&
        (measured->settings->has_dex_errors || unit_is_logarithmic(unit) || !*unit);
    if (*unit && !is_difference_of_logs &&
        !unit_find_conversion(source->unit, measured->settings->has_dex_errors ? "dex" : unit,
                              unit_complete_context((unit_context_t){}, measured->table),
                              &conversion, error))
        return set_setting_field(measured, "error", error);
    *scale = (double)conversion.scale;
    return true;
}

static bool read_errors(measured_column_t *measured, arena_t *arena, error_info_t *error)
{
    size_t row_count = measured->table->row_count;
    const column_t *source = get_column(measured->table, measured->settings->error_column);
    double *present = ARENA_NEW_ARRAY(arena, double, row_count);
    measured->errors = ARENA_NEW_ARRAY(arena, double, row_count);
    double scale = 1;
    if (arena->failed)
        return fail_no_memory(error);
    if (source && !find_error_scale(measured, source, &scale, error))
        return false;
    size_t count = 0;
    for (size_t row = 0; source && row < row_count; row++) {
        double value = source->type == COLUMN_TEXT ? -1 : scale * column_get_number(source, row);
        double measurement = column_get_number(measured->column, row);
        bool is_used = !isnan(measurement) && !spn_is_fill_value(measured->variable, measurement);
        if (is_used && (value < 0 || isinf(value))) {
            error_set(error, ERROR_INVALID_INPUT,
                      "error column \"%s\" must hold finite numbers >= 0, but row %zu does not",
                      source->name, row + 1);
            return set_setting_field(measured, "error", error);
        }
        measured->errors[row] = is_used ? value : NAN;
        if (!isnan(measured->errors[row]))
            present[count++] = value;
    }
    measured->median_error = count ? gsl_stats_median(present, 1, count) : 0;
    return true;
}

/* Returns 1 or 0 for the flag in `row`, which is 0 if it is missing, or -1 if it is not a flag. */
static int parse_flag(const column_t *column, size_t row)
{
    static const char *const WORDS[] = {"false", "true", "f", "t", "no", "yes", "n",
                                        "y",     "0",    "1", "=", "<",  "",    ">"};
    if (!column || column_is_missing(column, row))
        return 0;
    if (column->type != COLUMN_TEXT) {
        double value = column_get_number(column, row);
        return value == 0 || value == 1 ? (int)value : -1;
    }
    for (size_t i = 0; i < ARRAY_SIZE(WORDS); i++)
        if (strcasecmp(column_get_text(column, row), WORDS[i]) == 0)
            return (int)(i % 2);
    return -1;
}

/* Returns the likelihood that the value plus an error of size `sd` lies in [low, high]. */
static spn_measurement_t encode_measurement(const measured_column_t *measured, double low,
                                            double high, double sd)
{
    const spn_variable_t *variable = measured->variable;
    double magnitude = fmin(fabs(low), fabs(high));
    double slope = 1; /* of the variable's scale with respect to the noisy quantity */
    if (measured->settings->has_dex_errors) {
        slope = variable->scale == SPN_SCALE_LOG ? M_LN10 : 1;
    } else if (variable->scale != SPN_SCALE_LINEAR && sd > 0) {
        slope = 1 / hypot(magnitude, variable->linear_width);
        bool is_in_domain = variable->scale != SPN_SCALE_LOG || high > 0;
        double upper = (is_in_domain ? high : 0) + SUPPORT_RADIUS * sd;
        if (!is_in_domain || sd * slope > MAX_LINEARIZED_ERROR)
            return (spn_measurement_t){SPN_MEASURED_VALUE,
                                       low,
                                       high,
                                       sd,
                                       spn_standardize_value(variable, low - SUPPORT_RADIUS * sd),
                                       spn_standardize_value(variable, upper)};
    }
    return (spn_measurement_t){.kind = low == high ? SPN_MEASURED_POINT : SPN_MEASURED_INTERVAL,
                               .low = spn_standardize_value(variable, low),
                               .high = spn_standardize_value(variable, high),
                               .sd = sd * slope / variable->sd};
}

/* Sets `*is_limit` from the flag column that the setting `key` names. */
static bool read_limit_flag(const measured_column_t *measured, const char *key,
                            const column_t *flags, size_t row, bool *is_limit, error_info_t *error)
{
    int flag = parse_flag(flags, row);
    *is_limit = flag == 1;
    if (flag < 0)
        error_set(error, ERROR_INVALID_INPUT,
                  "column \"%s\" must hold flags, such as 0 and 1 or false and true, but row %zu "
                  "does not",
                  flags->name, row + 1);
    else if (*is_limit && column_is_missing(measured->column, row))
        error_set(error, ERROR_INVALID_INPUT,
                  "row %zu is flagged by \"%s\", so \"%s\" must hold its limit, but is empty",
                  row + 1, flags->name, measured->variable->name);
    else
        return true;
    return set_setting_field(measured, key, error);
}

/* Sets `*cell`, and increments `*imputed_count` if the row takes the median error. */
static bool read_cell(const measured_column_t *measured, const column_t *const flags[2], size_t row,
                      spn_measurement_t *cell, size_t *imputed_count, error_info_t *error)
{
    const spn_variable_t *variable = measured->variable;
    double value = column_get_number(measured->column, row);
    bool is_upper = false;
    bool is_lower = false;
    if (!read_limit_flag(measured, "upper_limit", flags[0], row, &is_upper, error) ||
        !read_limit_flag(measured, "lower_limit", flags[1], row, &is_lower, error))
        return false;
    *cell = (spn_measurement_t){};
    if (isnan(value) || (variable->level_count && spn_find_level(variable, value) >= 0))
        return true;
    double tolerance = 1e-6 * fabs(value);
    if (!is_upper && !is_lower &&
        (value + tolerance < variable->selection_min ||
         value - tolerance > variable->selection_max))
        return fail_invalid_field(error, "selection",
                                  "row %zu has %s = %g, outside the \"selection\" [%g, %g] that "
                                  "all rows must have passed; remove such rows with \"filter\"",
                                  row + 1, variable->name, value, variable->selection_min,
                                  variable->selection_max);
    double sd = measured->errors[row];
    if (isnan(sd)) {
        sd = is_upper || is_lower ? 0 : measured->median_error;
        *imputed_count += !is_upper && !is_lower;
    }
    *cell =
        encode_measurement(measured, is_upper ? -INFINITY : value, is_lower ? INFINITY : value, sd);
    if (cell->high > -INFINITY)
        return true;
    error_set(
        error, ERROR_INVALID_INPUT,
        "row %zu of the logarithmic column \"%s\" holds %g; expected a positive value or limit",
        row + 1, variable->name, value);
    return set_setting_field(measured, "kind", error);
}

static bool read_measured_column(measured_column_t *measured, spn_measurements_t *measurements,
                                 size_t latent, arena_t *arena,
                                 const execution_context_t *execution, error_info_t *error)
{
    const spn_variable_t *variable = measured->variable;
    const column_t *flags[] = {get_column(measured->table, measured->settings->upper_limit_column),
                               get_column(measured->table, measured->settings->lower_limit_column)};
    bool has_selection = isfinite(variable->selection_min) || isfinite(variable->selection_max);
    size_t imputed_count = 0;
    if (!read_errors(measured, arena, error))
        return false;
    for (size_t row = 0; row < measured->table->row_count; row++) {
        size_t index = row * measurements->latent_count + latent;
        if (!read_cell(measured, flags, row, &measurements->cells[index], &imputed_count, error))
            return false;
        if (has_selection)
            measurements->selections[index] = encode_measurement(
                measured, variable->selection_min, variable->selection_max,
                isnan(measured->errors[row]) ? measured->median_error : measured->errors[row]);
    }
    if (imputed_count)
        execution_warn(
            execution, "errors_missing",
            "%zu values of \"%s\" have no error in \"%s\", and take the median error, %g",
            imputed_count, variable->name, measured->settings->error_column,
            measured->median_error);
    return true;
}

static void read_exact_column(spn_measurements_t *measurements, size_t latent)
{
    const spn_encoded_column_t *column =
        &measurements->encoded->columns[measurements->variables[latent]];
    for (size_t row = 0; row < measurements->encoded->row_count; row++) {
        double high = column->high ? column->high[row] : NAN;
        if (!isnan(column->low[row]))
            measurements->cells[row * measurements->latent_count + latent] = (spn_measurement_t){
                .kind = isnan(high) ? SPN_MEASURED_POINT : SPN_MEASURED_INTERVAL,
                .low = column->low[row],
                .high = high};
    }
}

static bool list_latents(spn_measurements_t *measurements, const spn_column_settings_t *settings,
                         bool *has_selection, error_info_t *error)
{
    for (size_t i = 0; i < measurements->encoded->variable_count; i++) {
        const spn_variable_t *variable = &measurements->encoded->variables[i];
        if (spn_is_measurement(&settings[i]) &&
            (variable->scale == SPN_SCALE_NONE || variable->is_integer ||
             spn_has_asymptotes(variable)))
            return fail_invalid_field(
                error, "column_settings",
                "column \"%s\" has errors, limits or a selection, so it must be of kind \"real\" "
                "or \"log\" with no \"bounds\"; its kind is \"%s\"",
                variable->name, spn_get_variable_kind_name(variable));
        if (variable->scale == SPN_SCALE_NONE)
            continue;
        if (measurements->latent_count == SPN_MAX_LEAF_LATENTS)
            return fail_invalid_field(error, "columns",
                                      "a model of observed data may have at most %d continuous "
                                      "columns; select them with \"columns\"",
                                      SPN_MAX_LEAF_LATENTS);
        measurements->variables[measurements->latent_count++] = i;
        *has_selection |= isfinite(variable->selection_min) || isfinite(variable->selection_max);
    }
    return true;
}

bool spn_read_measurements(spn_measurements_t *measurements, const spn_encoded_table_t *encoded,
                           const table_t *table, const spn_column_settings_t *settings,
                           arena_t *arena, const execution_context_t *execution,
                           error_info_t *error)
{
    *measurements = (spn_measurements_t){.encoded = encoded};
    bool has_selection = false;
    if (!list_latents(measurements, settings, &has_selection, error))
        return false;
    size_t cell_count = encoded->row_count * measurements->latent_count;
    measurements->cells = ARENA_NEW_ARRAY(arena, spn_measurement_t, cell_count);
    if (has_selection)
        measurements->selections = ARENA_NEW_ARRAY(arena, spn_measurement_t, cell_count);
    if (arena->failed)
        return fail_no_memory(error);
    for (size_t latent = 0; latent < measurements->latent_count; latent++) {
        size_t index = measurements->variables[latent];
        measured_column_t measured = {.variable = &encoded->variables[index],
                                      .settings = &settings[index],
                                      .table = table,
                                      .column = get_column(table, settings[index].name)};
        if (!spn_is_measurement(&settings[index]))
            read_exact_column(measurements, latent);
        else if (!read_measured_column(&measured, measurements, latent, arena, execution, error))
            return false;
    }
    return true;
}
