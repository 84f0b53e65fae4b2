/* Draws a lognormal mock, runs a chain on it, and writes both for the Python benchmarks.
 *
 *     mock.bench DIRECTORY CELLS_PER_SIDE DENSITY IS_MASKED DRAW_COUNT [MASS]
 *
 * Two replicas run on two threads. DIRECTORY receives the fields as npy files, and the trace in
 * ArviZ's format. The parameters and the timings go to standard output as JSON. */
#include "tests/unit/field/models/lognormal/mock.h"
#include "bench/sampler/require_success.h"
#include "common/system/clock.h"
#include "field/chain/chain.h"
#include "field/export/hdf5.h"
#include "field/export/npy.h"
#include "field/models/lognormal/chain_state.h"

#include <limits.h>

constexpr size_t REPLICA_COUNT = 2;
constexpr double SPACING = 4.88; /* Mpc/h, as in Hernández-Sánchez et al. (2019) */
constexpr double BIAS = 1.4;

static bool scan_single_slab(const void *slab, slab_visitor_fn visitor, void *context,
                             error_info_t *error)
{
    return visitor(context, *(const slab_t *)slab, error);
}

static void save_array(const char *directory, const char *name, mesh_t mesh, const float *values)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.npy", directory, name);
    error_info_t error;
    export_field_t field = {
        .mesh = mesh,
        .values = {scan_single_slab, &(slab_t){0, mesh_get_cell_count(&mesh), values}}};
    require_success(export_write_npy(&field, path, &error), &error);
}

static void save_posterior(const char *directory, const lognormal_mock_t *mock,
                           const chain_t *chain)
{
    const lognormal_problem_t *problem = chain->posterior;
    mesh_t mesh = mock->survey.mesh;
    save_array(directory, "truth", mesh, mock->truth);
    save_array(directory, "counts", mesh, mock->counts);
    if (mock->survey.samples[0].completeness)
        save_array(directory, "completeness", mesh, mock->survey.samples[0].completeness);

    error_info_t error;
    size_t mode_count = mesh_get_mode_count(&mesh);
    float *bin_indices = malloc(mode_count * sizeof *bin_indices);
    require_success(bin_indices || fail_no_memory(&error), &error);
    for (size_t i = 0; i < mode_count; i++)
        bin_indices[i] = chain->monitor.k_bins->bin_of_mode[i];
    /* The modes are stored as [ky][kx][kz]. In a cube, these isotropic arrays are symmetric in kx
     * and ky. */
    mesh.shape[2] = mesh_get_kz_count(&mesh);
    save_array(directory, "power", mesh, problem->posterior.power);
    save_array(directory, "bins", mesh, bin_indices);
    free(bin_indices);
}

static void save_results(const char *directory, chain_replica_t **replicas)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/trace.nc", directory);
    error_info_t error;
    chain_trace_set_t set = chain_collect_draws(replicas, REPLICA_COUNT);
    require_success(export_write_arviz(&set, path, &error), &error);
    chain_merge_moments(&replicas[0]->moments[0], &replicas[1]->moments[0]);
    for (chain_statistic_t statistic = CHAIN_STATISTIC_MEAN; statistic <= CHAIN_STATISTIC_SD;
         statistic++) {
        chain_compute_statistic(&replicas[0]->moments[0], statistic, replicas[0]->scratch);
        save_array(directory, CHAIN_STATISTIC_NAMES[statistic], replicas[0]->chain->layout.mesh,
                   replicas[0]->scratch);
    }
}

static double time_draws(chain_replica_t **replicas, size_t draw_count)
{
    error_info_t error;
    double start_time = get_monotonic_time();
    require_success(chain_advance_replicas(replicas, REPLICA_COUNT,
                                           (size_t[]){draw_count, draw_count}, INFINITY, &error),
                    &error);
    return get_monotonic_time() - start_time;
}

int main(int argc, char **argv)
{
    error_info_t error;
    require_success(
        argc >= 6 ||
            fail_invalid_input(
                &error,
                "usage: mock.bench DIRECTORY CELLS_PER_SIDE DENSITY IS_MASKED DRAW_COUNT [MASS]"),
        &error);
    lognormal_mock_config_t config = {strtoul(argv[2], nullptr, 10),  SPACING,
                                      strtod(argv[3], nullptr),       BIAS,
                                      .is_masked = argv[4][0] == '1', .seed = 20};
    size_t draw_count = strtoul(argv[5], nullptr, 10);
    lognormal_mock_t *mock = lognormal_mock_create(&config);
    mock->input.sampler.mass = argv[6];
    execution_context_t execution = {.pool = thread_pool_create(REPLICA_COUNT, 0, &error)};
    chain_t chain;
    require_success(execution.pool &&
                        chain_prepare(&chain, &LOGNORMAL_MODEL, &mock->input, &execution, &error),
                    &error);
    chain_replica_t *replicas[REPLICA_COUNT];
    for (size_t i = 0; i < REPLICA_COUNT; i++) {
        replicas[i] = chain_replica_create(&chain, 1, i, &error);
        require_success(replicas[i], &error);
    }

    double warmup_seconds = time_draws(replicas, 1);
    double seconds =
        time_draws(replicas, draw_count) * (double)draw_count / (double)(draw_count - 1);
    save_posterior(argv[1], mock, &chain);
    save_results(argv[1], replicas);
    printf("{\"spacing\": %g, \"density\": %g, \"bias\": %g, \"growth\": %.9g, \"mass\": \"%s\", "
           "\"warmup_seconds\": %g, \"seconds\": %g}\n",
           SPACING, config.density, BIAS, ((const lognormal_problem_t *)chain.posterior)->growth,
           chain.layout.sampler.mass, warmup_seconds, seconds);

    for (size_t i = 0; i < REPLICA_COUNT; i++)
        chain_replica_destroy(replicas[i]);
    chain_release(&chain);
    thread_pool_destroy(execution.pool);
    lognormal_mock_destroy(mock);
    return EXIT_SUCCESS;
}
