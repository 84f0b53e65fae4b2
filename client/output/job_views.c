#include "client/output/job_views.h"

#include "client/output/render.h"
#include "client/output/terminal.h"
#include "common/macros.h"
#include "common/text/json.h"

void print_training_job(const invocation_t *, const json_t *job)
{
    print_members(json_object_get(job, "result"),
                  NAMES("model", "catalogue", "rows", "column_count", "learner", "nodes",
                        "held_out_score", "seconds", "left_out"));
}

void print_mock_job(const invocation_t *, const json_t *job)
{
    print_record(json_object_get(job, "result"), nullptr, 0);
}

/* Prints the true and mock number density in each bin, if the evaluation had a volume. For a mass,
 * that is the mass function. */
static void print_number_densities(const char *name, const json_t *distribution)
{
    static const char *const SAMPLES[] = {"true", "mock"};
    const json_t *edges = json_object_get(distribution, "edges");
    json_t *rows = json_array();
    bool has_volume = false;
    for (size_t bin = 0; bin + 1 < json_array_size(edges); bin++) {
        json_t *row = json_pack("{sO sO}", "low", json_array_get(edges, bin), "high",
                                json_array_get(edges, bin + 1));
        for (size_t i = 0; i < ARRAY_SIZE(SAMPLES); i++) {
            const json_t *sample = json_object_get(distribution, SAMPLES[i]);
            json_t *density = json_array_get(json_object_get(sample, "number_density"), bin);
            has_volume |= json_object_set(row, SAMPLES[i], density) == 0;
        }
        json_append_element(&rows, row);
    }
    if (has_volume) {
        terminal_print(stdout, "\n%s: number per unit volume, per %s\n", name,
                       json_is_true(json_object_get(distribution, "log")) ? "dex" : "unit");
        print_table(rows, nullptr, 0);
    }
    json_decref(rows);
}

static void print_evaluation(const json_t *result)
{
    json_t *rows = convert_members_to_rows(json_object_get(result, "targets"), "target");
    print_members(result, NAMES("job", "model", "catalogue", "rows", "inputs"));
    print_table(rows,
                NAMES("target", "log10.r2", "r2", "pearson_r", "accuracy", "coverage_68",
                      "coverage_95", "distribution.ks_distance", "mse"),
                0);
    json_decref(rows);
    const char *name = nullptr;
    json_t *target = nullptr;
    json_object_foreach (json_object_get(result, "targets"), name, target)
        print_number_densities(name, json_object_get(target, "distribution"));
}

void print_evaluation_job(const invocation_t *, const json_t *job)
{
    print_evaluation(json_object_get(job, "result"));
}

void print_evaluation_list(const invocation_t *, const json_t *response)
{
    size_t i = 0;
    json_t *result = nullptr;
    json_array_foreach (json_object_get(response, "results"), i, result) {
        fputs(i > 0 ? "\n" : "", stdout);
        print_evaluation(result);
    }
}

void print_chain(const invocation_t *, const json_t *chain)
{
    print_members(chain, NAMES("name", "phase", "model", "converged", "draws", "kept", "rhat",
                               "ess", "tail_ess", "acceptance", "divergences", "gradients",
                               "seconds", "box", "tracers", "fitted", "parameters"));
}

void print_study_job(const invocation_t *, const json_t *job)
{
    print_table(json_object_get(json_object_get(job, "result"), "rows"),
                NAMES("integrator", "i", "mass", "step", "converged", "iterations", "gradients",
                      "seconds", "acceptance", "correlation_length", "gradients_per_sample"),
                0);
}
