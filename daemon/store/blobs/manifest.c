#include "store/blobs/manifest.h"

#include "common/macros.h"
#include "store/database/checksum.h"

#include <stdlib.h>
#include <string.h>

static bool read_entry_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    blob_manifest_t *manifest = context;
    if (!ARRAY_RESERVE(&manifest->entries, 1))
        return fail_no_memory(error);
    manifest_entry_t entry = {.key = strdup(sql_get_text(row, 0)),
                              .id = sqlite3_column_int64(row, 1),
                              .size = (size_t)sqlite3_column_int64(row, 2),
                              .checksum = sqlite3_column_int64(row, 3)};
    if (!entry.key)
        return fail_no_memory(error);
    manifest->entries.items[manifest->entries.count++] = entry;
    manifest->byte_count += entry.size;
    manifest->checksum =
        (int64_t)((uint64_t)manifest->checksum + (uint64_t)sqlite3_column_int64(row, 4));
    return true;
}

bool manifest_read(sqlite3 *connection, const resource_t *resource, blob_manifest_t *manifest,
                   error_info_t *error)
{
    *manifest = (blob_manifest_t){};
    return sql_for_each_row(
        connection,
        SQL("SELECT key, id, size, checksum, checksum(key, size, checksum) FROM parts "
            "WHERE resource = ?1 AND born <= ?2 AND (died IS NULL OR died > ?2) ORDER BY key",
            SQL_INTEGER(resource->id), SQL_INTEGER(resource->version)),
        read_entry_row, manifest, error);
}

bool manifest_read_verified(sqlite3 *connection, const resource_t *resource,
                            blob_manifest_t *manifest, error_info_t *error)
{
    return manifest_read(connection, resource, manifest, error) &&
           (manifest->checksum == resource->checksum ||
            fail_with_code(error, ERROR_CORRUPT, "its list of blobs does not match its checksum"));
}

void manifest_release(blob_manifest_t *manifest)
{
    for (size_t i = 0; i < manifest->entries.count; i++)
        free(manifest->entries.items[i].key);
    ARRAY_RELEASE(&manifest->entries);
    *manifest = (blob_manifest_t){};
}

static int compare_key(const void *key, const void *entry)
{
    return strcmp(key, ((const manifest_entry_t *)entry)->key);
}

const manifest_entry_t *manifest_find_entry(const blob_manifest_t *manifest, const char *key)
{
    if (manifest->entries.count == 0)
        return nullptr;
    return bsearch(key, manifest->entries.items, manifest->entries.count, sizeof(manifest_entry_t),
                   compare_key);
}

/* The byte range [next, end) of a blob that remains to be copied to `bytes`. */
typedef struct {
    const manifest_entry_t *entry;
    size_t next;
    size_t end;
    char *bytes;
    const char *block_checksums; /* not aligned */
} blob_range_t;

/* Reads the block that contains range->next from `chunk`, which starts at offset `chunk_start`. */
static bool read_block(blob_range_t *range, sqlite3 *connection, sqlite3_blob *chunk,
                       size_t chunk_start, error_info_t *error)
{
    size_t index = range->next / CHECKSUM_BLOCK_BYTES;
    size_t start = index * CHECKSUM_BLOCK_BYTES;
    size_t block_size = MIN(CHECKSUM_BLOCK_BYTES, range->entry->size - start);
    size_t copied_size = MIN(start + block_size, range->end) - range->next;
    char scratch[CHECKSUM_BLOCK_BYTES];
    char *block = range->bytes && copied_size == block_size ? range->bytes : scratch;
    int code = sqlite3_blob_read(chunk, block, (int)block_size, (int)(start - chunk_start));
    if (code != SQLITE_OK && code != SQLITE_ERROR) /* SQLITE_ERROR: the chunk is too short */
        return sql_set_error(connection, error);
    uint64_t expected = 0;
    memcpy(&expected, range->block_checksums + index * sizeof expected, sizeof expected);
    if (code != SQLITE_OK || checksum_compute_block(block, block_size) != expected)
        return fail_with_code(error, ERROR_CORRUPT,
                              "bytes %zu to %zu of blob \"%s\" do not match their checksum", start,
                              start + block_size, range->entry->key);
    if (range->bytes && block == scratch)
        memcpy(range->bytes, scratch + (range->next - start), copied_size);
    if (range->bytes)
        range->bytes += copied_size;
    range->next += copied_size;
    return true;
}

static bool read_chunk_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    blob_range_t *range = context;
    sqlite3 *connection = sqlite3_db_handle(row);
    size_t start = (size_t)sqlite3_column_int64(row, 1);
    sqlite3_blob *chunk = nullptr;
    int code = sqlite3_blob_open(connection, "main", "pieces", "data", sqlite3_column_int64(row, 0),
                                 0, &chunk);
    /* SQLITE_ERROR means that the row is lost. The caller reports the gap. */
    bool ok = code == SQLITE_OK || code == SQLITE_ERROR || sql_set_error(connection, error);
    size_t end = MIN(start + (size_t)sqlite3_blob_bytes(chunk), range->end);
    while (ok && start <= range->next && range->next < end)
        ok = read_block(range, connection, chunk, start, error);
    sqlite3_blob_close(chunk);
    return ok;
}

static bool read_checksums_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    blob_range_t *range = context;
    range->block_checksums = sqlite3_column_blob(row, 0);
    size_t block_count = (size_t)sqlite3_column_bytes(row, 0) / sizeof(uint64_t);
    if (sqlite3_column_int64(row, 1) != range->entry->checksum ||
        block_count != DIV_ROUND_UP(range->entry->size, CHECKSUM_BLOCK_BYTES))
        return fail_with_code(error, ERROR_CORRUPT,
                              "the block checksums of blob \"%s\" do not match its checksum",
                              range->entry->key);
    return sql_for_each_row(
        sqlite3_db_handle(row),
        SQL("SELECT id, start FROM pieces WHERE part = ?1 AND start < ?3 AND "
            "start >= (SELECT max(start) FROM pieces WHERE part = ?1 AND start <= ?2) "
            "ORDER BY start",
            SQL_INTEGER(range->entry->id), SQL_INTEGER(range->next), SQL_INTEGER(range->end)),
        read_chunk_row, range, error);
}

bool manifest_read_range(sqlite3 *connection, const manifest_entry_t *entry, size_t start,
                         size_t size, void *bytes, error_info_t *error)
{
    blob_range_t range = {.entry = entry, .next = start, .end = start + size, .bytes = bytes};
    if (start <= entry->size && size <= entry->size - start &&
        !sql_for_each_row(
            connection,
            SQL("SELECT block_checksums, checksum(block_checksums) FROM parts WHERE id = ?",
                SQL_INTEGER(entry->id)),
            read_checksums_row, &range, error))
        return false;
    return range.next == range.end ||
           fail_with_code(error, ERROR_CORRUPT, "bytes %zu to %zu of blob \"%s\" are missing",
                          range.next, range.end, entry->key);
}
