/* Fields as NumPy arrays. The format cannot store the attributes. */
#pragma once

#include "field/export/field.h"

[[nodiscard]] bool export_write_npy(const export_field_t *field, const char *path,
                                    error_info_t *error);
