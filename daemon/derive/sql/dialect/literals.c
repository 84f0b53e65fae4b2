#include "derive/sql/dialect/literals.h"

#include <math.h>

static int compare_as_floats(const void *a, const void *b)
{
    float first = (float)*(const double *)a, second = (float)*(const double *)b;
    return (first > second) - (first < second);
}

void sql_collect_literals(sqlite3 *database, const sql_token_list_t *tokens,
                          sql_literal_list_t *literals)
{
    for (size_t i = 0; i < tokens->count && !literals->failed; i++) {
        sql_token_t token = tokens->items[i];
        if (!sql_token_is_number(token))
            continue;
        char *text = sqlite3_mprintf("SELECT %.*s", (int)(token.end - token.start), token.start);
        sqlite3_stmt *statement = nullptr;
        literals->failed =
            sqlite3_prepare_v2(database, text, -1, &statement, nullptr) != SQLITE_OK ||
            sqlite3_step(statement) != SQLITE_ROW;
        double value = sqlite3_column_double(statement, 0);
        if (isnormal((float)value) && (float)value != value)
            ARRAY_PUSH(literals, value);
        sqlite3_finalize(statement);
        sqlite3_free(text);
    }
    if (literals->count > 0)
        qsort(literals->items, literals->count, sizeof *literals->items, compare_as_floats);
}

double sql_match_literal(const sql_literal_list_t *literals, double cell)
{
    if (literals->count == 0 || isnan(cell))
        return cell;
    const double *literal = bsearch(&(double){fabs(cell)}, literals->items, literals->count,
                                    sizeof *literals->items, compare_as_floats);
    return literal ? copysign(*literal, cell) : cell;
}
