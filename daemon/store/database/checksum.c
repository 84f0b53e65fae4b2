#include "store/database/checksum.h"

#include "common/macros.h"
#include "store/database/statement.h"

#include <xxhash.h>

uint64_t checksum_compute_block(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

void checksum_append_blocks(const void *bytes, size_t size, buffer_t *checksums)
{
    for (size_t start = 0; start < size; start += CHECKSUM_BLOCK_BYTES) {
        uint64_t checksum = checksum_compute_block((const char *)bytes + start,
                                                   MIN(CHECKSUM_BLOCK_BYTES, size - start));
        buffer_append(checksums, &checksum, sizeof checksum);
    }
}

static uint64_t hash_value(sqlite3_value *value, uint64_t seed)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        /* SQLite stores an integral real as an integer, so both types hash alike. */
        struct {
            int64_t integer;
            double real;
        } number = {sqlite3_value_int64(value), sqlite3_value_double(value) + 0.0};
        return XXH3_64bits_withSeed(&number, sizeof number, seed);
    }
    const void *bytes = sqlite3_value_blob(value);
    return XXH3_64bits_withSeed(bytes, bytes ? (size_t)sqlite3_value_bytes(value) : 0,
                                seed + (uint64_t)type);
}

static void compute_checksum(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t checksum = 0;
    for (int i = 0; i < count; i++)
        checksum = hash_value(values[i], checksum);
    sqlite3_result_int64(context, (int64_t)checksum);
}

static void add_to_sum(sqlite3_context *context, int, sqlite3_value **values)
{
    uint64_t *sum = sqlite3_aggregate_context(context, sizeof *sum);
    if (sum)
        *sum += (uint64_t)sqlite3_value_int64(values[0]);
    else
        sqlite3_result_error_nomem(context);
}

static void finish_sum(sqlite3_context *context)
{
    const uint64_t *sum = sqlite3_aggregate_context(context, 0);
    sqlite3_result_int64(context, sum ? (int64_t)*sum : 0);
}

static void add_blocks(sqlite3_context *context, int, sqlite3_value **values)
{
    buffer_t *checksums = sqlite3_aggregate_context(context, sizeof *checksums);
    const void *bytes = sqlite3_value_blob(values[0]);
    if (checksums)
        checksum_append_blocks(bytes, (size_t)sqlite3_value_bytes(values[0]), checksums);
    if (!checksums || checksums->failed)
        sqlite3_result_error_nomem(context);
}

static void finish_blocks(sqlite3_context *context)
{
    buffer_t *checksums = sqlite3_aggregate_context(context, 0);
    if (!checksums) {
        sqlite3_result_zeroblob(context, 0);
        return;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is a cast of -1 */
    sqlite3_result_blob64(context, buffer_get_text(checksums), checksums->size, SQLITE_TRANSIENT);
    buffer_release(checksums);
}

bool checksum_define_functions(sqlite3 *connection, error_info_t *error)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    return (sqlite3_create_function(connection, "checksum", -1, flags, nullptr, compute_checksum,
                                    nullptr, nullptr) == SQLITE_OK &&
            sqlite3_create_function(connection, "checksum_sum", 1, flags, nullptr, nullptr,
                                    add_to_sum, finish_sum) == SQLITE_OK &&
            sqlite3_create_function(connection, "block_checksums", 1, flags, nullptr, nullptr,
                                    add_blocks, finish_blocks) == SQLITE_OK) ||
           sql_set_error(connection, error);
}
