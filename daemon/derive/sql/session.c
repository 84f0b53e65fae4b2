/* The query is compiled repeatedly. Each attempt declares one more input: the table that the probe
 * (table_probe.h) found missing in the previous attempt. */
#include "derive/sql/session.h"

#include "common/macros.h"
#include "common/text/suggestion.h"
#include "derive/sql/case_collisions.h"
#include "derive/sql/dialect/arithmetic.h"
#include "derive/sql/dialect/expression_checks.h"
#include "derive/sql/dialect/guarded_functions.h"
#include "derive/sql/dialect/unit_checks.h"
#include "derive/sql/functions.h"
#include "derive/sql/scan/virtual_table.h"
#include "derive/sql/tokenizer.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

constexpr int MAX_PATTERN_BYTES = 256; /* bounds the run time of one LIKE or GLOB */

static const char READ_ONLY_MESSAGE[] = "the query must be a single read-only SELECT statement";

/* The names may be nullptr, and may have case markers. */
static sql_input_t *find_column(sql_session_t *session, const char *table_name,
                                const char *column_name, int *column_index)
{
    arena_t arena = {};
    table_name = table_name ? sql_strip_case_markers(table_name, &arena) : nullptr;
    column_name = column_name ? sql_strip_case_markers(column_name, &arena) : nullptr;
    sql_input_t *match = nullptr;
    for (size_t i = 0; table_name && column_name && i < session->input_count; i++) {
        sql_input_t *input = &session->inputs[i];
        if (strcmp(input->name, table_name) == 0 &&
            (*column_index = table_find_column(input->description.schema, column_name)) >= 0)
            match = input;
    }
    arena_release(&arena);
    return match;
}

const column_t *sql_session_find_origin(sql_session_t *session, sqlite3_stmt *statement,
                                        int result_index, const sql_input_t **input)
{
    int index = 0;
    *input = find_column(session, sqlite3_column_table_name(statement, result_index),
                         sqlite3_column_origin_name(statement, result_index), &index);
    return *input ? &(*input)->description.schema->columns[index] : nullptr;
}

static bool is_unsafe_function(const char *name)
{
    return sqlite3_stricmp(name, "load_extension") == 0 ||
           sqlite3_stricmp(name, "fts3_tokenizer") == 0;
}

static int authorize_action(void *context, int action, const char *table, const char *name,
                            const char *, const char *)
{
    sql_session_t *session = context;
    if (action == SQLITE_READ) {
        int index;
        sql_input_t *input = find_column(session, table, name, &index);
        if (input)
            input->columns[index].is_used = true;
    } else if (action != SQLITE_SELECT && action != SQLITE_RECURSIVE &&
               (action != SQLITE_FUNCTION || is_unsafe_function(name))) {
        error_set(&session->state.error, ERROR_INVALID_INPUT, "%s", READ_ONLY_MESSAGE);
        return SQLITE_DENY;
    }
    return SQLITE_OK;
}

/* Returns the column name at the position of SQLite's last error, without its qualifiers, or
 * nullptr if there is none. */
static const char *get_column_at_error(sql_session_t *session)
{
    int offset = sqlite3_error_offset(session->database);
    if (offset < 0 || (size_t)offset >= session->marked_query.size)
        return nullptr;
    sql_token_t token = sql_scan_token(session->marked_query.data + offset);
    while (token.name && token.end[0] == '.' && token.end[1])
        token = sql_scan_token(token.end + 1);
    if (!sql_token_can_be_column(token))
        return nullptr;
    const char *name = arena_printf(&session->strings, "%.*s", (int)token.name_length, token.name);
    return name ? sql_strip_case_markers(name, &session->strings) : nullptr;
}

/* If the error is at a name that no input has, appends the most similar column name to `error`. */
static void append_column_suggestion(sql_session_t *session, error_info_t *error)
{
    suggestion_t suggestion = {.input = get_column_at_error(session)};
    if (!suggestion.input)
        return;
    for (size_t i = 0; i < session->input_count; i++) {
        const table_t *schema = session->inputs[i].description.schema;
        for (size_t column = 0; column < schema->column_count; column++)
            suggestion_add_candidate(&suggestion, schema->columns[column].name);
    }
    if (suggestion.nearest && suggestion_is_likely(&suggestion) &&
        strcasecmp(suggestion.nearest, suggestion.input) != 0)
        error_append_message(error, "; did you mean \"%.200s\"?", suggestion.nearest);
}

void sql_session_get_error(sql_session_t *session, error_info_t *error)
{
    const char *message =
        sql_strip_case_markers(sqlite3_errmsg(session->database), &session->strings);
    if (session->state.budget.is_exceeded) {
        error_set(error, ERROR_TOO_LARGE,
                  "the query exceeds its memory limit of %zu MiB (sql_memory); join fewer rows or "
                  "columns",
                  session->state.query->max_memory_bytes >> 20);
    } else if (session->state.error.code != ERROR_NONE) {
        *error = session->state.error;
    } else if (!message || sqlite3_errcode(session->database) == SQLITE_NOMEM) {
        error_set_no_memory(error);
    } else {
        error_set(error, ERROR_INVALID_INPUT, "SQL: %s", message);
        append_column_suggestion(session, error);
    }
}

