/* Writes astropy's YAML column metadata, which ECSV, HDF5 and FITS files share. Units are in
 * astropy's spelling, and the catalogue's own is kept as the column's `meta.original_unit`. */
#pragma once

#include "table/table.h"

/* Appends the entry of `column`, which has `type` in the file, to the sequence "datatype". */
void astropy_yaml_append_column(buffer_t *yaml, const column_t *column, column_type_t type);

/* Appends an entry of "__serialized_columns__" that gives `column` its unit. astropy reads a unit
 * that the FITS standard lacks, such as littleh, only from there. */
void astropy_yaml_append_serialized_column(buffer_t *yaml, const column_t *column);
