/* Fields as FITS images. FITS axis 1 varies fastest, so it is z. */
#pragma once

#include "field/export/field.h"

[[nodiscard]] bool export_write_fits(const export_field_t *field, const char *path,
                                     error_info_t *error);
