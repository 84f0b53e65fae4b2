/* Prints the gradients per effective sample under each mass, and the default choice of mass.
 * Nothing is timed, so the results do not depend on the machine's load. */
#include "bench/sampler/require_success.h"
#include "common/macros.h"
#include "field/chain/chain.h"
#include "tests/unit/field/models/lognormal/mock.h"

constexpr size_t CELLS_PER_SIDE = 32;
constexpr size_t REPLICA_COUNT = 2;
static const size_t DRAW_COUNT = 200;
constexpr double BIAS = 1.4;

static const struct {
    double spacing;
    double density;
    bool is_masked;
} MOCKS[] = {{4.88, 7e-4, false},   {8, 7e-4, false}, {3, 1e-3, false},  {16, 1e-3, false},
             {4.88, 1.5e-3, false}, {8, 2e-3, false}, {16, 1e-2, false}, {8, 1.5e-4, true},
             {4.88, 6e-4, true},    {8, 7e-4, true},  {16, 7e-4, true}};

/* Uses the smallest of three median ESS values: over the power bins, the cells and the modes. */
static double measure_gradients_per_sample(const chain_t *chain)
{
    error_info_t error;
    chain_replica_t *replicas[REPLICA_COUNT];
    size_t gradient_count = 0;
    for (size_t i = 0; i < REPLICA_COUNT; i++) {
        replicas[i] = chain_replica_create(chain, 1, i, &error);
        require_success(replicas[i] &&
                            chain_advance_replicas(&replicas[i], 1, &DRAW_COUNT, INFINITY, &error),
                        &error);
        const table_t *trace = replicas[i]->trace;
        gradient_count += chain_trace_sum_column(trace, CHAIN_TRACE_GRADIENT_COUNT,
                                                 chain_trace_count_warmup(trace));
    }
    chain_trace_set_t set = chain_collect_draws(replicas, REPLICA_COUNT);
    chain_summary_t *summary = chain_summarise_traces(&set, nullptr, &error);
    require_success(summary, &error);
    double ess = INFINITY;
    for (chain_quantity_kind_t kind = CHAIN_QUANTITY_POWER; kind <= CHAIN_QUANTITY_MODE; kind++)
        ess = fmin(ess, summary->kinds[kind].median_ess);
    free(summary);
    for (size_t i = 0; i < REPLICA_COUNT; i++)
        chain_replica_destroy(replicas[i]);
    return (double)gradient_count / ess;
}

int main(void)
{
    static const char *const MASSES[] = {"fourier", "local", nullptr};
    puts("| Cell, Mpc/h | Tracers per (Mpc/h)³ | Mask | `fourier` | `local` | Default |");
    for (size_t i = 0; i < ARRAY_SIZE(MOCKS); i++) {
        lognormal_mock_t *mock = lognormal_mock_create(
            &(lognormal_mock_config_t){CELLS_PER_SIDE, MOCKS[i].spacing, MOCKS[i].density, BIAS,
                                       .is_masked = MOCKS[i].is_masked, .seed = 20});
        printf("| %g | %g | %s |", MOCKS[i].spacing, MOCKS[i].density,
               MOCKS[i].is_masked ? "yes" : "no");
        for (size_t mass = 0; mass < ARRAY_SIZE(MASSES); mass++) {
            error_info_t error;
            chain_t chain;
            mock->input.sampler.mass = MASSES[mass];
            require_success(chain_prepare(&chain, &LOGNORMAL_MODEL, &mock->input, nullptr, &error),
                            &error);
            if (MASSES[mass])
                printf(" %.0f |", measure_gradients_per_sample(&chain));
            else
                printf(" `%s` |\n", chain.layout.sampler.mass);
            chain_release(&chain);
        }
        lognormal_mock_destroy(mock);
    }
    return EXIT_SUCCESS;
}
