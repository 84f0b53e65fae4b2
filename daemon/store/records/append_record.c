#include "store/records/append_record.h"

#include "store/database/row_checksums.h"
#include "store/store_state.h"
#include "store/transaction/transaction_state.h"

void transaction_set_append_record(write_transaction_t *transaction, const append_record_t *record)
{
    transaction->append_record = record;
}

static bool read_append_row(void *record, sqlite3_stmt *row, error_info_t *error)
{
    *(append_record_t *)record =
        (append_record_t){.request_checksum = sqlite3_column_int64(row, 1),
                          .base_tag = sqlite3_column_int64(row, 2),
                          .base_row_count = (size_t)sqlite3_column_int64(row, 3),
                          .row_count = (size_t)sqlite3_column_int64(row, 4)};
    return row_checksums_require_intact(row, "appends", error);
}

bool append_record_find(const resource_t *catalogue, const append_record_t *pattern,
                        append_record_t *record, error_info_t *error)
{
    *record = (append_record_t){};
    return database_query(
        ((const store_snapshot_t *)catalogue)->store->database,
        SQL("SELECT id, request_checksum, base_tag, base_row_count, row_count, is_intact "
            "FROM checked_appends WHERE resource = ?1 AND (?2 IS NULL OR key = ?2) "
            "AND ?3 IN (0, request_checksum) AND ?4 IN (0, base_tag) ORDER BY id DESC LIMIT 1",
            SQL_INTEGER(catalogue->id), SQL_TEXT(pattern->key),
            SQL_INTEGER(pattern->request_checksum), SQL_INTEGER(pattern->base_tag)),
        read_append_row, record, error);
}

bool append_record_insert(sqlite3 *writer, int64_t resource_id, const append_record_t *record,
                          error_info_t *error)
{
    return sql_execute(writer,
                       SQL("INSERT INTO appends VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                           SQL_INTEGER(resource_id), SQL_TEXT(record->key),
                           SQL_INTEGER(record->request_checksum), SQL_INTEGER(record->base_tag),
                           SQL_INTEGER(record->base_row_count), SQL_INTEGER(record->row_count)),
                       error);
}
