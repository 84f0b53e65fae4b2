#include "api/chains/jobs/replacement.h"

#include "api/core/jobs.h"
#include "common/text/json.h"

/* Returns nullptr if there is no replacement that the caller may see. Release `view` regardless. */
static const resource_t *open_replacement(const request_context_t *context, const resource_t *chain,
                                          job_view_t *view)
{
    job_queue_t *queue = context->api->queue;
    const resource_t *replacement =
        chain->owner_id == context->user.id ? queue_open_replacement(queue, chain) : nullptr;
    error_info_t ignored; /* the job has been deleted */
    *view = (job_view_t){};
    if (replacement && queue_get_job(queue, replacement->job_id, view, &ignored))
        return replacement;
    resource_close(replacement);
    return nullptr;
}

const resource_t *chain_open_latest(const request_context_t *context, const char *reference,
                                    error_info_t *error)
{
    store_t *store = context->api->store;
    const resource_t *chain =
        resource_open(store, context->user.id, RESOURCE_CHAIN, reference, error);
    if (!chain)
        return nullptr;
    job_view_t view;
    const resource_t *replacement = open_replacement(context, chain, &view);
    job_record_release(&view.record);
    resource_close(chain);
    if (replacement && !job_phase_is_final(view.record.phase))
        return replacement;
    resource_close(replacement);
    /* The replacement may have taken the name since `chain` was opened. */
    return resource_open(store, context->user.id, RESOURCE_CHAIN, reference, error);
}

static json_t *describe_replacing_job(const job_record_t *record)
{
    json_t *description = json_pack("{sI ss}", "job", (json_int_t)record->id, "phase",
                                    JOB_PHASE_NAMES[record->phase]);
    api_add_job_diagnostics(&description, record);
    return description;
}

static void add_failure_warning(const job_record_t *record, json_t *description)
{
    warning_list_t warnings = {};
    warning_list_add(&warnings, "replacement_failed",
                     "these are the results of the earlier chain, because job %lld, which was to "
                     "replace it, failed: %s",
                     (long long)record->id, record->error.message);
    json_t *array = warning_list_to_json(&warnings);
    json_array_extend(json_object_get(description, "warnings"), array);
    json_decref(array);
    warning_list_release(&warnings);
}

void chain_describe_replacement(const request_context_t *context, const resource_t *chain,
                                const job_record_t *record, json_t **description)
{
    if (chain->name[0] == STAGED_NAME_PREFIX) {
        json_set_member(description, "name", json_string(record->output_name));
        json_set_member(description, "replacement", describe_replacing_job(record));
        return;
    }
    job_view_t view;
    const resource_t *replacement = open_replacement(context, chain, &view);
    json_set_member(description, "replacement",
                    replacement ? describe_replacing_job(&view.record) : json_null());
    if (replacement && view.record.phase == PHASE_ERROR)
        add_failure_warning(&view.record, *description);
    job_record_release(&view.record);
    resource_close(replacement);
}
