#include "api/chains/setup/coverage.h"

#include "api/response.h"
#include "common/macros.h"
#include "table/format.h"

#include <stdio.h>

static bool require_sample(const survey_t *survey, size_t sample_index, error_info_t *error)
{
    return sample_index < survey->sample_count ||
           fail_invalid_field(
               error, "population",
               "\"population\" is %zu, but the chain has %zu samples of tracers, indexed from 0",
               sample_index, survey->sample_count);
}

static bool scan_completeness(const void *array, slab_visitor_fn visitor, void *context,
                              error_info_t *error)
{
    const chain_completeness_t *source = array;
    chain_setup_t setup = {};
    bool ok = chain_setup_load(&setup, source->chain, error) &&
              require_sample(setup.survey, source->sample_index, error);
    size_t plane_length = ok ? mesh_get_plane_cell_count(&setup.survey->mesh) : 0;
    float *ones = ok ? ARENA_NEW_ARRAY(&setup.arena, float, plane_length) : nullptr;
    ok = ok && (ones || fail_no_memory(error));
    for (size_t i = 0; ok && i < plane_length; i++)
        ones[i] = 1;
    for (size_t x = 0; ok && x < setup.survey->mesh.shape[0]; x++) {
        const float *values = setup.survey->samples[source->sample_index].completeness;
        ok = visitor(
            context,
            (slab_t){x * plane_length, plane_length, values ? values + x * plane_length : ones},
            error);
    }
    chain_setup_release(&setup);
    return ok;
}

slab_reader_t chain_get_completeness_slabs(const chain_completeness_t *completeness)
{
    return (slab_reader_t){scan_completeness, completeness};
}

static bool add_columns(table_t *table, const column_t *columns, size_t column_count,
                        size_t row_count, error_info_t *error)
{
    for (size_t i = 0; i < column_count; i++)
        if (!table_add_column(table, &columns[i], error))
            return false;
    return table_resize_rows(table, row_count, error);
}

static bool tabulate_footprint(table_t *table, const chain_setup_t * /*setup*/,
                               const tracer_sample_t *sample, error_info_t *error)
{
    static const column_t COLUMNS[] = {
        {.name = "completeness"}, {"ra", .unit = "deg"}, {"dec", .unit = "deg"}};
    static const char *const SYSTEM_LETTERS[] = {"C", "G", "E", nullptr};
    const angular_mask_t *mask = &sample->footprint;
    if (!mask->values)
        return fail_with_code(error, ERROR_NOT_FOUND,
                              "the chain was made by a release that stored no footprint; see its "
                              "fields/completeness");
    char nside[24];
    snprintf(nside, sizeof nside, "%ld", mask->nside);
    if (!add_columns(table, COLUMNS, ARRAY_SIZE(COLUMNS), mask->value_count, error) ||
        !table_set_metadata(table, TABLE_METADATA_NSIDE, nside, error) ||
        !table_set_metadata(table, TABLE_METADATA_ORDERING, mask->is_nested ? "NESTED" : "RING",
                            error))
        return false;
    for (size_t pixel = 0; pixel < mask->value_count; pixel++) {
        double direction[3];
        angular_mask_get_direction(mask, pixel, direction);
        table->columns[0].reals[pixel] = mask->values[pixel];
        table->columns[1].reals[pixel] =
            fmod(atan2(direction[1], direction[0]) * 180 / M_PI + 360, 360);
        table->columns[2].reals[pixel] =
            atan2(direction[2], hypot(direction[0], direction[1])) * 180 / M_PI;
    }
    return !SYSTEM_LETTERS[mask->system] || table_set_metadata(table, TABLE_METADATA_COORDINATES,
                                                               SYSTEM_LETTERS[mask->system], error);
}

static bool tabulate_selection(table_t *table, const chain_setup_t *setup,
                               const tracer_sample_t *sample, error_info_t *error)
{
    static const column_t COLUMNS[] = {{.name = "redshift"},
                                       {.name = "selection"},
                                       {"distance", .unit = "Mpc/h"},
                                       {.name = "tracers"}};
    const radial_histogram_t *shells = &sample->shells;
    size_t row_count = shells->shell_count ? shells->shell_count : SELECTION_MAX_SHELLS;
    if (!add_columns(table, COLUMNS, ARRAY_SIZE(COLUMNS), row_count, error))
        return false;
    double total_count = 0, total_expected = 0;
    for (size_t row = 0; row < row_count; row++) {
        double distance = radial_selection_get_shell_distance(&sample->selection, row, row_count);
        table->columns[0].reals[row] = cosmology_compute_redshift(&setup->cosmology, distance);
        table->columns[1].reals[row] = radial_selection_evaluate(&sample->selection, distance);
        table->columns[2].reals[row] = distance;
        total_count += shells->tracer_counts[row];
        total_expected += shells->volumes[row] * table->columns[1].reals[row];
    }
    for (size_t row = 0; row < row_count; row++)
        table->columns[3].reals[row] =
            shells->shell_count
                ? shells->tracer_counts[row] / shells->volumes[row] * total_expected / total_count
                : NAN;
    return true;
}

typedef bool (*coverage_tabulator_fn)(table_t *table, const chain_setup_t *setup,
                                      const tracer_sample_t *sample, error_info_t *error);

static bool send_coverage(request_context_t *context, coverage_tabulator_fn tabulate,
                          const char *name, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    size_t index = (size_t)json_read_integer(&query, "population", 0, 0, SURVEY_MAX_SAMPLES - 1);
    chain_setup_t setup = {};
    bool ok = json_reader_finish(&query, error) &&
              chain_setup_load(&setup, context->resource, error) &&
              require_sample(setup.survey, index, error) &&
              (setup.survey->is_bounded ||
               fail_with_code(error, ERROR_NOT_FOUND, "a periodic box has no %s", name)) &&
              chain_setup_load_coverage(&setup, context->resource, error);
    table_t *table = ok ? table_create(error) : nullptr;
    ok = table && tabulate(table, &setup, &setup.survey->samples[index], error);
    chain_setup_release(&setup);
    if (ok)
        return api_send_table(context, batch_reader_from_table(table, error), name, error);
    table_destroy(table);
    return false;
}

bool chain_handle_footprint(request_context_t *context, error_info_t *error)
{
    return send_coverage(context, tabulate_footprint, "footprint", error);
}

bool chain_handle_selection(request_context_t *context, error_info_t *error)
{
    return send_coverage(context, tabulate_selection, "selection", error);
}
