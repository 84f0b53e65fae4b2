/* Declares the fields of a VOTable, and decodes its rows from TABLEDATA, BINARY and BINARY2. */
#pragma once

#include "table/read/binary/record_field.h"
#include "table/read/options.h"

typedef struct {
    record_field_t element;
    size_t element_count;
    bool is_variable_length; /* in a binary stream, a multiplier of `element_count` precedes the
                                data */
    bool is_string_array;    /* such as arraysize="10x2"; read as one text of padded strings */
    size_t first_column;
    size_t column_count; /* 0 if the field is skipped */
} votable_field_t;

typedef struct {
    table_t *batch;
    ARRAY(votable_field_t) fields;
    bool has_null_flags;    /* true for BINARY2 */
    buffer_t pending_bytes; /* decoded bytes of an incomplete row */
    uint32_t pending_bits;  /* base64 bits of an incomplete byte */
    unsigned pending_bit_count;
} votable_decoder_t;

/* Adds the columns of a FIELD element to `schema`. `arraysize` may be nullptr. */
[[nodiscard]] bool votable_add_field(votable_decoder_t *decoder, table_t *schema,
                                     column_t prototype, const char *datatype,
                                     const char *arraysize, const table_read_options_t *options,
                                     error_info_t *error);

/* Sets the value that is missing in `field`, from the attribute `null` of its VALUES element. */
void votable_set_null(votable_field_t *field, const char *text);

/* Stores the `text` of a TD element as field `index` of the batch's last row. */
[[nodiscard]] bool votable_store_cell(votable_decoder_t *decoder, size_t index, const char *text,
                                      error_info_t *error);
[[nodiscard]] bool votable_store_base64_cell(votable_decoder_t *decoder, size_t index,
                                             const char *text, error_info_t *error);

/* Decodes the next part of a STREAM element, and appends the rows that it completes to the
 * batch. */
[[nodiscard]] bool votable_decode_base64(votable_decoder_t *decoder, const char *text,
                                         size_t length, error_info_t *error);
