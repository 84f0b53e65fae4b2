#include "field/fit/fit.h"

#include "field/fit/counts.h"
#include "field/fit/regions.h"
#include "field/fit/white_noise.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"

#include <stdlib.h>

/* Cells above this size in Mpc/h are reported: the first if the mesh is automatic, and the second
 * if the request chose it. The third is the size that resolves what the tracers constrain. */
constexpr double MAX_AUTOMATIC_SPACING = 16;
constexpr double MAX_REQUESTED_SPACING = 40;
constexpr double RECOMMENDED_SPACING = 10;

static void check_resolution(const fit_input_t *input, fit_report_t *report)
{
    const mesh_t *mesh = &input->survey->mesh;
    double spacing = mesh_get_max_spacing(mesh);
    double length = fmax(mesh->box_size[0], fmax(mesh->box_size[1], mesh->box_size[2]));
    if (spacing > (input->has_automatic_mesh ? MAX_AUTOMATIC_SPACING : MAX_REQUESTED_SPACING))
        warning_list_add(
            &report->warnings, "coarse_mesh",
            "the cells are %.0f Mpc/h wide, which is larger than displacements and "
            "voids; cells of %g Mpc/h need a \"box.mesh\" of %.0f, or select a part of "
            "the survey with \"redshift_range\" or \"box\"",
            spacing, RECOMMENDED_SPACING, 32 * ceil(length / RECOMMENDED_SPACING / 32));
}

/* The tracers' amplitude tests an assumed redshift only if their bias is known. */
static void check_redshift(const fit_input_t *input, fit_report_t *report)
{
    if (input->is_redshift_assumed && isnan(input->survey->samples[0].bias.value))
        warning_list_add(&report->warnings, "redshift_assumed",
                         "neither the request nor the catalogue gives the snapshot's redshift, and "
                         "0 is assumed; at z = 1, \"initial\" and the velocities would be wrong by "
                         "up to 60%%. Give \"tracers.redshift\"");
}

static bool check_report(const fit_report_t *report, error_info_t *error)
{
    return (!report->results.failed && !report->warnings.failed) || fail_no_memory(error);
}

bool fit_test_tracers(const fit_input_t *input, fit_report_t *report, error_info_t *error)
{
    check_resolution(input, report);
    check_redshift(input, report);
    bool ok = true;
    for (size_t i = 0; ok && i < input->survey->sample_count; i++) {
        fit_sample_field_t field;
        ok = fit_sample_field_init(&field, input, i, report, error);
        fit_clustering_t clustering =
            ok ? fit_test_clustering(&field) : (fit_clustering_t){.amplitude = NAN};
        if (!isnan(clustering.amplitude)) {
            fit_test_regions(&field, &clustering);
            fit_test_voids(&field, &clustering);
        }
        fit_sample_field_release(&field);
    }
    return ok && check_report(report, error);
}

static double evaluate_whitening(const void *context, double k)
{
    const fit_input_t *input = context;
    return sqrt(mesh_get_cell_volume(&input->survey->mesh) /
                linear_power_evaluate(input->spectrum, k));
}

static bool test_draw_fields(fit_sample_field_t *field, const fit_draw_t *draw, error_info_t *error)
{
    const mesh_t *mesh = &field->input->survey->mesh;
    float *whitening = malloc(mesh_get_mode_count(mesh) * sizeof *whitening);
    if (!whitening)
        return fail_no_memory(error);
    mesh_tabulate_modes(mesh, evaluate_whitening, field->input, whitening);
    mesh_filter_field(draw->context, mesh_wrap_field(draw->get_field(draw->source, "initial")),
                      mesh_wrap_kernel(whitening), mesh_wrap_field(draw->scratch));
    free(whitening);
    double merged_count =
        (double)mesh_get_cell_count(mesh) / (double)mesh_get_cell_count(&field->mesh);
    mesh_field_t values = mesh_borrow_field(&field->workspace);
    fit_sum_cells(mesh, draw->scratch, &field->mesh, values.data);
    mesh_scale_field(field->context, 1 / sqrt(merged_count), values, values);
    fit_test_white_noise(field, values);
    fit_sum_cells(mesh, draw->get_field(draw->source, "final"), &field->mesh, values.data);
    mesh_scale_field(field->context, 1 / merged_count, values, values);
    fit_test_predicted_counts(field, values);
    mesh_return_field(&field->workspace, values);
    return true;
}

bool fit_test_draw(const fit_input_t *input, const fit_draw_t *draw, fit_report_t *report,
                   error_info_t *error)
{
    const survey_t *survey = input->survey;
    size_t largest = 0;
    for (size_t i = 0; i < survey->sample_count; i++)
        largest =
            survey->samples[i].tracers.count > survey->samples[largest].tracers.count ? i : largest;
    fit_sample_field_t field;
    bool ok = fit_sample_field_init(&field, input, largest, report, error) &&
              test_draw_fields(&field, draw, error);
    fit_sample_field_release(&field);
    return ok && check_report(report, error);
}
