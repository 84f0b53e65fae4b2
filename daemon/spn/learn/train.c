#include "spn/learn/train.h"

#include "common/text/suggestion.h"
#include "spn/circuit/column_conversion.h"
#include "spn/learn/ensemble.h"
#include "spn/learn/gaussian_mixture.h"
#include "spn/learn/learnspn.h"
#include "spn/learn/observed/observed_learner.h"
#include "spn/learn/variables/collinearity.h"
#include "spn/learn/variables/dependence.h"
#include "spn/learn/variables/orders.h"
#include "spn/learn/variables/repeated_rows.h"
#include "spn/learn/variables/transform_fit.h"
#include "table/units/unit.h"

#include <string.h>

static constexpr size_t MAX_TRAINING_ROWS = INT32_MAX / 3;

static const struct {
    const char *name;
    bool (*learn_member)(spn_member_t *member);
    size_t max_components;          /* the default limit, which keeps queries fast */
    size_t max_discrete_components; /* the default if all variables are discrete */
} LEARNERS[] = {
    {"mixture", spn_learn_gaussian_mixture, 32, 200},
    {"learnspn", spn_run_learnspn, 200, 200},
};

typedef struct {
    const table_t *table;
    const spn_training_options_t *options;
    spn_training_report_t *report;
    spn_model_t *model;

    const double **values;           /* [variable][row] */
    spn_column_settings_t *settings; /* [variable] */
    table_t *collapsed_table;        /* replaces `table` if that has repeated rows */
    double *weights;                 /* by row, or nullptr */
    uint32_t *row_order;             /* a random permutation of the rows */
    spn_training_data_t data;
    arena_t arena;
} trainer_state_t;

static int find_learner(const spn_training_options_t *options, error_info_t *error)
{
    if (!options->learner)
        return options->is_one_bit || options->is_portable ? 1 : 0;
    int index = LOOKUP_NAME(LEARNERS, options->learner, "learner", error);
    if (index < 0)
        error_set_field(error, "learner");
    return index;
}

static bool contains_name(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

/* Checks that the `count` names of the request field `field` are distinct columns of `schema`. */
static bool validate_column_names(const char *field, const char *const *names, size_t count,
                                  const table_t *schema, error_info_t *error)
{
    for (size_t i = 0; i < count; i++) {
        if (table_require_column(schema, names[i], error) < 0) {
            error_set_field(error, field);
            return false;
        }
        if (contains_name(names, i, names[i]))
            return fail_invalid_field(error, field, "\"%s\" lists column \"%s\" twice", field,
                                      names[i]);
    }
    return true;
}

static bool is_requested_column(const spn_training_options_t *options, const char *name)
{
    return contains_name(options->columns, options->column_count, name) ||
           contains_name(options->inputs, options->input_count, name);
}

static bool is_observed_table(const spn_training_options_t *options)
{
    for (size_t i = 0; i < options->column_settings_count; i++)
        if (spn_is_measurement(&options->column_settings[i]))
            return true;
    return false;
}

/* Returns whether `name` is a column of weights, errors or limit flags. */
static bool is_auxiliary_column(const spn_training_options_t *options, const char *name)
{
    bool is_auxiliary = options->weight_column && strcmp(options->weight_column, name) == 0;
    for (size_t i = 0; i < options->column_settings_count; i++) {
        const spn_column_settings_t *settings = &options->column_settings[i];
        const char *names[] = {settings->error_column, settings->upper_limit_column,
                               settings->lower_limit_column};
        for (size_t j = 0; j < ARRAY_SIZE(names); j++)
            is_auxiliary |= names[j] && strcmp(names[j], name) == 0;
    }
    return is_auxiliary;
}

bool spn_training_uses_column(const spn_training_options_t *options, const char *column)
{
    return options->column_count == 0 || is_requested_column(options, column) ||
           is_auxiliary_column(options, column);
}

static bool validate_column_settings(const spn_training_options_t *options,
                                     const spn_column_settings_t *settings, const table_t *schema,
                                     error_info_t *error)
{
    bool has_selection = isfinite(settings->selection_min) || isfinite(settings->selection_max);
    const char *field = has_selection ? "selection" : "column_settings";
    if (!validate_column_names(field, &settings->name, 1, schema, error))
        return false;
    if (options->column_count && !is_requested_column(options, settings->name))
        return fail_invalid_field(error, field,
                                  "column \"%s\" is in \"%s\" but not in \"columns\" or \"inputs\"",
                                  settings->name, field);
    if (spn_is_measurement(settings) &&
        (schema->columns[table_find_column(schema, settings->name)].type == COLUMN_TEXT ||
         is_auxiliary_column(options, settings->name)))
        return fail_invalid_field(error, field,
                                  "column \"%s\" has errors, limits or a selection, so it must be "
                                  "a numeric column of the model",
                                  settings->name);
    if (spn_is_measurement(settings) &&
        (options->learner || options->member_count || options->is_portable))
        return fail_invalid_field(error, field,
                                  "column \"%s\" has errors, limits or a selection, which "
                                  "\"learner\", \"members\" and \"preset\" do not support",
                                  settings->name);
    const char *names[] = {settings->error_column, settings->upper_limit_column,
                           settings->lower_limit_column};
    static const char *const KEYS[] = {"error", "upper_limit", "lower_limit"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!validate_column_names(KEYS[i], &names[i], names[i] != nullptr, schema, error)) {
            error_prefix_field(error, settings->name);
            error_prefix_field(error, "column_settings");
            return false;
        }
    }
    return true;
}

