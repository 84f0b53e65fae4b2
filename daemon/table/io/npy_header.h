/* The header of NumPy's .npy format, shared by the table writer and the field export. */
#pragma once

#include "common/buffer.h"

/* Appends the header of a C-order array with `rank` dimensions, padded to a multiple of 64 bytes.
 * `descr` is the dtype as a Python literal, such as "'<f4'". */
void table_append_npy_header(buffer_t *output, const char *descr, const size_t *shape, size_t rank);
