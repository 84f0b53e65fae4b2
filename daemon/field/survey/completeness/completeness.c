#include "field/survey/completeness/completeness.h"

#include "common/macros.h"
#include "field/survey/completeness/coverage_validation.h"
#include "field/survey/completeness/random_correction.h"
#include "field/survey/completeness/selection_table.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>
#include <string.h>

constexpr double MIN_SHELL_THICKNESS = 8; /* Mpc/h */

constexpr size_t RAY_COUNT = 100000;
constexpr size_t POINTS_PER_CELL = 16;

/* Sets `shells->volumes` to the observed volume of each shell inside the box, sampled along the
 * rays of a Fibonacci lattice. The numerator and denominator each get a pseudocount of 1, in case
 * every ray misses the footprint. */
static void compute_shell_volumes(const survey_sample_builder_t *builder,
                                  radial_histogram_t *shells)
{
    const survey_t *survey = builder->survey;
    const tracer_sample_t *sample = builder->sample;
    const radial_selection_t *selection = &sample->selection;
    double thickness =
        (selection->max_distance - selection->min_distance) / (double)shells->shell_count;
    double in_box_weights[SELECTION_MAX_SHELLS] = {}, total_weight = 0;
    for (size_t ray = 0; ray < RAY_COUNT; ray++) {
        double cos_theta = 2 * ((double)ray + 0.5) / RAY_COUNT - 1,
               sin_theta = sqrt(1 - cos_theta * cos_theta);
        double phi = (double)ray * M_PI * (3 - sqrt(5));
        double direction[3] = {sin_theta * cos(phi), sin_theta * sin(phi), cos_theta};
        double completeness = angular_mask_evaluate(&builder->mask, direction);
        total_weight += completeness;
        for (size_t shell = 0; completeness > 0 && shell < shells->shell_count; shell++) {
            double distance = selection->min_distance + ((double)shell + 0.5) * thickness,
                   position[3];
            for (int axis = 0; axis < 3; axis++)
                position[axis] = survey->observer[axis] + distance * direction[axis];
            in_box_weights[shell] += completeness * survey_contains_position(survey, position);
        }
    }
    double solid_angle = 4 * M_PI * sample->sky_fraction;
    for (size_t shell = 0; shell < shells->shell_count; shell++) {
        double inner_radius = selection->min_distance + (double)shell * thickness;
        double volume = solid_angle / 3 * (pow(inner_radius + thickness, 3) - pow(inner_radius, 3));
        shells->volumes[shell] = volume * (in_box_weights[shell] + 1) / (total_weight + 1);
    }
}

/* Counts `points` in the shells of `shells`, with weights that have a mean of 1. */
static void count_shells(const survey_sample_builder_t *builder, const tracer_set_t *points,
                         radial_histogram_t *shells)
{
    const survey_t *survey = builder->survey;
    const radial_selection_t *selection = &builder->sample->selection;
    double depth = selection->max_distance - selection->min_distance, total_weight = 0, offset[3];
    memset(shells->tracer_counts, 0, sizeof shells->tracer_counts);
    for (size_t i = 0; i < points->count; i++)
        total_weight += points->weights[i];
    for (size_t i = 0; i < points->count; i++) {
        double distance = survey_get_observer_offset(survey, points->positions[i], offset);
        if (!radial_selection_is_in_range(selection, distance) ||
            !survey_contains_position(survey, points->positions[i]))
            continue;
        size_t shell =
            (size_t)((distance - selection->min_distance) / depth * (double)shells->shell_count);
        shells->tracer_counts[MIN(shell, shells->shell_count - 1)] +=
            points->weights[i] * (double)points->count / total_weight;
    }
}

