#include "derive/synthetic/universe.h"

#include "compute/random.h"
#include "field/cosmology/linear_power.h"
#include "field/forward/eulerian_fields.h"
#include "field/forward/lpt.h"
#include "field/mesh/cic.h"
#include "field/mesh/fft.h"
#include "field/mesh/gaussian_field.h"

/* The halo density depends on the linear field smoothed with a Gaussian of this radius, in Mpc/h.
 * Without smoothing, the few densest cells of a fine mesh would contain every halo. */
constexpr double BIAS_RADIUS = 3;

/* State that is needed only during universe_create. */
typedef struct {
    mesh_context_t *context;
    mesh_workspace_t workspace;
    mesh_kernel_t kernel;
    mesh_modes_t modes;
    mesh_field4_t matter;
    growth_fields_t growth;
    lpt_state_t lpt;
} universe_scratch_t;

/* If `scratch->context` is nullptr, only counts the bytes in the two workspaces. */
static void allocate_fields(universe_t *universe, universe_scratch_t *scratch,
                            const lpt_scheme_t *scheme)
{
    const universe_options_t *options = &universe->options;
    const backend_t *backend = scratch->context ? &scratch->context->backend : nullptr;
    universe->workspace = mesh_workspace_make(&options->mesh, backend);
    scratch->workspace = mesh_workspace_make(&options->mesh, backend);
    universe->initial_density = mesh_allocate_field(&universe->workspace);
    universe->final_density = mesh_allocate_field(&universe->workspace);
    universe->cumulative_weights = mesh_allocate_array(
        &universe->workspace, mesh_get_cell_count(&options->mesh), sizeof(double));
    scratch->kernel = mesh_allocate_kernel(&scratch->workspace);
    scratch->modes = mesh_allocate_modes(&scratch->workspace);
    scratch->matter = mesh_allocate_field4(&scratch->workspace);
    light_cone_init_growth(&scratch->growth, &options->cosmology, options->redshift, nullptr,
                           &scratch->workspace);
    lpt_init_state(&scratch->lpt, scheme, &scratch->growth, scratch->context, &universe->workspace);
}

size_t universe_estimate_bytes(const universe_options_t *options)
{
    universe_t universe = {.options = *options};
    universe_scratch_t scratch = {};
    error_info_t unused_error;
    allocate_fields(&universe, &scratch, lpt_find_scheme(LPT_DEFAULT_SCHEME, &unused_error));
    return universe.workspace.byte_count + scratch.workspace.byte_count +
           mesh_context_get_bytes(&options->mesh);
}

static double evaluate_linear_power(const void *spectrum, double k)
{
    return linear_power_evaluate(spectrum, k);
}

static void draw_initial_field(universe_t *universe, universe_scratch_t *scratch)
{
    const universe_options_t *options = &universe->options;
    linear_power_t spectrum;
    linear_power_init_from_fit(&spectrum, &options->cosmology);
    mesh_tabulate_modes(&options->mesh, evaluate_linear_power, &spectrum, scratch->kernel.data);
    mesh_draw_gaussian_field(scratch->context, scratch->kernel,
                             random_derive_seed(options->seed, UNIVERSE_SEED_FIELD),
                             universe->initial_density);
    mesh_transform_forward(scratch->context, universe->initial_density, scratch->modes);
}

static void compute_cell_weights(universe_t *universe, universe_scratch_t *scratch)
{
    const mesh_t *mesh = &universe->options.mesh;
    mesh_tabulate_gaussian(mesh, BIAS_RADIUS, scratch->kernel.data);
    scratch->kernel.data[0] = 0;
    mesh_field_t smoothed = mesh_borrow_field(&universe->workspace);
    mesh_transform_inverse_filtered(scratch->context, scratch->modes, scratch->kernel, smoothed);
    double response = (universe->options.bias - 1) * universe->growth.factor;
    double sum = 0;
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        sum += exp(response * smoothed.data[cell]);
        universe->cumulative_weights[cell] = sum;
    }
    mesh_return_field(&universe->workspace, smoothed);
}

