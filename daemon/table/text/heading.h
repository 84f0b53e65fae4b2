/* The name, unit and description that a text file states for a column. */
#pragma once

#include "table/text/layout.h"

typedef struct {
    text_cell_t name, unit, description;
    size_t element_index; /* if not 0, the column is this element of the vector `name` */
} text_heading_t;

typedef ARRAY(text_heading_t) text_heading_list_t;

typedef enum {
    NOT_A_UNIT,
    UNIT_PLACEHOLDER, /* empty, or a dash */
    POSSIBLE_UNIT,    /* also a common name, such as m or mag */
    DEFINITE_UNIT,
    UNIT_CLASS_COUNT
} unit_class_t;

unit_class_t heading_classify_unit(text_cell_t cell);

/* Returns whether `cell` starts with a bracket and is not an abundance ratio such as [Fe/H]. */
bool heading_is_bracketed(text_cell_t cell);

/* Returns whether most of `words` are symbols, such as z, M200 or ra, rather than prose. */
bool heading_has_identifiers(const text_cell_t *words, size_t count);

/* Adds the layout's columns and allocates its `declared_flags`. */
[[nodiscard]] bool heading_add_columns(text_head_t *head, const text_heading_list_t *headings,
                                       error_info_t *error);
