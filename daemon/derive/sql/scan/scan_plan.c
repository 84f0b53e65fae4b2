#include "derive/sql/scan/scan_plan.h"

#include "common/macros.h"

#include <stdlib.h>

constexpr unsigned BOUND_LOWER = 1;
constexpr unsigned BOUND_UPPER = 2;
constexpr unsigned BOUND_BOTH = 3;

static bool has_known_collation(sqlite3_index_info *info, int constraint)
{
    const char *collation = sqlite3_vtab_collation(info, constraint);
    return sqlite3_stricmp(collation, "BINARY") == 0 || sqlite3_stricmp(collation, "NOCASE") == 0;
}

static unsigned get_operator_bounds(int operation)
{
    switch (operation) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS:
        return BOUND_BOTH;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return BOUND_LOWER;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
        return BOUND_UPPER;
    default:
        return 0;
    }
}

/* The range of an integer column bounds its number of distinct values. Other columns are assumed to
 * have sqrt(row count) rows per value. */
static double estimate_rows_per_value(const sql_input_t *input, size_t column_index)
{
    if (sql_input_is_rowid(input, column_index))
        return 1;
    const column_summary_t *summary = &input->description.summaries[column_index];
    double row_count = (double)input->description.row_count;
    if (sql_input_get_column_type(input, column_index) != COLUMN_INTEGER)
        return sqrt(row_count);
    return row_count / fmin(row_count + 1, summary->max - summary->min + 1);
}

/* Sets `estimated_row_count` of each term. A range with both bounds is assumed to be narrow. */
static void estimate_rows(const sql_input_t *input, sql_term_t *terms, size_t term_count)
{
    double row_count = (double)input->description.row_count;
    for (sql_term_t *term = terms; term < terms + term_count; term++) {
        unsigned bounds = 0;
        for (size_t i = 0; i < term_count; i++)
            bounds |= terms[i].column_index == term->column_index ? terms[i].bounds : 0;
        term->estimated_row_count =
            term->bounds == BOUND_BOTH ? estimate_rows_per_value(input, term->column_index)
            : bounds == BOUND_BOTH
                ? fmax(sqrt(row_count), estimate_rows_per_value(input, term->column_index))
                : row_count / 2;
    }
}

static int compare_terms(const void *a, const void *b)
{
    const sql_term_t *first = a, *second = b;
    if (first->estimated_row_count != second->estimated_row_count)
        return first->estimated_row_count < second->estimated_row_count ? -1 : 1;
    if (first->column_index != second->column_index)
        return first->column_index < second->column_index ? -1 : 1;
    return first->constraint_index - second->constraint_index;
}

/* A table that does not fit in memory gets a high scan cost, so that SQLite makes it the outer
 * loop, where it is streamed. */
static bool exceeds_memory_limit(const sql_input_t *input)
{
    return sql_input_estimate_bytes(input) > input->state->query->max_memory_bytes;
}

static sqlite3_value *get_literal_value(sqlite3_index_info *info, int constraint)
{
    sqlite3_value *value = nullptr;
    sqlite3_vtab_rhs_value(info, constraint, &value);
    return value;
}

/* Text keys are hashes, so they support only equality. IN scans once per value, so it requires
 * materialized rows. */
static bool can_use_term(const sql_input_t *input, sqlite3_index_info *info, const sql_term_t *term)
{
    return info->aConstraint[term->constraint_index].usable && term->bounds &&
           (sql_input_get_column_type(input, term->column_index) != COLUMN_TEXT ||
            (term->bounds == BOUND_BOTH && has_known_collation(info, term->constraint_index))) &&
           !(sqlite3_vtab_in(info, term->constraint_index, -1) && exceeds_memory_limit(input));
}

/* Fills `plan->terms` from the usable constraints. Returns the estimated number of matching
 * rows. */
static double select_terms(sql_input_t *input, sqlite3_index_info *info, sql_scan_plan_t *plan)
{
    for (int i = 0; i < info->nConstraint && plan->term_count < SQL_MAX_RANGES; i++) {
        sql_term_t term = {.column_index =
                               sql_input_resolve_column(input, info->aConstraint[i].iColumn),
                           .bounds = get_operator_bounds(info->aConstraint[i].op),
                           .matches_null = info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_IS,
                           .is_literal = get_literal_value(info, i) != nullptr,
                           .constraint_index = i};
        if (!can_use_term(input, info, &term))
            continue;
        input->columns[term.column_index].is_used = true;
        plan->terms[plan->term_count++] = term;
        plan->has_literal_equality |= term.is_literal && term.bounds == BOUND_BOTH;
    }
    estimate_rows(input, plan->terms, plan->term_count);
    qsort(plan->terms, plan->term_count, sizeof *plan->terms, compare_terms);
    double row_count = (double)input->description.row_count;
    for (size_t i = 0; i < plan->term_count; i++) {
        info->aConstraintUsage[plan->terms[i].constraint_index].argvIndex = (int)i + 1;
        row_count = i == 0 ? plan->terms[i].estimated_row_count : 0.7 * row_count;
    }
    return row_count;
}

/* One sort must serve every scan, so each non-literal term must be on the first sort key. DISTINCT
 * is left to SQLite, which preserves the order of first occurrence. */
static bool can_sort_in_memory(const sql_input_t *input, sqlite3_index_info *info,
                               const sql_scan_plan_t *plan)
{
    bool is_supported = info->nOrderBy > 0 && info->nOrderBy <= SQL_MAX_SORT_KEYS &&
                        !input->state->use_external_sort && !exceeds_memory_limit(input) &&
                        sqlite3_vtab_distinct(info) <= 1;
    for (int i = 0; is_supported && i < info->nOrderBy; i++)
        is_supported = info->aOrderBy[i].iColumn >= 0 &&
                       sql_input_get_column_type(input, info->aOrderBy[i].iColumn) != COLUMN_TEXT;
    for (const sql_term_t *term = plan->terms;
         is_supported && term < plan->terms + plan->term_count; term++)
        is_supported = term->is_literal || term->column_index == (size_t)info->aOrderBy[0].iColumn;
    return is_supported;
}

