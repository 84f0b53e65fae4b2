#include "field/models/birth/evolution.h"

#include "compute/random.h"
#include "field/forward/eulerian_fields.h"
#include "field/mesh/field_ops.h"
#include "field/models/birth/tracer_positions.h"

constexpr uint64_t LATTICE_OFFSET_STREAM = 1; /* stream 0 of a draw's seed is HMC's */

/* The initial modes, and the particle-mesh solver's displacements and velocities. */
constexpr size_t PARTICLE_MESH_SCRATCH_COUNT = 7;

size_t birth_get_position_length(const survey_t *survey)
{
    size_t row_count = 0;
    for (size_t i = 0; i < survey->sample_count; i++)
        row_count += survey->samples[i].tracers.table_row_count;
    return 3 * row_count;
}

void birth_init_evolution(birth_evolution_t *evolution, const birth_context_t *birth,
                          const birth_reconstruction_t *reconstruction, mesh_context_t *context,
                          mesh_workspace_t *workspace)
{
    size_t position_length = birth_get_position_length(birth->survey);
    *evolution = (birth_evolution_t){
        birth,
        reconstruction,
        context,
        workspace,
        .matter = mesh_allocate_field4(workspace),
        .lagrangian_positions = mesh_allocate_array(workspace, position_length, sizeof(float)),
        .real_positions = mesh_allocate_array(workspace, position_length, sizeof(float))};
    const lpt_scheme_t *scheme = birth->options->lpt_scheme;
    if (scheme)
        lpt_init_state(&evolution->lpt, scheme, &birth->growth, context, workspace);
    mesh_reserve_scratch(workspace, scheme ? 1 + LPT_SCRATCH_COUNT : PARTICLE_MESH_SCRATCH_COUNT);
    if (!mesh_workspace_has_memory(workspace))
        return;
    evolution->dispersion = dispersion_estimate_motions(
        birth->survey, birth->cosmology, birth->spectrum,
        reconstruction->response.virial_dispersion * birth->growth.effective.conformal_hubble);
    for (size_t i = 0; i < position_length; i++)
        evolution->lagrangian_positions[i] = evolution->real_positions[i] = NAN;
}

static void compute_results(birth_evolution_t *evolution, const cic_lattice_t *lattice,
                            uint64_t seed)
{
    const birth_context_t *birth = evolution->birth;
    eulerian_deposit_lattice(evolution->context, lattice, evolution->matter);
    size_t output_offset = 0;
    for (size_t i = 0; i < birth->survey->sample_count; i++) {
        birth_draw_positions(&(birth_position_draw_t){
            .birth = birth,
            .context = evolution->context,
            .lattice = lattice,
            .matter = evolution->matter,
            .tracers = &birth->tracers[i],
            .lagrangian_offsets = evolution->reconstruction->lagrangian_offsets[i],
            .dispersion = evolution->dispersion,
            .seed = random_derive_seed(seed, WIENER_SEED_COUNT + i),
            .lagrangian_positions = evolution->lagrangian_positions + output_offset,
            .real_positions = evolution->real_positions + output_offset});
        output_offset += 3 * birth->tracers[i].table_row_count;
    }
}

static void evolve_by_lpt(birth_evolution_t *evolution, mesh_modes_t initial,
                          const double offset[3], uint64_t seed)
{
    lpt_compute_displacements(&evolution->lpt, initial);
    cic_lattice_t lattice = lpt_get_lattice(&evolution->lpt, offset);
    compute_results(evolution, &lattice, seed);
}

static void evolve_by_particle_mesh(birth_evolution_t *evolution, mesh_modes_t initial,
                                    const double offset[3], uint64_t seed)
{
    cic_lattice_t lattice = {.offset = {offset[0], offset[1], offset[2]}};
    for (size_t axis = 0; axis < 3; axis++) {
        lattice.displacement[axis] = mesh_borrow_field(evolution->workspace);
        lattice.velocity[axis] = mesh_borrow_field(evolution->workspace);
    }
    pm_evolve_lattice(&evolution->birth->gravity, evolution->context, initial, &lattice);
    compute_results(evolution, &lattice, seed);
    for (size_t axis = 0; axis < 3; axis++) {
        mesh_return_field(evolution->workspace, lattice.displacement[axis]);
        mesh_return_field(evolution->workspace, lattice.velocity[axis]);
    }
}

/* A stretched particle lattice leaves stripes in voids. Each draw offsets the lattice at random
 * within a cell, so that the stripes cancel in the posterior mean. */
void birth_evolve_draw(birth_evolution_t *evolution, mesh_modes_t white_noise, uint64_t seed)
{
    const mesh_context_t *context = evolution->context;
    double offset[3];
    random_stream_t random = random_create_stream(seed, LATTICE_OFFSET_STREAM);
    for (size_t axis = 0; axis < 3; axis++)
        offset[axis] =
            (random_draw_uniform(&random) - 0.5) * mesh_get_spacing(&context->mesh, axis);
    mesh_modes_t initial = mesh_borrow_modes(evolution->workspace);
    mesh_apply_kernel(context, white_noise, evolution->birth->sqrt_power, initial);
    mesh_shift_modes(context, offset, initial);
    if (evolution->birth->options->lpt_scheme)
        evolve_by_lpt(evolution, initial, offset, seed);
    else
        evolve_by_particle_mesh(evolution, initial, offset, seed);
    mesh_return_modes(evolution->workspace, initial);
}
