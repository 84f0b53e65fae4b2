#include "derive/sql/dialect/arithmetic.h"

#include <stdlib.h>

/* The changes to one token. */
typedef struct {
    size_t opened_call_count; /* calls of mod that start before it */
    bool closes_call;         /* a call ends before it */
    const char *replacement;
} token_edit_t;

/* Tokens that are never an operand. Other keywords are recognised by following an operand. */
static const char *const SEPARATORS[] = {
    ",",   "/",  "%",   "SELECT", "DISTINCT", "ALL",   "FROM", "WHERE", "ON",   "BY",   "HAVING",
    "AND", "OR", "NOT", "IN",     "BETWEEN",  "LIMIT", "WHEN", "THEN",  "ELSE", nullptr};
static const char *const PREFIX_OPERATORS[] = {"+", "-", "~", nullptr};
/* These bind more tightly than multiplication. */
static const char *const TIGHT_OPERATORS[] = {".",       "||",   "->",     "->>",
                                              "COLLATE", "OVER", "FILTER", nullptr};

/* Fills `edits` from token `index` to the end of its parentheses or CASE expression, and returns
 * the index of that end. A term is a run of operands joined by `*`, `/` and `%`. SQLite's parser
 * has limited the depth of the recursion. */
static size_t plan_edits(const sql_token_t *tokens, size_t index, bool is_case, token_edit_t *edits)
{
    size_t term_start = index;
    bool expects_operand = true;
    bool is_in_call = false;
    for (; !sql_token_ends_group(tokens[index]); index++) {
        sql_token_t token = tokens[index];
        if (is_case && !expects_operand && sql_token_equals(token, "END"))
            break;
        if (sql_token_equals(token, "(") || sql_token_equals(token, "CASE")) {
            index = plan_edits(tokens, index + 1, *token.start != '(', edits);
            index -= *token.start != '(' && sql_token_ends_group(tokens[index]);
            expects_operand = false;
        } else if (expects_operand && !sql_token_is_any(token, SEPARATORS)) {
            expects_operand = sql_token_is_any(token, PREFIX_OPERATORS);
        } else if (sql_token_is_any(token, TIGHT_OPERATORS)) {
            expects_operand = true;
        } else {
            expects_operand = true;
            edits[index].closes_call = is_in_call;
            is_in_call = sql_token_equals(token, "%");
            edits[term_start].opened_call_count += is_in_call;
            if (is_in_call)
                edits[index].replacement = ",";
            else if (sql_token_equals(token, "/"))
                edits[index].replacement = " * 1.0 / ";
            else if (!sql_token_equals(token, "*"))
                term_start = index + 1;
        }
    }
    edits[index].closes_call |= is_in_call;
    return index;
}

void sql_rewrite_arithmetic(const sql_token_list_t *tokens, buffer_t *output)
{
    token_edit_t *edits = calloc(tokens->count, sizeof *edits);
    output->failed |= !edits;
    if (!edits)
        return;
    plan_edits(tokens->items, 1, false, edits);
    for (size_t i = 1; i < tokens->count; i++) {
        sql_token_t token = tokens->items[i];
        const char *previous_end = tokens->items[i - 1].end;
        buffer_append_text(output, edits[i].closes_call ? ") " : "");
        buffer_append(output, previous_end, token.start - previous_end);
        for (size_t j = 0; j < edits[i].opened_call_count; j++)
            buffer_append_text(output, " mod(");
        if (edits[i].replacement)
            buffer_append_text(output, edits[i].replacement);
        else
            buffer_append(output, token.start, token.end - token.start);
    }
    free(edits);
}
