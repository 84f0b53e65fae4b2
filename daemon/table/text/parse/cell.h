/* Classifies and converts the text of one cell. */
#pragma once

#include "table/table.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    const char *text; /* without padding or enclosing quotes; inner quotes are still doubled */
    size_t length;
    bool quoted;
} text_cell_t;

typedef ARRAY(text_cell_t) text_cell_list_t;

static inline text_cell_t cell_from_range(const char *start, const char *end)
{
    return (text_cell_t){start, (size_t)(end - start), false};
}

static inline bool cell_is_same(text_cell_t cell, text_cell_t other)
{
    return cell.length == other.length &&
           (!cell.length || !memcmp(cell.text, other.text, cell.length));
}

static inline bool cell_starts_with(text_cell_t cell, const char *prefix)
{
    return cell.length >= strlen(prefix) && memcmp(cell.text, prefix, strlen(prefix)) == 0;
}

#define cell_equals(cell, string) cell_is_same(cell, (text_cell_t){string, strlen(string), false})
bool cell_contains(text_cell_t cell, const char *substring);
/* Matches an extended pattern of fnmatch. A cell of 100 bytes or more never matches. */
bool cell_matches(text_cell_t cell, const char *pattern, int flags);
/* Returns the text after the first `label` in `cell`, or "" if there is none. */
text_cell_t cell_find_suffix(text_cell_t cell, const char *label);
/* Returns `cell` without its leading bytes that are in `characters`. */
text_cell_t cell_skip(text_cell_t cell, const char *characters);
/* Returns the bytes of `cell` from `start` to `end`, without surrounding blanks. */
text_cell_t cell_slice(text_cell_t cell, size_t start, size_t end);
/* Removes the first word from `*text` and returns it, or an empty cell if there is none. */
text_cell_t cell_take_word(text_cell_t *text, const char *separators);
/* Returns the unquoted text of `cell`, or "" if the allocation fails. */
const char *cell_duplicate(text_cell_t cell, arena_t *arena);

/* Classification flags. The union of the flags of a column's cells determines its type. */
enum : unsigned {
    CELL_EMPTY = 0,
    CELL_TEXT = 1 << 0,
    CELL_NUMBER = 1 << 1,            /* set for every number */
    CELL_REAL = 1 << 2,              /* has a fraction or an exponent, or is -0 */
    CELL_INT64_OVERFLOW = 1 << 3,    /* an integer that does not fit in 64 bits */
    CELL_NEEDS_POINT = 1 << 4,       /* 1.5 or 1,234.5: valid only with a decimal point */
    CELL_NEEDS_COMMA = 1 << 5,       /* 1,5 or 1.234,5: valid only with a decimal comma */
    CELL_AMBIGUOUS_POINT = 1 << 6,   /* 1.234: the point may be a thousands separator */
    CELL_AMBIGUOUS_COMMA = 1 << 7,   /* 1,234: likewise for the comma */
    CELL_GROUPED = 1 << 8,           /* has thousands separators */
    CELL_MISSING = 1 << 9,           /* a missing-value marker, such as NaN or NULL */
    CELL_BOOLEAN = 1 << 10,          /* true or false, stored as 1 or 0 */
    CELL_ABOVE_2_53 = 1 << 11,       /* an integer that a real column would round */
    CELL_LEADING_ZERO = 1 << 12,     /* an integer such as 007 or -00 */
    CELL_DECLARED_NUMERIC = 1 << 13, /* set by a declaration, not by cell_classify */
    CELL_QUOTED = 1 << 14,           /* replaces CELL_NUMBER if quotes mark the number as text */
    CELL_EXPONENT = 1 << 15,         /* has the letter E or D */
    CELL_BARE_EXPONENT = 1 << 16,    /* 1.5-120: Fortran's exponent without a letter, or a range */
    CELL_DECLARED_INTEGER = CELL_DECLARED_NUMERIC | CELL_NUMBER,
    CELL_DECLARED_REAL = CELL_DECLARED_INTEGER | CELL_REAL,
};

unsigned cell_classify(text_cell_t cell);

/* Returns the type of a column whose cells have the union `flags`, given the `decimal` mark. */
column_type_t cell_infer_column_type(unsigned flags, char decimal);

/* Returns the flags that later cells may add without changing the column's type or warnings. */
unsigned cell_get_compatible_flags(unsigned flags);

/* Adds the warning "integers_rounded" if `column` is real and `flags` has CELL_ABOVE_2_53. */
void cell_warn_if_rounded(table_t *schema, const column_t *column, unsigned flags);

/* Converts and stores `cell`, which must be compatible with the inferred type of `column`. */
[[nodiscard]] bool cell_store(text_cell_t cell, char decimal, column_t *column, size_t row,
                              error_info_t *error);

/* Stores `cell` in a column that is declared numeric. Fails if it is not a number of that type. */
[[nodiscard]] bool cell_store_number(text_cell_t cell, column_t *column, size_t row,
                                     error_info_t *error);

/* Returns whether `text` is empty or a marker such as NaN, NULL or NA. */
bool cell_is_missing_marker(const char *text, size_t length);

/* Returns whether `text` is a label such as Total or Sum. */
bool cell_is_totals_label(const char *text, size_t length);

/* Returns whether a spreadsheet would evaluate `text` as a formula, ignoring leading apostrophes.
 * The CSV writer prefixes such text with an apostrophe, and the reader removes one. */
bool cell_is_formula(const char *text, size_t length);
