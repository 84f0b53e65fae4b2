#include "checkpoint/replica_set.h"

#include "checkpoint/format.h"
#include "common/macros.h"
#include "common/system/clock.h"

#include <string.h>

/* Pending samples are written before the next checkpoint once they exceed the first size. While the
 * disk or quota is full, they may accumulate up to the second. */
constexpr size_t FLUSH_THRESHOLD_BYTES = 32 << 20;
constexpr size_t MAX_PENDING_BYTES = 256 << 20;

static bool restore_replica(const stored_chain_t *stored, chain_replica_t *replica,
                            checkpoint_replica_t *saved, error_info_t *error)
{
    const chain_layout_t *layout = &replica->chain->layout;
    size_t index = saved->replica_index;
    bool ok = checkpoint_read_record(&stored->storage, checkpoint_make_state_key(index).text,
                                     checkpoint_serialize_state, replica, &saved->state_array_count,
                                     error);
    for (size_t i = 0; ok && i < layout->output_count; i++)
        ok = checkpoint_read_record(
            &stored->storage, checkpoint_make_moments_key(index, layout->outputs[i].name).text,
            checkpoint_serialize_moments, &replica->moments[i], nullptr, error);
    const table_t *trace = stored->histories[index].trace;
    return ok && table_append_rows(replica->trace, trace, nullptr, trace->row_count, error);
}

bool replica_set_add_replica(replica_set_t *set, const chain_t *chain, uint64_t seed,
                             size_t replica_index, error_info_t *error)
{
    chain_history_t *history = &set->stored.histories[replica_index];
    checkpoint_replica_t *saved = &set->saved[set->replica_count];
    chain_replica_t *replica = chain_replica_create(chain, seed, replica_index, error);
    *saved = (checkpoint_replica_t){.replica_index = replica_index};
    if (!replica ||
        (history->trace->row_count > 0 && !restore_replica(&set->stored, replica, saved, error))) {
        chain_replica_destroy(replica);
        return false;
    }
    table_destroy(history->trace);
    history->trace = replica->trace;
    saved->last_sampled_draw = chain_replica_get_draw_count(replica);
    set->replicas[set->replica_count++] = replica;
    return true;
}

void replica_set_release(replica_set_t *set)
{
    for (size_t i = 0; i < set->replica_count; i++) {
        set->stored.histories[set->saved[i].replica_index].trace = nullptr;
        chain_replica_destroy(set->replicas[i]);
    }
    stored_chain_close(&set->stored);
    checkpoint_batch_release(&set->pending_samples);
}

bool replica_set_has_draws(const replica_set_t *set, size_t draw_count)
{
    for (size_t i = 0; i < set->replica_count; i++)
        if (chain_replica_get_draw_count(set->replicas[i]) < draw_count)
            return false;
    return true;
}

static size_t count_collected_samples(const replica_set_t *set, size_t index)
{
    return chain_thinning_count_kept(set->stored.thinning, set->saved[index].last_sampled_draw);
}

/* Returns the draw count of the next sample of set->replicas[index], or SIZE_MAX if none is kept.
 */
static size_t get_next_sample_draw(const replica_set_t *set, size_t index)
{
    return chain_thinning_get_draw(set->stored.thinning, count_collected_samples(set, index));
}

static bool flush_samples_if_large(replica_set_t *set, error_info_t *error)
{
    checkpoint_batch_t *batch = &set->pending_samples;
    return batch->arena.byte_count <= FLUSH_THRESHOLD_BYTES ||
           checkpoint_batch_save(batch, &set->stored.storage, nullptr, error) ||
           (checkpoint_is_out_of_space(error) && batch->arena.byte_count <= MAX_PENDING_BYTES);
}

