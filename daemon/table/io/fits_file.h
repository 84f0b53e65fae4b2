/* Creating FITS files with cfitsio, shared by the table writer and the field export. */
#pragma once

#include "common/error.h"

#include <fitsio.h>

/* astropy stores YAML in the comment cards between these two. A card with more than FITS_YAML_WIDTH
 * characters is continued by the next. */
#define FITS_YAML_BEGIN "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--"
#define FITS_YAML_END "--END-ASTROPY-SERIALIZED-COLUMNS--"
constexpr int FITS_YAML_WIDTH = 70;

constexpr double HEALPIX_UNSEEN = -1.6375e30; /* marks a missing pixel */

/* Creates or replaces `path`, or creates a file in memory if `path` is nullptr. Returns nullptr and
 * sets `*status` on failure. */
fitsfile *table_create_fits_file(const char *path, int *status);

/* Fails with ERROR_INTERNAL and cfitsio's description of `status`, unless `status` is 0. */
[[nodiscard]] bool table_check_fits_status(int status, error_info_t *error);
