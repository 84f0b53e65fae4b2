#include "api/clustering/clustering_job.h"

#include "api/clustering/clustering_points.h"
#include "api/clustering/clustering_table.h"
#include "api/derive/catalogue_output.h"
#include "common/macros.h"

/* A finer mesh must be requested, since this one already needs 2.7 GB. */
constexpr size_t MAX_AUTOMATIC_CELLS = 512;
/* A survey's size is unknown until it is read. */
constexpr size_t MAX_AUTOMATIC_SURVEY_CELLS = 384;

/* A point as a row of the input table, as a tracer, and its region. */
constexpr size_t BYTES_PER_POINT = 72;

static power_options_t get_power_options(const clustering_request_t *request)
{
    const pair_bins_t *bins = &request->bins;
    const size_t needed_count =
        power_choose_cell_count(request->box_size, bins->edges[bins->radial_count]);
    return (power_options_t){.edges = bins->edges,
                             .band_count = bins->radial_count,
                             .cells_per_side = request->cells_per_side,
                             .max_cells_per_side = request->cells_per_side ? request->cells_per_side
                                                   : request->box_size > 0
                                                       ? MIN(needed_count, MAX_AUTOMATIC_CELLS)
                                                       : MAX_AUTOMATIC_SURVEY_CELLS};
}

static size_t estimate_job_bytes(const clustering_request_t *request, size_t point_count)
{
    const size_t side_count = request->regions_per_side;
    const size_t region_count = side_count * side_count * side_count;
    const size_t bin_count = pair_bins_get_count(&request->bins);
    return point_count * BYTES_PER_POINT +
           (request->statistic == STATISTIC_POWER
                ? power_multipoles_estimate_bytes(get_power_options(request).max_cells_per_side,
                                                  point_count)
                : pair_count_estimate_bytes(point_count, bin_count, region_count) +
                      4 * region_count * bin_count * sizeof(double));
}

static bool plan_clustering(job_t *job, job_plan_t *plan, error_info_t *error)
{
    clustering_request_t request;
    size_t point_count = 0;
    const bool ok = clustering_request_parse(&request, job_get_request(job), error) &&
                    clustering_check_catalogues(job, &request, &point_count, error);
    if (ok)
        *plan = derive_plan_catalogue_job(request.output_name,
                                          estimate_job_bytes(&request, point_count));
    clustering_request_release(&request);
    return ok;
}

static table_t *measure_power(job_t *job, clustering_request_t *request,
                              const clustering_input_t *input, error_info_t *error)
{
    const power_options_t options = get_power_options(request);
    power_multipoles_t power;
    if (!power_measure_multipoles(input, &options, job_get_execution(job), &request->arena, &power,
                                  error))
        return nullptr;
    job_log(
        job,
        "used a mesh of %zu in a box of %.5g Mpc/h, and subtracted a shot noise of %.6g (Mpc/h)^3",
        power.cells_per_side, power.box_size, power.shot_noise);
    return clustering_tabulate_power(request, &power, error);
}

static table_t *measure_correlation(job_t *job, clustering_request_t *request,
                                    const clustering_input_t *input, error_info_t *error)
{
    correlation_t correlation;
    return correlation_measure(input, &request->bins, request->regions_per_side,
                               job_get_execution(job), &request->arena, &correlation, error)
               ? clustering_tabulate_correlation(request, &correlation, error)
               : nullptr;
}

static bool run_clustering(job_t *job, error_info_t *error)
{
    clustering_request_t request;
    clustering_sample_t samples[2] = {};
    table_t *table = nullptr;
    if (clustering_request_parse(&request, job_get_request(job), error) &&
        clustering_read_samples(job, &request, samples, error)) {
        const clustering_input_t input = {.first = &samples[0],
                                          .second = &samples[request.source_count - 1],
                                          .box_size = request.box_size,
                                          .is_radial = request.bins.is_radial};
        table = (request.statistic == STATISTIC_POWER ? measure_power : measure_correlation)(
            job, &request, &input, error);
    }
    const bool ok = table && derive_store_catalogue(job, request.output_name,
                                                    batch_reader_from_table(table, error), error);
    clustering_request_release(&request);
    return ok;
}

const job_kind_t CLUSTERING_JOB = {.name = "clustering",
                                   .plan = plan_clustering,
                                   .run = run_clustering,
                                   .job_class = JOB_CLASS_SHORT};
