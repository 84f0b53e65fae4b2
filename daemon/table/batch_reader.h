/* A table of any length, read in batches of rows. Files, stored catalogues, filters and
 * computations all implement this interface, so they can be chained in bounded memory. */
#pragma once

#include "compute/execution.h"
#include "table/table.h"

constexpr size_t ROW_COUNT_UNKNOWN = SIZE_MAX;

/* An implementation embeds this struct as its first member. */
typedef struct batch_reader batch_reader_t;
struct batch_reader {
    const table_t
        *schema;      /* columns, metadata and warnings; constant, and its rows are meaningless */
    size_t row_count; /* total, or ROW_COUNT_UNKNOWN */
    /* Sets `*batch` to one or more rows, valid until the next call, or to nullptr at the end. */
    bool (*read_batch)(batch_reader_t *source, const table_t **batch, error_info_t *error);
    void (*close)(batch_reader_t *reader);
    bool has_no_missing_integers; /* true only if no integer cell can be missing */
};

void batch_reader_close(batch_reader_t *reader); /* accepts nullptr */

/* Allocates an implementation's struct: `size` zeroed bytes that start with a batch_reader_t whose
 * row count is unknown. */
void *batch_reader_allocate(size_t size,
                            bool (*read_batch)(batch_reader_t *, const table_t **, error_info_t *),
                            void (*close)(batch_reader_t *), error_info_t *error);

/* Returns `reader` if `is_ready`. Otherwise closes it and returns nullptr. */
batch_reader_t *batch_reader_close_unless(bool is_ready, batch_reader_t *reader);

/* Returns the number of rows in a batch of about 8 MB. */
size_t table_get_batch_row_count(const table_t *schema);

/* Returns a reader that yields `table` as one batch. Takes ownership of `table` even on failure. */
[[nodiscard]] batch_reader_t *batch_reader_from_table(table_t *table, error_info_t *error);

/* Reads the remaining rows into a new table. Does not close `reader`. */
[[nodiscard]] table_t *batch_reader_read_all(batch_reader_t *reader,
                                             const execution_context_t *execution,
                                             error_info_t *error);
