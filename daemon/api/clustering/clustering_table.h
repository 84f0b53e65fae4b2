/* The output of a clustering job: a table with a row for each bin. */
#pragma once

#include "api/clustering/clustering_request.h"
#include "field/clustering/correlation.h"
#include "field/clustering/power_multipoles.h"

[[nodiscard]] table_t *clustering_tabulate_correlation(const clustering_request_t *request,
                                                       const correlation_t *correlation,
                                                       error_info_t *error);

[[nodiscard]] table_t *clustering_tabulate_power(const clustering_request_t *request,
                                                 const power_multipoles_t *power,
                                                 error_info_t *error);
