#include "api/models/evaluations.h"

#include "api/models/jobs/evaluate_job.h"
#include "api/response.h"

/* Only this many of the user's latest evaluate jobs, on any model, are searched. */
static constexpr size_t MAX_SEARCHED_JOBS = 1000;

bool handle_model_evaluations(request_context_t *context, error_info_t *error)
{
    api_page_t page;
    job_search_t search = {.owner_id = context->user.id,
                           .kind = EVALUATE_JOB.name,
                           .phase_mask = 1U << PHASE_COMPLETED,
                           .limit = MAX_SEARCHED_JOBS};
    job_id_list_t ids = {};
    size_t evaluation_count = 0;
    size_t match_count = 0;
    bool ok = api_parse_page(context, 20, 100, &page, error) &&
              job_record_find_ids(context->api->store, &search, &ids, &evaluation_count, error);
    json_t *results = ok && !ids.failed ? json_array() : nullptr;
    for (size_t i = 0; results && i < ids.count; i++) {
        job_view_t view;
        error_info_t lookup_error; /* the job may have been deleted since the search */
        bool matches = queue_get_job(context->api->queue, ids.items[i], &view, &lookup_error) &&
                       json_integer_value(json_object_get(view.record.result, "model_id")) ==
                           context->resource->id;
        if (matches && match_count++ - page.offset < page.limit) {
            json_t *result = json_copy(view.record.result);
            json_set_member(&result, "job", json_integer(view.record.id));
            json_set_member(&result, "finished", json_create_date(view.record.finished));
            json_append_element(&results, result);
        }
        job_record_release(&view.record);
    }
    ARRAY_RELEASE(&ids);
    return ok && api_send_list(context, results, &page, match_count, error);
}
