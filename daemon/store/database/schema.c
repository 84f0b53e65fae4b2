#include "store/database/schema.h"

#include "common/macros.h"
#include "common/system/files.h"
#include "store/database/row_checksums.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

constexpr int APPLICATION_ID = 0x436f736d; /* "Cosm" */

/* Migration n takes user_version from n - 1 to n. A released migration is never edited. */
static const struct {
    const char *name;
    const unsigned char *script;
} MIGRATIONS[] = {
    {"001-initial.sql",
     (const unsigned char[]){
#embed "schema/001-initial.sql" suffix(, 0)
     }},
    {"002-job-diagnostics.sql",
     (const unsigned char[]){
#embed "schema/002-job-diagnostics.sql" suffix(, 0)
     }},
    {"003-versions-and-checksums.sql",
     (const unsigned char[]){
#embed "schema/003-versions-and-checksums.sql" suffix(, 0)
     }},
};

constexpr int64_t SCHEMA_VERSION = ARRAY_SIZE(MIGRATIONS);

bool schema_create_database(const char *path, error_info_t *error)
{
    char temp_path[PATH_MAX];
    snprintf(temp_path, sizeof temp_path, "%s-new", path);
    unlink(temp_path);
    /* page_size and auto_vacuum take effect only before the first write. */
    char script[256];
    snprintf(script, sizeof script,
             "PRAGMA page_size = %zu; PRAGMA journal_mode = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
             "PRAGMA application_id = %d; PRAGMA journal_mode = WAL",
             DATABASE_PAGE_BYTES, APPLICATION_ID);
    sqlite3 *connection = nullptr;
    bool ok =
        (sqlite3_open(temp_path, &connection) == SQLITE_OK || sql_set_error(connection, error)) &&
        sql_run_script(connection, script, error);
    sql_disconnect(connection);
    return ok && schema_install_database(temp_path, path, error);
}

bool schema_install_database(const char *temp_path, const char *path, error_info_t *error)
{
    return (rename(temp_path, path) == 0 || fail_with_errno(error, "cannot create %s", path)) &&
           directory_sync_parent(path, error);
}

bool schema_get_version(sqlite3 *connection, int64_t *version, error_info_t *error)
{
    int64_t application_id = 0;
    if (!sql_query_integer(connection, SQL("PRAGMA application_id"), &application_id, error) ||
        !sql_query_integer(connection, SQL("PRAGMA user_version"), version, error))
        return false;
    if (application_id != APPLICATION_ID || *version < 0)
        return fail_invalid_input(error,
                                  "not a cosmod database: application_id is %lld, expected %lld, "
                                  "and user_version is %lld",
                                  (long long)application_id, (long long)APPLICATION_ID,
                                  (long long)*version);
    return *version <= SCHEMA_VERSION ||
           fail_invalid_input(error,
                              "written by a newer cosmod (schema version %lld; this release "
                              "supports up to %lld), and not modified",
                              (long long)*version, (long long)SCHEMA_VERSION);
}

bool schema_verify_and_migrate(sqlite3 *writer, error_info_t *error)
{
    int64_t version = 0;
    if (!schema_get_version(writer, &version, error) ||
        (version >= FIRST_CHECKSUM_SCHEMA && !row_checksums_verify(writer, nullptr, error)))
        return false;
    if (version == SCHEMA_VERSION)
        return true;
    bool ok = sql_run_script(writer, "BEGIN IMMEDIATE", error);
    for (; ok && version < SCHEMA_VERSION; version++) {
        ok = sql_run_script(writer, (const char *)MIGRATIONS[version].script, error);
        if (!ok)
            error_add_context(error, "migration %s", MIGRATIONS[version].name);
    }
    char commit[64];
    snprintf(commit, sizeof commit, "PRAGMA user_version = %lld; COMMIT", (long long)version);
    return ok && row_checksums_rebuild(writer, error) && sql_run_script(writer, commit, error);
}