/* Sets the selection from its table, the randoms or the tracers, in that order of preference. */
static bool resolve_selection(const survey_sample_builder_t *builder, error_info_t *error)
{
    const survey_sample_config_t *config = builder->config;
    radial_selection_t *selection = &builder->sample->selection;
    radial_histogram_t *shells = &builder->sample->shells;
    double depth = selection->max_distance - selection->min_distance;
    *shells = (radial_histogram_t){
        .shell_count = (size_t)fmin(ceil(depth / MIN_SHELL_THICKNESS), SELECTION_MAX_SHELLS),
        .is_clustered = true};
    compute_shell_volumes(builder, shells);
    count_shells(builder, &builder->sample->tracers, shells);
    if (!config->selection && !builder->randoms_have_distances) {
        radial_selection_fit_histogram(selection, shells);
        return true;
    }
    if (!config->selection) {
        radial_histogram_t random_shells = *shells;
        random_shells.is_clustered = false;
        count_shells(builder, &builder->randoms, &random_shells);
        radial_selection_fit_histogram(selection, &random_shells);
    }
    if ((!config->selection ||
         radial_selection_init_from_table(selection, config->selection,
                                          tracer_format_get_redshift_unit(&config->format),
                                          builder->cosmology, error)) &&
        radial_selection_validate(selection, config->selection, shells, error))
        return true;
    const char *field = config->selection ? "selection" : "randoms";
    error_add_context(error, "%s", field);
    if (!error->field[0])
        error_set_field(error, field);
    return false;
}

static bool compute_distance_quantiles(const survey_t *survey, tracer_sample_t *sample,
                                       error_info_t *error)
{
    const tracer_set_t *tracers = &sample->tracers;
    double *distances = malloc(tracers->count * sizeof *distances), offset[3];
    if (!distances)
        return fail_no_memory(error);
    for (size_t i = 0; i < tracers->count; i++)
        distances[i] = survey_get_observer_offset(survey, tracers->positions[i], offset);
    sample->median_distance = gsl_stats_median(distances, 1, tracers->count);
    sample->distance_deciles[0] =
        gsl_stats_select(distances, 1, tracers->count, tracers->count / 10);
    sample->distance_deciles[1] =
        gsl_stats_select(distances, 1, tracers->count, 9 * tracers->count / 10);
    free(distances);
    return true;
}

/* Averages the completeness over a rank-1 lattice in `cell`. The lattice has 16 distinct offsets
 * along each axis, so an edge parallel to the mesh is resolved to 1/16 of a cell. */
static float compute_cell_completeness(const survey_sample_builder_t *builder, const size_t cell[3])
{
    static const size_t STRIDES[3] = {1, 3, 7};
    const tracer_sample_t *sample = builder->sample;
    float sum = 0;
    for (size_t point = 0; point < POINTS_PER_CELL; point++) {
        double position[3], offset[3];
        for (size_t axis = 0; axis < 3; axis++) {
            double lattice_offset = ((double)(point * STRIDES[axis] % POINTS_PER_CELL) + 0.5);
            position[axis] = ((double)cell[axis] + lattice_offset / POINTS_PER_CELL) *
                             mesh_get_spacing(&builder->survey->mesh, axis);
        }
        double distance = survey_get_observer_offset(builder->survey, position, offset);
        if (radial_selection_is_in_range(&sample->selection, distance))
            sum += angular_mask_evaluate(&builder->mask, offset) *
                   radial_selection_evaluate(&sample->selection, distance);
    }
    return sum / POINTS_PER_CELL;
}

static void fill_completeness_plane(void *context, size_t x, size_t)
{
    const survey_sample_builder_t *builder = context;
    const mesh_t *mesh = &builder->survey->mesh;
    for (size_t y = 0; y < mesh->shape[1]; y++)
        for (size_t z = 0; z < mesh->shape[2]; z++)
            builder->sample->completeness[mesh_get_cell_index(mesh, x, y, z)] =
                compute_cell_completeness(builder, (size_t[]){x, y, z});
}

bool survey_compute_completeness(survey_sample_builder_t *builder, error_info_t *error)
{
    survey_t *survey = builder->survey;
    tracer_sample_t *sample = builder->sample;
    if (!resolve_selection(builder, error) || !compute_distance_quantiles(survey, sample, error))
        return false;
    if (survey->is_light_cone)
        sample->redshift = cosmology_compute_redshift(builder->cosmology, sample->median_distance);

    sample->completeness =
        ARENA_NEW_ARRAY(&survey->arena, float, mesh_get_cell_count(&survey->mesh));
    if (!sample->completeness)
        return fail_no_memory(error);
    parallel_for(builder->execution, survey->mesh.shape[0], fill_completeness_plane, builder);
    bool uses_randoms = builder->randoms_have_distances && !builder->config->selection;
    return (!uses_randoms || survey_correct_by_randoms(builder, error)) &&
           survey_validate_completeness(survey, sample, error);
}
