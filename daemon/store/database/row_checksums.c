#include "store/database/row_checksums.h"

#include "common/buffer.h"

/* In a template, {table} is a table's name, and {new} and {old} are the checksums of its rows
 * called `new` and `old`. */
#define IS_INTACT                                                                                  \
    "({new} IS (SELECT checksum FROM row_checksums "                                               \
    "WHERE table_name = '{table}' AND row_id = new.rowid))"
#define LOST_ROWS                                                                                  \
    "FROM row_checksums WHERE table_name = '{table}' AND row_id NOT IN (SELECT rowid FROM "        \
    "{table})"
#define SCHEMA_CHECKSUM                                                                            \
    "(SELECT checksum_sum(checksum(type, name, tbl_name, sql)) FROM sqlite_schema "                \
    "WHERE name NOT GLOB 'sqlite_stat*')"
#define STORE_SCHEMA_CHECKSUM                                                                      \
    "REPLACE INTO row_checksums VALUES ('sqlite_schema', 0, " SCHEMA_CHECKSUM ")"

static bool append_script(void *script, sqlite3_stmt *row, error_info_t *)
{
    buffer_append_text(script, sql_get_text(row, 0));
    return true;
}

/* Expands `template` for `table`, or for each record table if that is nullptr, and passes the
 * result to sql_run_checks. */
static bool run_template(sqlite3 *connection, const char *template, const char *table,
                         error_info_t *error)
{
    const sql_statement_t *expansion =
        SQL("SELECT replace(replace(replace(?1, '{table}', name), '{new}', call), "
            "'{old}', replace(call, 'new.', 'old.')) FROM "
            "(SELECT name, (SELECT 'checksum(' || group_concat('new.' || c.name) || ')' "
            "FROM pragma_table_info(t.name) AS c) AS call FROM sqlite_schema AS t "
            "WHERE type = 'table' AND ifnull(?2, name) = name AND name NOT GLOB 'sqlite_*' "
            "AND name NOT IN ('parts', 'pieces', 'row_checksums', 'commits'))",
            SQL_TEXT(template), SQL_TEXT(table));
    buffer_t script = {};
    bool ok = sql_for_each_row(connection, expansion, append_script, &script, error) &&
              (!script.failed || fail_no_memory(error)) &&
              sql_run_checks(connection, buffer_get_text(&script), error);
    buffer_release(&script);
    return ok;
}

bool row_checksums_rebuild(sqlite3 *writer, error_info_t *error)
{
    return sql_run_script(writer, "DELETE FROM row_checksums;" STORE_SCHEMA_CHECKSUM, error) &&
           run_template(writer,
                        "INSERT INTO row_checksums SELECT '{table}', rowid, {new} "
                        "FROM {table} AS new;",
                        nullptr, error);
}

bool row_checksums_create_triggers(sqlite3 *writer, error_info_t *error)
{
    /* The update of an altered row leaves its checksum wrong. */
    return run_template(
        writer,
        "CREATE TEMP TRIGGER insert_{table} AFTER INSERT ON main.{table} BEGIN "
        "INSERT INTO row_checksums VALUES ('{table}', new.rowid, {new}); END;"
        "CREATE TEMP TRIGGER update_{table} AFTER UPDATE ON main.{table} BEGIN "
        "UPDATE row_checksums SET checksum = {new} "
        "WHERE table_name = '{table}' AND row_id = old.rowid AND checksum = {old}; END;"
        "CREATE TEMP TRIGGER delete_{table} AFTER DELETE ON main.{table} BEGIN "
        "DELETE FROM row_checksums WHERE table_name = '{table}' AND row_id = old.rowid; END;",
        nullptr, error);
}

bool row_checksums_create_views(sqlite3 *connection, error_info_t *error)
{
    return run_template(connection,
                        "CREATE TEMP VIEW checked_{table} AS SELECT *, " IS_INTACT
                        " AS is_intact FROM main.{table} AS new;",
                        nullptr, error);
}

bool row_checksums_require_intact(sqlite3_stmt *row, const char *table, error_info_t *error)
{
    return sqlite3_column_int(row, sqlite3_column_count(row) - 1) ||
           fail_with_code(error, ERROR_CORRUPT,
                          "the database is corrupt: row %lld of the table %s does not match its "
                          "checksum",
                          (long long)sqlite3_column_int64(row, 0), table);
}

bool row_checksums_verify(sqlite3 *connection, const char *table, error_info_t *error)
{
    static const char SCHEMA_CHECKS[] =
        "SELECT 'the schema does not match its checksum' WHERE " SCHEMA_CHECKSUM " IS NOT "
        "(SELECT checksum FROM row_checksums WHERE table_name = 'sqlite_schema');"
        "SELECT * FROM pragma_integrity_check('row_checksums') WHERE integrity_check != 'ok'";
    static const char TABLE_CHECKS[] =
        "SELECT printf('row %d of the table {table} does not match its checksum', rowid) "
        "FROM {table} AS new WHERE '{table}' != 'resources' AND NOT " IS_INTACT ";"
        "SELECT printf('row %d of the table {table} is lost', row_id) " LOST_ROWS ";"
        "SELECT 'table {table}: ' || integrity_check FROM pragma_integrity_check('{table}') "
        "WHERE integrity_check != 'ok';";
    return (table || sql_run_checks(connection, SCHEMA_CHECKS, error)) &&
           run_template(connection, TABLE_CHECKS, table, error);
}

bool row_checksums_repair(sqlite3 *writer, error_info_t *error)
{
    static const char DISABLE_ALTERED_USERS[] =
        "UPDATE users AS new SET admin = 0, disabled = 1, uid = -1 WHERE NOT " IS_INTACT ";"
        "REPLACE INTO row_checksums SELECT 'users', rowid, {new} FROM users AS new;";
    return sql_run_script(writer, "REINDEX;" STORE_SCHEMA_CHECKSUM, error) &&
           run_template(writer, DISABLE_ALTERED_USERS, "users", error) &&
           run_template(writer,
                        "DELETE FROM {table} AS new WHERE '{table}' != 'resources' "
                        "AND NOT " IS_INTACT ";"
                        "DELETE FROM {table} WHERE '{table}' != 'resources' AND rowid IN "
                        "(SELECT rowid FROM pragma_foreign_key_check('{table}'));",
                        nullptr, error) &&
           run_template(writer, "DELETE " LOST_ROWS ";", nullptr, error) &&
           sql_run_script(writer,
                          "UPDATE parts SET died = 0 WHERE died IS NULL AND resource IS NOT NULL "
                          "AND resource NOT IN (SELECT id FROM resources);"
                          "DELETE FROM pieces WHERE part NOT IN (SELECT id FROM parts)",
                          error);
}
