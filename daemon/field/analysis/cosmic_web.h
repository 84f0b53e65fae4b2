/* Cosmic-web classification. A cell is a void, sheet, filament or knot if 0, 1, 2 or 3 eigenvalues
 * of its tidal tensor exceed a threshold (Hahn et al. 2007, Forero-Romero et al. 2009). */
#pragma once

#include "field/mesh/context.h"
#include "field/mesh/workspace.h"

constexpr size_t COSMIC_WEB_CLASS_COUNT = 4;
extern const char *const COSMIC_WEB_CLASS_NAMES[COSMIC_WEB_CLASS_COUNT];

typedef struct {
    mesh_context_t *context;
    mesh_workspace_t *workspace;
    float threshold;
    mesh_kernel_t smoothing_kernel;
} cosmic_web_classifier_t;

/* `smoothing_radius` is that of a Gaussian, in Mpc/h. Allocates in `workspace`, which must use the
 * CPU back end, and keeps both pointers. */
void cosmic_web_init_classifier(cosmic_web_classifier_t *classifier, double smoothing_radius,
                                double threshold, mesh_context_t *context,
                                mesh_workspace_t *workspace);

/* Sets `classes` to each cell's index in COSMIC_WEB_CLASS_NAMES. `classes` may be `contrast`. */
void cosmic_web_classify_cells(const cosmic_web_classifier_t *classifier, mesh_field_t contrast,
                               mesh_field_t classes);
