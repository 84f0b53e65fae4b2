#include "field/fit/regions.h"

#include "common/macros.h"
#include "field/fit/spectrum.h"
#include "field/mesh/fft.h"

#include <stdio.h>

/* Redshift-space distortions and the skewness of the density widen the sd by up to this factor, and
 * a mask or a selection is tolerated to this fraction. */
constexpr double SD_FACTOR = 1.1;
constexpr double DENSITY_TOLERANCE = 0.015;

/* A cell's label has one bit per axis, for the side of the mean direction or position that it is
 * on, and above them its quartile of distance. */
constexpr unsigned DISTANCE_SHIFT = 3;
constexpr unsigned OCTANT_MASK = 7;
constexpr unsigned DISTANCE_MASK = 3 << DISTANCE_SHIFT;

/* The cells whose label has `value` in the bits of `mask`. */
typedef struct {
    unsigned mask, value;
} label_region_t;

typedef struct {
    fit_sample_field_t *field;
    const fit_clustering_t *clustering;
    mesh_field_t labels;
    mesh_kernel_t power;
    fit_spectrum_t spectrum;
    double signal_variance;
} region_test_t;

typedef struct {
    label_region_t region;
    double contrast; /* relative to the rest of the sample */
    double z;
} region_residual_t;

/* Sets the direction from the observer of a survey, or the position in a box, and the distance. */
static void get_coordinates(const fit_sample_field_t *field, size_t cell, double coordinates[4])
{
    const survey_t *survey = field->input->survey;
    mesh_get_cell_centre(&field->mesh, cell, coordinates);
    coordinates[3] =
        survey->is_bounded ? survey_get_observer_offset(survey, coordinates, coordinates) : 1;
    for (size_t axis = 0; axis < 3; axis++)
        coordinates[axis] /= fmax(coordinates[3], 1e-9);
}

static bool is_in_region(const region_test_t *test, label_region_t region, size_t cell)
{
    return ((unsigned)test->labels.data[cell] & region.mask) == region.value;
}

/* Sets `means` to the weighted means of the coordinates in `region`, and returns the sd of the
 * distance. */
static double average_coordinates(const region_test_t *test, label_region_t region, double means[4])
{
    double sums[4] = {}, total = 0, squared_distance = 0, coordinates[4];
    for (size_t cell = 0; cell < mesh_get_cell_count(&test->field->mesh); cell++) {
        double window = fit_get_window(test->field, cell);
        if (window == 0 || (region.mask && !is_in_region(test, region, cell)))
            continue;
        get_coordinates(test->field, cell, coordinates);
        for (size_t i = 0; i < 4; i++)
            sums[i] += window * coordinates[i];
        squared_distance += window * coordinates[3] * coordinates[3];
        total += window;
    }
    for (size_t i = 0; i < 4; i++)
        means[i] = sums[i] / total;
    return sqrt(fmax(squared_distance / total - means[3] * means[3], 0));
}

static void label_cells(const region_test_t *test)
{
    double means[4], coordinates[4];
    double quartile_width = 0.75 * average_coordinates(test, (label_region_t){}, means) + 1e-9;
    for (size_t cell = 0; cell < mesh_get_cell_count(&test->field->mesh); cell++) {
        test->labels.data[cell] = 0;
        if (test->field->expected.data[cell] == 0)
            continue;
        get_coordinates(test->field, cell, coordinates);
        unsigned label =
            (unsigned)fmin(fmax(2 + (coordinates[3] - means[3]) / quartile_width, 0), 3)
            << DISTANCE_SHIFT;
        for (unsigned axis = 0; axis < 3; axis++)
            label |= (unsigned)(coordinates[axis] > means[axis]) << axis;
        test->labels.data[cell] = (float)label;
    }
}

static void add_signal_variance(void *context, const fit_mode_t *mode)
{
    region_test_t *test = context;
    test->signal_variance +=
        mode->multiplicity * fit_get_power(&test->spectrum, mode) * test->power.data[mode->index];
}

/* Compares the mean density in `region` with that of the rest, so the normalisation cancels. */
static region_residual_t measure_region(region_test_t *test, label_region_t region)
{
    fit_sample_field_t *field = test->field;
    size_t cell_count = mesh_get_cell_count(&field->mesh);
    double counts[2] = {}, expected[2] = {};
    for (size_t cell = 0; cell < cell_count; cell++) {
        counts[is_in_region(test, region, cell)] +=
            fit_get_weight(field, cell) * field->counts.data[cell];
        expected[is_in_region(test, region, cell)] += fit_get_window(field, cell);
    }
    if (!(MIN(expected[0], expected[1]) > 0.02 * (expected[0] + expected[1])))
        return (region_residual_t){};
    mesh_field_t template = mesh_borrow_field(&field->workspace);
    double factors[2] = {-(double)cell_count / expected[0], (double)cell_count / expected[1]};
    double shot_variance = 0;
    for (size_t cell = 0; cell < cell_count; cell++) {
        double weight = factors[is_in_region(test, region, cell)] * fit_get_weight(field, cell);
        template.data[cell] = (float)(weight * field->expected.data[cell]);
        shot_variance += weight * template.data[cell];
    }
    mesh_transform_forward(field->context, template, test->spectrum.modes);
    mesh_return_field(&field->workspace, template);
    test->signal_variance = 0;
    fit_visit_modes(&field->mesh, 0.2, add_signal_variance, test);
    const fit_clustering_t *clustering = test->clustering;
    double variance =
        clustering->amplitude * test->signal_variance / pow(test->spectrum.volume, 2) +
        shot_variance * field->mean_square_weight * clustering->noise / clustering->shot_noise /
            pow((double)cell_count, 2);
    double ratio = (counts[1] / expected[1] + 1e-3) / (counts[0] / expected[0] + 1e-3);
    return (region_residual_t){region, ratio - 1,
                               log(ratio) / hypot(SD_FACTOR * sqrt(variance), DENSITY_TOLERANCE)};
}

