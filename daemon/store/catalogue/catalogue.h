/* Stores tables as resources. Rows are divided into chunks, and each chunk is stored column by
 * column, so the cost of a read is proportional to the selected columns. */
#pragma once

#include "store/write_transaction.h"
#include "table/filter.h"
#include "table/summary.h"

/* Writes every row of `source` and sets the summary, without committing. Sets `*row_count`, unless
 * it is nullptr, to the catalogue's total.
 *
 * If the transaction updates a catalogue, the rows are appended. `source` must then have the same
 * columns, in the same order and with the same types, except that an integer column may become real
 * or text, and an empty catalogue accepts any columns. The units, descriptions and metadata are
 * replaced by those of `source`. */
[[nodiscard]] bool catalogue_write_rows(write_transaction_t *transaction, batch_reader_t *source,
                                        const execution_context_t *execution, size_t *row_count,
                                        error_info_t *error);

/* Calls catalogue_write_rows and then, unless `execution` is cancelled, transaction_commit. */
[[nodiscard]] const resource_t *store_write_catalogue(write_transaction_t *transaction,
                                                      batch_reader_t *source,
                                                      const execution_context_t *execution,
                                                      error_info_t *error);

/* Returns a reader of the rows and columns that `filter` selects; nullptr selects all. Rows are
 * read on demand. The reader retains the snapshot. */
[[nodiscard]] batch_reader_t *
store_open_catalogue(const resource_t *resource, const table_filter_t *filter, error_info_t *error);

/* Like store_open_catalogue, but ignores the stored rows after the first `row_count`. */
[[nodiscard]] batch_reader_t *store_open_catalogue_prefix(const resource_t *resource,
                                                          size_t row_count,
                                                          const table_filter_t *filter,
                                                          error_info_t *error);

/* The metadata of a stored catalogue. */
typedef struct {
    table_t *schema;
    size_t row_count;
    column_summary_t *summaries; /* one for each column */
    ARRAY(uint64_t) chunk_row_counts;
} catalogue_layout_t;

/* The caller releases `layout` even if this fails. */
[[nodiscard]] bool catalogue_layout_read(const resource_t *resource, catalogue_layout_t *layout,
                                         error_info_t *error);
[[nodiscard]] bool catalogue_layout_write(write_transaction_t *transaction,
                                          const catalogue_layout_t *layout, error_info_t *error);
void catalogue_layout_release(catalogue_layout_t *layout);

/* The blob of a chunk starts with the uint64_t offset of each column's segment, followed by its
 * total size. */
#define CHUNK_KEY_FORMAT "chunk/%zu"
