#include "api/derive/sql_job.h"

#include "api/derive/catalogue_output.h"
#include "api/json_reader.h"
#include "common/macros.h"
#include "derive/sql/sql.h"
#include "settings.h"

#include <string.h>

constexpr size_t MAX_QUERY_BYTES = 200000;
constexpr size_t VALIDATION_MEMORY_BYTES =
    64 << 20; /* validation runs before the job's memory is reserved */

static bool describe_catalogue(void *job, const char *name, sql_table_description_t *description,
                               error_info_t *error)
{
    const resource_t *catalogue = job_open_input(job, RESOURCE_CATALOGUE, name, error);
    catalogue_layout_t layout = {};
    bool ok = catalogue && catalogue_layout_read(catalogue, &layout, error);
    *description = (sql_table_description_t){layout.schema, layout.row_count, layout.summaries};
    layout.schema = nullptr;
    layout.summaries = nullptr;
    catalogue_layout_release(&layout);
    return ok;
}

static batch_reader_t *open_catalogue(void *job, const char *name, const table_filter_t *filter,
                                      error_info_t *error)
{
    return job_open_catalogue(job, name, filter, error);
}

static bool parse_request(job_t *job, const char **name, sql_query_t *query, error_info_t *error)
{
    const settings_t *settings = job_get_settings(job);
    *query = (sql_query_t){.max_memory_bytes = MIN(settings->sql_memory, settings->memory / 2),
                           .timeout_seconds = (double)settings->sql_seconds,
                           .max_file_bytes = settings->max_upload,
                           .context = job,
                           .describe_table = describe_catalogue,
                           .open_table = open_catalogue};
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    *name = json_read_required_string(&reader, "catalogue");
    query->text = json_read_required_string(&reader, "query");
    query->seed = json_read_seed(&reader, 1);
    if (query->text && strlen(query->text) > MAX_QUERY_BYTES)
        json_reader_reject(&reader, "query", "has %zu bytes, which exceeds the limit of %zu",
                           strlen(query->text), MAX_QUERY_BYTES);
    return json_reader_finish(&reader, error);
}

/* Sets the field of `error` to "query" if it is caused by the request. Always returns false. */
static bool fail_query(error_info_t *error)
{
    if (error->code == ERROR_INVALID_INPUT || error->code == ERROR_NOT_FOUND ||
        error->code == ERROR_TOO_LARGE)
        error_set_field(error, "query");
    return false;
}

static bool plan_query(job_t *job, job_plan_t *plan, error_info_t *error)
{
    const char *name;
    sql_query_t query;
    if (!parse_request(job, &name, &query, error))
        return false;
    /* Most queries stream. One that sorts or joins draws on the free part of the budget. */
    *plan = derive_plan_catalogue_job(name, 0);
    query.max_memory_bytes = MIN(query.max_memory_bytes, VALIDATION_MEMORY_BYTES);
    return sql_validate_query(&query, error) || fail_query(error);
}

static bool run_query(job_t *job, error_info_t *error)
{
    const char *name;
    sql_query_t query;
    if (!parse_request(job, &name, &query, error) ||
        !(query.scratch_directory = job_get_temp_directory(job, error)))
        return false;
    batch_reader_t *result = sql_execute_query(&query, job_get_execution(job), error);
    return result ? derive_store_catalogue(job, name, result, error) : fail_query(error);
}

const job_kind_t SQL_JOB = {
    .name = "sql", .plan = plan_query, .run = run_query, .job_class = JOB_CLASS_SHORT};
