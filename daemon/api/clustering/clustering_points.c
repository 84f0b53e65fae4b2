#include "api/clustering/clustering_points.h"

#include <string.h>

/* Redshift-space positions may extend this far beyond the box, in units of its size. */
constexpr double MAX_BOX_OVERHANG = 0.25;

typedef struct {
    job_t *job;
    clustering_request_t *request;
    size_t source_index;
    bool is_randoms;
    const char *name;
    tracer_format_t format;
} point_catalogue_t;

/* Returns a reader of the columns that are needed, and sets the name and format of `catalogue`. */
static batch_reader_t *open_catalogue(point_catalogue_t *catalogue, size_t *row_count,
                                      error_info_t *error)
{
    clustering_source_t *source = &catalogue->request->sources[catalogue->source_index];
    tracer_format_t *format = &catalogue->format;
    *format = source->format;
    catalogue->name = catalogue->is_randoms ? source->randoms : source->catalogue;
    batch_reader_t *all_rows = job_open_catalogue(catalogue->job, catalogue->name, nullptr, error);
    if (!all_rows)
        return nullptr;
    const table_t *schema = all_rows->schema;
    *row_count = all_rows->row_count;
    /* Completeness weights belong to the data alone, and FKP weights to the randoms too. */
    if (catalogue->is_randoms && format->weight_column &&
        table_find_column(schema, format->weight_column) < 0)
        format->weight_column = nullptr;
    table_filter_t random_filter = {};
    table_filter_t *filter = catalogue->is_randoms ? &random_filter : &source->filter;
    filter->columns.count = 0;
    filter->unit_context.h = catalogue->request->cosmology.h;
    for (size_t i = 0; i < schema->column_count; i++)
        if (tracer_format_uses_column(format, schema->columns[i].name))
            table_filter_select_column(filter, schema->columns[i].name);
    batch_reader_t *reader =
        tracers_validate_columns(format, schema, error)
            ? job_open_catalogue(catalogue->job, catalogue->name, filter, error)
            : nullptr;
    table_filter_release(&random_filter);
    batch_reader_close(all_rows);
    return reader;
}

static bool fail_in_catalogue(const point_catalogue_t *catalogue, error_info_t *error)
{
    error_add_context(error, "catalogue \"%s\"", catalogue->name);
    if (catalogue->source_index > 0 && strcmp(error->field, "size") != 0)
        error_prefix_field(error, "cross");
    return false;
}

static size_t count_catalogues(const clustering_request_t *request)
{
    return request->source_count * (request->sources[0].randoms ? 2 : 1);
}

static point_catalogue_t get_catalogue(job_t *job, clustering_request_t *request, size_t index)
{
    return (point_catalogue_t){job, request, index % request->source_count,
                               .is_randoms = index >= request->source_count};
}

bool clustering_check_catalogues(job_t *job, clustering_request_t *request, size_t *row_count,
                                 error_info_t *error)
{
    *row_count = 0;
    for (size_t i = 0; i < count_catalogues(request); i++) {
        point_catalogue_t catalogue = get_catalogue(job, request, i);
        size_t catalogue_row_count = 0;
        batch_reader_t *reader = open_catalogue(&catalogue, &catalogue_row_count, error);
        if (!reader)
            return fail_in_catalogue(&catalogue, error);
        batch_reader_close(reader);
        *row_count += catalogue_row_count;
    }
    return true;
}

/* Rejects a size that is not that of the points, which would change their mean density. */
static bool check_box_size(const point_set_t *points, double size, error_info_t *error)
{
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    point_set_expand_bounds(points, low, high);
    const double extent[3] = {high[0] - low[0], high[1] - low[1], high[2] - low[2]};
    const double shortest = fmin(extent[0], fmin(extent[1], extent[2])) / size;
    const double longest = fmax(extent[0], fmax(extent[1], extent[2])) / size;
    const double max_gap = 0.01 + 100 / (double)points->count;
    return (shortest >= 1 - max_gap && shortest <= 1.002 && longest <= 1 + 2 * MAX_BOX_OVERHANG) ||
           fail_invalid_field(
               error, "size",
               "the positions span %.5g, %.5g and %.5g Mpc/h, but \"size\" is %g; "
               "check its unit, or give \"randoms\" if they do not fill a periodic box",
               extent[0], extent[1], extent[2], size);
}

