/* Parses astropy's YAML column metadata, which is in the header of an ECSV file and in a dataset
 * next to an HDF5 table:
 *
 *     datatype:
 *     - {name: mass, unit: solMass, datatype: float64, description: within R200} */
#pragma once

#include "table/table.h"

/* Appended to an HDF5 table's name to name its metadata dataset. */
#define HDF5_META_SUFFIX ".__table_column_meta__"
constexpr size_t COLUMN_YAML_MAX_BYTES = 4 << 20;

/* Sets the unit and description of each column of `schema` that `text` names. If `types` is not
 * nullptr, also sets that column's entry to its subtype or else its datatype, such as "float64[3]"
 * or "float64". */
[[nodiscard]] bool column_yaml_parse(const char *text, size_t size, table_t *schema,
                                     const char **types, error_info_t *error);
