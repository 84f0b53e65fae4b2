#include "tests/unit/field/mesh_fixture.h"

#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"
#include "field/mesh/k_bins.h"

static const mesh_t CUBOID = {{8, 10, 14}, {40, 40, 70}};

static double _Complex compute_direct_dft(const mesh_t *mesh, const float *field, size_t mode)
{
    const size_t *shape = mesh->shape;
    size_t mode_index[3];
    mesh_unravel_mode_index(mesh, mode, mode_index);
    double _Complex sum = 0;
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        size_t index[3] = {cell / shape[2] / shape[1], cell / shape[2] % shape[1], cell % shape[2]};
        double phase = 0;
        for (size_t axis = 0; axis < 3; axis++)
            phase += mesh_get_wavenumber(mesh, axis, mode_index[axis]) * (double)index[axis] *
                     mesh_get_spacing(mesh, axis);
        sum += field[cell] * cexp(-I * phase);
    }
    return sum / (double)mesh_get_cell_count(mesh);
}

/* Compares every `mode_stride`th mode with the direct sum, and the round trip with the input. */
static void assert_fft_is_correct(const mesh_t *mesh, size_t mode_stride)
{
    mesh_fixture_t fixture = create_mesh_fixture(mesh, 1);
    mesh_field_t field = allocate_test_field(&fixture), round_trip = allocate_test_field(&fixture);
    mesh_modes_t modes = allocate_test_modes(&fixture);
    mesh_draw_white_noise(fixture.context, 1, field);
    mesh_transform_forward(fixture.context, field, modes);
    mesh_transform_inverse(fixture.context, modes, round_trip);
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode += mode_stride)
        assert_near(cabs(modes.data[mode] - compute_direct_dft(mesh, field.data, mode)), 0, 1e-7);
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++)
        assert_near(round_trip.data[cell], field.data[cell], 3e-6);
    release_mesh_fixture(&fixture);
}

static void test_fft_matches_direct_dft_and_inverts(void **)
{
    assert_fft_is_correct(&CUBOID, 1);
    /* A prime factor above 13 on each axis: alone, with small factors, and above MAX_RADIX. */
    const size_t shapes[][3] = {{74, 8, 10}, {8, 102, 8}, {8, 18, 34}, {8, 8, 114}, {202, 8, 8}};
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        assert_fft_is_correct(&(mesh_t){{shapes[i][0], shapes[i][1], shapes[i][2]}, {1, 2, 3}}, 37);
}

static void test_fused_transforms_match_separate_operations(void **)
{
    mesh_fixture_t fixture = create_mesh_fixture(&CUBOID, 2);
    mesh_context_t *context = fixture.context;
    mesh_field_t field = allocate_test_field(&fixture), weight = allocate_test_field(&fixture);
    mesh_field_t expected = allocate_test_field(&fixture), actual = allocate_test_field(&fixture);
    mesh_modes_t modes = allocate_test_modes(&fixture);
    mesh_kernel_t kernel = allocate_test_kernel(&fixture);
    mesh_draw_white_noise(context, 1, field);
    mesh_draw_white_noise(context, 2, weight);
    mesh_tabulate_gaussian(&CUBOID, 3, kernel.data);

    mesh_multiply_fields(context, field, weight, expected);
    mesh_transform_forward(context, expected, modes);
    mesh_apply_kernel(context, modes, kernel, modes);
    mesh_transform_inverse(context, modes, expected);
    mesh_filter_field(context, expected, kernel, expected);

    mesh_transform_forward_weighted(context, field, weight, kernel, MESH_OVERWRITE, modes);
    mesh_transform_forward_weighted(context, field, weight, kernel, MESH_ACCUMULATE, modes);
    mesh_transform_inverse_filtered(context, modes, kernel, actual);
    for (size_t cell = 0; cell < mesh_get_cell_count(&CUBOID); cell++)
        assert_near(actual.data[cell], 2 * expected.data[cell], 2e-6);
    release_mesh_fixture(&fixture);
}

