#include "api/chains/jobs/fit_tests.h"

#include "common/system/clock.h"
#include "common/text/json.h"

#include <string.h>

bool chain_test_tracers(chain_fit_tests_t *tests, job_t *job, const chain_request_t *request,
                        const chain_setup_t *setup, error_info_t *error)
{
    double start_time = get_monotonic_time();
    tests->job = job;
    tests->input = (fit_input_t){.survey = setup->survey,
                                 .cosmology = &setup->cosmology,
                                 .spectrum = &setup->linear_power,
                                 .models_velocities = request->model->models_velocities,
                                 .is_redshift_assumed = setup->is_redshift_assumed,
                                 .has_automatic_mesh = setup->has_automatic_mesh,
                                 .execution = job_get_execution(job)};
    if (!fit_test_tracers(&tests->input, &tests->tracer_report, error))
        return false;
    job_log(job, "tested the fit of the tracers in %.3f s", get_monotonic_time() - start_time);
    job_add_warnings(job, &tests->tracer_report.warnings);
    return true;
}

static const float *get_named_output(void *source, const char *name)
{
    chain_replica_t *replica = source;
    const chain_layout_t *layout = &replica->chain->layout;
    size_t index = 0;
    while (index + 1 < layout->output_count && strcmp(layout->outputs[index].name, name) != 0)
        index++;
    return chain_replica_get_output(replica, index);
}

static void append_results(json_t **array, const fit_report_t *report)
{
    for (size_t i = 0; i < report->results.count; i++) {
        const fit_result_t *result = &report->results.items[i];
        json_append_element(array, json_pack("{ss so so so}", "test", result->name, "value",
                                             json_create_number(result->value), "expected",
                                             json_create_number(result->expected), "z",
                                             json_create_number(result->z)));
    }
}

json_t *chain_test_draw(const chain_fit_tests_t *tests, chain_replica_t *replica,
                        error_info_t *error)
{
    double start_time = get_monotonic_time();
    fit_report_t report = {};
    fit_draw_t draw = {replica->mesh_context, replica->scratch, get_named_output, replica};
    json_t *fit = nullptr;
    warning_list_extend(&report.warnings, &tests->tracer_report.warnings);
    if (fit_test_draw(&tests->input, &draw, &report, error)) {
        json_t *results = json_array();
        append_results(&results, &tests->tracer_report);
        append_results(&results, &report);
        fit = json_pack("{so so}", "tests", results, "warnings",
                        warning_list_to_json(&report.warnings));
        if (!fit)
            error_set_no_memory(error);
    }
    job_log(tests->job, "tested the fit of a draw in %.3f s", get_monotonic_time() - start_time);
    fit_report_release(&report);
    return fit;
}