bool spn_validate_training_options(const spn_training_options_t *options, const table_t *schema,
                                   error_info_t *error)
{
    if (find_learner(options, error) < 0 ||
        !validate_column_names("columns", options->columns, options->column_count, schema, error) ||
        !validate_column_names("inputs", options->inputs, options->input_count, schema, error) ||
        !validate_column_names("weights", &options->weight_column,
                               options->weight_column != nullptr, schema, error))
        return false;
    if (options->weight_column &&
        schema->columns[table_find_column(schema, options->weight_column)].type == COLUMN_TEXT)
        return fail_invalid_field(error, "weights",
                                  "weight column \"%s\" has type text; expected a numeric column",
                                  options->weight_column);
    for (size_t i = 0; i < options->column_settings_count; i++)
        if (!validate_column_settings(options, &options->column_settings[i], schema, error))
            return false;
    if (options->column_count > 0 || schema->column_count <= SPN_MAX_VARIABLES)
        return true;
    error_set(error, ERROR_TOO_LARGE,
              "the catalogue has %zu columns, and a model may have at most %d; select them with "
              "\"columns\"",
              schema->column_count, (int)SPN_MAX_VARIABLES);
    error_set_field(error, "columns");
    return false;
}

/* Appends `column` to the model's variables, or to the report's excluded columns. */
static bool add_variable(trainer_state_t *trainer, const column_t *column, error_info_t *error)
{
    const spn_training_options_t *options = trainer->options;
    spn_model_t *model = trainer->model;
    spn_column_settings_t settings = spn_init_column_settings(column->name);
    for (size_t i = 0; i < options->column_settings_count; i++)
        if (strcmp(options->column_settings[i].name, column->name) == 0)
            settings = options->column_settings[i];
    settings.is_portable = options->is_portable;
    settings.is_in_observed_table = is_observed_table(options);
    if (settings.error_column && !settings.has_dex_errors)
        settings.has_dex_errors =
            strcmp(trainer->table->columns[table_find_column(trainer->table, settings.error_column)]
                       .unit,
                   "dex") == 0;
    spn_variable_t *variable = &model->variables[model->variable_count];
    bool is_requested = is_requested_column(options, column->name) ||
                        settings.kind != SPN_KIND_AUTO || spn_is_measurement(&settings);
    const char *exclusion_reason = nullptr;
    if (!spn_infer_variable(column, trainer->table->row_count, &settings, is_requested, variable,
                            &exclusion_reason, &model->arena, error)) {
        if (error->code == ERROR_INVALID_INPUT)
            error_set_field(error, "column_settings");
        return false;
    }
    if (exclusion_reason) {
        trainer->report->excluded_columns[trainer->report->excluded_count++] =
            (spn_excluded_column_t){arena_strdup(&trainer->report->arena, column->name),
                                    exclusion_reason};
        return !trainer->report->arena.failed || fail_no_memory(error);
    }
    if (options->is_one_bit && column->type != COLUMN_TEXT)
        spn_binarize_variable(column, trainer->table->row_count, variable);
    variable->is_input = contains_name(options->inputs, options->input_count, column->name);
    variable->selection_min = settings.selection_min;
    variable->selection_max = settings.selection_max;
    trainer->settings[model->variable_count] = settings;
    trainer->values[model->variable_count] =
        spn_get_column_values(variable, column, trainer->table->row_count, &trainer->arena);
    return trainer->values[model->variable_count++] || fail_no_memory(error);
}

