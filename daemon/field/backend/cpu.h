/* The CPU back end: host memory, SIMD loops and the threads of an execution context. */
#pragma once

#include "field/backend/backend.h"

/* Copies `execution`, which may be nullptr to run on the calling thread. */
backend_t backend_make_cpu(const execution_context_t *execution);

bool backend_is_cpu(const backend_t *backend);

/* The inner loops of backend_kick_and_drift and backend_compute_dot, on `count` elements and the
 * calling thread, for code that fuses them into an FFT pass. */
void cpu_kick_and_drift(backend_step_t step, size_t count, const float *gradient,
                        const float *position, float *momentum, float *new_position);
double cpu_compute_dot(const float *x, const float *y, size_t count);

/* result = x y, on `count` elements and the calling thread. */
void cpu_multiply_arrays(const float *x, const float *y, size_t count, float *result);
