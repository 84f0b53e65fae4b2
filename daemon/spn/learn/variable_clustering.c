#include "spn/learn/variable_clustering.h"

#include <gsl/gsl_cblas.h>

static constexpr size_t MAX_SAMPLE_ROWS = 1000;

typedef struct {
    const spn_circuit_t *circuit;
    int row_count;
    float *features;   /* [variable][row]: centred latents of unit norm, 0 where missing */
    float *affinities; /* [variable]: max |correlation| with the current cluster; negative once
                          assigned */
} variable_clusterer_t;

static void compute_features(const variable_clusterer_t *clusterer,
                             const spn_encoded_table_t *encoded, const uint32_t *rows)
{
    for (size_t variable = 0; variable < encoded->variable_count; variable++) {
        const double *latents = encoded->columns[variable].low;
        float *feature = clusterer->features + variable * clusterer->row_count;
        double total = 0;
        double finite_count = 1e-9;
        for (int i = 0; latents && i < clusterer->row_count; i++) {
            total += isfinite(latents[rows[i]]) ? latents[rows[i]] : 0;
            finite_count += isfinite(latents[rows[i]]);
        }
        for (int i = 0; latents && i < clusterer->row_count; i++)
            feature[i] =
                isfinite(latents[rows[i]]) ? (float)(latents[rows[i]] - total / finite_count) : 0;
        cblas_sscal(clusterer->row_count,
                    1 / (cblas_snrm2(clusterer->row_count, feature, 1) + 1e-9F), feature, 1);
    }
}

/* Returns the unassigned continuous variable with the highest affinity, or -1. Non-input variables
 * have priority, so that they share a leaf with the inputs that predict them. */
static int find_nearest_variable(const variable_clusterer_t *clusterer)
{
    int best = -1;
    float best_priority = -1;
    for (size_t i = 0; i < clusterer->circuit->variable_count; i++) {
        const spn_variable_t *variable = &clusterer->circuit->variables[i];
        float priority = clusterer->affinities[i] + (variable->is_input ? 0.0F : 1.0F);
        if (variable->scale != SPN_SCALE_NONE && clusterer->affinities[i] >= 0 &&
            priority > best_priority) {
            best = (int)i;
            best_priority = priority;
        }
    }
    return best;
}

static size_t build_cluster(const variable_clusterer_t *clusterer, uint32_t *cluster)
{
    size_t variable_count = clusterer->circuit->variable_count;
    size_t size = 0;
    for (size_t i = 0; i < variable_count; i++)
        clusterer->affinities[i] = MIN(clusterer->affinities[i], 0);
    for (int next = find_nearest_variable(clusterer); next >= 0 && size < SPN_MAX_LEAF_LATENTS;
         next = find_nearest_variable(clusterer)) {
        bool updates_affinities = size == 0 || !clusterer->circuit->variables[next].is_input;
        cluster[size++] = next;
        clusterer->affinities[next] = -1;
        for (size_t i = 0; updates_affinities && i < variable_count; i++) {
            float correlation =
                cblas_sdot(clusterer->row_count, clusterer->features + i * clusterer->row_count, 1,
                           clusterer->features + (size_t)next * clusterer->row_count, 1);
            if (clusterer->affinities[i] >= 0)
                clusterer->affinities[i] = MAX(clusterer->affinities[i], fabsf(correlation));
        }
    }
    return size;
}

bool spn_add_clustered_component(spn_circuit_t *circuit, const spn_encoded_table_t *encoded,
                                 const uint32_t *rows, size_t row_count, const bool *is_omitted,
                                 uint32_t *component, error_info_t *error)
{
    size_t variable_count = circuit->variable_count;
    arena_t arena = {};
    variable_clusterer_t clusterer = {circuit, (int)MIN(row_count, MAX_SAMPLE_ROWS), nullptr,
                                      nullptr};
    clusterer.features = ARENA_NEW_ARRAY(&arena, float, variable_count *clusterer.row_count);
    clusterer.affinities = ARENA_NEW_ARRAY(&arena, float, variable_count);
    uint32_t *cluster = ARENA_NEW_ARRAY(&arena, uint32_t, variable_count);
    uint32_t *leaves = ARENA_NEW_ARRAY(&arena, uint32_t, variable_count);
    bool succeeded = !arena.failed || fail_no_memory(error);
    if (succeeded) {
        compute_features(&clusterer, encoded, rows);
        size_t size = build_cluster(&clusterer, cluster);
        for (size_t i = 0; i < variable_count; i++)
            if (circuit->variables[i].scale == SPN_SCALE_NONE && !(is_omitted && is_omitted[i]))
                cluster[size++] = i;
        size_t leaf_count = 0;
        for (; size > 0; size = build_cluster(&clusterer, cluster))
            leaves[leaf_count++] = spn_circuit_add_gaussian(circuit, cluster, size);
        *component = spn_circuit_add_product(circuit, leaves, leaf_count);
    }
    arena_release(&arena);
    return succeeded;
}
