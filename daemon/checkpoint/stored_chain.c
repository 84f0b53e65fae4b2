#include "checkpoint/stored_chain.h"

#include "checkpoint/format.h"
#include "common/macros.h"
#include "common/text/suggestion.h"

#include <string.h>

static bool parse_layout(stored_chain_t *chain, error_info_t *error)
{
    int version = 0;
    int shape[3];
    int replica_count;
    int draw_count;
    int keep_count;
    double *size = chain->mesh.box_size;
    if (json_unpack(chain->layout, "{si s[iii] s[FFF] si si si}", "format", &version, "mesh",
                    &shape[0], &shape[1], &shape[2], "size", &size[0], &size[1], &size[2],
                    "replicas", &replica_count, "samples", &draw_count, "keep", &keep_count) != 0 ||
        version != CHECKPOINT_FORMAT_VERSION)
        return fail_with_code(error, ERROR_CONFLICT,
                              "cannot parse the chain's layout: format version %d, expected %d",
                              version, CHECKPOINT_FORMAT_VERSION);
    for (size_t axis = 0; axis < 3; axis++)
        chain->mesh.shape[axis] = (size_t)shape[axis];
    chain->replica_count = (size_t)replica_count;
    chain->thinning = chain_thinning_make((size_t)draw_count, (size_t)keep_count);
    return true;
}

static bool read_layout(stored_chain_t *chain, error_info_t *error)
{
    if (!checkpoint_read_json(&chain->storage, CHECKPOINT_LAYOUT_KEY, &chain->layout, error))
        return false;
    if (!chain->layout)
        return fail_with_code(error, ERROR_CONFLICT,
                              "the chain has no results yet: sampling has not started; see its "
                              "status");
    return parse_layout(chain, error);
}

/* Leaves an empty trace if the replica has no checkpoint. */
static bool read_history(stored_chain_t *chain, size_t replica_index, error_info_t *error)
{
    chain_history_t *history = &chain->histories[replica_index];
    history->trace = table_create(error);
    return history->trace &&
           (checkpoint_read_record(&chain->storage, checkpoint_make_history_key(replica_index).text,
                                   checkpoint_serialize_history, history, nullptr, error) ||
            error->code == ERROR_NOT_FOUND);
}

/* Release 0.1 stored no "first_block", which then follows from the number of draws. */
static void read_first_block(stored_chain_t *chain)
{
    int block_size;
    int stride;
    if (json_unpack(chain->layout, "{s[ii]}", "first_block", &block_size, &stride) == 0) {
        chain->thinning.block_size = (size_t)block_size;
        chain->thinning.stride = (size_t)stride;
        return;
    }
    size_t draw_count = 0;
    for (size_t i = 0; i < chain->replica_count; i++)
        draw_count = MAX(draw_count, chain_trace_count_draws(chain->histories[i].trace));
    chain->thinning = chain_thinning_migrate(chain->thinning, draw_count);
}

bool stored_chain_open(stored_chain_t *chain, const checkpoint_storage_t *storage,
                       error_info_t *error)
{
    *chain = (stored_chain_t){.storage = *storage};
    bool ok = read_layout(chain, error) &&
              checkpoint_read_json(storage, CHECKPOINT_FIT_KEY, &chain->fit, error);
    for (size_t i = 0; ok && i < chain->replica_count; i++)
        ok = read_history(chain, i, error);
    if (ok)
        read_first_block(chain);
    return ok;
}

void stored_chain_close(stored_chain_t *chain)
{
    for (size_t i = 0; i < chain->replica_count; i++)
        table_destroy(chain->histories[i].trace);
    json_decref(chain->layout);
    json_decref(chain->fit);
}

bool chain_require_draws(size_t draw_count, size_t min_draw_count, error_info_t *error)
{
    return draw_count >= min_draw_count ||
           fail_with_code(error, ERROR_CONFLICT,
                          "this result requires at least %zu draws per replica, but the chain's "
                          "last checkpoint has %zu",
                          min_draw_count, draw_count);
}

chain_trace_set_t stored_chain_collect_draws(const stored_chain_t *chain)
{
    chain_trace_set_t set = {};
    for (size_t i = 0; i < chain->replica_count; i++)
        chain_trace_set_add(&set, chain->histories[i].trace,
                            chain_trace_count_warmup(chain->histories[i].trace));
    return set;
}

bool stored_chain_find_output(const stored_chain_t *chain, const char *name, chain_output_t *output,
                              error_info_t *error)
{
    suggestion_t suggestion = {.input = name};
    size_t index;
    json_t *entry;
    json_array_foreach (json_object_get(chain->layout, "outputs"), index, entry) {
        json_int_t length = 0;
        if (json_unpack(entry, "{ss ss ss s?I}", "name", &output->name, "unit", &output->unit,
                        "description", &output->description, "length", &length) != 0)
            continue;
        output->length = (size_t)length;
        if (strcmp(output->name, name) == 0)
            return true;
        suggestion_add_candidate(&suggestion, output->name);
    }
    suggestion_set_error(&suggestion, "field", error);
    error->code = ERROR_NOT_FOUND;
    return false;
}

static size_t count_replica_samples(const stored_chain_t *chain, size_t replica_index)
{
    return chain_thinning_count_kept(
        chain->thinning, chain_trace_count_draws(chain->histories[replica_index].trace));
}

size_t stored_chain_count_samples(const stored_chain_t *chain)
{
    size_t first_block_count = 0;
    size_t min_later_count = SIZE_MAX;
    for (size_t i = 0; i < chain->replica_count; i++) {
        size_t count = count_replica_samples(chain, i);
        first_block_count += MIN(count, chain->thinning.block_size);
        min_later_count = MIN(min_later_count, count - MIN(count, chain->thinning.block_size));
    }
    return first_block_count + chain->replica_count * min_later_count;
}

stored_sample_t stored_chain_locate_sample(const stored_chain_t *chain, size_t sample_index)
{
    for (size_t i = 0; i < chain->replica_count; i++) {
        size_t count = MIN(count_replica_samples(chain, i), chain->thinning.block_size);
        if (sample_index < count)
            return (stored_sample_t){i, sample_index};
        sample_index -= count;
    }
    size_t replica_count = MAX(chain->replica_count, 1);
    return (stored_sample_t){sample_index % replica_count,
                             chain->thinning.block_size + sample_index / replica_count};
}
