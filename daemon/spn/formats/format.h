/* The table of model file formats. A new format is one source file and one row in format.c. */
#pragma once

#include "spn/circuit/model.h"

typedef struct {
    const char *name;
    const char *media_type;
    const char *extension;
    /* nullptr for an export-only format. `bytes[size]` must be NUL. */
    spn_model_t *(*read)(const void *bytes, size_t size, error_info_t *error);
    bool (*write)(const spn_model_t *model, buffer_t *bytes, error_info_t *error);
    size_t max_read_size; /* in bytes; the caller of `read` enforces it */
} spn_format_t;

[[nodiscard]] const spn_format_t *spn_find_format(const char *name, error_info_t *error);
