#include "field/models/birth/reconstruction/tracer_groups.h"

#include "common/macros.h"
#include "field/mesh/cic.h"
#include "field/models/birth/reconstruction/friends_of_friends.h"

/* The linking length, as a fraction of the mean separation and at most in Mpc/h. */
constexpr double LINKING_PARAMETER = 0.2;
constexpr double MAX_LINKING_LENGTH = 1.5;

constexpr double COLLAPSE_THRESHOLD = 1.686; /* linear contrast of a collapsed sphere */
constexpr double MAX_PATCH_RADIUS = 25;      /* Mpc/h; holds 5e15 Msun/h */

/* In h/Mpc: the scale at which mean_square_weight accounts for the spreading. */
constexpr double NOISE_WAVENUMBER = 0.25;

/* A patch is sampled by pairs of opposite points: about this many pairs in each cell. */
constexpr double PAIRS_PER_CELL = 1;
constexpr size_t BALL_POINT_COUNT = 4096;

/* Weighting each halo by its mass plus a constant minimises the noise (Hamaus, Seljak and
 * Desjacques 2010). The constant accounts for the haloes below the detection limit. */
static void compute_tracer_weights(const tracer_set_t *tracers, float *weights)
{
    double count = (double)tracers->count, mean_mass = 0, mean_weight = 0;
    for (size_t i = 0; tracers->masses && i < tracers->count; i++)
        mean_mass += tracers->masses[i] / count;
    for (size_t i = 0; i < tracers->count; i++) {
        double mass_weight = tracers->masses ? (1 + tracers->masses[i] / mean_mass) / 2 : 1;
        weights[i] = (float)(tracers->weights[i] * mass_weight);
        mean_weight += weights[i] / count;
    }
    for (size_t i = 0; i < tracers->count; i++)
        weights[i] = (float)(weights[i] / mean_weight);
}

/* Sets `separations` to the cube root of the volume per expected tracer, at each tracer. */
static void compute_mean_separations(const survey_t *survey, const tracer_sample_t *sample,
                                     const tracer_set_t *tracers, float *separations)
{
    const mesh_t *mesh = &survey->mesh;
    double density = (double)tracers->count / mesh_get_volume(mesh);
    if (sample->completeness)
        density /= mesh_compute_mean(mesh, sample->completeness);
    float uniform_separation = (float)cbrt(1 / density);
    for (size_t i = 0; i < tracers->count; i++) {
        separations[i] = uniform_separation;
        if (!sample->completeness)
            continue;
        /* The mean completeness of a cell at an edge is far below that at its tracers. */
        double offset[3],
            distance = survey_get_observer_offset(survey, tracers->positions[i], offset);
        float completeness =
            fmaxf(sample->completeness[mesh_find_cell(mesh, tracers->positions[i])],
                  radial_selection_evaluate(&sample->selection, distance) / 2);
        separations[i] /= cbrtf(fmaxf(completeness, 1e-9F));
    }
}

static double compute_squared_radius(double weight, double mean_separation)
{
    double radius = mean_separation * cbrt(weight * 3 / (4 * M_PI));
    return pow(fmin(radius, MAX_PATCH_RADIUS), 2);
}

/* On entry groups->patch_radii holds the mean separations. */
static void measure_groups(birth_groups_t *groups, const uint32_t *roots, size_t count)
{
    float *totals = groups->group_weights;
    for (size_t i = 0; i < count; i++)
        totals[i] = 0;
    for (size_t i = 0; i < count; i++)
        totals[roots[i]] += groups->weights[i];
    for (size_t i = 0; i < count; i++) {
        double total = totals[i] = totals[roots[i]], separation = groups->patch_radii[i];
        double squared_radius = total > 1 ? compute_squared_radius(total, separation) -
                                                compute_squared_radius(1, separation)
                                          : 0;
        groups->patch_radii[i] = (float)sqrt(squared_radius);
        groups->mean_square_weight +=
            groups->weights[i] * total / (double)count *
            exp(-squared_radius * NOISE_WAVENUMBER * NOISE_WAVENUMBER / 5);
    }
}

