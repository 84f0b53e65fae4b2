/* Each operand of a compound SELECT is compiled alone, inside the WITH clauses that enclose it, so
 * that SQLite traces its result columns to the inputs. */
#include "derive/sql/dialect/unit_checks.h"

#include "table/units/conversion.h"

#include <string.h>

/* Bounds the time of the check, as every operand repeats the WITH clauses. */
constexpr size_t MAX_COMPILED_BYTES = 32 << 20;

static const char *const COMPOUND_OPERATORS[] = {"UNION", "INTERSECT", "EXCEPT", nullptr};
static const char *const OPERAND_STARTS[] = {"SELECT", "VALUES", nullptr};
static const char *const OPERAND_ENDS[] = {"UNION", "INTERSECT", "EXCEPT", "ORDER",
                                           "LIMIT", ";",         nullptr};

typedef struct {
    const sql_input_t *input;
    const column_t *column; /* nullptr if the result is computed, or is text */
} column_origin_t;

typedef ARRAY(column_origin_t) column_origin_list_t;

typedef struct {
    sql_session_t *session;
    const sql_token_t *tokens;
    buffer_t scope; /* "WITH … SELECT * FROM (" for each enclosing WITH clause */
    size_t scope_depth;
    size_t compiled_bytes;
} unit_checker_t;

/* Returns whether the units differ, and sets `hint` to the conversion or the reason for none. */
static bool have_different_units(const column_t *target, const column_t *source, error_info_t *hint)
{
    unit_conversion_t conversion;
    if (!unit_find_conversion(source->unit, target->unit, (unit_context_t){}, &conversion, hint))
        return true;
    bool is_linear = !unit_is_logarithmic(source->unit) && !unit_is_logarithmic(target->unit);
    if (is_linear)
        error_set(hint, ERROR_NONE, "write \"%s\" * %.15Lg", source->name, conversion.scale);
    else
        error_set(hint, ERROR_NONE, "convert one of them in the query");
    return !unit_is_identity(&conversion);
}

static bool check_same_unit(const unit_checker_t *checker, column_origin_t first,
                            column_origin_t other, error_info_t *error)
{
    bool is_unit_missing = *first.column->unit && !*other.column->unit;
    if (is_unit_missing && unit_is_scaled(first.column->unit))
        return fail_invalid_input(
            error,
            "a compound SELECT combines \"%s\" of \"%s\", in %s, with \"%s\" of \"%s\", which "
            "states no unit; multiply that by its conversion factor, or by 1",
            first.column->name, first.input->name, first.column->unit, other.column->name,
            other.input->name);
    if (is_unit_missing)
        execution_warn(
            checker->session->state.execution, "unknown_unit",
            "\"%s\" of \"%s\" states no unit, and is combined with \"%s\" of \"%s\" in %s",
            other.column->name, other.input->name, first.column->name, first.input->name,
            first.column->unit);
    error_info_t hint;
    return !have_different_units(first.column, other.column, &hint) ||
           fail_invalid_input(
               error,
               "a compound SELECT puts different units in one column: \"%s\" of \"%s\" "
               "is in %s, and \"%s\" of \"%s\" is in %s; %s",
               first.column->name, first.input->name, first.column->unit, other.column->name,
               other.input->name, other.column->unit, hint.message);
}

/* Returns nullptr if the operand cannot stand alone, as in a correlated subquery. */
static sqlite3_stmt *compile_operand(const unit_checker_t *checker, size_t start, size_t end)
{
    const char *operand = checker->tokens[start].start;
    buffer_t text = {.failed = checker->scope.failed};
    buffer_append(&text, buffer_get_text(&checker->scope), checker->scope.size);
    buffer_append(&text, operand, checker->tokens[end - 1].end - operand);
    for (size_t i = 0; i < checker->scope_depth; i++)
        buffer_append_text(&text, ")");
    sqlite3_stmt *statement = nullptr;
    if (!text.failed)
        sqlite3_prepare_v2(checker->session->database, text.data, -1, &statement, nullptr);
    buffer_release(&text);
    return statement;
}

