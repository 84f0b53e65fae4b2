#include "field/analysis/cosmic_web.h"

#include "compute/simd.h"
#include "field/mesh/fft.h"
#include "field/mesh/poisson.h"

const char *const COSMIC_WEB_CLASS_NAMES[COSMIC_WEB_CLASS_COUNT] = {"void", "sheet", "filament",
                                                                    "knot"};

void cosmic_web_init_classifier(cosmic_web_classifier_t *classifier, double smoothing_radius,
                                double threshold, mesh_context_t *context,
                                mesh_workspace_t *workspace)
{
    *classifier = (cosmic_web_classifier_t){context, workspace, (float)threshold,
                                            mesh_allocate_kernel(workspace)};
    mesh_reserve_scratch(workspace, 1 + TIDAL_COMPONENT_COUNT);
    if (mesh_workspace_has_memory(workspace))
        mesh_tabulate_gaussian(&workspace->mesh, smoothing_radius,
                               classifier->smoothing_kernel.data);
}

typedef struct {
    float threshold;
    float *classes;
    mesh_field_t tidal_tensor[TIDAL_COMPONENT_COUNT];
} web_classification_t;

/* By Descartes' rule of signs, the number of positive eigenvalues of a symmetric matrix equals the
 * number of sign changes in its characteristic polynomial, so no eigenvalue is computed. */
VECTORISED static void classify_range(void *context, size_t first, size_t end, size_t)
{
    const web_classification_t classification = *(web_classification_t *)context;
    const mesh_field_t *tensor = classification.tidal_tensor;
    float threshold = classification.threshold;
#pragma omp simd
    for (size_t i = first; i < end; i++) {
        float xx = tensor[0].data[i] - threshold, yy = tensor[1].data[i] - threshold;
        float zz = tensor[2].data[i] - threshold;
        float xy = tensor[3].data[i], xz = tensor[4].data[i], yz = tensor[5].data[i];
        bool trace_sign = xx + yy + zz > 0;
        bool minors_sign = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz > 0;
        bool determinant_sign =
            xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz) > 0;
        classification.classes[i] =
            (float)(trace_sign + (trace_sign == minors_sign) + (minors_sign == determinant_sign));
    }
}

void cosmic_web_classify_cells(const cosmic_web_classifier_t *classifier, mesh_field_t contrast,
                               mesh_field_t classes)
{
    mesh_context_t *context = classifier->context;
    mesh_workspace_t *workspace = classifier->workspace;
    web_classification_t classification = {.threshold = classifier->threshold,
                                           .classes = classes.data};
    for (size_t i = 0; i < TIDAL_COMPONENT_COUNT; i++)
        classification.tidal_tensor[i] = mesh_borrow_field(workspace);
    mesh_modes_t smoothed = mesh_borrow_modes(workspace);
    mesh_transform_forward_filtered(context, contrast, classifier->smoothing_kernel, MESH_OVERWRITE,
                                    smoothed);
    poisson_compute_tidal_tensor(context, smoothed, classification.tidal_tensor);
    parallel_for_ranges(mesh_context_get_execution(context), mesh_get_cell_count(&context->mesh),
                        mesh_get_plane_cell_count(&context->mesh), classify_range, &classification);
    mesh_return_modes(workspace, smoothed);
    for (size_t i = 0; i < TIDAL_COMPONENT_COUNT; i++)
        mesh_return_field(workspace, classification.tidal_tensor[i]);
}
