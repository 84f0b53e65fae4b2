/* The conventions of simulation codes and halo finders: Gadget, Arepo and SUBFIND, SWIFT and SOAP,
 * and VELOCIraptor. */
#pragma once

#include "table/table.h"

#include <hdf5.h>

/* Returns whether the dataset at `path` describes the file, and so is not a column. */
bool simulation_is_bookkeeping(hid_t file, const char *path);

/* Returns the unit that the numeric attributes of `dataset` imply, or nullptr. */
const char *simulation_read_unit(hid_t file, hid_t dataset, arena_t *arena);

/* Sets the metadata of `schema` from the file's header: h, the redshift, the box size, and whether
 * the `row_count` rows of the table in `group` are only a chunk. */
[[nodiscard]] bool simulation_read_header(hid_t file, const char *group, size_t row_count,
                                          table_t *schema, error_info_t *error);
