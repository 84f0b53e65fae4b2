/* The binding of a catalogue's columns to a model's variables, as the mock and evaluate jobs read
 * it from a request. */
#pragma once

#include "api/models/variables.h"
#include "jobs/job.h"
#include "spn/query/prediction/prediction_stream.h"

typedef struct {
    const char *model_name, *catalogue_name;
    const spn_model_t *model;
    int64_t model_id;
    table_filter_t filter;
    batch_reader_t *reader; /* the filtered rows; set to nullptr when ownership is transferred */
    spn_column_binding_t *bindings; /* [variable] */
    variable_list_t targets;
    uint64_t seed;
    bool has_default_seed;
    unit_context_t unit_context; /* of the request; NaN where absent */
    const execution_context_t *execution;
    bool has_used_h;
    arena_t arena;
} column_mapping_t;

/* Opens "model" and "catalogue", and reads "filter", "seed", "inputs", "given", "h", "a" and
 * "targets". With `binds_all_columns`, every column that matches a variable is an input, and there
 * are no targets. The caller releases `mapping`, even on failure. */
[[nodiscard]] bool column_mapping_open(column_mapping_t *mapping, job_t *job, json_reader_t *reader,
                                       bool binds_all_columns, error_info_t *error);
void column_mapping_release(column_mapping_t *mapping);

/* Fills `binding` from `json`, a column name or {"column", "scale", "unit", "log10"}. If `json` is
 * nullptr, uses the name of `variable`. `field` is the request field that holds `json`. */
[[nodiscard]] bool column_mapping_read_binding(column_mapping_t *mapping, const char *field,
                                               const spn_variable_t *variable, const json_t *json,
                                               const table_t *schema, spn_column_binding_t *binding,
                                               error_info_t *error);

/* Fails if "h" was given but no binding used it, since the user then expects a conversion that did
 * not occur. Call it after reading all bindings. */
[[nodiscard]] bool column_mapping_validate_h(const column_mapping_t *mapping, error_info_t *error);