static bool open_database(sql_session_t *session)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(":memory:", &session->database, flags, session->spill_vfs.name) !=
        SQLITE_OK)
        return false;
    sqlite3 *database = session->database;
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, SQL_MAX_TEXT_BYTES);
    sqlite3_limit(database, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES);
    sqlite3_limit(database, SQLITE_LIMIT_VARIABLE_NUMBER, 0);
    /* Otherwise SQLite reads an unknown double-quoted identifier as a string literal. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_drop_modules(database, nullptr);
    return sqlite3_exec(database, "PRAGMA temp_store = FILE", nullptr, nullptr, nullptr) ==
               SQLITE_OK &&
           sql_register_functions(database, &session->state) == SQLITE_OK &&
           sql_register_guarded_functions(database, &session->state) == SQLITE_OK;
}

static const char *format_declaration(sql_session_t *session, const table_t *schema,
                                      const sql_case_collisions_t *collisions)
{
    buffer_t text = {};
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_append_text(&text, i == 0 ? "CREATE TABLE input(" : ",");
        sql_append_marked_identifier(collisions, schema->columns[i].name, &text);
        buffer_append_text(&text, column_get_type_name(schema->columns[i].type));
    }
    buffer_append_text(&text, ")");
    const char *declaration = text.failed ? nullptr : arena_strdup(&session->strings, text.data);
    buffer_release(&text);
    return declaration;
}

static bool declare_input(sql_session_t *session, size_t input_index,
                          const sql_case_collisions_t *collisions)
{
    sql_input_t *input = &session->inputs[input_index];
    input->declaration = format_declaration(session, input->description.schema, collisions);
    /* The space keeps the module name distinct from any catalogue name. */
    char module_name[32];
    snprintf(module_name, sizeof module_name, "input %zu", input_index);
    buffer_t text = {};
    buffer_append_text(&text, "CREATE VIRTUAL TABLE ");
    sql_append_marked_identifier(collisions, input->name, &text);
    buffer_printf(&text, " USING \"%s\"", module_name);
    bool ok = ((input->declaration && !text.failed) || fail_no_memory(&session->state.error)) &&
              sqlite3_create_module(session->database, module_name, &SQL_INPUT_MODULE, input) ==
                  SQLITE_OK &&
              sqlite3_exec(session->database, text.data, nullptr, nullptr, nullptr) == SQLITE_OK;
    buffer_release(&text);
    return ok;
}

static bool prepare_statement(sql_session_t *session, const char *text)
{
    sqlite3 *database = session->database;
    sqlite3_set_authorizer(database, authorize_action, session);
    if (sqlite3_prepare_v2(database, text, -1, &session->statement, &text) != SQLITE_OK)
        return false;
    sqlite3_stmt *first = session->statement, *second = nullptr;
    bool is_single_statement =
        sqlite3_prepare_v2(database, text, -1, &second, nullptr) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return (is_single_statement && first && sqlite3_stmt_readonly(first) &&
            !sqlite3_stmt_isexplain(first) && sqlite3_column_count(first) > 0) ||
           fail_invalid_input(&session->state.error, "%s", READ_ONLY_MESSAGE);
}

static void close_database(sql_session_t *session)
{
    sqlite3_finalize(session->rewritten_statement);
    sqlite3_finalize(session->statement);
    sqlite3_close(session->database);
    session->rewritten_statement = session->statement = nullptr;
    session->database = nullptr;
}

static bool compile_query(sql_session_t *session)
{
    close_database(session);
    sql_case_collisions_t collisions = {};
    for (size_t i = 0; i < session->input_count; i++)
        sql_collect_case_collisions(&collisions, session->inputs[i].description.schema);
    buffer_t *text = &session->marked_query;
    buffer_clear(text);
    sql_append_marked_query(&collisions, session->state.query->text, text);
    session->probe = (sql_table_probe_t){.arena = &session->strings};
    bool ok =
        (!(text->failed || collisions.names.failed) || fail_no_memory(&session->state.error)) &&
        open_database(session) &&
        sql_register_table_probes(session->database, buffer_get_text(text), &session->probe) ==
            SQLITE_OK;
    for (size_t i = 0; ok && i < session->input_count; i++)
        ok = declare_input(session, i, &collisions);
    ok = ok && prepare_statement(session, buffer_get_text(text));
    ARRAY_RELEASE(&collisions.names);
    return ok;
}

/* Initialises `input` with the catalogue called `name`. SQLite's table names are case-insensitive,
 * so every spelling of `name` in the query is tried, and exactly one must exist. */
