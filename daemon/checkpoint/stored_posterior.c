#include "checkpoint/stored_posterior.h"

#include "checkpoint/format.h"

typedef struct {
    chain_t *chain;
    const chain_model_t *model;
    const chain_input_t *input;
    const execution_context_t *execution;
} posterior_reader_t;

static void read_posterior(void *object, serializer_t *serializer)
{
    const posterior_reader_t *reader = object;
    if (!chain_restore(reader->chain, reader->model, reader->input, reader->execution, serializer,
                       serializer->error))
        serializer->has_failed = true;
}

static bool is_posterior_stored(const checkpoint_storage_t *storage, const chain_t *chain)
{
    buffer_t contents = {};
    error_info_t ignored_error; /* a storage failure recurs in the write that follows */
    bool is_stored = storage->read_blob(storage->context,
                                        checkpoint_make_posterior_key(chain->model->revision).text,
                                        &contents, &ignored_error);
    buffer_release(&contents);
    return is_stored;
}

/* Slurm tasks that start together each prepare the posterior. Only the first to finish stores it.
 */
static bool save_posterior(const checkpoint_storage_t *storage, const chain_t *chain,
                           error_info_t *error)
{
    if (is_posterior_stored(storage, chain))
        return true;
    checkpoint_batch_t batch = {};
    checkpoint_batch_add_record(&batch, checkpoint_make_posterior_key(chain->model->revision).text,
                                chain->model->serialize_posterior, chain->posterior, nullptr);
    bool ok = checkpoint_batch_save(&batch, storage, nullptr, error);
    checkpoint_batch_release(&batch);
    return ok || checkpoint_is_out_of_space(error);
}

bool checkpoint_discard_posterior(const checkpoint_storage_t *storage, const chain_t *chain)
{
    if (!chain->model || !chain->model->serialize_posterior || !is_posterior_stored(storage, chain))
        return false;
    checkpoint_batch_t batch = {};
    size_t array_count = 0;
    checkpoint_batch_add_record(&batch, checkpoint_make_posterior_key(chain->model->revision).text,
                                chain->model->serialize_posterior, chain->posterior, &array_count);
    checkpoint_batch_release(&batch); /* only its array count is needed */
    checkpoint_batch_remove_record(
        &batch, checkpoint_make_posterior_key(chain->model->revision).text, array_count);
    error_info_t ignored_error;
    bool ok = checkpoint_batch_save(&batch, storage, nullptr, &ignored_error);
    checkpoint_batch_release(&batch);
    return ok;
}

bool checkpoint_restore_or_prepare(const checkpoint_storage_t *storage, chain_t *chain,
                                   const chain_model_t *model, const chain_input_t *input,
                                   const execution_context_t *execution, error_info_t *error)
{
    if (!model->restore_posterior)
        return chain_prepare(chain, model, input, execution, error);
    *chain = (chain_t){};
    posterior_reader_t reader = {chain, model, input, execution};
    if (checkpoint_read_record(storage, checkpoint_make_posterior_key(model->revision).text,
                               read_posterior, &reader, nullptr, error))
        return true;
    return error->code == ERROR_NOT_FOUND && chain_prepare(chain, model, input, execution, error) &&
           save_posterior(storage, chain, error);
}