/* Adds the variables in the order of `options->columns`, preceded by the inputs that it omits. */
static bool select_variables(trainer_state_t *trainer, const execution_context_t *execution,
                             error_info_t *error)
{
    const spn_training_options_t *options = trainer->options;
    const table_t *table = trainer->table;
    spn_model_t *model = trainer->model;
    size_t requested_count = options->input_count + options->column_count;
    size_t count = options->column_count ? requested_count : table->column_count;
    model->variable_count = trainer->report->excluded_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = table->columns[MIN(i, table->column_count - 1)].name;
        bool is_skipped = is_auxiliary_column(options, name);
        if (options->column_count) {
            bool is_input = i < options->input_count;
            name = is_input ? options->inputs[i] : options->columns[i - options->input_count];
            is_skipped =
                (is_input && contains_name(options->columns, options->column_count, name)) ||
                (is_observed_table(options) && is_auxiliary_column(options, name));
        }
        if (!execution_report_progress(execution, "examining columns",
                                       0.1 * (double)i / (double)count, error) ||
            (!is_skipped &&
             !add_variable(trainer, &table->columns[table_find_column(table, name)], error)))
            return false;
    }
    model->circuit.variable_count = model->variable_count;
    if (model->variable_count > 0)
        return true;
    const spn_excluded_column_t *first = trainer->report->excluded_columns;
    if (trainer->report->excluded_count == 0)
        return fail_invalid_field(error, "columns", "no usable training column");
    return fail_invalid_field(error, "columns", "no usable training column: \"%s\" %s",
                              first->column, first->reason);
}

static bool read_weights(trainer_state_t *trainer, error_info_t *error)
{
    const table_t *table = trainer->table;
    const column_t *column =
        &table->columns[table_find_column(table, trainer->options->weight_column)];
    double *weights = trainer->weights = ARENA_NEW_ARRAY(&trainer->arena, double, table->row_count);
    if (!weights)
        return fail_no_memory(error);
    for (size_t row = 0; row < table->row_count; row++) {
        weights[row] = column_get_number(column, row);
        if (!(weights[row] > 0 && isfinite(weights[row])))
            return fail_invalid_field(
                error, "weights",
                "weight column \"%s\" holds %g; expected a positive finite number", column->name,
                weights[row]);
    }
    return true;
}

/* Scales the weights to a mean of 1, so that the prior keeps its relative strength. Returns the
 * effective number of rows. */
static double normalize_weights(double *weights, size_t row_count)
{
    double mean = 0;
    double mean_square = 0;
    for (size_t row = 0; weights && row < row_count; row++)
        mean += weights[row] / (double)row_count;
    for (size_t row = 0; weights && row < row_count; row++) {
        weights[row] /= mean;
        mean_square += weights[row] * weights[row] / (double)row_count;
    }
    return (double)row_count / (weights ? mean_square : 1);
}

/* If the table has copies of rows, replaces it by its distinct rows with weights, and infers the
 * variables again, since copies look like categories and bounds. */
static bool collapse_repeated_rows(trainer_state_t *trainer, const execution_context_t *execution,
                                   error_info_t *error)
{
    const table_t *table = trainer->table;
    spn_weighted_rows_t kept;
    if (!spn_collapse_repeated_rows(trainer->model, trainer->values, trainer->weights,
                                    table->row_count, &kept, &trainer->arena, error))
        return false;
    /* Equal limits with different errors or flags are not copies. Rows have fingerprints only if
     * equal values are no coincidence. */
    bool may_coincide =
        is_observed_table(trainer->options) && trainer->model->training.fingerprint_count == 0;
    if (kept.count == 0 || may_coincide || trainer->options->is_one_bit)
        return true;
    trainer->report->repeated_count = table->row_count - kept.count;
    trainer->weights = kept.weights;
    trainer->table = trainer->collapsed_table = table_create_like(table, error);
    return trainer->table &&
           table_append_rows(trainer->collapsed_table, table, kept.rows, kept.count, error) &&
           select_variables(trainer, execution, error);
}

/* Returns the relative frequency of each state of `variable`, with a pseudo-count of 0.5. */
static const double *estimate_state_frequencies(trainer_state_t *trainer, size_t variable)
{
    const spn_encoded_table_t *encoded = &trainer->data.encoded;
    const int16_t *states = encoded->columns[variable].states;
    size_t state_count = spn_count_states(&trainer->model->variables[variable]);
    double *frequencies = ARENA_NEW_ARRAY(&trainer->arena, double, state_count);
    if (!states || !frequencies)
        return frequencies;
    double total = 0.5 * (double)state_count;
    for (size_t row = 0; row < encoded->row_count; row++) {
        if (states[row] >= 0) {
            frequencies[states[row]]++;
            total++;
        }
    }
    for (size_t state = 0; state < state_count; state++)
        frequencies[state] = (frequencies[state] + 0.5) / total;
    return frequencies;
}

