#include "field/fit/sample_field.h"

#include "common/macros.h"

#include <stdio.h>
#include <string.h>

/* Cells are merged up to the first size in Mpc/h or, on a large mesh, up to the second. */
constexpr double MAX_SPACING = 8.5;
constexpr double MAX_LARGE_MESH_SPACING = 13;
constexpr size_t LARGE_CELL_COUNT = 1 << 21;

constexpr double WEIGHTING_POWER = 5000; /* (Mpc/h)³ */

static mesh_t make_test_mesh(const mesh_t *survey_mesh)
{
    mesh_t mesh = *survey_mesh;
    double max_spacing =
        mesh_get_cell_count(&mesh) > LARGE_CELL_COUNT ? MAX_LARGE_MESH_SPACING : MAX_SPACING;
    for (size_t axis = 0; axis < 3; axis++)
        while (mesh.shape[axis] % 4 == 0 && mesh.shape[axis] >= 32 &&
               2 * mesh_get_spacing(&mesh, axis) <= max_spacing)
            mesh.shape[axis] /= 2;
    return mesh;
}

static void allocate_arrays(fit_sample_field_t *field)
{
    field->counts = mesh_allocate_field(&field->workspace);
    field->expected = mesh_allocate_field(&field->workspace);
    mesh_reserve_scratch(&field->workspace, FIT_SCRATCH_COUNT);
}

size_t fit_estimate_bytes(const mesh_t *mesh)
{
    /* The size of an automatic box is not known yet, so a small mesh is assumed not to merge. */
    mesh_t test_mesh = mesh_get_cell_count(mesh) > LARGE_CELL_COUNT ? make_test_mesh(mesh) : *mesh;
    fit_sample_field_t field = {.workspace = mesh_workspace_make(&test_mesh, nullptr)};
    allocate_arrays(&field);
    return field.workspace.byte_count + mesh_context_get_bytes(&test_mesh) +
           mesh_get_mode_count(mesh) * sizeof(float);
}

void fit_sum_cells(const mesh_t *source, const float *values, const mesh_t *target, float *sums)
{
    uint16_t target_z[MESH_MAX_CELLS];
    for (size_t z = 0; z < source->shape[2]; z++)
        target_z[z] = (uint16_t)(z * target->shape[2] / source->shape[2]);
    memset(sums, 0, mesh_get_cell_count(target) * sizeof *sums);
    for (size_t x = 0; x < source->shape[0]; x++)
        for (size_t y = 0; y < source->shape[1]; y++) {
            const float *row = values + mesh_get_cell_index(source, x, y, 0);
            float *target_row =
                sums + mesh_get_cell_index(target, x * target->shape[0] / source->shape[0],
                                           y * target->shape[1] / source->shape[1], 0);
            for (size_t z = 0; z < source->shape[2]; z++)
                target_row[target_z[z]] += row[z];
        }
}

static void count_tracers(fit_sample_field_t *field)
{
    const tracer_set_t *tracers = &field->sample->tracers;
    double count = (double)tracers->count, mean_weight = 0;
    for (size_t i = 0; i < tracers->count; i++)
        mean_weight += tracers->weights[i] / count;
    for (size_t i = 0; i < tracers->count; i++) {
        double weight = tracers->weights[i] / mean_weight;
        field->counts.data[mesh_find_cell(&field->mesh, tracers->positions[i])] += (float)weight;
        field->mean_square_weight += weight * weight / count;
    }
}

/* Normalises the completeness so that the weighted contrast has a mean of zero. */
static void compute_expected_counts(fit_sample_field_t *field)
{
    size_t cell_count = mesh_get_cell_count(&field->mesh);
    float *expected = field->expected.data;
    if (field->sample->completeness)
        fit_sum_cells(&field->input->survey->mesh, field->sample->completeness, &field->mesh,
                      expected);
    for (size_t cell = 0; !field->sample->completeness && cell < cell_count; cell++)
        expected[cell] = 1;
    for (int pass = 0; pass < 3; pass++) {
        double weighted_count = 0, weighted_expected = 0;
        for (size_t cell = 0; cell < cell_count; cell++) {
            weighted_count += fit_get_weight(field, cell) * field->counts.data[cell];
            weighted_expected += fit_get_window(field, cell);
        }
        for (size_t cell = 0; weighted_count > 0 && cell < cell_count; cell++)
            expected[cell] *= (float)(weighted_count / weighted_expected);
        field->saturation = WEIGHTING_POWER / mesh_get_cell_volume(&field->mesh);
    }
}

static void measure_window(fit_sample_field_t *field)
{
    double cell_count = (double)mesh_get_cell_count(&field->mesh), mean_fourth_power = 0;
    for (size_t cell = 0; cell < mesh_get_cell_count(&field->mesh); cell++) {
        double square = pow(fit_get_window(field, cell), 2);
        field->mean_square_window += square / cell_count;
        mean_fourth_power += square * square / cell_count;
    }
    field->volume_fraction = pow(field->mean_square_window, 2) / mean_fourth_power;
}

bool fit_sample_field_init(fit_sample_field_t *field, const fit_input_t *input, size_t sample_index,
                           fit_report_t *report, error_info_t *error)
{
    const survey_t *survey = input->survey;
    *field = (fit_sample_field_t){.input = input,
                                  .sample = &survey->samples[sample_index],
                                  .report = report,
                                  .mesh = make_test_mesh(&survey->mesh)};
    snprintf(field->label, sizeof field->label,
             survey->sample_count > 1 ? "tracers[%d]" : "tracers", (uint8_t)sample_index);
    field->context = mesh_context_create(&field->mesh, input->execution, error);
    if (!field->context)
        return false;
    field->workspace = mesh_workspace_make(&field->mesh, &field->context->backend);
    allocate_arrays(field);
    if (!mesh_workspace_check(&field->workspace, error))
        return false;
    count_tracers(field);
    compute_expected_counts(field);
    measure_window(field);
    return true;
}

void fit_sample_field_release(fit_sample_field_t *field)
{
    mesh_workspace_release(&field->workspace);
    mesh_context_destroy(field->context);
}
