/* Draws unclustered points through a known mask and radial selection, and checks that survey_create
 * recovers both from each kind of input. */
#include "tests/unit/field/fixtures.h"

#include "compute/random.h"
#include "field/survey/survey.h"
#include "table/format.h"

#include <chealpix.h>

constexpr double MIN_DISTANCE = 60;
constexpr double MAX_DISTANCE = 300;

/* Tests for a cap of radius 50° around ra = dec = 0, with a central hole of radius 10°. */
static bool is_in_footprint(const double direction[3])
{
    return direction[0] > cos(50 * M_PI / 180) && direction[0] < cos(10 * M_PI / 180);
}

static double evaluate_true_selection(double distance)
{
    return distance > MIN_DISTANCE && distance < MAX_DISTANCE ? exp(-pow(distance / 200, 2)) : 0;
}

/* The columns are a, d and z: right ascension, declination and redshift. */
static table_t *draw_points(size_t row_count, uint64_t seed)
{
    table_t *table = make_table("adz", row_count);
    random_stream_t random = random_create_stream(seed, 0);
    for (size_t row = 0; row < row_count;) {
        double ra = 120 * random_draw_uniform(&random) - 60;
        double dec = asin(2 * random_draw_uniform(&random) - 1) * 180 / M_PI;
        double distance = MAX_DISTANCE * cbrt(random_draw_uniform(&random)), direction[3];
        sky_compute_direction(SKY_EQUATORIAL, ra, dec, direction);
        if (is_in_footprint(direction) &&
            random_draw_uniform(&random) < evaluate_true_selection(distance))
            set_row(table, row++,
                    (double[]){ra, dec, cosmology_compute_redshift(&TEST_COSMOLOGY, distance)}, 3);
    }
    return table;
}

static table_t *make_nested_galactic_map(void)
{
    constexpr long NSIDE = 64;
    error_info_t error;
    table_t *map = make_table("T", (size_t)12 * NSIDE * NSIDE);
    for (size_t pixel = 0; pixel < map->row_count; pixel++) {
        double theta, phi, direction[3];
        pix2ang_nest(NSIDE, (long)pixel, &theta, &phi);
        sky_compute_direction(SKY_GALACTIC, phi * 180 / M_PI, 90 - theta * 180 / M_PI, direction);
        map->columns[0].reals[pixel] = is_in_footprint(direction) ? 3 : HEALPIX_NULLVAL;
    }
    assert_succeeds(table_set_metadata(map, TABLE_METADATA_ORDERING, "NESTED", &error) &&
                        table_set_metadata(map, TABLE_METADATA_COORDINATES, "G", &error),
                    error);
    return map;
}

static survey_config_t make_survey_config(const table_t *catalogue)
{
    return (survey_config_t){
        .is_bounded = true,
        .line_of_sight = LINE_OF_SIGHT_RADIAL,
        .redshift = NAN,
        .box = {.longest_axis_cell_count = 24},
        .sample_count = 1,
        .samples = {{.format = {.has_sky_coordinates = true, .columns = {"a", "d", "z"}},
                     .catalogue = catalogue}}};
}

static survey_t *create_survey(const survey_config_t *config)
{
    error_info_t error;
    survey_t *survey = survey_create(config, &TEST_COSMOLOGY, nullptr, &error);
    assert_succeeds(survey, error);
    return survey;
}

/* Asserts that the cell counts are Poisson with mean proportional to the completeness, and that the
 * box has the minimum padding. */
