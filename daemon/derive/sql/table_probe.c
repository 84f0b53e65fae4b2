#include "derive/sql/table_probe.h"

#include "derive/sql/case_collisions.h"
#include "derive/sql/tokenizer.h"

#include <ctype.h>

/* `argv[0]` is the name of the module. */
static int record_missing_table(sqlite3 *, void *context, int, const char *const *argv,
                                sqlite3_vtab **, char **)
{
    sql_table_probe_t *probe = context;
    if (!probe->missing_table)
        probe->missing_table = sql_strip_case_markers(argv[0], probe->arena);
    return SQLITE_ERROR;
}

static const sqlite3_module PROBE_MODULE = {.xConnect = record_missing_table};

static int register_probe(sqlite3 *database, const char *name, size_t length,
                          sql_table_probe_t *probe)
{
    char *module_name = sqlite3_mprintf("%.*s", (int)length, name);
    int status = module_name ? sqlite3_create_module(database, module_name, &PROBE_MODULE, probe)
                             : SQLITE_NOMEM;
    sqlite3_free(module_name);
    return status;
}

static int register_all_identifiers(sqlite3 *database, const char *query, sql_table_probe_t *probe)
{
    int status = SQLITE_OK;
    while (status == SQLITE_OK && *query) {
        sql_token_t token = sql_scan_token(query);
        if (token.name)
            status = register_probe(database, token.name, token.name_length, probe);
        query = token.end;
    }
    return status;
}

/* Registers each token that follows FROM or JOIN, where SQLite also accepts a string literal. */
static int register_from_operands(sqlite3 *database, const char *query, sql_table_probe_t *probe)
{
    int status = SQLITE_OK;
    for (bool expects_table = false; status == SQLITE_OK && *query;) {
        sql_token_t token = sql_scan_token(query);
        size_t length = token.end - token.start;
        if (expects_table && token.name)
            status = register_probe(database, token.name, token.name_length, probe);
        else if (expects_table && *query == '\'' && length > 2)
            status = register_probe(database, query + 1, length - 2, probe);
        if (!isspace((unsigned char)*query))
            expects_table = sql_token_equals(token, "FROM") || sql_token_equals(token, "JOIN");
        query = token.end;
    }
    return status;
}

/* Module names are case-insensitive, and a later registration replaces an earlier spelling. */
int sql_register_table_probes(sqlite3 *database, const char *query, sql_table_probe_t *probe)
{
    int status = register_all_identifiers(database, query, probe);
    return status == SQLITE_OK ? register_from_operands(database, query, probe) : status;
}