void birth_init_groups(birth_groups_t *groups, const survey_t *survey,
                       const tracer_sample_t *sample, const tracer_set_t *tracers,
                       mesh_workspace_t *workspace)
{
    size_t count = tracers->count;
    *groups =
        (birth_groups_t){.weights = mesh_allocate_array(workspace, count, sizeof(float)),
                         .patch_radii = mesh_allocate_array(workspace, count, sizeof(float)),
                         .group_weights = mesh_allocate_array(workspace, count, sizeof(float))};
    friends_of_friends_t finder;
    fof_init_finder(&finder, count, workspace);
    if (!mesh_workspace_has_memory(workspace))
        return;
    compute_tracer_weights(tracers, groups->weights);
    compute_mean_separations(survey, sample, tracers, groups->patch_radii);
    float *linking_lengths = groups->group_weights;
    for (size_t i = 0; i < count; i++)
        linking_lengths[i] =
            (float)fmin(LINKING_PARAMETER * groups->patch_radii[i], MAX_LINKING_LENGTH);
    fof_link_points(&finder, tracers->positions, linking_lengths);
    measure_groups(groups, finder.roots, count);
}

/* Fills the unit ball with a low-discrepancy sequence, so that any consecutive points are spread
 * evenly. Its increments are the inverse powers of the root of x⁴ = x + 1. */
static void tabulate_ball_points(float points[BALL_POINT_COUNT][3])
{
    for (size_t i = 0; i < BALL_POINT_COUNT; i++) {
        double index = (double)i + 0.5, radius = cbrt(fmod(index * 0.8191725134, 1));
        double z = fmod(index * 0.6710436067, 1), angle = 2 * M_PI * index * 0.5497004779;
        points[i][0] = (float)(radius * sqrt(1 - z * z) * cos(angle));
        points[i][1] = (float)(radius * sqrt(1 - z * z) * sin(angle));
        points[i][2] = (float)(radius * z);
    }
}

typedef struct {
    cic_grid_t grid;
    const float *expected;
    float *counts;
    size_t next_point;
    float ball_points[BALL_POINT_COUNT][3];
} patch_depositor_t;

ALWAYS_INLINE cic_stencil_t compute_patch_stencil(const patch_depositor_t *depositor,
                                                  const double centre[3], float radius,
                                                  size_t index)
{
    const float *point =
        depositor->ball_points[(depositor->next_point + index / 2) % BALL_POINT_COUNT];
    float scale = index % 2 ? radius : -radius;
    return cic_compute_offset_stencil(
        &depositor->grid, centre, (float[]){scale * point[0], scale * point[1], scale * point[2]});
}

ALWAYS_INLINE float get_point_weight(const patch_depositor_t *depositor,
                                     const cic_stencil_t *stencil)
{
    return depositor->expected ? cic_gather(stencil, depositor->expected) + 1e-12F : 1;
}

ALWAYS_INLINE void deposit_patch(patch_depositor_t *depositor, const double centre[3], float radius,
                                 size_t pair_count, float weight)
{
    float total = depositor->expected ? 0 : 2 * (float)pair_count;
    for (size_t i = 0; depositor->expected && i < 2 * pair_count; i++) {
        cic_stencil_t stencil = compute_patch_stencil(depositor, centre, radius, i);
        total += get_point_weight(depositor, &stencil);
    }
    for (size_t i = 0; i < 2 * pair_count; i++) {
        cic_stencil_t stencil = compute_patch_stencil(depositor, centre, radius, i);
        cic_scatter(&stencil, weight * get_point_weight(depositor, &stencil) / total,
                    depositor->counts);
    }
    depositor->next_point += pair_count;
}

/* Serial, which fixes the order of summation. */
VECTORISED void birth_deposit_groups(const birth_deposit_t *deposit, mesh_field_t counts)
{
    const birth_groups_t *groups = deposit->groups;
    patch_depositor_t depositor = {cic_make_grid(deposit->mesh), deposit->expected,
                                   .counts = counts.data};
    tabulate_ball_points(depositor.ball_points);
    float radius_scale = (float)(cbrt(1 / (1 + fmax(deposit->bias - 1, 0) * COLLAPSE_THRESHOLD)));
    float pair_density =
        (float)(PAIRS_PER_CELL * 4 * M_PI / 3 / mesh_get_cell_volume(deposit->mesh));
    for (size_t i = 0; i < deposit->tracers->count; i++) {
        double centre[3];
        for (size_t axis = 0; axis < 3; axis++)
            centre[axis] = deposit->tracers->positions[i][axis] + deposit->offsets[i][axis];
        float radius = groups->patch_radii[i], weight = groups->weights[i];
        if (radius > 0) {
            /* The pair count does not depend on the bias, so that no point jumps as it changes. */
            float pairs =
                pair_density * radius * radius * radius * weight / groups->group_weights[i];
            deposit_patch(&depositor, centre, radius_scale * radius,
                          MIN(1 + (size_t)pairs, BALL_POINT_COUNT), weight);
        } else {
            cic_stencil_t stencil = cic_compute_stencil(&depositor.grid, centre);
            cic_scatter(&stencil, weight, counts.data);
        }
    }
}