static void test_shift_by_whole_cells_rolls_field(void **)
{
    mesh_fixture_t fixture = create_mesh_fixture(&CUBOID, 1);
    mesh_field_t field = allocate_test_field(&fixture), shifted = allocate_test_field(&fixture);
    mesh_modes_t modes = allocate_test_modes(&fixture);
    mesh_draw_white_noise(fixture.context, 1, field);
    mesh_transform_forward(fixture.context, field, modes);
    const double offset[3] = {5, 8, -5};
    mesh_shift_modes(fixture.context, offset, modes);
    mesh_transform_inverse(fixture.context, modes, shifted);
    for (size_t cell = 0; cell < mesh_get_cell_count(&CUBOID); cell++) {
        double position[3];
        mesh_get_cell_centre(&CUBOID, cell, position);
        for (size_t axis = 0; axis < 3; axis++)
            position[axis] += offset[axis];
        assert_near(shifted.data[cell], field.data[mesh_find_cell(&CUBOID, position)], 3e-6);
    }
    release_mesh_fixture(&fixture);
}

static double evaluate_power_law(const void *, double k)
{
    return 50 / k;
}

static void draw_field_and_modes(const mesh_t *mesh, const float *power, size_t thread_count,
                                 float *field, mesh_complex_t *modes)
{
    mesh_fixture_t fixture = create_mesh_fixture(mesh, thread_count);
    mesh_draw_gaussian_field(fixture.context, mesh_wrap_kernel(power), 7, mesh_wrap_field(field));
    mesh_transform_forward(fixture.context, mesh_wrap_field(field), mesh_wrap_modes(modes));
    release_mesh_fixture(&fixture);
}

static void test_gaussian_field_has_input_spectrum_for_any_thread_count(void **)
{
    const mesh_t mesh = {{32, 24, 40}, {320, 240, 400}};
    static float power[32 * 24 * 21];
    static float fields[2][32 * 24 * 40];
    static mesh_complex_t modes[2][ARRAY_SIZE(power)];
    mesh_tabulate_modes(&mesh, evaluate_power_law, nullptr, power);
    draw_field_and_modes(&mesh, power, 1, fields[0], modes[0]);
    draw_field_and_modes(&mesh, power, 3, fields[1], modes[1]);
    assert_memory_equal(fields[0], fields[1], sizeof fields[0]);
    assert_memory_equal(modes[0], modes[1], sizeof modes[0]);

    error_info_t error;
    k_bins_t *bins = k_bins_create_logarithmic(&mesh, &error);
    assert_succeeds(bins, error);
    double measured[K_BINS_MAX];
    double expected[K_BINS_MAX];
    k_bins_compute_cross_power(bins, modes[0], modes[0], measured);
    k_bins_average_modes(bins, power, expected);
    double variance = 0;
    for (size_t bin = 0; bin < bins->count; bin++) {
        assert_near(measured[bin] / expected[bin], 1, 4 * sqrt(2 / bins->mode_counts[bin]));
        variance += measured[bin] * bins->mode_counts[bin] / mesh_get_volume(&mesh);
    }
    free(bins);

    double sum_of_squares = 0;
    for (size_t cell = 0; cell < ARRAY_SIZE(fields[0]); cell++)
        sum_of_squares += fields[0][cell] * fields[0][cell];
    assert_near(sum_of_squares / (double)mesh_get_cell_count(&mesh) / variance, 1, 1e-5);
    assert_near(mesh_compute_cell_variance(&mesh, power) / variance, 1, 0.04);
}

static void test_find_cell_wraps_periodically(void **)
{
    assert_int_equal(mesh_find_cell(&CUBOID, (double[]){-1e-9, 40, 76}),
                     mesh_get_cell_index(&CUBOID, 7, 0, 1));
}

static void test_odd_cell_count_is_rejected(void **)
{
    error_info_t error;
    mesh_t mesh = mesh_make_cube(9, 1);
    assert_fails_with(mesh_context_create(&mesh, nullptr, &error), error, "even number of cells");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fft_matches_direct_dft_and_inverts),
        cmocka_unit_test(test_fused_transforms_match_separate_operations),
        cmocka_unit_test(test_shift_by_whole_cells_rolls_field),
        cmocka_unit_test(test_gaussian_field_has_input_spectrum_for_any_thread_count),
        cmocka_unit_test(test_find_cell_wraps_periodically),
        cmocka_unit_test(test_odd_cell_count_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
