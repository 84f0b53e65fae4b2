/* Preconditioned conjugate gradients for M x = b, where x and b are real fields and M is symmetric
 * and positive definite. */
#pragma once

#include "field/mesh/context.h"

/* Sets `result` to a linear operator applied to `input`. The two never alias. */
typedef void (*cg_operator_fn)(void *context, mesh_field_t input, mesh_field_t result);

typedef struct {
    cg_operator_fn apply_matrix;
    /* Approximates M⁻¹. It may also project its input, the residual, in place. */
    cg_operator_fn apply_preconditioner;
    void *context;
    double tolerance; /* on the residual's Euclidean norm; 0 runs to the iteration limit */
    size_t max_iteration_count;
    bool is_cancellable; /* poll the execution context before each iteration */
} cg_system_t;

typedef struct {
    mesh_field_t solution;           /* in: the initial x; out: the final x */
    mesh_field_t residual;           /* in and out: b − M x */
    mesh_field_t direction, scratch; /* overwritten */
} cg_vectors_t;

typedef enum {
    CG_CONVERGED,
    CG_ITERATION_LIMIT,
    CG_BREAKDOWN, /* residual · preconditioned residual is zero, negative or not finite */
    CG_CANCELLED,
} cg_status_t;

typedef struct {
    cg_status_t status;
    size_t iteration_count;
    double residual_norm; /* NaN if the tolerance is 0, when it is not computed */
} cg_result_t;

/* Sets `error` only for CG_CANCELLED; it may be nullptr unless system->is_cancellable. */
cg_result_t mesh_solve_cg(const mesh_context_t *context, const cg_system_t *system,
                          cg_vectors_t vectors, error_info_t *error);