/* `origins` holds, for each result column, the first origin with a unit, or else the first. */
static bool check_operand(unit_checker_t *checker, size_t start, size_t end,
                          column_origin_list_t *origins, error_info_t *error)
{
    checker->compiled_bytes += checker->scope.size;
    if (checker->compiled_bytes > MAX_COMPILED_BYTES)
        return fail_with_code(
            error, ERROR_TOO_LARGE,
            "the length of the WITH clauses times the number of operands of UNION, "
            "INTERSECT and EXCEPT exceeds the limit of %zu bytes",
            MAX_COMPILED_BYTES);
    sqlite3_stmt *statement = compile_operand(checker, start, end);
    bool ok = true;
    for (size_t i = 0; ok && i < (size_t)sqlite3_column_count(statement); i++) {
        column_origin_t origin = {};
        origin.column = sql_session_find_origin(checker->session, statement, (int)i, &origin.input);
        ok =
            i < origins->count || ARRAY_PUSH(origins, (column_origin_t){}) || fail_no_memory(error);
        if (!ok || !origin.column || origin.column->type == COLUMN_TEXT)
            continue;
        column_origin_t first = origins->items[i];
        bool becomes_first = !first.column || (!*first.column->unit && *origin.column->unit);
        if (becomes_first)
            origins->items[i] = origin;
        if (first.column)
            ok = check_same_unit(checker, origins->items[i], becomes_first ? first : origin, error);
    }
    sqlite3_finalize(statement);
    return ok;
}

/* Returns the index of the first of `words` from `index`, outside parentheses, or of the end of the
 * group. */
static size_t find_word(const sql_token_t *tokens, size_t index, const char *const *words)
{
    while (!sql_token_ends_group(tokens[index]) && !sql_token_is_any(tokens[index], words))
        index = sql_skip_token(tokens, index);
    return index;
}

static bool check_compound(unit_checker_t *checker, size_t start, error_info_t *error)
{
    const sql_token_t *tokens = checker->tokens;
    if (sql_token_ends_group(tokens[find_word(tokens, start, COMPOUND_OPERATORS)]))
        return true;
    column_origin_list_t origins = {};
    bool ok = true;
    while (ok && !sql_token_ends_group(tokens[start])) {
        size_t end = find_word(tokens, start, OPERAND_ENDS);
        ok = check_operand(checker, start, end, &origins, error);
        start = find_word(tokens, end, OPERAND_STARTS);
    }
    ARRAY_RELEASE(&origins);
    return ok;
}

/* Checks the tokens from `start` to the end of their parentheses. */
static bool check_group(unit_checker_t *checker, size_t start, error_info_t *error)
{
    const sql_token_t *tokens = checker->tokens;
    size_t outer_size = checker->scope.size;
    size_t body = find_word(tokens, start, OPERAND_STARTS);
    bool has_scope = sql_token_equals(tokens[start], "WITH");
    if (has_scope)
        buffer_printf(&checker->scope, "%.*s SELECT * FROM (",
                      (int)(tokens[body].start - tokens[start].start), tokens[start].start);
    checker->scope_depth += has_scope;
    bool ok = check_compound(checker, body, error);
    for (size_t i = start; ok && !sql_token_ends_group(tokens[i]); i = sql_skip_token(tokens, i))
        ok = !sql_token_equals(tokens[i], "(") || check_group(checker, i + 1, error);
    checker->scope_depth -= has_scope;
    checker->scope.size = outer_size;
    return ok;
}

static void warn_about_mixed_units(const sql_input_t *first, const sql_input_t *second)
{
    const table_t *schema = first->description.schema;
    for (size_t i = 0; i < schema->column_count; i++) {
        const column_t *column = &schema->columns[i];
        int index = first->columns[i].is_used && *column->unit
                        ? table_find_column(second->description.schema, column->name)
                        : -1;
        if (index < 0 || !second->columns[index].is_used)
            continue;
        const column_t *other = &second->description.schema->columns[index];
        error_info_t hint;
        if (have_different_units(column, other, &hint))
            execution_warn(
                first->state->execution, "mixed_units",
                "\"%s\" is in %s in \"%s\" and in %s in \"%s\"; SQL does not convert them",
                column->name, column->unit, first->name, other->unit, second->name);
    }
}

bool sql_check_units(sql_session_t *session, const sql_token_list_t *tokens, error_info_t *error)
{
    for (size_t i = 0; i < session->input_count; i++)
        for (size_t j = 0; j < i; j++)
            warn_about_mixed_units(&session->inputs[j], &session->inputs[i]);
    unit_checker_t checker = {.session = session, .tokens = tokens->items};
    bool ok = check_group(&checker, 1, error) && (!checker.scope.failed || fail_no_memory(error));
    buffer_release(&checker.scope);
    return ok;
}
