/* The state of one request that is passed to its handler. */
#pragma once

#include "api/api.h"
#include "api/json_reader.h"
#include "api/route.h"
#include "api/transfer/upload_registry.h"
#include "common/warning.h"
#include "jobs/cluster/task.h"
#include "store/records/account.h"
#include "table/format.h"

#include <pthread.h>

struct request_context {
    api_t *api;
    http_request_t *request; /* its arena has the lifetime of this context */
    const api_route_t *route;
    store_user_t user;
    store_token_t token;           /* zeroed if the caller was authenticated by uid */
    const resource_t *resource;    /* if the route names one; open until the handler returns */
    task_handle_t task;            /* for ACCESS_TASK; held until the handler returns */
    json_t *body;                  /* for BODY_JSON */
    execution_context_t execution; /* has a thread pool only on a worker thread */

    /* Private to the files of this directory. */
    struct route_entry *route_entry;
    json_t *query;
    struct event_stream *event_stream;
    upload_handle_t upload;
    pthread_mutex_t warning_lock; /* guards `warnings` while the handler runs */
    warning_list_t warnings; /* from execution_warn on `execution`, and from api_add_warnings */
};

/* Adds `warnings` to those of the response, as execution_warn on `execution` adds one. */
void api_add_warnings(request_context_t *context, const warning_list_t *warnings);

/* Returns the path segment that matches {name} in the route. */
const char *api_get_path_value(request_context_t *context, const char *name);
[[nodiscard]] bool api_parse_path_integer(request_context_t *context, const char *name,
                                          int64_t *value, error_info_t *error);

/* Returns a reader of the query parameters, which parses numbers, booleans and comma-separated
 * lists from their text. json_reader_finish ignores unread keys, because the dispatcher has checked
 * them against the route. */
json_reader_t api_read_query(request_context_t *context);

/* On an event-loop thread, arranges for the handler to be called again on a worker thread and
 * returns true. On a worker thread, returns false. A nonblocking handler that is about to block
 * calls `if (api_defer_to_worker(context)) return true;`. */
bool api_defer_to_worker(request_context_t *context);

/* Opens the body of a BODY_FILE route as a table. The query parameters in TABLE_READ_OPTION_KEYS
 * override `options`. If `options` is nullptr, the reader's warnings are added to the response;
 * otherwise the caller adds them. */
[[nodiscard]] batch_reader_t *api_open_body_table(request_context_t *context,
                                                  const table_read_options_t *options,
                                                  error_info_t *error);

typedef struct {
    size_t offset;
    size_t limit;
} api_page_t;

/* Parses ?offset= and ?limit=. */
#define PAGE_PARAMETER_NAMES "offset", "limit"
[[nodiscard]] bool api_parse_page(request_context_t *context, size_t default_limit,
                                  size_t max_limit, api_page_t *page, error_info_t *error);

/* Gets job `id`, applying ?wait=SECONDS. If it sets `*is_waiting`, the request is suspended: the
 * handler returns true and is called again later. Otherwise the handler must release
 * view->record. */
[[nodiscard]] bool api_wait_for_job(request_context_t *context, int64_t id, job_view_t *view,
                                    bool *is_waiting, error_info_t *error);

/* Releases `resource` and `task`. Safe to call more than once. */
void request_context_release(request_context_t *context);