static region_residual_t find_worst_region(region_test_t *test, const label_region_t *regions,
                                           size_t count)
{
    region_residual_t worst = {};
    for (size_t i = 0; i < count; i++) {
        region_residual_t residual = measure_region(test, regions[i]);
        worst = fabs(residual.z) > fabs(worst.z) ? residual : worst;
    }
    return worst;
}

static void test_angular_regions(region_test_t *test)
{
    static const label_region_t REGIONS[] = {{1, 1},           {2, 2},           {4, 4},
                                             {OCTANT_MASK, 0}, {OCTANT_MASK, 1}, {OCTANT_MASK, 2},
                                             {OCTANT_MASK, 3}, {OCTANT_MASK, 4}, {OCTANT_MASK, 5},
                                             {OCTANT_MASK, 6}, {OCTANT_MASK, 7}};
    const fit_sample_field_t *field = test->field;
    region_residual_t worst = find_worst_region(test, REGIONS, ARRAY_SIZE(REGIONS));
    if (fabs(fit_add_result(field->report, (fit_result_t){"region_density", worst.contrast, 0,
                                                          worst.z})) <= FIT_MAX_Z)
        return;
    double centre[4];
    char location[96];
    average_coordinates(test, worst.region, centre);
    if (field->input->survey->is_bounded)
        snprintf(location, sizeof location, "survey towards ra %.0f, dec %.0f",
                 fmod(atan2(centre[1], centre[0]) * 180 / M_PI + 360, 360),
                 atan2(centre[2], hypot(centre[0], centre[1])) * 180 / M_PI);
    else
        snprintf(location, sizeof location, "box around (%.0f, %.0f, %.0f)", centre[0], centre[1],
                 centre[2]);
    warning_list_add(&field->report->warnings, "region_density_mismatch",
                     "%s: the density in the %s of the %s differs from the rest by %+.0f%% (%.1f "
                     "sigma); check the mask and the weights, and for duplicated or missing rows. "
                     "If the depth varies, give \"randoms\" with redshifts",
                     field->label, worst.region.mask == OCTANT_MASK ? "eighth" : "half", location,
                     100 * worst.contrast, fabs(worst.z));
}

static void test_radial_regions(region_test_t *test)
{
    constexpr unsigned STEP = 1 << DISTANCE_SHIFT;
    static const label_region_t REGIONS[] = {{2 * STEP, 0},
                                             {DISTANCE_MASK, 0},
                                             {DISTANCE_MASK, STEP},
                                             {DISTANCE_MASK, 2 * STEP},
                                             {DISTANCE_MASK, 3 * STEP}};
    const fit_sample_field_t *field = test->field;
    region_residual_t worst = find_worst_region(test, REGIONS, ARRAY_SIZE(REGIONS));
    if (fabs(fit_add_result(field->report, (fit_result_t){"radial_density", worst.contrast, 0,
                                                          worst.z})) <= FIT_MAX_Z)
        return;
    double centre[4];
    average_coordinates(test, worst.region, centre);
    warning_list_add(
        &field->report->warnings, "selection_mismatch",
        "%s: relative to the radial selection, the density around %.0f Mpc/h differs "
        "from the rest by %+.0f%% (%.1f sigma); check \"selection\" or the redshifts of "
        "the randoms, or omit them",
        field->label, centre[3], 100 * worst.contrast, fabs(worst.z));
}

void fit_test_regions(fit_sample_field_t *field, const fit_clustering_t *clustering)
{
    region_test_t test = {.field = field,
                          .clustering = clustering,
                          .labels = mesh_borrow_field(&field->workspace),
                          .power = mesh_borrow_kernel(&field->workspace),
                          .spectrum = {.modes = mesh_borrow_modes(&field->workspace),
                                       .volume = mesh_get_volume(&field->mesh)}};
    fit_tabulate_cell_power(field, test.power);
    label_cells(&test);
    test_angular_regions(&test);
    if (field->input->survey->is_bounded)
        test_radial_regions(&test);
    fit_spectrum_release(field, &test.spectrum);
    mesh_return_kernel(&field->workspace, test.power);
    mesh_return_field(&field->workspace, test.labels);
}
