/* The record of each append to a catalogue. It is committed with the rows, and lasts until the
 * catalogue is replaced or deleted. */
#pragma once

#include "store/write_transaction.h"

#include <sqlite3.h>

typedef struct {
    const char *key;          /* the Idempotency-Key, or nullptr; not set by the searches */
    int64_t request_checksum; /* of the query and the body */
    int64_t base_tag;         /* the version_tag before the append */
    size_t base_row_count;
    size_t row_count; /* the appended rows */
} append_record_t;

/* Stores `record` when `transaction` is committed. It must stay valid until then. */
void transaction_set_append_record(write_transaction_t *transaction, const append_record_t *record);

/* Finds the latest append to `catalogue` that equals `pattern` in those of `key`,
 * `request_checksum` and `base_tag` that are not zero. Zeroes `record` if there is none. */
[[nodiscard]] bool append_record_find(const resource_t *catalogue, const append_record_t *pattern,
                                      append_record_t *record, error_info_t *error);

/* Private to the store. */
[[nodiscard]] bool append_record_insert(sqlite3 *writer, int64_t resource_id,
                                        const append_record_t *record, error_info_t *error);