/* Detects the relations between the variables, and the bounds that depend on them. */
static bool detect_constraints(trainer_state_t *trainer, error_info_t *error)
{
    spn_model_t *model = trainer->model;
    size_t row_count = trainer->table->row_count;
    if (!spn_detect_collinearity(model, trainer->values, trainer->row_order, row_count, error))
        return false;
    for (size_t i = 0; i < model->variable_count; i++) {
        /* A bound on one side of a relation would bend it. */
        if (!spn_is_collinear(&model->collinear_set, i))
            spn_add_natural_bounds(&model->variables[i], &trainer->settings[i]);
        size_t observed_count = 0;
        for (size_t row = 0; row < row_count; row++)
            observed_count += !isnan(trainer->values[i][row]);
        model->variables[i].observed_fraction = (double)observed_count / (double)row_count;
    }
    return trainer->options->is_portable || is_observed_table(trainer->options) ||
           spn_detect_orders(model, trainer->values, row_count, error);
}

static bool encode_training_data(trainer_state_t *trainer, error_info_t *error)
{
    spn_model_t *model = trainer->model;
    spn_training_data_t *data = &trainer->data;
    size_t row_count = trainer->table->row_count;
    spn_usage_t *usages = ARENA_NEW_ARRAY(&trainer->arena, spn_usage_t, model->variable_count);
    spn_encoded_column_t *inputs =
        ARENA_NEW_ARRAY(&trainer->arena, spn_encoded_column_t, model->variable_count);
    const double **frequencies =
        ARENA_NEW_ARRAY(&trainer->arena, const double *, model->variable_count);
    uint32_t *row_order = trainer->row_order =
        ARENA_NEW_ARRAY(&trainer->arena, uint32_t, row_count);
    if (trainer->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < model->variable_count; i++)
        usages[i] = SPN_USAGE_TRAINING;
    random_stream_t random = random_create_stream(trainer->options->seed, 0);
    spn_shuffle_row_indices(row_order, row_count, &random);
    if (!detect_constraints(trainer, error) ||
        !spn_encoded_table_create(&data->encoded, model, usages, row_count, error))
        return false;
    data->encoded.weights = trainer->weights;
    model->training.row_count = normalize_weights(trainer->weights, row_count);
    spn_encode_rows(&data->encoded, model, usages, trainer->values, 0, row_count);

    size_t input_count = 0;
    for (size_t i = 0; i < model->variable_count; i++) {
        frequencies[i] = estimate_state_frequencies(trainer, i);
        inputs[i] =
            model->variables[i].is_input ? data->encoded.columns[i] : (spn_encoded_column_t){};
        input_count += model->variables[i].is_input;
    }
    data->model = model;
    data->state_frequencies = frequencies;
    data->encoded_inputs = data->encoded;
    data->encoded_inputs.columns =
        input_count > 0 && input_count < model->variable_count ? inputs : nullptr;
    return (!trainer->arena.failed || fail_no_memory(error)) &&
           spn_find_dependence_groups(model, &data->encoded, row_order, error);
}

/* Extends the valid range of each measured variable to the true values beyond its limits or cut. */
static void extend_measured_ranges(const trainer_state_t *trainer,
                                   const spn_measurements_t *measurements)
{
    const spn_circuit_t *circuit = &trainer->model->circuit;
    size_t dimension = measurements->latent_count;
    for (size_t i = 0; i < dimension; i++) {
        spn_variable_t *variable = &trainer->model->variables[measurements->variables[i]];
        const spn_column_settings_t *settings = &trainer->settings[measurements->variables[i]];
        bool extends_down = settings->upper_limit_column || isfinite(settings->selection_min);
        for (size_t leaf = 0; extends_down && leaf + 1 < circuit->node_count; leaf++) {
            const double *moments = spn_get_parameters(circuit, &circuit->nodes[leaf]);
            variable->continuous_min =
                fmin(variable->continuous_min,
                     spn_decode_value(variable,
                                      moments[i] - 3 * sqrt(moments[(i + 1) * dimension + i])));
        }
        /* A selection stays the end of the valid range, since no row constrains the model beyond
         * it. */
        if (settings->upper_limit_column && isnan(settings->valid_min))
            variable->valid_min = fmin(variable->valid_min, variable->continuous_min);
    }
}