static bool collect_sample(replica_set_t *set, size_t index, error_info_t *error)
{
    size_t candidate =
        chain_thinning_get_candidate(set->stored.thinning, count_collected_samples(set, index));
    chain_replica_t *replica = set->replicas[index];
    const chain_layout_t *layout = &replica->chain->layout;
    checkpoint_batch_t *batch = &set->pending_samples;
    for (size_t i = 0; i < layout->output_count; i++) {
        checkpoint_floats_t copy = {.length = chain_get_output_length(layout, i)};
        copy.values = arena_copy(&batch->arena, chain_replica_get_output(replica, i), copy.length,
                                 sizeof(float));
        if (!copy.values)
            return fail_no_memory(error);
        checkpoint_key_t key = checkpoint_make_sample_key(set->saved[index].replica_index,
                                                          candidate, layout->outputs[i].name);
        checkpoint_batch_add_record(batch, key.text, checkpoint_serialize_floats, &copy, nullptr);
        if (!flush_samples_if_large(set, error))
            return false;
    }
    return true;
}

static bool collect_due_samples(replica_set_t *set, error_info_t *error)
{
    for (size_t i = 0; i < set->replica_count; i++) {
        size_t draw_count = chain_replica_get_draw_count(set->replicas[i]);
        if (draw_count == get_next_sample_draw(set, i) && !collect_sample(set, i, error))
            return false;
        set->saved[i].last_sampled_draw = draw_count;
    }
    return true;
}

bool replica_set_advance(replica_set_t *set, size_t target_draw_count, double max_seconds,
                         error_info_t *error)
{
    size_t stop_draw_counts[CHAIN_MAX_REPLICAS];
    for (size_t i = 0; i < set->replica_count; i++)
        stop_draw_counts[i] = MIN(target_draw_count, get_next_sample_draw(set, i));
    double start_time = get_monotonic_time();
    bool ok = chain_advance_replicas(set->replicas, set->replica_count, stop_draw_counts,
                                     max_seconds, error);
    double seconds = get_monotonic_time() - start_time;
    for (size_t i = 0; i < set->replica_count; i++)
        set->stored.histories[set->saved[i].replica_index].seconds += seconds;
    if (!ok && error->code != ERROR_CANCELLED)
        return false;
    error_info_t sample_error; /* a tolerated write failure must not replace ERROR_CANCELLED */
    if (collect_due_samples(set, &sample_error))
        return ok;
    *error = sample_error;
    return false;
}

size_t replica_set_estimate_bytes(const replica_set_t *set)
{
    return set->replica_count * set->replicas[0]->arena.byte_count;
}

/* Updates `saved` to its value after `batch` is written. */
static void add_replica_records(checkpoint_batch_t *batch, stored_chain_t *stored,
                                chain_replica_t *replica, checkpoint_replica_t *saved)
{
    const chain_layout_t *layout = &replica->chain->layout;
    size_t index = saved->replica_index;
    checkpoint_batch_add_record(batch, checkpoint_make_history_key(index).text,
                                checkpoint_serialize_history, &stored->histories[index], nullptr);
    checkpoint_batch_add_record(batch, checkpoint_make_state_key(index).text,
                                checkpoint_serialize_state, replica, &saved->state_array_count);
    for (size_t i = 0; i < layout->output_count; i++)
        checkpoint_batch_add_record(
            batch, checkpoint_make_moments_key(index, layout->outputs[i].name).text,
            checkpoint_serialize_moments, &replica->moments[i], nullptr);
}

bool replica_set_save_checkpoint(replica_set_t *set, const json_t *summary, error_info_t *error)
{
    const checkpoint_storage_t *storage = &set->stored.storage;
    if (set->pending_samples.blobs.count > 0 &&
        !checkpoint_batch_save(&set->pending_samples, storage, nullptr, error))
        return false;
    checkpoint_batch_t batch = {};
    checkpoint_replica_t saved[CHAIN_MAX_REPLICAS];
    memcpy(saved, set->saved, sizeof saved);
    for (size_t i = 0; i < set->replica_count; i++)
        if (set->replicas[i]->trace->row_count > 0)
            add_replica_records(&batch, &set->stored, set->replicas[i], &saved[i]);
    bool ok = checkpoint_batch_save(&batch, storage, summary, error);
    if (ok)
        memcpy(set->saved, saved, sizeof saved);
    checkpoint_batch_release(&batch);
    return ok;
}