/* Returns LIMIT plus OFFSET, or 0 for no limit. More rows may be needed, since SQLite can still
 * reject some. */
static size_t get_row_limit(const sql_input_t *input, sqlite3_index_info *info)
{
    double row_count = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        int operation = info->aConstraint[i].op;
        if (operation == SQLITE_INDEX_CONSTRAINT_LIMIT ||
            operation == SQLITE_INDEX_CONSTRAINT_OFFSET) {
            sqlite3_value *value = get_literal_value(info, i);
            row_count += value ? sqlite3_value_double(value) : INFINITY;
        }
    }
    return row_count > 0 && row_count < (double)input->description.row_count ? (size_t)row_count
                                                                             : 0;
}

static void build_sort_request(const sql_input_t *input, sqlite3_index_info *info,
                               sql_scan_plan_t *plan)
{
    materialization_request_t *request = &plan->sort_request;
    info->orderByConsumed = true;
    request->key_count = info->nOrderBy;
    for (int i = 0; i < info->nOrderBy; i++)
        request->keys[i] = (sql_sort_key_t){info->aOrderBy[i].iColumn, info->aOrderBy[i].desc};
    request->row_limit = get_row_limit(input, info);
    for (size_t i = 0; i < plan->term_count; i++)
        if (!plan->terms[i].is_literal) /* a scan may then start at any position */
            request->row_limit = 0;
}

int sql_build_scan_plan(sql_input_t *input, sqlite3_index_info *info)
{
    sql_scan_plan_t *plan = sqlite3_malloc(sizeof *plan);
    if (!plan)
        return SQLITE_NOMEM;
    *plan = (sql_scan_plan_t){};
    info->idxStr = (char *)plan;
    info->needToFreeIdxStr = true;
    double row_count = select_terms(input, info, plan);
    if (can_sort_in_memory(input, info, plan))
        build_sort_request(input, info, plan);
    info->estimatedRows = 1 + (sqlite3_int64)row_count;
    info->estimatedCost =
        3 + row_count +
        (exceeds_memory_limit(input) ? 1e3 * (double)input->description.row_count : 0);
    return SQLITE_OK;
}

static int64_t clamp_to_integer(double value)
{
    return value <= -0x1p63 ? INT64_MIN : value >= 0x1p63 ? INT64_MAX : (int64_t)value;
}

/* Sets `keys` to the range of keys that may equal `value`. Returns false if the comparison depends
 * on SQLite's type conversions. */
static bool get_matching_keys(const sql_input_t *input, sqlite3_value *value, sql_key_range_t *keys)
{
    column_type_t type = sql_input_get_column_type(input, keys->column_index);
    int value_type =
        type == COLUMN_TEXT ? sqlite3_value_type(value) : sqlite3_value_numeric_type(value);
    if (value_type == SQLITE_NULL) {
        keys->low = INT64_MAX, keys->high = INT64_MIN;
    } else if (value_type == SQLITE_BLOB || (value_type == SQLITE_TEXT) != (type == COLUMN_TEXT)) {
        return false;
    } else if (type == COLUMN_TEXT) {
        const char *text = (const char *)sqlite3_value_text(value);
        if (!text)
            return false;
        keys->low = keys->high = column_index_hash_text(text);
    } else if (type == COLUMN_REAL) {
        /* A single-precision cell may equal the value that it rounds (dialect/literals.h). */
        double real = sqlite3_value_double(value);
        double cell = input->description.schema->columns[keys->column_index].is_single_precision
                          ? (float)real
                          : real;
        keys->low = column_index_encode_real(fmin(real, cell));
        keys->high = column_index_encode_real(fmax(real, cell));
    } else if (value_type == SQLITE_INTEGER) {
        keys->low = keys->high = sqlite3_value_int64(value);
    } else {
        keys->low = clamp_to_integer(ceil(sqlite3_value_double(value)));
        keys->high = clamp_to_integer(floor(sqlite3_value_double(value)));
    }
    return true;
}

static void narrow_range(sql_key_range_t *range, const sql_input_t *input, unsigned bounds,
                         sqlite3_value *value)
{
    sql_key_range_t keys = {.column_index = range->column_index};
    if (!get_matching_keys(input, value, &keys))
        return;
    if (bounds & BOUND_LOWER)
        range->low = MAX(range->low, keys.low);
    if (bounds & BOUND_UPPER)
        range->high = MIN(range->high, keys.high);
}

size_t sql_compute_key_ranges(const sql_scan_plan_t *plan, const sql_input_t *input,
                              sqlite3_value **values, bool literals_only,
                              sql_key_range_t ranges[SQL_MAX_RANGES])
{
    size_t range_count = 0;
    for (size_t i = 0; i < plan->term_count; i++) {
        const sql_term_t *term = &plan->terms[i];
        if ((literals_only && !term->is_literal) ||
            (term->matches_null && sqlite3_value_type(values[i]) == SQLITE_NULL))
            continue;
        if (range_count == 0 || ranges[range_count - 1].column_index != term->column_index)
            ranges[range_count++] =
                (sql_key_range_t){term->column_index, INDEX_KEY_MISSING + 1, INT64_MAX};
        narrow_range(&ranges[range_count - 1], input, term->bounds, values[i]);
    }
    return range_count;
}
