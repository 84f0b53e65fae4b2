/* Reads the header keywords of a FITS table that describe its meaning and not its layout. */
#pragma once

#include "table/table.h"

#include <fitsio.h>

/* Returns the value of keyword `name`, with `column_number` appended if it is positive, or "" if
 * the keyword is absent. It is allocated in the arena of `schema`. */
const char *fits_get_keyword(fitsfile *file, const char *name, int column_number, table_t *schema);

/* Sets the HEALPix metadata of `schema` if the current table is a map. */
[[nodiscard]] bool fits_read_healpix_keywords(fitsfile *file, table_t *schema, error_info_t *error);

/* Reads the units and descriptions that astropy stores as YAML in comments, because FITS has no
 * spelling for units such as solMass / littleh. */
[[nodiscard]] bool fits_read_astropy_comments(fitsfile *file, table_t *schema, error_info_t *error);
