/* Applies the tests of a posterior draw to fields and counts whose distribution is known. */
#include "compute/random.h"
#include "field/fit/fit.h"
#include "field/mesh/fft.h"
#include "field/mesh/gaussian_field.h"
#include "tests/unit/field/mesh_fixture.h"

#include <string.h>

static const mesh_t MESH = {{32, 32, 32}, {256, 256, 256}};
constexpr double TRACERS_PER_CELL = 1;
constexpr size_t MAX_TRACER_COUNT = 1 << 16;
constexpr double WAVE_AMPLITUDES[3] = {0.35, 0.3, 0.3}; /* of the tracers' density */
constexpr size_t BLOCK_WIDTH = 4;                       /* cells */

typedef struct {
    double noise_offset;  /* added to the white noise in two blocks of cells */
    bool has_signed_pair; /* the second block has the opposite offset */
    double final_factor;  /* the draw's `final` over the tracers' true contrast */
    uint64_t seed;
} draw_config_t;

typedef struct {
    mesh_field_t initial, final;
} draw_fields_t;

static const float *get_draw_field(void *source, const char *name)
{
    const draw_fields_t *fields = source;
    return strcmp(name, "initial") == 0 ? fields->initial.data : fields->final.data;
}

static double evaluate_prior_amplitude(const void *spectrum, double k)
{
    return sqrt(linear_power_evaluate(spectrum, k) / mesh_get_cell_volume(&MESH));
}

static void add_to_block(float *noise, size_t first_index, double offset)
{
    for (size_t x = first_index; x < first_index + BLOCK_WIDTH; x++)
        for (size_t y = first_index; y < first_index + BLOCK_WIDTH; y++)
            for (size_t z = first_index; z < first_index + BLOCK_WIDTH; z++)
                noise[mesh_get_cell_index(&MESH, x, y, z)] += (float)offset;
}

static mesh_field_t draw_initial_field(mesh_fixture_t *fixture, const linear_power_t *spectrum,
                                       const draw_config_t *config)
{
    mesh_field_t field = allocate_test_field(fixture);
    mesh_draw_white_noise(fixture->context, config->seed, field);
    add_to_block(field.data, 4, config->noise_offset);
    add_to_block(field.data, 20, config->noise_offset * (config->has_signed_pair ? -1 : 1));
    mesh_kernel_t amplitudes = allocate_test_kernel(fixture);
    mesh_tabulate_modes(&MESH, evaluate_prior_amplitude, spectrum, amplitudes.data);
    mesh_filter_field(fixture->context, field, amplitudes, field);
    return field;
}

/* Puts a Poisson count of tracers at the centre of each cell, in proportion to 1 + `contrast`. */
static tracer_set_t draw_tracers(const float *contrast, uint64_t seed, arena_t *arena)
{
    tracer_set_t tracers = {
        .positions =
            require_allocation(arena_allocate(arena, MAX_TRACER_COUNT, sizeof *tracers.positions)),
        .weights = require_allocation(ARENA_NEW_ARRAY(arena, float, MAX_TRACER_COUNT))};
    random_stream_t random = random_create_stream(seed, UINT64_MAX);
    for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell++) {
        uint64_t count = random_draw_poisson(&random, TRACERS_PER_CELL * (1 + contrast[cell]));
        assert_true(tracers.count + count <= MAX_TRACER_COUNT);
        for (; count > 0; count--) {
            mesh_get_cell_centre(&MESH, cell, tracers.positions[tracers.count]);
            tracers.weights[tracers.count++] = 1;
        }
    }
    return tracers;
}

static fit_report_t compute_report(draw_config_t config)
{
    mesh_fixture_t fixture = create_mesh_fixture(&MESH, 1);
    cosmology_t cosmology = TEST_COSMOLOGY;
    linear_power_t spectrum;
    linear_power_init_from_fit(&spectrum, &cosmology);
    draw_fields_t fields = {draw_initial_field(&fixture, &spectrum, &config),
                            allocate_test_field(&fixture)};
    fill_plane_waves(&MESH, WAVE_AMPLITUDES, fields.final.data);
    survey_t survey = {.mesh = MESH, .sample_count = 1};
    survey.samples[0].tracers = draw_tracers(fields.final.data, config.seed, &survey.arena);
    for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell++)
        fields.final.data[cell] *= (float)config.final_factor;

    fit_input_t input = {.survey = &survey,
                         .cosmology = &cosmology,
                         .spectrum = &spectrum,
                         .models_velocities = true,
                         .execution = &(execution_context_t){.pool = fixture.pool}};
    fit_draw_t draw = {fixture.context, allocate_test_field(&fixture).data, get_draw_field,
                       &fields};
    fit_report_t report = {};
    error_info_t error;
    assert_succeeds(fit_test_draw(&input, &draw, &report, &error), error);
    arena_release(&survey.arena);
    release_mesh_fixture(&fixture);
    return report;
}

/* Asserts that `config` has the warning `code`, and that its message contains `cause`. */
static void assert_warns(draw_config_t config, const char *code, const char *cause)
{
    fit_report_t report = compute_report(config);
    size_t match_count = 0;
    for (size_t i = 0; i < report.warnings.count; i++)
        match_count += strcmp(report.warnings.items[i].code, code) == 0 &&
                       strstr(report.warnings.items[i].message, cause);
    fit_report_release(&report);
    assert_int_equal(match_count, 1);
}

static void test_prior_draw_with_poisson_counts_has_no_warning(void **)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        fit_report_t report = compute_report((draw_config_t){.final_factor = 1, .seed = seed});
        assert_true(report.results.count >= 5);
        assert_int_equal(report.warnings.count, 0);
        fit_report_release(&report);
    }
}

static void test_peaks_in_white_noise_are_not_gaussian(void **)
{
    assert_warns((draw_config_t){.noise_offset = 2, .final_factor = 1}, "non_gaussian_field",
                 "repeated rows");
}

static void test_troughs_in_white_noise_are_not_gaussian(void **)
{
    assert_warns((draw_config_t){.noise_offset = -2, .final_factor = 1}, "non_gaussian_field",
                 "unobserved regions");
}

static void test_kurtosis_without_skewness_is_not_gaussian(void **)
{
    assert_warns((draw_config_t){.noise_offset = 2, .has_signed_pair = true, .final_factor = 1},
                 "non_gaussian_field", "excess kurtosis");
}

static void test_density_that_contradicts_counts_is_a_mismatch(void **)
{
    assert_warns((draw_config_t){.final_factor = -1}, "counts_mismatch", "expected variance");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_prior_draw_with_poisson_counts_has_no_warning),
        cmocka_unit_test(test_peaks_in_white_noise_are_not_gaussian),
        cmocka_unit_test(test_troughs_in_white_noise_are_not_gaussian),
        cmocka_unit_test(test_kurtosis_without_skewness_is_not_gaussian),
        cmocka_unit_test(test_density_that_contradicts_counts_is_a_mismatch),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
