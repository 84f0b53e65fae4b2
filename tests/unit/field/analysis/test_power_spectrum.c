#include "tests/unit/field/analysis/scaled_samples.h"

#include "field/analysis/power_spectrum.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"

static const mesh_t MESH = {{32, 32, 32}, {320, 320, 320}};

typedef struct {
    mesh_fixture_t mesh;
    survey_t survey;
    linear_power_t linear_power;
    mesh_field_t truth, mean;
    power_input_t input;
    power_spectra_t spectra;
} power_fixture_t;

/* The truth is unit white noise, whose power is the cell volume. The mean is half the truth. */
static void init_fixture(power_fixture_t *fixture)
{
    *fixture = (power_fixture_t){.mesh = create_mesh_fixture(&MESH, 1),
                                 .survey = {.mesh = MESH, .sample_count = 1}};
    linear_power_init_from_fit(&fixture->linear_power, &TEST_COSMOLOGY);
    fixture->truth = allocate_test_field(&fixture->mesh);
    fixture->mean = allocate_test_field(&fixture->mesh);
    mesh_draw_white_noise(fixture->mesh.context, 1, fixture->truth);
    mesh_scale_field(fixture->mesh.context, 0.5, fixture->truth, fixture->mean);
    fixture->input = (power_input_t){&fixture->survey, &fixture->linear_power, fixture->mean.data,
                                     .truth = fixture->truth.data};
}

static void measure_spectra(power_fixture_t *fixture)
{
    error_info_t error;
    assert_succeeds(power_measure_spectra(&fixture->input, nullptr, &fixture->spectra, &error),
                    error);
}

static void assert_truth_is_white(const power_spectra_t *spectra, double volume_fraction)
{
    assert_int_equal(spectra->bin_count, 16);
    for (size_t bin = 0; bin < spectra->bin_count; bin++)
        assert_near(spectra->values[POWER_OF_TRUTH][bin] / mesh_get_cell_volume(&MESH), 1,
                    4 * sqrt(2 / (volume_fraction * spectra->values[POWER_MODE_COUNT][bin])));
}

static void test_scaled_fields_have_exact_power_correlation_and_slope(void **)
{
    static power_fixture_t fixture;
    init_fixture(&fixture);
    scaled_samples_t samples = {&MESH, fixture.truth.data, (float[]){1, 2, -3}};
    fixture.input.samples = (field_sample_reader_t){3, read_scaled_sample, &samples};
    measure_spectra(&fixture);
    assert_int_equal(fixture.spectra.quantity_count, POWER_QUANTITY_COUNT);
    assert_truth_is_white(&fixture.spectra, 1);
    double (*values)[K_BINS_MAX] = fixture.spectra.values;
    for (size_t bin = 0; bin < fixture.spectra.bin_count; bin++) {
        assert_near(values[POWER_OF_MEAN][bin] / values[POWER_OF_TRUTH][bin], 0.25, 1e-6);
        assert_near(values[POWER_OF_SAMPLES][bin] / values[POWER_OF_TRUTH][bin], 14.0 / 3, 1e-5);
        assert_near(values[POWER_MEAN_CORRELATION][bin], 1, 1e-6);
        assert_near(values[POWER_SAMPLE_CORRELATION][bin], 1.0 / 3, 1e-6);
        assert_near(values[POWER_SLOPE][bin], 2, 1e-6);
        double expected =
            linear_power_evaluate(&fixture.linear_power, values[POWER_WAVENUMBER][bin]);
        assert_near(values[POWER_LINEAR][bin] / expected, 1, 0.05);
    }
    release_mesh_fixture(&fixture.mesh);
}

static void test_unobserved_cells_are_excluded(void **)
{
    static power_fixture_t fixture;
    init_fixture(&fixture);
    mesh_field_t completeness = allocate_test_field(&fixture.mesh);
    fixture.survey.is_bounded = true;
    tracer_sample_t *sample = &fixture.survey.samples[0];
    *sample = (tracer_sample_t){
        .completeness = completeness.data, .selection.max_distance = 100, .median_distance = 50};
    for (size_t node = 0; node < ARRAY_SIZE(sample->selection.density); node++)
        sample->selection.density[node] = 1;
    for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell++) {
        bool is_observed = cell < mesh_get_cell_count(&MESH) / 4;
        completeness.data[cell] = is_observed ? 0.11F : 0.09F;
        if (!is_observed)
            fixture.mean.data[cell] = 100;
    }
    measure_spectra(&fixture);
    assert_truth_is_white(&fixture.spectra, 0.25);
    for (size_t bin = 0; bin < fixture.spectra.bin_count; bin++)
        assert_near(fixture.spectra.values[POWER_SLOPE][bin], 2, 1e-6);
    release_mesh_fixture(&fixture.mesh);
}

static void test_truth_and_samples_are_optional(void **)
{
    static power_fixture_t fixture;
    init_fixture(&fixture);
    fixture.input.truth = nullptr;
    measure_spectra(&fixture);
    assert_int_equal(fixture.spectra.quantity_count, POWER_OF_TRUTH);
    assert_true(fixture.spectra.values[POWER_OF_MEAN][0] > 0);
    assert_true(isnan(fixture.spectra.values[POWER_OF_SAMPLES][0]));
    release_mesh_fixture(&fixture.mesh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scaled_fields_have_exact_power_correlation_and_slope),
        cmocka_unit_test(test_unobserved_cells_are_excluded),
        cmocka_unit_test(test_truth_and_samples_are_optional),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
