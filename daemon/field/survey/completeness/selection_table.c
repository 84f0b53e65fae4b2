#include "field/survey/completeness/selection_table.h"

#include "field/column_names.h"
#include "table/units/conversion.h"

#include <gsl/gsl_cdf.h>
#include <stdlib.h>

/* A selection is rejected if the tracers' χ² is this improbable and they differ by this rms. */
constexpr double MIN_PROBABILITY = 1e-6;
constexpr double MAX_RMS = 0.2;

/* It is taken for counts per redshift if that lowers χ² by this much, or at all if its name
 * says so. */
constexpr double MIN_CHI_SQUARE_GAIN = 12;

/* The redshift of a row is the mean of `low` and `high`, which may be the same column. */
typedef struct {
    const column_t *low, *high, *density;
} selection_columns_t;

/* Returns whether the columns `index` and `index + 1` are the limits of consecutive bins. */
static bool has_bin_limits(const table_t *table, size_t index)
{
    if (index + 2 >= table->column_count || table->columns[index].type == COLUMN_TEXT ||
        table->columns[index + 1].type == COLUMN_TEXT)
        return false;
    for (size_t row = 1; row < table->row_count; row++) {
        double low = column_get_number(&table->columns[index], row);
        double width = low - column_get_number(&table->columns[index], row - 1);
        if (!(fabs(column_get_number(&table->columns[index + 1], row - 1) - low) < 0.1 * width))
            return false;
    }
    return true;
}

/* `table` must have at least two columns. */
static selection_columns_t find_columns(const table_t *table)
{
    const column_t *columns = table->columns;
    selection_columns_t found = {columns, columns, columns + 1};
    for (size_t i = 0; i < 2; i++)
        if (has_bin_limits(table, i))
            found = (selection_columns_t){columns + i, columns + i + 1, columns + i + 2};
    const column_t *density = column_find_by_pattern(table, "n?(_)bar*|n?(_)z|n[(]z[)]|*dens*");
    const column_t *redshift =
        column_find_by_pattern(table, "z?(_)?(mid|cen|centre|center)|redshift|cz");
    found.density = density ? density : found.density;
    if (redshift && density)
        found.low = found.high = redshift;
    return found;
}

static bool read_rows(const table_t *table, double redshift_unit, double *redshifts,
                      double *densities, error_info_t *error)
{
    selection_columns_t columns = find_columns(table);
    const column_t *used[] = {columns.low, columns.density};
    for (size_t i = 0; i < ARRAY_SIZE(used); i++)
        if (used[i]->type == COLUMN_TEXT)
            return fail_invalid_input(error,
                                      "the table must have two numeric columns, redshift and "
                                      "density, but column \"%s\" is text",
                                      used[i]->name);
    unit_conversion_t conversion = UNIT_IDENTITY;
    if (unit_is_valid(columns.low->unit) && *columns.low->unit) {
        if (!unit_find_conversion(columns.low->unit, "km/s", (unit_context_t){}, &conversion,
                                  error))
            return false;
        redshift_unit = 1 / SPEED_OF_LIGHT;
    }
    for (size_t row = 0; row < table->row_count; row++) {
        double value =
            (column_get_number(columns.low, row) + column_get_number(columns.high, row)) / 2;
        redshifts[row] = redshift_unit * unit_convert_value(&conversion, value);
        densities[row] = column_get_number(columns.density, row);
        if (!isfinite(value) || (row > 0 && redshifts[row] <= redshifts[row - 1]))
            return fail_invalid_input(
                error, "the redshifts must be finite and strictly increasing, but row %zu has %g",
                row + 1, value);
        if (!(densities[row] >= 0 && isfinite(densities[row])))
            return fail_invalid_input(
                error, "the density must be finite and non-negative, but row %zu has %g", row + 1,
                densities[row]);
    }
    return true;
}

/* The table may start or end up to one of its own intervals within the distance limits. */
static bool resample_rows(radial_selection_t *selection, const double *redshifts,
                          const double *densities, size_t row_count, const cosmology_t *cosmology,
                          error_info_t *error)
{
    constexpr double NEGLIGIBLE_REDSHIFT = 0.005;
    double first = redshifts[0], last = redshifts[row_count - 1];
    double min_redshift = cosmology_compute_redshift(cosmology, selection->min_distance);
    double max_redshift = cosmology_compute_redshift(cosmology, selection->max_distance);
    if (max_redshift - last > last - redshifts[row_count - 2] ||
        first - min_redshift > fmax(redshifts[1] - first, NEGLIGIBLE_REDSHIFT))
        return fail_invalid_field(
            error, "redshift_range",
            "the table covers z = %g to %g, but the tracers extend from %g to "
            "%g; extend the table, or set redshift_range",
            first, last, min_redshift, max_redshift);
    double density[SELECTION_NODE_COUNT], total = 0;
    double step = (selection->max_distance - selection->min_distance) / (SELECTION_NODE_COUNT - 1);
    for (size_t node = 0; node < SELECTION_NODE_COUNT; node++) {
        double redshift =
            cosmology_compute_redshift(cosmology, selection->min_distance + step * (double)node);
        density[node] = interpolate_sorted_table(redshifts, densities, row_count, redshift);
        total += density[node];
    }
    if (total == 0)
        return fail_invalid_input(
            error, "the density is zero over the redshift range of the tracers, %g to %g",
            min_redshift, max_redshift);
    selection->free_parameter_count = 1;
    radial_selection_set_density(selection, density);
    return true;
}

bool radial_selection_init_from_table(radial_selection_t *selection, const table_t *table,
                                      double redshift_unit, const cosmology_t *cosmology,
                                      error_info_t *error)
{
    size_t row_count = table->row_count;
    if (row_count < 2 || table->column_count < 2)
        return fail_invalid_input(error,
                                  "the table must have two numeric columns, redshift and density, "
                                  "and at least 2 rows; it has %zu columns and %zu rows",
                                  table->column_count, row_count);
    double *redshifts = calloc(row_count, 2 * sizeof *redshifts);
    if (!redshifts)
        return fail_no_memory(error);
    double *densities = redshifts + row_count;
    bool ok = read_rows(table, redshift_unit, redshifts, densities, error) &&
              resample_rows(selection, redshifts, densities, row_count, cosmology, error);
    free(redshifts);
    return ok;
}

bool radial_selection_validate(const radial_selection_t *selection, const table_t *table,
                               const radial_histogram_t *shells, error_info_t *error)
{
    selection_residual_t residual = radial_selection_compare(selection, 0, shells);
    const char *name = table ? find_columns(table).density->name : nullptr;
    if (name) {
        double gain =
            residual.chi_square - radial_selection_compare(selection, -2, shells).chi_square;
        if (gain > (column_name_matches(name, "dn?([/_])dz|count*|n?(_)@(gal|bin)*")
                        ? 0
                        : MIN_CHI_SQUARE_GAIN))
            return fail_invalid_input(
                error,
                "column \"%s\" matches the tracers' counts per redshift, dN/dz, "
                "but must be their comoving density; divide it by each "
                "bin's volume, or omit \"selection\"",
                name);
    }
    return residual.rms < MAX_RMS ||
           gsl_cdf_chisq_Q(residual.chi_square, (double)residual.shell_count) > MIN_PROBABILITY ||
           fail_invalid_input(
               error,
               "the density against distance differs from that of the tracers by a "
               "factor of %.2f rms, which cosmic variance cannot explain; %s",
               exp(residual.rms),
               name ? "check that the table belongs to this sample, or omit it"
                    : "randoms must follow the tracers' n(z), or have no redshift column");
}
