/* The cosmic web and the environment fields, on sums of plane waves along the axes. The tidal
 * tensor of such a field is diagonal, with one wave as each eigenvalue. */
#include "tests/unit/field/analysis/scaled_samples.h"

#include "field/analysis/cosmic_web.h"
#include "field/analysis/environment.h"

constexpr size_t CELL_COUNT = 48UL * 16 * 12;
static const mesh_t MESH = {{48, 16, 12}, {480, 320, 360}};

/* Returns the number of axes on which amplitude × cos(k q), smoothed, exceeds `threshold`. */
static int count_collapsing_axes(size_t cell, double amplitude, double radius, double threshold)
{
    double q[3];
    mesh_get_cell_centre(&MESH, cell, q);
    int count = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        double k = get_fundamental_wavenumber(&MESH, axis);
        count += amplitude * exp(-0.5 * pow(k * radius, 2)) * cos(k * q[axis]) > threshold;
    }
    return count;
}

static void test_web_class_counts_eigenvalues_above_threshold(void **)
{
    mesh_fixture_t fixture = create_mesh_fixture(&MESH, 1);
    cosmic_web_classifier_t classifier;
    cosmic_web_init_classifier(&classifier, 0, 0.3, fixture.context, &fixture.workspace);
    mesh_field_t field = allocate_test_field(&fixture);
    fill_plane_waves(&MESH, (double[]){1, 1, 1}, field.data);
    cosmic_web_classify_cells(&classifier, field, field);
    for (size_t cell = 0; cell < CELL_COUNT; cell++)
        assert_int_equal((int)field.data[cell], count_collapsing_axes(cell, 1, 0, 0.3));
    release_mesh_fixture(&fixture);
}

typedef struct {
    float contrast[CELL_COUNT];
    float mean[CELL_COUNT], sd[CELL_COUNT], classes[CELL_COUNT], probability[CELL_COUNT];
} environment_arrays_t;

static bool compute_environment(environment_arrays_t *arrays, const double amplitudes[3],
                                double smoothing_radius, const float *factors, size_t sample_count,
                                error_info_t *error)
{
    fill_plane_waves(&MESH, amplitudes, arrays->contrast);
    for (size_t cell = 0; cell < CELL_COUNT; cell++) {
        arrays->mean[cell] = arrays->contrast[cell];
        arrays->sd[cell] = arrays->probability[cell] = 7;
    }
    scaled_samples_t samples = {&MESH, arrays->contrast, factors};
    return environment_compute_fields(
        &MESH, &(environment_options_t){smoothing_radius, 0.3},
        &(field_sample_reader_t){sample_count, read_scaled_sample, &samples},
        &(environment_fields_t){arrays->mean, arrays->sd, arrays->classes, arrays->probability},
        nullptr, error);
}

static void test_web_probability_is_fraction_of_samples_in_class_of_mean(void **)
{
    static environment_arrays_t arrays;
    const float factors[] = {1, 0.5F, -1, 2};
    error_info_t error;
    assert_succeeds(compute_environment(&arrays, (double[]){1, 1, 1}, 0, factors, 4, &error),
                    error);
    for (size_t cell = 0; cell < CELL_COUNT; cell++) {
        int expected_class = count_collapsing_axes(cell, 1, 4, 0.3), match_count = 0;
        for (size_t i = 0; i < ARRAY_SIZE(factors); i++)
            match_count += count_collapsing_axes(cell, factors[i], 4, 0.3) == expected_class;
        assert_int_equal((int)arrays.classes[cell], expected_class);
        assert_near(arrays.probability[cell], match_count / 4.0, 0);
        assert_near(arrays.mean[cell], fmaxf(1 + arrays.contrast[cell], 0), 0);
        assert_near(arrays.sd[cell], 7, 0);
    }
}

static void test_smoothed_sd_is_computed_from_smoothed_samples(void **)
{
    static environment_arrays_t arrays;
    error_info_t error;
    assert_succeeds(
        compute_environment(&arrays, (double[]){0.5, 0, 0}, 50, (float[]){0, 1, 2}, 3, &error),
        error);
    double window = exp(-0.5 * pow(50 * get_fundamental_wavenumber(&MESH, 0), 2));
    for (size_t cell = 0; cell < CELL_COUNT; cell++) {
        assert_near(arrays.mean[cell], 1 + window * arrays.contrast[cell], 1e-6);
        assert_near(arrays.sd[cell], window * fabsf(arrays.contrast[cell]), 1e-6);
    }
}

static void test_missing_samples_give_nan_probability_or_error(void **)
{
    static environment_arrays_t arrays;
    const double amplitudes[3] = {1, 0, 0};
    error_info_t error;
    assert_succeeds(compute_environment(&arrays, amplitudes, 0, nullptr, 0, &error), error);
    assert_true(isnan(arrays.probability[0]));
    assert_false(compute_environment(&arrays, amplitudes, 5, (float[]){1}, 1, &error));
    assert_string_equal(error.field, "smoothing");
    assert_fails_with(compute_environment(&arrays, amplitudes, 0, (float[]){1, NAN}, 2, &error),
                      error, "cannot read sample 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_web_class_counts_eigenvalues_above_threshold),
        cmocka_unit_test(test_web_probability_is_fraction_of_samples_in_class_of_mean),
        cmocka_unit_test(test_smoothed_sd_is_computed_from_smoothed_samples),
        cmocka_unit_test(test_missing_samples_give_nan_probability_or_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
