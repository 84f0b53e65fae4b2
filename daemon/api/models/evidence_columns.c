#include "api/models/evidence_columns.h"

#include "table/units/column_name.h"

#include <string.h>
#include <strings.h>

bool api_find_column_conversion(const char *column_name, const char *unit,
                                const spn_variable_t *variable, unit_context_t context,
                                unit_conversion_t *conversion, const execution_context_t *execution,
                                error_info_t *error)
{
    *conversion = UNIT_IDENTITY;
    if (variable->labels || !*unit)
        return true;
    if (!*variable->unit && !unit_is_scaled(unit)) {
        execution_warn(execution, "unit_assumed",
                       "column \"%s\" is in \"%s\", and the model's \"%s\" has no unit; they are "
                       "assumed to be equal",
                       column_name, unit, variable->name);
        return true;
    }
    if (unit_find_column_conversion((named_unit_t){column_name, unit},
                                    (named_unit_t){variable->name, variable->unit}, context,
                                    conversion, error))
        return true;
    error_add_context(error, "converting column \"%s\" to the model's \"%s\"", column_name,
                      variable->name);
    return false;
}

static bool are_similar_names(const char *first, const char *second)
{
    static constexpr char PUNCTUATION[] = " _-.";
    while (true) {
        first += strspn(first, PUNCTUATION);
        second += strspn(second, PUNCTUATION);
        if (!*first || strncasecmp(first, second, 1) != 0)
            return !*first && !*second;
        first++;
        second++;
    }
}

int api_find_similar_column(const table_t *schema, const spn_model_t *model,
                            const spn_variable_t *variable)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (are_similar_names(schema->columns[i].name, variable->name) &&
            spn_model_find_variable(model, schema->columns[i].name) < 0)
            return (int)i;
    return -1;
}

void api_unbind_uninformative_columns(const spn_model_t *model, variable_list_t targets,
                                      spn_column_binding_t *bindings)
{
    bool is_kept[SPN_MAX_VARIABLES];
    bool has_evidence = false;
    for (size_t i = 0; i < model->variable_count; i++) {
        is_kept[i] = model->variables[i].is_input || bindings[i].column < 0 ||
                     spn_model_is_informative(model, i, targets.indices, targets.count);
        has_evidence |=
            is_kept[i] && bindings[i].usage != SPN_USAGE_NONE && bindings[i].column >= 0;
    }
    for (size_t i = 0; has_evidence && i < model->variable_count; i++)
        bindings[i].usage = is_kept[i] ? bindings[i].usage : SPN_USAGE_NONE;
}
