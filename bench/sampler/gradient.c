/* Compares the time per gradient, on one and two threads, with that of a plain FFTW pair.
 *
 *     gradient.bench CELLS_PER_SIDE...
 *
 * It times complete iterations of 20 gradients, which include the momentum draw, the monitor and
 * the running moments. The FFTW pair is in place, and planned with FFTW_MEASURE. */
#include "bench/sampler/require_success.h"
#include "common/system/clock.h"
#include "field/chain/chain.h"
#include "tests/unit/field/models/lognormal/mock.h"

#include <fftw3.h>
#include <string.h>

constexpr size_t STEP_COUNT = 4;
constexpr size_t GRADIENT_COUNT = 5 * STEP_COUNT; /* the default integrator has 5 stages */
constexpr size_t MIN_REPETITIONS = 3;
constexpr double SECONDS_PER_MEASUREMENT = 0.5;

static double measure_min_seconds(void (*action)(void *context), void *context)
{
    double min_seconds = INFINITY;
    double deadline = get_monotonic_time() + SECONDS_PER_MEASUREMENT;
    for (size_t repetition = 0; repetition < MIN_REPETITIONS || get_monotonic_time() < deadline;
         repetition++) {
        double start_time = get_monotonic_time();
        action(context);
        min_seconds = fmin(min_seconds, get_monotonic_time() - start_time);
    }
    return min_seconds;
}

static void run_fft_pair(void *context)
{
    fftwf_plan *plans = context;
    fftwf_execute(plans[0]);
    fftwf_execute(plans[1]);
}

static double time_fftw_pair(const mesh_t *mesh)
{
    int cells_per_side = (int)mesh->shape[0];
    mesh_complex_t *modes = fftwf_alloc_complex(mesh_get_mode_count(mesh));
    require_success(modes, &(error_info_t){.message = "out of memory"});
    fftwf_plan plans[] = {fftwf_plan_dft_r2c_3d(cells_per_side, cells_per_side, cells_per_side,
                                                (float *)modes, modes, FFTW_MEASURE),
                          fftwf_plan_dft_c2r_3d(cells_per_side, cells_per_side, cells_per_side,
                                                modes, (float *)modes, FFTW_MEASURE)};
    memset(modes, 0, mesh_get_mode_count(mesh) * sizeof *modes);
    double seconds = measure_min_seconds(run_fft_pair, plans);
    fftwf_destroy_plan(plans[0]);
    fftwf_destroy_plan(plans[1]);
    fftwf_free(modes);
    fftwf_forget_wisdom(); /* the daemon runs without wisdom */
    return seconds;
}

static void run_iteration(void *replica)
{
    error_info_t error;
    require_success(chain_replica_iterate(replica, &error), &error);
}

static double time_gradient(lognormal_mock_t *mock, const char *mass, size_t thread_count)
{
    error_info_t error;
    execution_context_t execution = {.pool = thread_pool_create(thread_count, 0, &error)};
    mock->input.sampler = (mcmc_settings_t){
        .mass = mass, .step_size = 0.01, .step_count = STEP_COUNT, .warmup_iterations = 1};
    chain_t chain;
    require_success(execution.pool &&
                        chain_prepare(&chain, &LOGNORMAL_MODEL, &mock->input, &execution, &error),
                    &error);
    chain_replica_t *replica = chain_replica_create(&chain, 1, 0, &error);
    require_success(replica, &error);
    double seconds = measure_min_seconds(run_iteration, replica) / GRADIENT_COUNT;
    chain_replica_destroy(replica);
    chain_release(&chain);
    thread_pool_destroy(execution.pool);
    return seconds;
}

int main(int argc, char **argv)
{
    static const char *const MASSES[] = {"fourier", "local"};
    puts("| Mesh | FFTW pair, ms | Mass | Gradient, ms | Gradient / pair | Two threads, ms | "
         "Speed-up |");
    for (int i = 1; i < argc; i++) {
        size_t cells_per_side = strtoul(argv[i], nullptr, 10);
        lognormal_mock_t *mock = lognormal_mock_create(
            &(lognormal_mock_config_t){cells_per_side, 4.88, 3.5e-4, 1.4, .seed = 1});
        double pair_seconds = time_fftw_pair(&mock->survey.mesh);
        for (size_t mass = 0; mass < 2; mass++) {
            double serial_seconds = time_gradient(mock, MASSES[mass], 1);
            double parallel_seconds = time_gradient(mock, MASSES[mass], 2);
            printf("| %zu³ | %.3g | %s | %.3g | %.2f | %.3g | %.2f |\n", cells_per_side,
                   1e3 * pair_seconds, MASSES[mass], 1e3 * serial_seconds,
                   serial_seconds / pair_seconds, 1e3 * parallel_seconds,
                   serial_seconds / parallel_seconds);
        }
        lognormal_mock_destroy(mock);
    }
    return EXIT_SUCCESS;
}