static bool resolve_input(sql_session_t *session, sql_input_t *input, const char *name,
                          error_info_t *error)
{
    bool is_found = sql_input_init(input, name, &session->state, error);
    if (!is_found && error->code != ERROR_NOT_FOUND)
        return false;
    const char *variant = name;
    for (const char *text = session->state.query->text; *text;) {
        sql_token_t token = sql_scan_token(text);
        text = token.end;
        size_t length = token.name_length;
        if (!token.name || length != strlen(name) || strncasecmp(token.name, name, length) != 0 ||
            strncmp(token.name, input->name, length) == 0 ||
            strncmp(token.name, variant, length) == 0)
            continue;
        if (!(variant = arena_printf(&session->strings, "%.*s", (int)length, token.name)))
            return fail_no_memory(error);
        sql_input_t candidate;
        error_info_t lookup_error;
        bool exists = sql_input_init(&candidate, variant, &session->state, &lookup_error);
        if (exists && !is_found) {
            sql_input_release(input);
            *input = candidate;
            is_found = true;
            continue;
        }
        sql_input_release(&candidate);
        if (exists)
            return fail_invalid_input(error,
                                      "SQL cannot distinguish catalogues \"%s\" and \"%s\", whose "
                                      "names differ only in case",
                                      input->name, variant);
    }
    return is_found;
}

/* If `name` is only the start of an unquoted catalogue name, such as bob:haloes or run-1.2, appends
 * the quoted form to `error`. */
static void append_quoting_hint(const char *query, const char *name, error_info_t *error)
{
    size_t length = strlen(name);
    for (const char *text = query; *text;) {
        sql_token_t token = sql_scan_token(text);
        text = token.end;
        if (!token.name || token.name + length != token.end ||
            strncasecmp(token.name, name, length) != 0 || (*text != ':' && *text != '-'))
            continue;
        while (isalnum((unsigned char)*text) || (*text && strchr(":-._", *text)))
            text++;
        error_append_message(
            error, "; a catalogue name with ':', '-' or '.' needs double quotes in SQL: \"%.*s\"",
            (int)(text - token.name), token.name);
        return;
    }
}

static bool add_input(sql_session_t *session, const char *name, error_info_t *error)
{
    if (session->input_count == SQL_MAX_INPUTS)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the query references more than the limit of %zu catalogues; the "
                              "first in excess is \"%.200s\"",
                              SQL_MAX_INPUTS, name);
    sql_set_thread_budget(nullptr);
    bool ok = resolve_input(session, &session->inputs[session->input_count++], name, error);
    sql_set_thread_budget(&session->state.budget);
    if (!ok && error->code == ERROR_NOT_FOUND)
        append_quoting_hint(session->state.query->text, name, error);
    return ok;
}

static bool prepare_rewritten_statement(sql_session_t *session, const sql_token_list_t *tokens,
                                        error_info_t *error)
{
    buffer_t text = {};
    sql_rewrite_arithmetic(tokens, &text);
    sql_collect_literals(session->database, tokens, &session->state.literals);
    if (text.failed || session->state.literals.failed)
        error_set_no_memory(error);
    else if (sqlite3_prepare_v2(session->database, text.data, -1, &session->rewritten_statement,
                                nullptr) != SQLITE_OK)
        sql_session_get_error(session, error);
    buffer_release(&text);
    return session->rewritten_statement != nullptr;
}

/* Checks the compiled query, and prepares the statement that runs. */
static bool apply_dialect(sql_session_t *session, error_info_t *error)
{
    sql_token_list_t tokens = {};
    sql_tokenize(session->marked_query.data, &tokens);
    bool ok = (!tokens.failed || fail_no_memory(error)) &&
              sql_check_expressions(session, &tokens, error) &&
              sql_check_units(session, &tokens, error) &&
              prepare_rewritten_statement(session, &tokens, error);
    ARRAY_RELEASE(&tokens);
    return ok;
}

bool sql_session_open(sql_session_t *session, const sql_query_t *query,
                      const execution_context_t *execution, bool use_external_sort,
                      error_info_t *error)
{
    *session = (sql_session_t){.state = {query, execution, .deadline = INFINITY,
                                         .random = random_create_stream(query->seed, 0),
                                         .budget.remaining_bytes = (int64_t)query->max_memory_bytes,
                                         .use_external_sort = use_external_sort}};
    sql_register_spill_vfs(&session->spill_vfs, &session->state);
    sql_set_thread_budget(&session->state.budget);
    while (!compile_query(session)) {
        const char *missing_table = session->probe.missing_table;
        if (!missing_table || session->state.error.code != ERROR_NONE) {
            sql_session_get_error(session, error);
            return false;
        }
        if (!add_input(session, missing_table, error))
            return false;
    }
    return apply_dialect(session, error);
}

void sql_session_close(sql_session_t *session)
{
    close_database(session);
    sql_set_thread_budget(nullptr);
    sql_unregister_spill_vfs(&session->spill_vfs);
    for (size_t i = 0; i < session->input_count; i++)
        sql_input_release(&session->inputs[i]);
    ARRAY_RELEASE(&session->state.literals);
    buffer_release(&session->marked_query);
    arena_release(&session->strings);
}