static void assert_survey_matches_truth(const survey_config_t *config)
{
    survey_t *survey = create_survey(config);
    const tracer_sample_t *sample = &survey->samples[0];
    assert_near(sample->sky_fraction / ((cos(10 * M_PI / 180) - cos(50 * M_PI / 180)) / 2), 1,
                0.03);
    for (int step = 0; step < 4; step++) {
        double distance = 100 + 60 * step;
        assert_near(radial_selection_evaluate(&sample->selection, distance) /
                        radial_selection_evaluate(&sample->selection, 200),
                    evaluate_true_selection(distance) / evaluate_true_selection(200),
                    0.06 * (4 - step));
    }
    size_t cell_count = mesh_get_cell_count(&survey->mesh), tested_cell_count = 0;
    double *counts = require_allocation(calloc(cell_count, sizeof *counts)), total = 0,
           chi_square = 0;
    for (size_t i = 0; i < sample->tracers.count; i++) {
        const double *position = sample->tracers.positions[i];
        counts[mesh_find_cell(&survey->mesh, position)]++;
        for (int axis = 0; axis < 3; axis++)
            assert_true(position[axis] > 29 && position[axis] < survey->mesh.box_size[axis] - 29);
    }
    for (size_t cell = 0; cell < cell_count; cell++)
        total += sample->completeness[cell];
    for (size_t cell = 0; cell < cell_count; cell++) {
        double expected = sample->completeness[cell] / total * (double)sample->tracers.count;
        tested_cell_count += expected > 5;
        chi_square += expected > 5 ? pow(counts[cell] - expected, 2) / expected : 0;
    }
    assert_true(tested_cell_count > 500 && survey->mesh.shape[0] < survey->mesh.shape[1]);
    assert_near(chi_square / (double)tested_cell_count, 1.05, 0.15);
    free(counts);
    survey_destroy(survey);
}

static void test_footprint_randoms_and_mask_give_same_completeness(void **)
{
    table_t *catalogue = draw_points(15000, 1), *randoms = draw_points(150000, 2);
    table_t *map = make_nested_galactic_map(), *selection = make_table("zn", 60);
    for (size_t row = 0; row < selection->row_count; row++) {
        double redshift = 0.002 * (double)row;
        double distance = cosmology_compute_distance(&TEST_COSMOLOGY, redshift);
        set_row(selection, row, (double[]){redshift, 5 * exp(-pow(distance / 200, 2))}, 2);
    }
    survey_config_t config = make_survey_config(catalogue);
    assert_survey_matches_truth(&config);
    config.samples[0].randoms = randoms;
    assert_survey_matches_truth(&config);
    config.samples[0].randoms = nullptr;
    config.samples[0].mask = map;
    config.samples[0].selection = selection;
    assert_survey_matches_truth(&config);
    error_info_t error;
    assert_succeeds(table_set_metadata(map, TABLE_METADATA_ORDERING, "RING", &error), error);
    assert_fails_with(survey_create(&config, &TEST_COSMOLOGY, nullptr, &error), error,
                      "nested order");
    assert_string_equal(error.field, "tracers.mask");
    for (size_t pixel = 0; pixel < map->row_count; pixel++)
        map->columns[0].reals[pixel] = 3;
    assert_fails_with(survey_create(&config, &TEST_COSMOLOGY, nullptr, &error), error,
                      "regions that have none");
    table_t *tables[] = {catalogue, randoms, map, selection};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        table_destroy(tables[i]);
}

static void test_excluded_rows_are_counted_by_reason(void **)
{
    static const double INVALID_ROWS[][3] = {{NAN, 20, 0.05}, {20, 20, -0.001}, {20, 20, 0},
                                             {20, 20, 0.3},   {180, 0, 0.05},   {0, 0, 0.05}};
    table_t *catalogue = draw_points(300, 3), *map = make_nested_galactic_map();
    for (size_t row = 0; row < catalogue->row_count; row++)
        set_row(catalogue, row,
                row < ARRAY_SIZE(INVALID_ROWS) ? INVALID_ROWS[row]
                                               : (double[]){20, 20, 0.02 + 2e-4 * (double)row},
                3);
    survey_config_t config = make_survey_config(catalogue);
    config.samples[0].mask = map;
    config.samples[0].redshift_range[1] = 0.2;
    survey_t *survey = create_survey(&config);
    const tracer_set_t *tracers = &survey->samples[0].tracers;
    size_t expected[EXCLUSION_REASON_COUNT] = {[EXCLUSION_MISSING_VALUE] = 1,
                                               [EXCLUSION_BLUESHIFT] = 2,
                                               [EXCLUSION_OUTSIDE_RANGE] = 1,
                                               [EXCLUSION_OUTSIDE_MASK] = 2};
    assert_memory_equal(tracers->excluded_counts, expected, sizeof expected);
    assert_int_equal(tracers->count, 300 - ARRAY_SIZE(INVALID_ROWS));
    assert_int_equal(tracers->row_indices[0], ARRAY_SIZE(INVALID_ROWS));
    survey_destroy(survey);

    error_info_t error;
    config.box =
        (survey_box_config_t){.size = {50, 50, 50}, .has_observer = true, .observer = {500, 0, 0}};
    assert_fails_with(survey_create(&config, &TEST_COSMOLOGY, nullptr, &error), error,
                      "outside_box");
    config.samples[0].format.redshift_is_velocity = true;
    assert_fails_with(survey_create(&config, &TEST_COSMOLOGY, nullptr, &error), error,
                      "redshift_unit");
    assert_string_equal(error.field, "tracers.redshift_unit");
    table_destroy(catalogue);
    table_destroy(map);
}

