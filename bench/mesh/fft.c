/* Compares the CPU back end's transform with FFTW's own three-dimensional real plans, on one
 * thread.
 *
 * usage: fft.bench [CELLS_PER_AXIS ...]
 *
 * Prints a Markdown table. A pair is one forward and one inverse transform, and its time is the
 * minimum CPU time over several runs. The measured plan is what stored wisdom would reproduce, so
 * its planning time is incurred once per mesh and machine. The last column indicates whether
 * measuring again without wisdom, as another machine or a new data directory would, gives the same
 * output bits. */
#include "field/mesh/fft.h"
#include "common/macros.h"
#include "common/system/clock.h"
#include "field/mesh/gaussian_field.h"
#include "field/mesh/workspace.h"

#include <err.h>
#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int RUN_COUNT = 15;

typedef struct {
    mesh_context_t *context;
    mesh_field_t input, output, first_output;
    mesh_modes_t modes;
    fftwf_plan forward, inverse; /* nullptr selects the back end's transform */
} fft_benchmark_t;

static double get_cpu_milliseconds(void)
{
    return 1000 * get_clock_time(CLOCK_THREAD_CPUTIME_ID);
}

static double time_pair(const fft_benchmark_t *benchmark)
{
    mesh_draw_white_noise(benchmark->context, 1, benchmark->input);
    double minimum = INFINITY;
    for (int run = 0; run < RUN_COUNT; run++) {
        double start = get_cpu_milliseconds();
        if (benchmark->forward) {
            fftwf_execute(benchmark->forward);
            fftwf_execute(benchmark->inverse);
        } else {
            mesh_transform_forward(benchmark->context, benchmark->input, benchmark->modes);
            mesh_transform_inverse(benchmark->context, benchmark->modes, benchmark->output);
        }
        minimum = fmin(minimum, get_cpu_milliseconds() - start);
    }
    return minimum;
}

/* Plans without wisdom, using `flags`, and returns the time of a pair. */
static double time_fftw_pair(fft_benchmark_t benchmark, unsigned flags, double *planning_time)
{
    int n = (int)benchmark.context->mesh.shape[0];
    fftwf_forget_wisdom();
    double start = get_cpu_milliseconds();
    benchmark.forward =
        fftwf_plan_dft_r2c_3d(n, n, n, benchmark.input.data, benchmark.modes.data, flags);
    benchmark.inverse =
        fftwf_plan_dft_c2r_3d(n, n, n, benchmark.modes.data, benchmark.output.data, flags);
    *planning_time = get_cpu_milliseconds() - start;
    double pair_time = time_pair(&benchmark);
    fftwf_destroy_plan(benchmark.forward);
    fftwf_destroy_plan(benchmark.inverse);
    fftwf_forget_wisdom();
    return pair_time;
}

static void print_row(size_t cells_per_axis)
{
    mesh_t mesh = mesh_make_cube(cells_per_axis, 1);
    error_info_t error;
    mesh_context_t *context = mesh_context_create(&mesh, nullptr, &error);
    if (!context)
        errx(1, "%s", error.message);
    mesh_workspace_t workspace = mesh_workspace_make(&mesh, &context->backend);
    fft_benchmark_t benchmark = {.context = context,
                                 .input = mesh_allocate_field(&workspace),
                                 .output = mesh_allocate_field(&workspace),
                                 .first_output = mesh_allocate_field(&workspace),
                                 .modes = mesh_allocate_modes(&workspace)};
    if (!mesh_workspace_check(&workspace, &error))
        errx(1, "%s", error.message);

    size_t field_bytes = mesh_get_cell_count(&mesh) * sizeof(float);
    double planning_time, backend_time = time_pair(&benchmark);
    double estimated_time = time_fftw_pair(benchmark, FFTW_ESTIMATE, &planning_time);
    double measured_time = time_fftw_pair(benchmark, FFTW_MEASURE, &planning_time);
    memcpy(benchmark.first_output.data, benchmark.output.data, field_bytes);
    measured_time = fmin(measured_time, time_fftw_pair(benchmark, FFTW_MEASURE, &planning_time));
    bool is_repeatable =
        memcmp(benchmark.first_output.data, benchmark.output.data, field_bytes) == 0;
    printf("| %zu³ | %.3g | %.3g | %.3g | %.0f | %s |\n", cells_per_axis, backend_time,
           estimated_time, measured_time, planning_time, is_repeatable ? "yes" : "no");
    mesh_workspace_release(&workspace);
    mesh_context_destroy(context);
}

int main(int argc, char **argv)
{
    static const size_t DEFAULT_SIZES[] = {34, 48, 64, 74, 100, 128};
    puts("| Mesh | cosmod, ms per pair | FFTW estimated | FFTW measured | Measuring, ms | Same "
         "bits |");
    puts("|---|--:|--:|--:|--:|---|");
    for (int i = 1; i < argc; i++)
        print_row(strtoul(argv[i], nullptr, 10));
    for (size_t i = 0; argc == 1 && i < ARRAY_SIZE(DEFAULT_SIZES); i++)
        print_row(DEFAULT_SIZES[i]);
    return 0;
}
