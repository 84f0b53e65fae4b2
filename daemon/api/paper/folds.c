#include "api/paper/folds.h"

#include "spn/learn/ensemble.h"
#include "spn/learn/train.h"
#include "spn/query/metrics/evaluation.h"

/* Fewer than a default model has, since each study trains dozens. */
static constexpr size_t FOLD_MEMBER_COUNT = 2;

/* Fills parts[0] with the training rows of `step`, and parts[1] with its test rows. */
static bool split_table(const table_t *table, const paper_fold_step_t *step, uint64_t seed,
                        table_t *parts[2], arena_t *arena, error_info_t *error)
{
    uint32_t *ranks = ARENA_NEW_ARRAY(arena, uint32_t, table->row_count);
    size_t *rows = ARENA_NEW_ARRAY(arena, size_t, table->row_count);
    if (arena->failed)
        return fail_no_memory(error);
    random_stream_t random = random_create_stream(seed, 0);
    spn_shuffle_row_indices(ranks, table->row_count, &random);
    for (size_t part = 0; part < 2; part++) {
        size_t count = 0;
        for (size_t row = 0; row < table->row_count; row++)
            if ((ranks[row] % step->fold_count == step->fold) == (part == 1))
                rows[count++] = row;
        parts[part] = table_create_like(table, error);
        if (!parts[part] || !table_append_rows(parts[part], table, rows, count, error))
            return false;
    }
    return true;
}

/* Binds those of `columns` that `model` has, and lists their variables in `indices` unless it is
 * nullptr. */
static const spn_column_binding_t *bind_columns(const spn_model_t *model, const table_t *table,
                                                paper_columns_t columns, size_t *indices,
                                                arena_t *arena)
{
    spn_column_binding_t *bindings =
        ARENA_NEW_ARRAY(arena, spn_column_binding_t, model->variable_count);
    for (size_t i = 0, count = 0; bindings && i < columns.count; i++) {
        int variable = spn_model_find_variable(model, columns.names[i]);
        if (variable < 0)
            continue;
        bindings[variable] =
            spn_bind_column(SPN_USAGE_GIVEN, table_find_column(table, columns.names[i]));
        if (indices)
            indices[count++] = variable;
    }
    return bindings;
}

static paper_scores_t convert_metrics(spn_prediction_metrics_t metrics)
{
    return (paper_scores_t){metrics.row_count, metrics.mse,       metrics.r2,
                            metrics.accuracy,  metrics.pearson_r, metrics.true_variance};
}

static bool evaluate_fold(const spn_model_t *model, const table_t *table,
                          const paper_evaluation_step_t *step, paper_target_scores_t *scores,
                          arena_t *arena, const execution_context_t *execution, error_info_t *error)
{
    size_t *targets = ARENA_NEW_ARRAY(arena, size_t, step->targets.count);
    spn_evaluation_config_t config = {
        .model = model,
        .input_table = table,
        .input_bindings = bind_columns(model, table, step->inputs, nullptr, arena),
        .truth_table = table,
        .truth_bindings = bind_columns(model, table, step->targets, targets, arena),
        .targets = targets,
        .bin_count = 1,
        .input_volume = NAN,
        .truth_volume = NAN,
        .binarizes_at_test_mean = step->is_one_bit};
    if (arena->failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < step->targets.count; i++)
        config.target_count += spn_model_find_variable(model, step->targets.names[i]) >= 0;
    spn_evaluation_t evaluation;
    if (!spn_evaluate_model(&config, &evaluation, arena, execution, error))
        return false;
    const spn_target_evaluation_t *target = evaluation.targets;
    for (size_t i = 0; i < step->targets.count; i++) {
        if (spn_model_find_variable(model, step->targets.names[i]) < 0)
            continue;
        scores[i] = (paper_target_scores_t){convert_metrics(target->metrics),
                                            convert_metrics(target->log10_metrics),
                                            target->has_log10_metrics};
        target++;
    }
    return true;
}

bool paper_test_fold(const table_t *table, const paper_fold_step_t *step, uint64_t seed,
                     paper_target_scores_t *scores, const execution_context_t *execution,
                     error_info_t *error)
{
    const paper_training_step_t *training = &step->training;
    spn_training_options_t options = {.column_count = training->columns.count,
                                      .columns = training->columns.names,
                                      .input_count = training->inputs.count,
                                      .inputs = training->inputs.names,
                                      .member_count = training->is_one_bit ? 1 : FOLD_MEMBER_COUNT,
                                      .is_one_bit = training->is_one_bit,
                                      .seed = seed};
    arena_t arena = {};
    table_t *parts[2] = {};
    spn_training_report_t report = {};
    spn_model_t *model = nullptr;
    bool ok = split_table(table, step, seed, parts, &arena, error);
    if (ok && parts[0]->row_count > 0 && parts[1]->row_count > 0) {
        model = spn_train_model(parts[0], &options, &report, execution, error);
        ok = model != nullptr;
    }
    for (size_t i = 0; ok && i < step->evaluation_count;
         scores += step->evaluations[i++].targets.count) {
        for (size_t target = 0; target < step->evaluations[i].targets.count; target++)
            scores[target] = (paper_target_scores_t){.linear = {.mse = NAN}};
        ok = !model || evaluate_fold(model, parts[1], &step->evaluations[i], scores, &arena,
                                     execution, error);
    }
    spn_model_destroy(model);
    table_destroy(parts[0]);
    table_destroy(parts[1]);
    arena_release(&report.arena);
    arena_release(&arena);
    return ok;
}
