/* Fields and traces as HDF5. Axes are dimension scales, so netCDF readers also open the files. */
#pragma once

#include "field/chain/convergence.h"
#include "field/export/field.h"

[[nodiscard]] bool export_write_hdf5(const export_field_t *field, const char *path,
                                     error_info_t *error);

/* Writes `traces` with the groups "posterior" and "sample_stats", as ArviZ expects. */
[[nodiscard]] bool export_write_arviz(const chain_trace_set_t *traces, const char *path,
                                      error_info_t *error);
