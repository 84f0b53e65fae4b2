#include "api/derive/catalogue_output.h"

job_plan_t derive_plan_catalogue_job(const char *name, size_t memory_bytes)
{
    return (job_plan_t){.memory_bytes = memory_bytes + DERIVE_STREAMING_BYTES,
                        .output_kind = RESOURCE_CATALOGUE,
                        .output_name = name};
}

bool derive_store_catalogue(job_t *job, const char *name, batch_reader_t *reader,
                            error_info_t *error)
{
    size_t row_count;
    bool ok = reader && job_store_catalogue(job, name, reader, &row_count, error);
    if (ok) {
        job_add_warnings(job, &reader->schema->warnings);
        job_set_result(job,
                       json_pack("{ss sI sI so}", "catalogue", name, "rows", (json_int_t)row_count,
                                 "column_count", (json_int_t)reader->schema->column_count,
                                 "warnings", job_get_warnings(job)));
    }
    batch_reader_close(reader);
    return ok;
}