static void test_periodic_box_wraps_positions_and_rejects_kpc(void **)
{
    table_t *catalogue = make_table("xyz", 2);
    set_row(catalogue, 0, (double[]){-1e-17, 250, 100}, 3);
    set_row(catalogue, 1, (double[]){-30, 5, 6}, 3);
    survey_config_t config = {
        .box = {.size = {100, 100, 100}},
        .sample_count = 1,
        .samples = {{.format = {.columns = {"x", "y", "z"}}, .catalogue = catalogue}}};
    survey_t *survey = create_survey(&config);
    static const double WRAPPED[2][3] = {{0, 50, 0}, {70, 5, 6}};
    assert_memory_equal(survey->samples[0].tracers.positions, WRAPPED, sizeof WRAPPED);
    survey_destroy(survey);

    error_info_t error;
    set_row(catalogue, 1, (double[]){9e4, 5, 6}, 3);
    assert_fails_with(survey_create(&config, &TEST_COSMOLOGY, nullptr, &error), error, "Mpc/h");
    assert_string_equal(error.field, "box.size");
    table_destroy(catalogue);
}

/* Creates a periodic survey of points that are uniform over `spans`, with `shifted_fraction` of
 * them translated along x by `shift`. */
static survey_t *create_periodic_survey(const double spans[3], double shifted_fraction,
                                        double shift, error_info_t *error)
{
    table_t *catalogue = make_table("xyz", 3000);
    random_stream_t random = random_create_stream(4, 0);
    for (size_t row = 0; row < catalogue->row_count; row++) {
        double position[3];
        for (int axis = 0; axis < 3; axis++)
            position[axis] = spans[axis] * random_draw_uniform(&random);
        position[0] += random_draw_uniform(&random) < shifted_fraction ? shift : 0;
        set_row(catalogue, row, position, 3);
    }
    survey_config_t config = {
        .box = {.size = {100, 100, 100}},
        .sample_count = 1,
        .samples = {{.format = {.columns = {"x", "y", "z"}}, .catalogue = catalogue}}};
    survey_t *survey = survey_create(&config, &TEST_COSMOLOGY, nullptr, error);
    table_destroy(catalogue);
    return survey;
}

static void test_periodic_box_rejects_inconsistent_extent(void **)
{
    error_info_t error;
    static const double SHIFTS[][2] = {{0.5, 100}, {0.2, -300}, {1, -50}, {0.01, 55}, {0.5, 8}};
    for (size_t i = 0; i < ARRAY_SIZE(SHIFTS); i++) {
        survey_t *survey =
            create_periodic_survey((double[]){100, 100, 100}, SHIFTS[i][0], SHIFTS[i][1], &error);
        assert_succeeds(survey, error);
        survey_destroy(survey);
    }
    assert_fails_with(create_periodic_survey((double[]){148, 148, 148}, 0, 0, &error), error,
                      "Mpc/h");
    assert_fails_with(create_periodic_survey((double[]){100, 100, 50}, 0, 0, &error), error,
                      "along z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_footprint_randoms_and_mask_give_same_completeness),
        cmocka_unit_test(test_excluded_rows_are_counted_by_reason),
        cmocka_unit_test(test_periodic_box_wraps_positions_and_rejects_kpc),
        cmocka_unit_test(test_periodic_box_rejects_inconsistent_extent),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
