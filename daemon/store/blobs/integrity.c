#include "store/blobs/integrity.h"

#include "store/database/row_checksums.h"
#include "store/database/schema.h"
#include "store/snapshot.h"

/* Each query returns one message for each inconsistency. */
static const char STRUCTURE_CHECKS[] =
    "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok';"
    "SELECT 'foreign key violation in table ' || \"table\" FROM pragma_foreign_key_check "
    "WHERE \"table\" != 'pieces';" /* the chunks of a lost blob only waste space */
    "SELECT 'blob ' || key || ' of ' || name || ' is truncated' FROM resources "
    "JOIN parts ON resource = resources.id WHERE died IS NULL "
    "AND size != (SELECT total(length(data)) FROM pieces WHERE part = parts.id);"
    "SELECT 'a blob of ' || name || ' is missing' FROM resources WHERE bytes != "
    "(SELECT total(size) FROM parts WHERE resource = resources.id AND died IS NULL)";

typedef struct {
    const execution_context_t *execution;
    buffer_t names; /* of the damaged resources */
    size_t damaged_count;
} damage_report_t;

static bool check_resource_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    damage_report_t *report = context;
    sqlite3 *connection = sqlite3_db_handle(row);
    resource_t resource;
    blob_manifest_t manifest = {};
    if (!snapshot_read_row(row, &resource, error))
        return false;
    bool ok = resource.is_damaged ? resource_report_damage(&resource, error)
                                  : manifest_read_verified(connection, &resource, &manifest, error);
    for (size_t i = 0; ok && i < manifest.entries.count; i++) {
        const manifest_entry_t *entry = &manifest.entries.items[i];
        ok = execution_check_cancellation(report->execution, error) &&
             manifest_read_range(connection, entry, 0, entry->size, nullptr, error);
    }
    manifest_release(&manifest);
    if (ok || error->code != ERROR_CORRUPT)
        return ok;
    buffer_printf(&report->names, "%s%s \"%s:%s\"", report->damaged_count++ ? ", " : "",
                  resource_get_kind_name(resource.kind), sql_get_text(row, RESOURCE_COLUMN_COUNT),
                  resource.name);
    return true;
}

static bool check_resources(sqlite3 *connection, const execution_context_t *execution,
                            error_info_t *error)
{
    damage_report_t report = {.execution = execution};
    bool ok = sql_for_each_row(connection,
                               SQL("SELECT " RESOURCE_COLUMNS ", (SELECT name FROM users "
                                   "WHERE users.id = owner) FROM checked_resources"),
                               check_resource_row, &report, error);
    if (ok && report.damaged_count > 0)
        ok = fail_with_code(error, ERROR_CORRUPT,
                            "the database is corrupt; damaged resources (%zu), which do not match "
                            "their checksums: %s",
                            report.damaged_count, buffer_get_text(&report.names));
    buffer_release(&report.names);
    return ok;
}

static int should_interrupt(void *execution)
{
    error_info_t ignored;
    return !execution_check_cancellation(execution, &ignored);
}

bool integrity_check_database(sqlite3 *connection, const execution_context_t *execution,
                              error_info_t *error)
{
    sqlite3_progress_handler(connection, 1000, should_interrupt, (void *)execution);
    int64_t version = 0;
    /* The pragma discards cached pages, so that they are read from the file. */
    bool ok =
        sql_run_script(connection, "PRAGMA shrink_memory; BEGIN", error) &&
        schema_get_version(connection, &version, error) &&
        (version < FIRST_CHECKSUM_SCHEMA || (check_resources(connection, execution, error) &&
                                             row_checksums_verify(connection, nullptr, error))) &&
        sql_run_checks(connection, STRUCTURE_CHECKS, error);
    sqlite3_progress_handler(connection, 0, nullptr, nullptr);
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
    return execution_check_cancellation(execution, error) && ok;
}
