/* Reads the catalogues of a clustering job as point sets. */
#pragma once

#include "api/clustering/clustering_request.h"
#include "field/clustering/points.h"
#include "jobs/job.h"

/* Checks the columns of each catalogue, and sets `*row_count` to a bound on the total of their
 * rows. */
[[nodiscard]] bool clustering_check_catalogues(job_t *job, clustering_request_t *request,
                                               size_t *row_count, error_info_t *error);

/* Reads a sample for each source, with arrays in the request's arena. A line of sight along an axis
 * becomes the z axis. */
[[nodiscard]] bool clustering_read_samples(job_t *job, clustering_request_t *request,
                                           clustering_sample_t samples[2], error_info_t *error);
