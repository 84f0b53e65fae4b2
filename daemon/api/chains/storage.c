#include "api/chains/storage.h"

#include "common/array.h"

static bool read_job_blob(void *job, const char *key, buffer_t *contents, error_info_t *error)
{
    return job_load_blob(job, key, contents, error);
}

static bool write_job_blobs(void *job, const checkpoint_blob_t *blobs, size_t blob_count,
                            const json_t *summary, error_info_t *error)
{
    ARRAY(job_blob_t) job_blobs = {};
    for (size_t i = 0; i < blob_count; i++)
        ARRAY_PUSH(&job_blobs, (job_blob_t){blobs[i].key, blobs[i].bytes, blobs[i].size});
    bool ok = job_blobs.failed
                  ? fail_no_memory(error)
                  : job_save_blobs(job, job_blobs.items, job_blobs.count, summary, error);
    ARRAY_RELEASE(&job_blobs);
    return ok;
}

checkpoint_storage_t chain_make_job_storage(job_t *job)
{
    return (checkpoint_storage_t){
        .read_blob = read_job_blob, .write_blobs = write_job_blobs, .context = job};
}

static bool read_resource_blob(void *resource, const char *key, buffer_t *contents,
                               error_info_t *error)
{
    return resource_read_blob(resource, key, contents, error);
}

static bool read_resource_range(void *resource, const char *key, size_t offset, size_t size,
                                void *bytes, error_info_t *error)
{
    return resource_read_range(resource, key, offset, size, bytes, error);
}

checkpoint_storage_t chain_make_resource_storage(const resource_t *resource)
{
    return (checkpoint_storage_t){.read_blob = read_resource_blob,
                                  .read_range = read_resource_range,
                                  .context = (void *)resource};
}

bool stored_chain_open_resource(stored_chain_t *chain, const resource_t *resource,
                                error_info_t *error)
{
    checkpoint_storage_t storage = chain_make_resource_storage(resource);
    return stored_chain_open(chain, &storage, error);
}
