/* Serialization and memory estimates of BIRTH's prepared posterior. */
#include "tests/unit/field/mesh_fixture.h"

#include "common/buffer.h"
#include "compute/random.h"
#include "field/chain/chain.h"
#include "field/mesh/field_ops.h"
#include "field/models/birth/birth.h"
#include "field/models/birth/posterior.h"
#include "field/models/birth/reconstruction/response_fit.h"

constexpr size_t ROW_COUNT = 3000;
constexpr double BOX_SIZE = 240;

typedef struct {
    cosmology_t cosmology;
    linear_power_t linear_power;
    birth_options_t options;
    survey_t *survey;
    chain_input_t input;
    chain_t chain;
} birth_fixture_t;

/* Returns uniformly distributed tracers, as x, y and z or as longitude, latitude and redshift. */
static table_t *draw_tracers(bool is_bounded, uint64_t seed)
{
    table_t *table = make_table("abc", ROW_COUNT);
    random_stream_t random = random_create_stream(seed, 0);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        double u[3];
        for (size_t axis = 0; axis < 3; axis++)
            u[axis] = random_draw_uniform(&random);
        double sky[3] = {360 * u[0], asin(2 * u[1] - 1) * 180 / M_PI, 0.03 * cbrt(u[2])};
        double position[3] = {BOX_SIZE * u[0], BOX_SIZE * u[1], BOX_SIZE * u[2]};
        set_row(table, row, is_bounded ? sky : position, 3);
    }
    return table;
}

/* Prepares a chain with two samples: a radial survey, or a periodic box. */
static void prepare_chain(birth_fixture_t *fixture, bool is_bounded)
{
    error_info_t error;
    table_t *tables[] = {draw_tracers(is_bounded, 1), draw_tracers(is_bounded, 2)};
    survey_config_t config = {
        .is_bounded = is_bounded,
        .line_of_sight = is_bounded ? LINE_OF_SIGHT_RADIAL : LINE_OF_SIGHT_Z,
        .redshift = is_bounded ? NAN : 0.5,
        .box = {.size = {BOX_SIZE, BOX_SIZE, BOX_SIZE}, .shape = {16, 16, 16}},
        .sample_count = ARRAY_SIZE(tables)};
    for (size_t i = 0; i < config.sample_count; i++)
        config.samples[i] = (survey_sample_config_t){
            .format = {.has_sky_coordinates = is_bounded, .columns = {"a", "b", "c"}},
            .catalogue = tables[i],
            .bias = {.value = i ? NAN : 1}};
    *fixture = (birth_fixture_t){
        .cosmology = TEST_COSMOLOGY,
        .options = {is_bounded ? nullptr : lpt_find_scheme("alpt", &error), false, NAN}};
    linear_power_init_from_fit(&fixture->linear_power, &fixture->cosmology);
    fixture->survey = survey_create(&config, &fixture->cosmology, nullptr, &error);
    assert_succeeds(fixture->survey, error);
    for (size_t i = 0; i < config.sample_count; i++)
        table_destroy(tables[i]);
    fixture->input = (chain_input_t){&fixture->cosmology, &fixture->linear_power, fixture->survey,
                                     .options = &fixture->options};
    assert_succeeds(chain_prepare(&fixture->chain, &BIRTH_MODEL, &fixture->input, nullptr, &error),
                    error);
}

static void release_fixture(birth_fixture_t *fixture)
{
    chain_release(&fixture->chain);
    survey_destroy(fixture->survey);
}

static bool append_bytes(void *buffer, void *bytes, size_t size, error_info_t *)
{
    buffer_append(buffer, bytes, size);
    return true;
}

static bool consume_bytes(void *cursor, void *bytes, size_t size, error_info_t *error)
{
    const void *source = cursor_advance(cursor, size);
    if (!source)
        return fail_with_code(error, ERROR_INTERNAL, "stored posterior is truncated");
    memcpy(bytes, source, size);
    return true;
}

static bool restore_chain(const birth_fixture_t *fixture, const buffer_t *stored, size_t size,
                          chain_t *chain, error_info_t *error)
{
    cursor_t cursor = {.next = stored->data, .remaining_size = size};
    serializer_t reader = {consume_bytes, &cursor, .is_reading = true, .error = error};
    bool ok = chain_restore(chain, &BIRTH_MODEL, &fixture->input, nullptr, &reader, error);
    assert_true(!ok || cursor.remaining_size == 0);
    return ok;
}

static void assert_chains_are_identical(const chain_t *expected, const chain_t *actual)
{
    const chain_layout_t *layout = &expected->layout;
    assert_int_equal(actual->layout.fitted_parameter_count, layout->fitted_parameter_count);
    assert_memory_equal(actual->layout.fitted_parameters, layout->fitted_parameters,
                        sizeof layout->fitted_parameters);
    error_info_t error;
    chain_replica_t *replicas[2];
    for (size_t i = 0; i < 2; i++) {
        replicas[i] = chain_replica_create(i ? actual : expected, 5, 0, &error);
        assert_succeeds(replicas[i] && chain_replica_iterate(replicas[i], &error), error);
    }
    for (size_t output = 0; output < BIRTH_OUTPUT_COUNT; output++)
        assert_memory_equal(chain_replica_get_output(replicas[0], output),
                            chain_replica_get_output(replicas[1], output),
                            chain_get_output_length(layout, output) * sizeof(float));
    for (size_t i = 0; i < 2; i++)
        chain_replica_destroy(replicas[i]);
}

