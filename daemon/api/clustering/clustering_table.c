#include "api/clustering/clustering_table.h"

typedef enum {
    BIN_LOW,
    BIN_HIGH,
    BIN_ELL,
    BIN_MU_LOW,
    BIN_MU_HIGH,
    BIN_WAVENUMBER,
    BIN_VALUE,
    BIN_ERROR,
    BIN_PAIRS,
    BIN_MODES,
    BIN_FIELD_COUNT,
} bin_field_t;

static bool has_field(clustering_statistic_t statistic, bin_field_t field)
{
    const bool is_power = statistic == STATISTIC_POWER;
    switch (field) {
    case BIN_ELL:
        return is_power || statistic == STATISTIC_XI_MULTIPOLES;
    case BIN_MU_LOW:
    case BIN_MU_HIGH:
        return statistic == STATISTIC_XI_S_MU;
    case BIN_WAVENUMBER:
    case BIN_MODES:
        return is_power;
    case BIN_PAIRS:
        return !is_power;
    default:
        return true;
    }
}

static table_t *create_table(clustering_statistic_t statistic, size_t row_count,
                             error_info_t *error)
{
    const bool is_power = statistic == STATISTIC_POWER;
    const char *edge_unit = is_power ? "h/Mpc" : "Mpc/h";
    const char *value_unit = is_power ? "(Mpc/h)^3" : statistic == STATISTIC_WP ? "Mpc/h" : "";
    const column_t columns[BIN_FIELD_COUNT] = {
        {"low", edge_unit, .description = "lower edge of the bin"},
        {"high", edge_unit, .description = "upper edge of the bin"},
        {"ell", .description = "order of the multipole", .type = COLUMN_INTEGER},
        {"mu_low", .description = "lower edge of the bin in the cosine to the line of sight"},
        {"mu_high", .description = "upper edge of the bin in the cosine to the line of sight"},
        {"k", edge_unit, .description = "mean wavenumber of the modes"},
        {"value", value_unit, .description = CLUSTERING_STATISTIC_NAMES[statistic]},
        {"error", value_unit, .description = is_power ? "Gaussian error" : "jackknife error"},
        {"pairs", .description = "distinct pairs in the data", .type = COLUMN_INTEGER},
        {"modes", .description = "Fourier modes", .type = COLUMN_INTEGER},
    };
    table_t *table = table_create(error);
    bool ok = table &&
              table_set_metadata(table, "statistic", CLUSTERING_STATISTIC_NAMES[statistic], error);
    for (bin_field_t field = 0; ok && field < BIN_FIELD_COUNT; field++)
        ok = !has_field(statistic, field) || table_add_column(table, &columns[field], error);
    if (ok && table_resize_rows(table, row_count, error))
        return table;
    table_destroy(table);
    return nullptr;
}

static void set_row(table_t *table, clustering_statistic_t statistic, size_t row,
                    const double values[BIN_FIELD_COUNT])
{
    column_t *column = table->columns;
    for (bin_field_t field = 0; field < BIN_FIELD_COUNT; field++) {
        if (!has_field(statistic, field))
            continue;
        if (column->type == COLUMN_INTEGER)
            column->integers[row] = (int64_t)values[field];
        else
            column->reals[row] = values[field];
        column++;
    }
}

/* `part` is the index of the multipole, or of the bin in mu. */
static correlation_estimate_t estimate_row(clustering_statistic_t statistic,
                                           const correlation_t *correlation, size_t radial,
                                           size_t part)
{
    const pair_bins_t *bins = &correlation->bins;
    const size_t first_bin = radial * bins->los_count;
    double coefficients[MAX_LOS_BINS] = {1};
    if (statistic == STATISTIC_XI_S_MU)
        return correlation_combine_bins(correlation, first_bin + part, coefficients, 1);
    if (statistic == STATISTIC_XI_MULTIPOLES)
        correlation_get_multipole_coefficients(2 * (int)part, bins->los_count, coefficients);
    for (size_t i = 0; statistic == STATISTIC_WP && i < bins->los_count; i++)
        coefficients[i] = 2 * bins->pi_max / (double)bins->los_count;
    return correlation_combine_bins(correlation, first_bin, coefficients, bins->los_count);
}

table_t *clustering_tabulate_correlation(const clustering_request_t *request,
                                         const correlation_t *correlation, error_info_t *error)
{
    const clustering_statistic_t statistic = request->statistic;
    const pair_bins_t *bins = &request->bins;
    const size_t part_count = statistic == STATISTIC_XI_MULTIPOLES ? POWER_MULTIPOLE_COUNT
                              : statistic == STATISTIC_XI_S_MU     ? bins->los_count
                                                                   : 1;
    table_t *table = create_table(statistic, part_count * bins->radial_count, error);
    for (size_t row = 0; table && row < table->row_count; row++) {
        const size_t part = row / bins->radial_count;
        const size_t radial = row % bins->radial_count;
        const correlation_estimate_t estimate = estimate_row(statistic, correlation, radial, part);
        set_row(table, statistic, row,
                (double[BIN_FIELD_COUNT]){[BIN_LOW] = bins->edges[radial],
                                          [BIN_HIGH] = bins->edges[radial + 1],
                                          [BIN_ELL] = 2 * (double)part,
                                          [BIN_MU_LOW] = (double)part / (double)part_count,
                                          [BIN_MU_HIGH] = (double)(part + 1) / (double)part_count,
                                          [BIN_VALUE] = estimate.value,
                                          [BIN_ERROR] = estimate.error,
                                          [BIN_PAIRS] = (double)estimate.pair_count});
    }
    return table;
}

table_t *clustering_tabulate_power(const clustering_request_t *request,
                                   const power_multipoles_t *power, error_info_t *error)
{
    const pair_bins_t *bins = &request->bins;
    table_t *table =
        create_table(STATISTIC_POWER, POWER_MULTIPOLE_COUNT * bins->radial_count, error);
    for (size_t row = 0; table && row < table->row_count; row++) {
        const size_t part = row / bins->radial_count;
        const size_t radial = row % bins->radial_count;
        const power_band_t *band = &power->bands[radial];
        set_row(table, STATISTIC_POWER, row,
                (double[BIN_FIELD_COUNT]){[BIN_LOW] = bins->edges[radial],
                                          [BIN_HIGH] = bins->edges[radial + 1],
                                          [BIN_ELL] = 2 * (double)part,
                                          [BIN_WAVENUMBER] = band->mean_wavenumber,
                                          [BIN_VALUE] = band->values[part],
                                          [BIN_ERROR] = band->errors[part],
                                          [BIN_MODES] = band->mode_count});
    }
    return table;
}
