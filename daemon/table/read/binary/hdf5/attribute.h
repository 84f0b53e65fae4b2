/* Reads attributes of the HDF5 object at `path`, which is "." for `location` itself. */
#pragma once

#include "common/arena.h"

#include <hdf5.h>

constexpr size_t HDF5_MAX_TEXT_BYTES = 4096;

/* Returns element `index` of a numeric attribute, or NaN if there is none. */
double hdf5_read_number(hid_t location, const char *path, const char *name, size_t index);

/* Returns a scalar string attribute, allocated in `arena`, or nullptr. */
const char *hdf5_read_string(hid_t location, const char *path, const char *name, arena_t *arena);
