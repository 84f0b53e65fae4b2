/* The request of a clustering job. */
#pragma once

#include "field/clustering/pair_bins.h"
#include "field/survey/config.h"
#include "table/filter.h"

#include <jansson.h>

typedef enum {
    STATISTIC_XI,
    STATISTIC_XI_S_MU,
    STATISTIC_XI_MULTIPOLES,
    STATISTIC_WP,
    STATISTIC_POWER,
} clustering_statistic_t;

extern const char *const CLUSTERING_STATISTIC_NAMES[STATISTIC_POWER + 1];

constexpr size_t MAX_LOS_BINS = 200;

/* One of the catalogues that are correlated. */
typedef struct {
    const char *catalogue;
    const char *randoms; /* nullptr in a periodic box */
    table_filter_t filter;
    tracer_format_t format;
} clustering_source_t;

typedef struct {
    const char *output_name;
    clustering_statistic_t statistic;
    size_t source_count; /* 2 for a cross-correlation */
    clustering_source_t sources[2];
    cosmology_t cosmology;
    double box_size; /* 0 unless the box is periodic */
    line_of_sight_t line_of_sight;
    pair_bins_t bins;
    size_t regions_per_side;
    size_t cells_per_side; /* 0 if it is to be chosen */
    arena_t arena;
} clustering_request_t;

/* Strings are borrowed from `json`. Call clustering_request_release even on failure. */
[[nodiscard]] bool clustering_request_parse(clustering_request_t *request, const json_t *json,
                                            error_info_t *error);
void clustering_request_release(clustering_request_t *request);