static bool deconvolve_table(trainer_state_t *trainer, const execution_context_t *execution,
                             error_info_t *error)
{
    const spn_training_options_t *options = trainer->options;
    spn_measurements_t measurements;
    trainer->report->learner = "deconvolution";
    trainer->report->member_count = 1;
    trainer->report->held_out_score = NAN;
    if (!spn_read_measurements(&measurements, &trainer->data.encoded, trainer->table,
                               trainer->settings, &trainer->arena, execution, error))
        return false;
    if (measurements.latent_count == 0)
        return fail_invalid_field(error, "column_settings",
                                  "every column with errors, limits or a selection is empty");
    if (!spn_learn_observed_model(trainer->model, &measurements, trainer->row_order,
                                  options->max_components, options->seed, execution, error) ||
        !spn_model_finalize(trainer->model, error))
        return false;
    extend_measured_ranges(trainer, &measurements);
    return true;
}

static bool learn_circuit(trainer_state_t *trainer, const execution_context_t *execution,
                          error_info_t *error)
{
    const spn_training_options_t *options = trainer->options;
    spn_model_t *model = trainer->model;
    int learner = find_learner(options, error);
    if (learner < 0)
        return false;
    size_t default_limit = LEARNERS[learner].max_discrete_components;
    for (size_t i = 0; i < model->variable_count; i++)
        default_limit = model->variables[i].scale == SPN_SCALE_NONE
                            ? default_limit
                            : LEARNERS[learner].max_components;
    trainer->data.max_components =
        options->max_components ? options->max_components : default_limit;
    spn_ensemble_t ensemble = {LEARNERS[learner].learn_member, options->seed, options->member_count,
                               0, model->training.member_ends};
    if (!spn_train_ensemble(&ensemble, &trainer->data, &model->circuit, execution, error))
        return false;
    trainer->report->learner = LEARNERS[learner].name;
    model->training.member_count = ensemble.member_count;
    model->has_background = ensemble.learn_member == spn_learn_gaussian_mixture;
    trainer->report->member_count = ensemble.member_count;
    trainer->report->held_out_score = ensemble.score;
    return spn_model_finalize(model, error) &&
           spn_merge_dependent_groups(model, &trainer->data.encoded, trainer->row_order, execution,
                                      error);
}

static bool run_training(trainer_state_t *trainer, const execution_context_t *execution,
                         error_info_t *error)
{
    const spn_training_options_t *options = trainer->options;
    const table_t *table = trainer->table;
    if (!spn_validate_training_options(options, table, error))
        return false;
    if (table->row_count == 0)
        return fail_invalid_input(error, "the training set has 0 rows");
    if (table->row_count > MAX_TRAINING_ROWS)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the training set has %zu rows; the limit is %zu", table->row_count,
                              MAX_TRAINING_ROWS);
    size_t column_count = table->column_count;
    trainer->model = spn_model_create(
        options->column_count ? MIN(column_count, options->column_count + options->input_count)
                              : column_count,
        error);
    if (!trainer->model)
        return false;
    trainer->report->excluded_columns =
        ARENA_NEW_ARRAY(&trainer->report->arena, spn_excluded_column_t, column_count);
    trainer->report->row_count = table->row_count;
    trainer->settings = ARENA_NEW_ARRAY(&trainer->arena, spn_column_settings_t, column_count);
    trainer->values = ARENA_NEW_ARRAY(&trainer->arena, const double *, column_count);
    if (trainer->arena.failed || trainer->report->arena.failed)
        return fail_no_memory(error);
    if (!select_variables(trainer, execution, error) ||
        (options->weight_column && !read_weights(trainer, error)) ||
        !collapse_repeated_rows(trainer, execution, error))
        return false;
    for (size_t i = 0; i < trainer->report->excluded_count; i++) {
        const spn_excluded_column_t *excluded = &trainer->report->excluded_columns[i];
        execution_warn(execution, "column_excluded",
                       "column \"%s\" %s, and is excluded from the model", excluded->column,
                       excluded->reason);
    }
    return encode_training_data(trainer, error) &&
           (is_observed_table(options) ? deconvolve_table : learn_circuit)(trainer, execution,
                                                                           error);
}

spn_model_t *spn_train_model(const table_t *table, const spn_training_options_t *options,
                             spn_training_report_t *report, const execution_context_t *execution,
                             error_info_t *error)
{
    *report = (spn_training_report_t){};
    trainer_state_t trainer = {.table = table, .options = options, .report = report};
    if (!run_training(&trainer, execution, error)) {
        spn_model_destroy(trainer.model);
        trainer.model = nullptr;
    }
    table_destroy(trainer.collapsed_table);
    arena_release(&trainer.data.encoded.arena);
    arena_release(&trainer.arena);
    return trainer.model;
}
