#include "derive/sql/dialect/expression_checks.h"

#include "derive/sql/case_collisions.h"

#include <string.h>

/* In tokens. It keeps the check linear in the length of the query. */
constexpr size_t MAX_ALIAS_DISTANCE = 4096;

static const char *const ORDER_OPERATORS[] = {"<", "<=", ">", ">=", "BETWEEN", nullptr};
static const char *const EQUALITY_OPERATORS[] = {"=", "==", "!=", "<>", "IS", "IN", nullptr};
static const char *const NUMBER_PREFIXES[] = {"+",     "-",   "(",    "NOT",   "pow",
                                              "power", "exp", "sqrt", "log10", nullptr};
static const char *const NUMERICAL_OPERATORS[] = {"+", "-", "*", "/", "%", nullptr};
static const char *const SUMMING_FUNCTIONS[] = {"sum", "total", "avg", nullptr};
/* Beside one of these, a name is part of a larger operand. */
static const char *const ARITHMETIC_TOKENS[] = {"+", "-", "*", "/", "%", "||", "&", "|", nullptr};

static bool have_same_name(sql_token_t a, sql_token_t b)
{
    return a.name && b.name && a.name_length == b.name_length &&
           sqlite3_strnicmp(a.name, b.name, (int)a.name_length) == 0;
}

/* Returns the column called `name` if every input that uses that name holds text in it. */
static const column_t *find_text_column(sql_session_t *session, sql_token_t name)
{
    const char *marked_name =
        arena_printf(&session->strings, "%.*s", (int)name.name_length, name.name);
    const char *plain_name =
        marked_name ? sql_strip_case_markers(marked_name, &session->strings) : nullptr;
    const column_t *match = nullptr;
    for (size_t i = 0; plain_name && i < session->input_count; i++) {
        const sql_input_t *input = &session->inputs[i];
        for (size_t j = 0; j < input->description.schema->column_count; j++) {
            const column_t *column = &input->description.schema->columns[j];
            if (!input->columns[j].is_used || sqlite3_stricmp(column->name, plain_name) != 0)
                continue;
            if (column->type != COLUMN_TEXT)
                return nullptr;
            match = column;
        }
    }
    return match;
}

/* Returns the text column that token `index` denotes, through the nearest earlier alias of that
 * name, or nullptr. An alias hides a column only if a subquery defines it. */
static const column_t *resolve_text_column(sql_session_t *session, const sql_token_t *tokens,
                                           size_t index)
{
    int depth = 0;
    for (size_t i = index - 1; i >= 3 && index - i < MAX_ALIAS_DISTANCE; i--) {
        depth += (*tokens[i].start == ')') - (*tokens[i].start == '(');
        if (!have_same_name(tokens[i], tokens[index]) || !sql_token_equals(tokens[i - 1], "AS"))
            continue;
        if (tokens[i - 2].name && !sql_token_is_any(tokens[i - 3], ARITHMETIC_TOKENS))
            return find_text_column(session, tokens[i - 2]);
        if (depth > 0)
            return nullptr;
    }
    return find_text_column(session, tokens[index]);
}

/* Text can equal an integer, such as an id, but has no numerical order and no unique spelling of a
 * real. */
static bool is_numerical_comparison(sql_token_t operation, sql_token_t operand)
{
    if (!sql_token_is_number(operand))
        return false;
    bool is_integer = operand.start + strspn(operand.start, "0123456789") == operand.end;
    return sql_token_is_any(operation, ORDER_OPERATORS) ||
           (sql_token_is_any(operation, EQUALITY_OPERATORS) && !is_integer);
}

/* Returns the index of the token before the name at `index` and its qualifiers. */
static size_t find_previous_token(const sql_token_t *tokens, size_t index)
{
    size_t before = index - 1;
    while (sql_token_equals(tokens[before], "."))
        before -= 2;
    return before;
}

static bool is_used_in_arithmetic(const sql_token_t *tokens, size_t index)
{
    size_t before = find_previous_token(tokens, index);
    return sql_token_is_any(tokens[before], NUMERICAL_OPERATORS) ||
           sql_token_is_any(tokens[index + 1], NUMERICAL_OPERATORS) ||
           (sql_token_equals(tokens[before], "(") && sql_token_equals(tokens[index + 1], ")") &&
            sql_token_is_any(tokens[before - 1], SUMMING_FUNCTIONS));
}

/* Returns whether the name at `index` is a whole operand of a comparison with a number. */
static bool is_compared_with_number(const sql_token_t *tokens, size_t index)
{
    size_t before = find_previous_token(tokens, index);
    size_t after = index + 1 + sql_token_equals(tokens[index + 1], "NOT");
    if (sql_token_is_any(tokens[before], ARITHMETIC_TOKENS) ||
        sql_token_is_any(tokens[after], ARITHMETIC_TOKENS))
        return false;
    if (before > 0 && is_numerical_comparison(tokens[before], tokens[before - 1]))
        return true;
    if (sql_token_ends_group(tokens[after]))
        return false;
    size_t operand = after + 1;
    while (sql_token_is_any(tokens[operand], NUMBER_PREFIXES))
        operand++;
    return is_numerical_comparison(tokens[after], tokens[operand]);
}

static bool is_log_without_base(const sql_token_t *tokens, size_t index)
{
    if (!sql_token_equals(tokens[index], "log") || !sql_token_equals(tokens[index + 1], "("))
        return false;
    for (index += 2; !sql_token_ends_group(tokens[index]); index = sql_skip_token(tokens, index))
        if (sql_token_equals(tokens[index], ","))
            return false;
    return true;
}

static bool check_text_use(sql_session_t *session, const sql_token_t *tokens, size_t index,
                           error_info_t *error)
{
    if (!tokens[index].name || sql_token_equals(tokens[index + 1], ".") ||
        sql_token_equals(tokens[index + 1], "("))
        return true;
    bool is_compared = is_compared_with_number(tokens, index);
    const column_t *column = is_compared || is_used_in_arithmetic(tokens, index)
                                 ? resolve_text_column(session, tokens, index)
                                 : nullptr;
    if (column && !is_compared)
        execution_warn(session->state.execution, "text_as_number",
                       "column \"%s\" holds text, so arithmetic took its words as 0", column->name);
    return !column || !is_compared ||
           fail_invalid_input(error,
                              "column \"%s\" holds text, but is compared with a number; upload it "
                              "again with \"missing\" set to its words if it should be numeric, or "
                              "quote the value",
                              column->name);
}

bool sql_check_expressions(sql_session_t *session, const sql_token_list_t *tokens,
                           error_info_t *error)
{
    for (size_t i = 1; i + 1 < tokens->count; i++) {
        if (is_log_without_base(tokens->items, i))
            execution_warn(session->state.execution, "ambiguous_logarithm",
                           "log(x) was taken to base 10, but is the natural logarithm in the Virgo "
                           "databases and in NumPy; write log10(x) or ln(x)");
        if (!check_text_use(session, tokens->items, i, error))
            return false;
    }
    return true;
}
