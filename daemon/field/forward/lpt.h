/* Lagrangian perturbation theory (LPT), on the CPU back end.
 *
 * Matter that starts at a cell's centre q moves to q + Ψ(q), with velocity v(q). Every scheme
 * has Ψ = D Ψ₁ + Ψ₂, where Ψ₁ is the Zel'dovich displacement of the initial field at z = 0
 * and Ψ₂ is the scheme's curl-free correction, and v = aH (f D Ψ₁ + f₂ Ψ₂).
 *
 *   zeldovich  no correction
 *   2lpt       second order: −∇·Ψ₂ = (3/7) D² Σ (φ,ii φ,jj − φ,ij²) over i < j
 *   alpt       2LPT on large scales and spherical collapse below 4 Mpc/h, which prevents shells
 *              from separating after they cross (Kitaura and Hess 2013) */
#pragma once

#include "field/forward/light_cone.h"
#include "field/mesh/context.h"

typedef struct lpt_state lpt_state_t;

typedef struct {
    const char *name;
    /* Sets `correction` to the modes of −∇·Ψ₂, given that source according to second-order theory
     * and to spherical collapse. nullptr if the scheme has no correction. */
    void (*compute_correction)(const lpt_state_t *lpt, mesh_field_t second_order_source,
                               mesh_field_t collapse_source, mesh_modes_t correction);
} lpt_scheme_t;

constexpr char LPT_DEFAULT_SCHEME[] = "alpt";

/* Returns nullptr for an unknown `name`; the error suggests the closest match. */
[[nodiscard]] const lpt_scheme_t *lpt_find_scheme(const char *name, error_info_t *error);

/* Returns the large-scale limit of `scheme`, or of exact gravity if it is nullptr, for smoothed
 * fields. They have no collapsed regions, and the square root in spherical collapse would make
 * their displacements vary abruptly. */
const lpt_scheme_t *lpt_get_large_scale_scheme(const lpt_scheme_t *scheme);

struct lpt_state {
    /* The results. lpt_compute_displacements replaces these handles. */
    mesh_field_t displacement[3]; /* Mpc/h */
    mesh_field_t velocity[3];     /* peculiar, km/s */

    const lpt_scheme_t *scheme;
    const growth_fields_t *growth;
    mesh_context_t *context;
    mesh_workspace_t *workspace;
    mesh_kernel_t low_pass, high_pass; /* sum to 1 */
};

/* Buffers that lpt_compute_displacements borrows. */
constexpr size_t LPT_SCRATCH_COUNT = 2;

/* Allocates in `workspace`, and keeps all four pointers. */
void lpt_init_state(lpt_state_t *lpt, const lpt_scheme_t *scheme, const growth_fields_t *growth,
                    mesh_context_t *context, mesh_workspace_t *workspace);

/* Sets the displacements and velocities from `initial`, the linear density contrast at z = 0. */
void lpt_compute_displacements(lpt_state_t *lpt, mesh_modes_t initial);

/* Returns the results as particles at `offset` from the cells' centres. The initial modes must have
 * been shifted by the same amount. */
cic_lattice_t lpt_get_lattice(const lpt_state_t *lpt, const double offset[3]);
