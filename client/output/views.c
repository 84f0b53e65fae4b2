#include "client/output/views.h"

#include "client/output/render.h"
#include "common/macros.h"
#include "common/text/json.h"

void print_catalogue(const invocation_t *, const json_t *response)
{
    print_record(response, NAMES("columns", "column_count", "notes", "job"), 0);
    putchar('\n');
    print_table(json_object_get(response, "columns"),
                NAMES("name", "type", "unit", "missing", "min", "max", "mean", "sd", "description"),
                0);
}

void print_model(const invocation_t *, const json_t *response)
{
    print_members(response, NAMES("name", "owner", "bytes", "created", "catalogue", "rows",
                                  "learner", "nodes", "edges", "depth", "inputs", "tied"));
    putchar('\n');
    print_table(json_object_get(response, "columns"),
                NAMES("name", "kind", "unit", "min", "median", "max", "point_masses", "categories"),
                0);
}

/* Appends a row of the figures in `target` that starts with the members of `row_prefix`. The
 * quantiles, which are in the order of `levels`, become columns named q0.16 and so on. */
static void add_figure_row(json_t **rows, const json_t *row_prefix, json_t *label, json_t *target,
                           const json_t *levels)
{
    json_t *row = json_deep_copy(row_prefix);
    json_set_member(&row, "target", label);
    const json_t *quantiles = json_object_get(target, "quantiles");
    for (size_t i = 0; i < json_array_size(quantiles); i++) {
        char heading[32];
        snprintf(heading, sizeof heading, "q%g", json_number_value(json_array_get(levels, i)));
        json_set_member(&row, heading, json_incref(json_array_get(quantiles, i)));
    }
    json_object_update(row, target);
    json_object_del(row, "point_masses"); /* p_zero summarises these; `density` lists all */
    json_object_del(row, "quantiles");
    json_object_del(row, "uncertainty");
    json_append_element(rows, row);
}

/* Appends a row for each of `targets`, and one more for its uncertainty if it has one. */
static void add_target_rows(json_t **rows, const json_t *row_prefix, json_t *targets,
                            const json_t *levels)
{
    const char *name = nullptr;
    json_t *target = nullptr;
    json_object_foreach (targets, name, target) {
        add_figure_row(rows, row_prefix, json_string(name), target, levels);
        json_t *uncertainty = json_object_get(target, "uncertainty");
        if (uncertainty)
            add_figure_row(rows, row_prefix, json_sprintf("%s ±", name), uncertainty, levels);
    }
}

/* Prints `rows`, taking ownership, then the fields of `response` that qualify them. */
static void print_query_rows(json_t *rows, const json_t *response)
{
    print_table(rows, nullptr, 0);
    json_decref(rows);
    bool has_scalar_error = json_is_number(json_object_get(response, "error"));
    if (!json_is_true(json_object_get(response, "exact")))
        print_members(response, has_scalar_error ? NAMES("exact", "error") : NAMES("exact"));
    print_members(response, NAMES("outside", "ignored", "substituted", "nearby_rows"));
}

void print_query_response(const invocation_t *invocation, const json_t *response)
{
    json_t *rows = json_array();
    json_t *row_prefix = json_object();
    add_target_rows(&rows, row_prefix, json_object_get(response, "targets"),
                    json_object_get(invocation->body, "quantiles"));
    json_decref(row_prefix);
    print_query_rows(rows, response);
}

void print_sweep_response(const invocation_t *, const json_t *response)
{
    const char *column = json_string_value(json_object_get(response, "column"));
    json_t *rows = json_array();
    size_t i = 0;
    json_t *point = nullptr;
    json_array_foreach (json_object_get(response, "points"), i, point) {
        bool is_outside = json_is_true(json_object_get(point, "outside"));
        json_t *row_prefix = json_pack("{sO? sO? sO* sO*}", column, json_object_get(point, "value"),
                                       "outside", is_outside ? json_true() : nullptr, "substituted",
                                       json_object_get(point, "substituted"), "nearby_rows",
                                       json_object_get(point, "nearby_rows"));
        add_target_rows(&rows, row_prefix, json_object_get(point, "targets"),
                        json_object_get(response, "quantiles"));
        json_decref(row_prefix);
    }
    print_query_rows(rows, response);
}

static void add_density_rows(json_t **rows, const char *name, json_t *grid)
{
    const json_t *edges = json_object_get(grid, "edges");
    const char *heading = json_is_true(json_object_get(grid, "log")) ? "density/dex" : "density";
    size_t bin = 0;
    json_t *value = nullptr;
    json_array_foreach (json_object_get(grid, "density"), bin, value)
        json_append_element(rows, json_pack("{ss sO? sO? sO}", "target", name, "low",
                                            json_array_get(edges, bin), "high",
                                            json_array_get(edges, bin + 1), heading, value));
    const char *level = nullptr;
    json_object_foreach (json_object_get(grid, edges ? "point_masses" : "probabilities"), level,
                         value)
        json_append_element(
            rows, json_pack("{ss ss sO}", "target", name, "value", level, "probability", value));
}

void print_density_response(const invocation_t *, const json_t *response)
{
    if (!json_object_get(response, "targets")) { /* a joint grid has no tabular view */
        print_json(response);
        return;
    }
    json_t *rows = json_array();
    const char *name = nullptr;
    json_t *grid = nullptr;
    json_object_foreach (json_object_get(response, "targets"), name, grid)
        add_density_rows(&rows, name, grid);
    print_query_rows(rows, response);
}

void print_covariance_response(const invocation_t *, const json_t *response)
{
    static const char *const MATRICES[] = {"covariance", "correlation", "error"};
    const json_t *names = json_object_get(response, "targets");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        for (size_t j = i; j < json_array_size(names); j++) {
            json_t *row = json_pack("{sO sO}", "target", json_array_get(names, i), "with",
                                    json_array_get(names, j));
            for (size_t k = 0; k < ARRAY_SIZE(MATRICES); k++) {
                const json_t *line = json_array_get(json_object_get(response, MATRICES[k]), i);
                json_set_member(&row, MATRICES[k], json_incref(json_array_get(line, j)));
            }
            json_append_element(&rows, row);
        }
    }
    print_query_rows(rows, response);
}