/* Rejects randoms that do not cover the data, as they would with another unit or redshift range. */
static bool check_random_coverage(const clustering_sample_t *sample, error_info_t *error)
{
    double extents[2];
    double centres[2][3];
    for (int set = 0; set < 2; set++) {
        const point_set_t *points = set ? &sample->randoms : &sample->data;
        const double total_weight = point_set_sum_weights(points, 1);
        double variance = 0;
        for (int axis = 0; axis < 3; axis++) {
            double moments[2] = {};
            for (size_t i = 0; i < points->count; i++) {
                const double term = point_set_get_weight(points, i) * points->positions[i][axis];
                moments[0] += term / total_weight;
                moments[1] += term * points->positions[i][axis] / total_weight;
            }
            centres[set][axis] = moments[0];
            variance += moments[1] - moments[0] * moments[0];
        }
        extents[set] = sqrt(fmax(variance, 0));
    }
    const double offset =
        hypot(centres[0][0] - centres[1][0],
              hypot(centres[0][1] - centres[1][1], centres[0][2] - centres[1][2]));
    const double tolerance = (0.15 + 4 / sqrt((double)sample->data.count)) * extents[1];
    return (offset <= 2 * tolerance && fabs(extents[0] - extents[1]) <= tolerance) ||
           fail_invalid_field(error, "randoms",
                              "the randoms do not have the selection of the data: their rms radii "
                              "are %.4g and %.4g Mpc/h, and their centres are %.4g apart",
                              extents[1], extents[0], offset);
}

static void normalise_positions(const point_set_t *points, const clustering_request_t *request)
{
    const int first_axis = request->bins.is_radial ? 0 : (int)request->line_of_sight + 1;
    const double size = request->box_size;
    for (size_t i = 0; i < points->count; i++) {
        double position[3];
        for (int axis = 0; axis < 3; axis++) {
            double coordinate = points->positions[i][(first_axis + axis) % 3];
            if (size > 0 && !(coordinate >= 0 && coordinate < size))
                coordinate = fmod(fmod(coordinate, size) + size, size);
            position[axis] = coordinate;
        }
        memcpy(points->positions[i], position, sizeof position);
    }
}

static bool read_points(point_catalogue_t *catalogue, point_set_t *points, error_info_t *error)
{
    clustering_request_t *request = catalogue->request;
    const execution_context_t *execution = job_get_execution(catalogue->job);
    size_t row_count = 0;
    batch_reader_t *reader = open_catalogue(catalogue, &row_count, error);
    table_t *table = reader ? batch_reader_read_all(reader, execution, error) : nullptr;
    batch_reader_close(reader);
    tracer_set_t tracers = {};
    const bool ok = table && tracers_read_table(&tracers, &catalogue->format, table,
                                                &request->cosmology, &request->arena, error);
    table_destroy(table);
    if (!ok || !tracers_require_nonempty(&tracers, error))
        return false;
    if (tracers.count < 2 || tracers.count > MAX_POINT_COUNT)
        return fail_invalid_field(error, "catalogue", "expected 2 to %zu rows, not %zu",
                                  MAX_POINT_COUNT, tracers.count);
    for (size_t reason = 0; reason < EXCLUSION_REASON_COUNT; reason++)
        if (tracers.excluded_counts[reason] > 0)
            execution_warn(execution, "rows_left_out",
                           "%zu of the %zu rows of \"%s\" are left out: %s",
                           tracers.excluded_counts[reason], tracers.table_row_count,
                           catalogue->name, TRACER_EXCLUSION_NAMES[reason]);
    *points = (point_set_t){tracers.count, tracers.positions,
                            .weights = catalogue->format.weight_column ? tracers.weights : nullptr};
    if (request->box_size > 0 && !check_box_size(points, request->box_size, error))
        return false;
    normalise_positions(points, request);
    return true;
}

bool clustering_read_samples(job_t *job, clustering_request_t *request,
                             clustering_sample_t samples[2], error_info_t *error)
{
    for (size_t i = 0; i < count_catalogues(request); i++) {
        point_catalogue_t catalogue = get_catalogue(job, request, i);
        clustering_sample_t *sample = &samples[catalogue.source_index];
        if (!read_points(&catalogue, catalogue.is_randoms ? &sample->randoms : &sample->data,
                         error) ||
            (catalogue.is_randoms && !check_random_coverage(sample, error)))
            return fail_in_catalogue(&catalogue, error);
    }
    return true;
}
