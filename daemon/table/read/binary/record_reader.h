/* A batch reader over arrays of fixed-size records, shared by the npy, FITS and HDF5 readers. A
 * format's reader declares its arrays and their fields, and implements load_records. */
#pragma once

#include "table/read/binary/record_field.h"
#include "table/read/input.h"
#include "table/read/mask.h"

typedef struct {
    size_t record_size;
    size_t first_field; /* also the index of its first column */
    size_t field_count;
} record_array_t;

/* A format's reader embeds this as its first member, and allocates itself with
 * record_reader_create. */
typedef struct record_reader record_reader_t;
struct record_reader {
    batch_reader_t base;
    table_t *table;         /* serves as the schema and as each batch */
    size_t record_count;    /* the same in every array */
    size_t rows_per_record; /* 1, except in a HEALPix map with several pixels per record */
    /* Sets `*bytes` to `count` records of one array, valid until the next call. */
    bool (*load_records)(record_reader_t *self, size_t array, size_t first, size_t count,
                         const char **bytes, error_info_t *error);
    void (*release)(
        record_reader_t *self); /* releases the embedding struct's members; does not free `self` */
    buffer_t scratch;           /* for load_records */
    ARRAY(record_array_t) arrays;
    ARRAY(record_field_t) fields; /* one per column */
    column_mask_list_t masks;
    size_t next_record;
};

void *record_reader_create(size_t size, error_info_t *error);

/* Starts a new array, to which subsequently added fields belong. */
void record_reader_add_array(record_reader_t *self, size_t record_size);
/* Changes the record size of the last array. */
void record_reader_set_record_size(record_reader_t *self, size_t record_size);

/* Adds a column, or NAME_0, NAME_1, ... for a vector of `count` elements. */
[[nodiscard]] bool record_reader_add_field(record_reader_t *self, record_field_t field,
                                           size_t count, column_t prototype,
                                           const table_input_t *input, error_info_t *error);

[[nodiscard]] bool record_reader_finalize(record_reader_t *self, const char *format,
                                          const table_input_t *input, error_info_t *error);
