/* Versions in the API: entity tags, If-Match and If-None-Match. */
#pragma once

#include "api/request_context.h"

/* The text of a version_tag: "v" and 16 hexadecimal digits. An ETag is this text in quotes. */
constexpr size_t VERSION_TEXT_SIZE = 18;
const char *api_format_version(int64_t version_tag, char text[VERSION_TEXT_SIZE]);
/* Returns TAG_ABSENT if `text` is not a version. */
int64_t api_parse_version(const char *text);

/* Adds the ETag of `resource` to the response that has been sent. */
void api_add_etag(request_context_t *context, const resource_t *resource);

bool api_has_preconditions(const request_context_t *context);

/* Evaluates If-Match and If-None-Match for the resource called `name`, whose version is
 * `version_tag` or TAG_ABSENT. */
[[nodiscard]] bool api_check_preconditions(const request_context_t *context, const char *name,
                                           int64_t version_tag, error_info_t *error);

/* Calls the route's handler. If the route has a resource, first rejects a damaged one and evaluates
 * the preconditions, and afterwards adds the ETag to its description. For the dispatcher. */
[[nodiscard]] bool api_call_conditional_handler(request_context_t *context, error_info_t *error);
