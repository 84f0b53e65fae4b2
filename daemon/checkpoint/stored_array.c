#include "checkpoint/stored_array.h"

#include "checkpoint/format.h"
#include "common/macros.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const stored_array_t *array;
    size_t length;
    checkpoint_key_t sample_key;
    chain_moments_t pooled;
    chain_moments_t scratch;
    float *values;
} array_reader_t;

static bool find_length(const stored_array_t *array, size_t *length, error_info_t *error)
{
    chain_output_t output;
    if (!stored_chain_find_output(array->chain, array->output_name, &output, error))
        return false;
    *length = output.length ? output.length : mesh_get_cell_count(&array->chain->mesh);
    return true;
}

static bool find_sample_key(const stored_chain_t *chain, const char *output_name,
                            size_t sample_index, checkpoint_key_t *key, error_info_t *error)
{
    if (sample_index >= stored_chain_count_samples(chain))
        return fail_with_code(
            error, ERROR_NOT_FOUND,
            "sample index %zu is out of range: the chain holds %zu samples, indexed from 0",
            sample_index, stored_chain_count_samples(chain));
    stored_sample_t sample = stored_chain_locate_sample(chain, sample_index);
    *key = checkpoint_make_sample_key(sample.replica_index,
                                      chain_thinning_get_candidate(chain->thinning, sample.ordinal),
                                      output_name);
    return true;
}

static bool read_slab_of_record(const array_reader_t *reader, const char *key,
                                checkpoint_serialize_fn serialize, void *object, slab_t slab,
                                error_info_t *error)
{
    return checkpoint_read_record_range(&reader->array->chain->storage, key, serialize, object,
                                        slab.first * sizeof(float), slab.count * sizeof(float),
                                        error);
}

static bool read_sample(array_reader_t *reader, slab_t slab, error_info_t *error)
{
    checkpoint_floats_t stored = {reader->values, reader->length};
    return read_slab_of_record(reader, reader->sample_key.text, checkpoint_serialize_floats,
                               &stored, slab, error);
}

static bool read_statistic(array_reader_t *reader, slab_t slab, error_info_t *error)
{
    const stored_array_t *array = reader->array;
    chain_moments_t *pooled = &reader->pooled;
    pooled->draw_count = 0;
    for (size_t i = 0; i < array->chain->replica_count; i++) {
        if ((array->replica_index != CHAIN_ALL_REPLICAS && i != array->replica_index) ||
            chain_trace_count_draws(array->chain->histories[i].trace) == 0)
            continue;
        chain_moments_t *moments = pooled->draw_count ? &reader->scratch : pooled;
        moments->length = reader->length; /* the record's layout depends on the stored length */
        if (!read_slab_of_record(reader, checkpoint_make_moments_key(i, array->output_name).text,
                                 checkpoint_serialize_moments, moments, slab, error))
            return false;
        moments->length = slab.count;
        if (moments != pooled)
            chain_merge_moments(pooled, moments);
    }
    return chain_compute_statistic(pooled, array->statistic, reader->values) ||
           fail_with_code(
               error, ERROR_CONFLICT,
               "the chain's last checkpoint has %zu draws, too few for the statistic \"%s\"",
               (size_t)pooled->draw_count, CHAIN_STATISTIC_NAMES[array->statistic]);
}

/* Visits the elements [first, end) of `array`; `end` may exceed its length. */
static bool scan_range(const stored_array_t *array, size_t first, size_t end,
                       slab_visitor_fn visitor, void *context, error_info_t *error)
{
    array_reader_t reader = {.array = array};
    if (!find_length(array, &reader.length, error) ||
        (array->is_sample && !find_sample_key(array->chain, array->output_name, array->sample_index,
                                              &reader.sample_key, error)))
        return false;
    /* Only large arrays can be read in ranges, so any smaller array must fit in one slab. */
    size_t plane_cell_count = mesh_get_plane_cell_count(&array->chain->mesh);
    size_t slab_capacity =
        MIN(reader.length,
            DIV_ROUND_UP(CHECKPOINT_LARGE_ARRAY_BYTES / sizeof(float), plane_cell_count) *
                plane_cell_count);
    arena_t arena = {};
    reader.values = ARENA_NEW_ARRAY(&arena, float, slab_capacity);
    if (!array->is_sample) {
        reader.pooled = chain_allocate_partial_moments(array->statistic, slab_capacity, &arena);
        reader.scratch = chain_allocate_partial_moments(array->statistic, slab_capacity, &arena);
    }
    bool ok = !arena.failed || fail_no_memory(error);
    bool is_one_slab = slab_capacity == reader.length;
    end = MIN(end, reader.length);
    for (size_t offset = first; ok && offset < end; offset += slab_capacity) {
        size_t count = MIN(slab_capacity, end - offset);
        slab_t stored =
            is_one_slab ? (slab_t){.count = reader.length} : (slab_t){offset, .count = count};
        ok = (array->is_sample ? read_sample : read_statistic)(&reader, stored, error) &&
             visitor(context, (slab_t){offset, count, reader.values + (offset - stored.first)},
                     error);
    }
    arena_release(&arena);
    return ok;
}

static bool scan_slabs(const void *array, slab_visitor_fn visitor, void *context,
                       error_info_t *error)
{
    return scan_range(array, 0, SIZE_MAX, visitor, context, error);
}

slab_reader_t stored_array_get_slabs(const stored_array_t *array)
{
    return (slab_reader_t){scan_slabs, array};
}

/* Appends `slab` at the float pointer that `context` points to, and advances that pointer. */
static bool append_slab(void *context, slab_t slab, error_info_t * /*error*/)
{
    float **next = context;
    *next = mempcpy(*next, slab.values, slab.count * sizeof *slab.values);
    return true;
}

bool stored_array_read_range(const stored_array_t *array, size_t first, size_t count, float *values,
                             error_info_t *error)
{
    return scan_range(array, first, first + count, append_slab, (void *)&values, error);
}

static float *read_complete_array(const stored_array_t *array, error_info_t *error)
{
    size_t length = 0;
    if (!find_length(array, &length, error))
        return nullptr;
    float *values = malloc(length * sizeof *values);
    if (values ? stored_array_read_range(array, 0, length, values, error) : fail_no_memory(error))
        return values;
    free(values);
    return nullptr;
}

float *stored_chain_read_statistic(const stored_chain_t *chain, const char *output_name,
                                   chain_statistic_t statistic, size_t replica_index,
                                   error_info_t *error)
{
    return read_complete_array(&(stored_array_t){chain, output_name, .statistic = statistic,
                                                 .replica_index = replica_index},
                               error);
}

float *stored_chain_read_sample(const stored_chain_t *chain, const char *output_name,
                                size_t sample_index, error_info_t *error)
{
    return read_complete_array(
        &(stored_array_t){chain, output_name, .is_sample = true, .sample_index = sample_index},
        error);
}
