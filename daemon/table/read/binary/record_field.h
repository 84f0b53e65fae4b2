/* Describes one field of a binary record, and decodes it into cells. The npy, FITS, HDF5 and
 * VOTable readers all translate their type declarations to this form. */
#pragma once

#include "table/table.h"

typedef enum {
    RECORD_FIELD_SIGNED,
    RECORD_FIELD_UNSIGNED,
    RECORD_FIELD_FLOAT,
    RECORD_FIELD_LOGICAL,       /* the letter T or F; any other byte is missing */
    RECORD_FIELD_BIT,           /* 1 if the byte has any bit of `mask` */
    RECORD_FIELD_ASCII_INTEGER, /* decimal text, as in a FITS ASCII table */
    RECORD_FIELD_ASCII_REAL,
    RECORD_FIELD_UTF8,           /* NUL-padded */
    RECORD_FIELD_UTF16,          /* NUL-padded */
    RECORD_FIELD_UTF32,          /* NUL-padded */
    RECORD_FIELD_STRING_POINTER, /* pointer to a NUL-terminated string */
} record_field_kind_t;

typedef struct {
    record_field_kind_t kind;
    size_t offset; /* in bytes from the start of the record */
    size_t size;
    bool big_endian;
    bool blank_padded; /* RECORD_FIELD_UTF8 has trailing spaces, as in Fortran and FITS */
    unsigned mask;
    bool has_null; /* a stored integer equal to `null_value` is missing */
    int64_t null_value;
    bool has_real_null; /* likewise for a stored real */
    double real_null;
    bool is_healpix;             /* a real near HEALPIX_UNSEEN is missing */
    const char *null_text;       /* the missing-value marker of a FITS ASCII table, or nullptr */
    const char *missing_markers; /* the user's, for a number in such a table */
    int implied_decimal_count;   /* of a RECORD_FIELD_ASCII_REAL that has no decimal point */
    bool is_scaled;              /* value = zero + scale * stored */
    double scale;
    double zero;
} record_field_t;

/* Returns false for a numeric field of an unsupported size. */
bool record_field_is_supported(const record_field_t *field);

/* Makes the stored `value` missing, if `field` is numeric and can hold it. */
void record_field_set_null(record_field_t *field, double value);

column_type_t record_field_get_column_type(const record_field_t *field);
bool record_field_is_single_precision(const record_field_t *field);

/* Returns whether `field` holds unsigned 64-bit integers. Values of 2^63 or more decode as negative
 * in an integer column, and exactly in a text column. */
bool record_field_may_overflow(const record_field_t *field);

/* Returns element `index` of a vector of `count` elements that starts with `field`. */
record_field_t record_field_get_element(record_field_t field, size_t index, size_t count);

/* `count` records, `stride` bytes apart, and the cells that they are decoded into. */
typedef struct {
    const char *records;
    size_t stride;
    size_t count;
    column_t *column;
    size_t first_row;
} record_span_t;

[[nodiscard]] bool record_field_decode(const record_field_t *field, record_span_t span,
                                       error_info_t *error);
