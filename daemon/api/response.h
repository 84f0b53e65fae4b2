/* Responses. Each function takes ownership of its JSON value or batch reader, and treats a nullptr
 * JSON value as an allocation failure, so the result of json_pack can be passed unchecked. */
#pragma once

#include "api/request_context.h"
#include "common/text/json.h"

/* If `value` is an object and the request has warnings, merges them into its "warnings" member. */
[[nodiscard]] bool api_send_json(request_context_t *context, unsigned status, json_t *value,
                                 error_info_t *error);
/* Like api_send_json, but `object` gets a "warnings" member even if it is empty. */
[[nodiscard]] bool api_send_json_with_warnings(request_context_t *context, unsigned status,
                                               json_t *object, error_info_t *error);
[[nodiscard]] bool api_send_no_content(request_context_t *context,
                                       error_info_t *error); /* status 204 */

/* Sends {"count", "results", "next"} for one page of a list of `total_count` items. */
[[nodiscard]] bool api_send_list(request_context_t *context, json_t *results,
                                 const api_page_t *page, size_t total_count, error_info_t *error);

/* Like api_send_list, but serializes each item as it is appended to `results`, which starts empty.
 * For long lists, whose JSON tree would take ten times the memory of its text. */
void api_append_result(buffer_t *results, json_t *result);
[[nodiscard]] bool api_send_results(request_context_t *context, buffer_t *results,
                                    const api_page_t *page, size_t total_count,
                                    error_info_t *error);

/* Returns the path and query of the page at `offset`, or JSON null if `offset` >= `total_count`. */
json_t *api_format_next_page(const request_context_t *context, size_t offset, size_t total_count);

/* Sends a table in the format that ?format= names, JSON by default. Other formats are attachments
 * named `name` plus their extension. If `reader` is nullptr, fails and leaves `error` unchanged. */
[[nodiscard]] bool api_send_table(request_context_t *context, batch_reader_t *reader,
                                  const char *name, error_info_t *error);

/* Sends a file, usually from http_create_temp_file. It is an attachment unless `download_name` is
 * nullptr. */
[[nodiscard]] bool api_send_file(request_context_t *context, const char *path,
                                 const char *media_type, const char *download_name,
                                 error_info_t *error);

/* These send an RFC 9457 problem, and are for the dispatcher: handlers return false instead.
 * api_send_error derives the status from the error code. */
[[nodiscard]] bool api_send_problem(http_request_t *request, unsigned status,
                                    const error_info_t *problem, error_info_t *error);
void api_send_error(http_request_t *request, const error_info_t *error);

/* Adds Cosmod-Warnings and Cosmod-Warning if the response has warnings. Called by the dispatcher.
 */
void api_add_warning_headers(const request_context_t *context);
