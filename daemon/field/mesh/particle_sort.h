/* Sorts tracers in mesh order, so that consecutive tracers access the same cache lines. */
#pragma once

#include "field/mesh/workspace.h"
#include "field/survey/tracers.h"

/* Sets `sorted` to a copy of `tracers` in `workspace`, which must use the CPU back end. The sort is
 * stable, and its key is the cell index along x and y. */
void mesh_sort_particles(const tracer_set_t *tracers, mesh_workspace_t *workspace,
                         tracer_set_t *sorted);