static void evolve_field(universe_t *universe, universe_scratch_t *scratch)
{
    lpt_compute_displacements(&scratch->lpt, scratch->modes);
    cic_lattice_t lattice = lpt_get_lattice(&scratch->lpt, (double[3]){});
    eulerian_deposit_lattice(scratch->context, &lattice, scratch->matter);
    eulerian_extract_density(scratch->context, scratch->matter, universe->final_density);
    for (size_t axis = 0; axis < 3; axis++) {
        universe->displacement[axis] = scratch->lpt.displacement[axis];
        universe->velocity[axis] = scratch->lpt.velocity[axis];
    }
}

static bool generate_fields(universe_t *universe, universe_scratch_t *scratch,
                            const execution_context_t *execution, error_info_t *error)
{
    const lpt_scheme_t *scheme = lpt_find_scheme(LPT_DEFAULT_SCHEME, error);
    if (!scheme)
        return false;
    allocate_fields(universe, scratch, scheme);
    if (!mesh_workspace_check(&universe->workspace, error) ||
        !mesh_workspace_check(&scratch->workspace, error) ||
        !execution_report_progress(execution, "drawing the field", 0, error))
        return false;
    draw_initial_field(universe, scratch);
    compute_cell_weights(universe, scratch);
    if (!execution_check_cancellation(execution, error))
        return false;
    evolve_field(universe, scratch);
    return true;
}

bool universe_create(universe_t *universe, const universe_options_t *options,
                     const execution_context_t *execution, error_info_t *error)
{
    *universe =
        (universe_t){.options = *options,
                     .growth = cosmology_compute_growth(&options->cosmology, options->redshift)};
    universe_scratch_t scratch = {.context = mesh_context_create(&options->mesh, execution, error)};
    bool ok = scratch.context && generate_fields(universe, &scratch, execution, error);
    mesh_workspace_release(&scratch.workspace);
    mesh_context_destroy(scratch.context);
    return ok;
}

void universe_release(universe_t *universe)
{
    mesh_workspace_release(&universe->workspace);
}

/* Draws a cell with probability proportional to its weight, by binary search of the prefix sums. */
static size_t draw_cell(const universe_t *universe, random_stream_t *random)
{
    size_t first = 0, count = mesh_get_cell_count(&universe->options.mesh);
    double target = random_draw_uniform(random) * universe->cumulative_weights[count - 1];
    while (count > 1) {
        size_t half = count / 2;
        first += universe->cumulative_weights[first + half - 1] < target ? half : 0;
        count -= half;
    }
    return first;
}

/* Returns `position` wrapped into [0, `size`), also after rounding to single precision. */
static double wrap_position(double position, double size)
{
    float wrapped = (float)(position - size * floor(position / size));
    return wrapped >= 0 && wrapped < size ? wrapped : 0;
}

halo_phase_space_t universe_draw_halo_phase_space(const universe_t *universe, size_t halo_index)
{
    const mesh_t *mesh = &universe->options.mesh;
    random_stream_t random = random_create_stream(
        random_derive_seed(universe->options.seed, UNIVERSE_SEED_POSITIONS), halo_index);
    double lagrangian_position[3];
    mesh_get_cell_centre(mesh, draw_cell(universe, &random), lagrangian_position);
    for (size_t axis = 0; axis < 3; axis++)
        lagrangian_position[axis] +=
            (random_draw_uniform(&random) - 0.5) * mesh_get_spacing(mesh, axis);
    cic_grid_t grid = cic_make_grid(mesh);
    cic_stencil_t stencil = cic_compute_stencil(&grid, lagrangian_position);
    halo_phase_space_t phase_space;
    for (size_t axis = 0; axis < 3; axis++) {
        double eulerian_position =
            lagrangian_position[axis] + cic_gather(&stencil, universe->displacement[axis].data);
        phase_space.position[axis] = wrap_position(eulerian_position, mesh->box_size[axis]);
        phase_space.velocity[axis] = cic_gather(&stencil, universe->velocity[axis].data);
    }
    phase_space.z_rsd = wrap_position(
        phase_space.position[2] + phase_space.velocity[2] / universe->growth.conformal_hubble,
        mesh->box_size[2]);
    return phase_space;
}