static void test_restored_posterior_gives_identical_draws(void **)
{
    for (int is_bounded = 0; is_bounded < 2; is_bounded++) {
        static birth_fixture_t fixture;
        prepare_chain(&fixture, is_bounded);
        error_info_t error;
        buffer_t stored = {};
        BIRTH_MODEL.serialize_posterior(fixture.chain.posterior,
                                        &(serializer_t){append_bytes, &stored, .error = &error});
        chain_t restored;
        assert_succeeds(restore_chain(&fixture, &stored, stored.size, &restored, &error), error);
        assert_chains_are_identical(&fixture.chain, &restored);
        chain_release(&restored);

        assert_fails_with(restore_chain(&fixture, &stored, stored.size - 1, &restored, &error),
                          error, "truncated");
        chain_release(&restored);
        buffer_release(&stored);
        release_fixture(&fixture);
    }
}

static void test_memory_estimate_bounds_reconstruction(void **)
{
    for (int is_bounded = 0; is_bounded < 2; is_bounded++) {
        static birth_fixture_t fixture;
        prepare_chain(&fixture, is_bounded);
        const birth_posterior_t *posterior = fixture.chain.posterior;
        size_t used_bytes =
            posterior->workspace.byte_count + birth_estimate_iteration_bytes(&posterior->birth);
        size_t output_length;
        assert_in_range(BIRTH_MODEL.estimate_bytes(&fixture.input, 1, &output_length), used_bytes,
                        used_bytes + used_bytes / 10);
        assert_int_equal(output_length,
                         6 * mesh_get_cell_count(&fixture.survey->mesh) + ROW_COUNT * 2 * 3 * 2);
        release_fixture(&fixture);
    }
}

/* The general operator gives the gradient of the log posterior, which vanishes at the mean. At a
 * draw, its product with the deviation from the mean is a chi-squared of one degree per cell. */
static void test_closed_form_of_periodic_box_matches_general_operator(void **)
{
    static birth_fixture_t fixture;
    prepare_chain(&fixture, false);
    const wiener_problem_t *problem =
        &((birth_posterior_t *)fixture.chain.posterior)->reconstruction.problem;
    assert_true(problem->is_homogeneous);
    mesh_fixture_t mesh = create_mesh_fixture(&fixture.survey->mesh, 1);
    mesh_field_t mean = allocate_test_field(&mesh), draw = allocate_test_field(&mesh);
    mesh_field_t gradient = allocate_test_field(&mesh);
    wiener_solver_t solver;
    wiener_init_solver(&solver, problem, mesh.context, &mesh.workspace);
    error_info_t error;
    assert_succeeds(wiener_compute_mean(&solver, &error), error);
    mesh_transform_inverse(mesh.context, solver.white_noise_modes, mean);
    wiener_evaluate_posterior(&solver, mean, gradient);
    assert_near(mesh_compute_dot(mesh.context, gradient, gradient), 0, 1e-3);

    assert_succeeds(wiener_draw_realization(&solver, 1, &error), error);
    double chi_squared = solver.chi_squared;
    mesh_transform_inverse(mesh.context, solver.white_noise_modes, draw);
    wiener_evaluate_posterior(&solver, draw, gradient);
    assert_near(solver.chi_squared / chi_squared, 1, 1e-4);
    mesh_combine_fields(mesh.context, 1, draw, -1, mean, draw);
    assert_near(mesh_compute_dot(mesh.context, draw, gradient) /
                    (double)mesh_get_cell_count(&mesh.context->mesh),
                1, 0.07);
    release_mesh_fixture(&mesh);
    release_fixture(&fixture);
}

static void test_failed_fit_is_an_error(void **)
{
    static birth_fixture_t fixture;
    prepare_chain(&fixture, false);
    const birth_context_t *birth = &((birth_posterior_t *)fixture.chain.posterior)->birth;
    birth_response_t response = birth_make_initial_response(birth);
    birth_shell_power_t power = {
        .shell_count = 1,
        .shells = {{.volume_fraction = 1, .growth = 1, .shot_noise = 1000, .power = {INFINITY}}},
        .bin_count = 1,
        .mean_k = {0.1},
        .mode_counts = {100},
        .prior_power = {5000}};
    error_info_t error;
    assert_fails_with(birth_fit_response(&response, birth, &power, &error), error, "cannot fit");
    release_fixture(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_restored_posterior_gives_identical_draws),
        cmocka_unit_test(test_memory_estimate_bounds_reconstruction),
        cmocka_unit_test(test_closed_form_of_periodic_box_matches_general_operator),
        cmocka_unit_test(test_failed_fit_is_an_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
