/* /v1/me, /v1/users and /v1/tokens. */
#include "api/response.h"
#include "common/macros.h"

#include <stdio.h>
#include <string.h>

static json_t *encode_optional_integer(int64_t value)
{
    return value < 0 ? json_null() : json_create_exact_integer(value);
}

static json_t *describe_user(const request_context_t *context, const store_user_t *user)
{
    size_t used_bytes = 0;
    size_t quota = 0;
    error_info_t ignored; /* a concurrently deleted user has no storage */
    (void)store_get_storage_usage(context->api->store, user->id, &used_bytes, &quota, &ignored);
    int64_t job_quota = user->job_quota == DEFAULT_QUOTA
                            ? (int64_t)context->api->settings->job_quota
                            : user->job_quota;
    return json_pack("{ss sb sb so sI so sI so}", "name", user->name, "admin", user->admin,
                     "disabled", user->disabled, "uid", encode_optional_integer(user->uid),
                     "storage_used", (json_int_t)used_bytes, "storage_quota",
                     encode_optional_integer(quota ? (int64_t)quota : -1), "job_quota",
                     (json_int_t)job_quota, "created", json_create_date(user->created));
}

static json_t *describe_token(const store_token_t *token)
{
    return json_pack("{sI so sb so}", "id", (json_int_t)token->id, "label",
                     json_create_string(token->label), "read_only", token->read_only, "created",
                     json_create_date(token->created));
}

/* Adds the token's text to `response` and sends it. The text cannot be retrieved later. */
static bool send_with_token(request_context_t *context, json_t *response, const char *token_text,
                            error_info_t *error)
{
    json_set_member(&response, "token", json_string(token_text));
    bool ok = api_send_json(context, 201, response, error);
    http_add_header(context->request, "Cache-Control", "no-store");
    return ok;
}

static json_t *describe_usage(const request_context_t *context)
{
    const usage_account_t *account = context->request->usage.account;
    memory_usage_t memory =
        memory_budget_get_usage(queue_get_memory_budget(context->api->queue), context->user.id);
    size_t memory_bytes = memory.held_bytes + account->buffer_bytes;
    return json_pack("{sI sI sI sI sI}", "connections", (json_int_t)account->connection_count,
                     "requests", (json_int_t)account->request_count, "waits",
                     (json_int_t)account->wait_count, "spool_bytes",
                     (json_int_t)account->spool_bytes, "memory_bytes", (json_int_t)memory_bytes);
}

static bool get_current_user(request_context_t *context, error_info_t *error)
{
    json_t *description = describe_user(context, &context->user);
    json_set_member(&description, "read_only", json_boolean(context->token.read_only));
    json_set_member(&description, "usage", describe_usage(context));
    return api_send_json(context, 200, description, error);
}

/* All users can list the names, which they need for sharing. Only administrators get the
 * details. */
static bool list_users(request_context_t *context, error_info_t *error)
{
    api_page_t page;
    if (!api_parse_page(context, 1000, 10000, &page, error))
        return false;
    store_user_list_t users = {};
    store_list_users(context->api->store, &users);
    size_t user_count = users.count;
    json_t *results = users.failed ? nullptr : json_array();
    for (size_t i = page.offset; i < MIN(user_count, page.offset + page.limit); i++)
        json_append_element(&results, context->user.admin
                                          ? describe_user(context, &users.items[i])
                                          : json_pack("{ss}", "name", users.items[i].name));
    ARRAY_RELEASE(&users);
    return api_send_list(context, results, &page, user_count, error);
}

/* Returns `current_value` if the field is absent, and -1 if it is null. */
static int64_t read_nullable_limit(json_reader_t *reader, const char *name, int64_t current_value,
                                   int64_t max_value)
{
    bool is_reset = json_is_null(json_object_get(reader->object, name));
    return json_read_integer(reader, name, is_reset ? -1 : current_value, 0, max_value);
}

static bool read_user_settings(json_reader_t *reader, store_user_t *user, error_info_t *error)
{
    user->admin = json_read_bool(reader, "admin", user->admin);
    user->disabled = json_read_bool(reader, "disabled", user->disabled);
    user->uid = read_nullable_limit(reader, "uid", user->uid, UINT32_MAX - 1);
    user->storage_quota =
        read_nullable_limit(reader, "storage_quota", user->storage_quota, INT64_C(1) << 53);
    user->job_quota = read_nullable_limit(reader, "job_quota", user->job_quota, 10000);
    return json_reader_finish(reader, error);
}

static bool create_user(request_context_t *context, error_info_t *error)
{
    store_t *store = context->api->store;
    json_reader_t reader = json_reader_init(context->body, nullptr);
    const char *name = json_read_required_string(&reader, "name");
    store_user_t user = {.uid = NO_UID, .storage_quota = DEFAULT_QUOTA, .job_quota = DEFAULT_QUOTA};
    if (!read_user_settings(&reader, &user, error))
        return false;
    if (!store_check_name(name, "user", error)) {
        error_set_field(error, "name");
        return false;
    }
    snprintf(user.name, sizeof user.name, "%s", name);
    if (!store_save_user(store, &user, error))
        return false;
    store_token_t token = {.owner_id = user.id, .label = "first"};
    char token_text[TOKEN_TEXT_SIZE];
    return store_create_token(store, &token, token_text, error) &&
           send_with_token(context, describe_user(context, &user), token_text, error);
}

static bool find_user(const request_context_t *context, const char *name, store_user_t *user,
                      error_info_t *error)
{
    return store_find_user_by_name(context->api->store, name, user) ||
           fail_with_code(error, ERROR_NOT_FOUND, "there is no user \"%.120s\"", name);
}

/* Cancels the requests, waits and staged uploads of a user who can no longer authenticate. */
static bool cancel_user_requests(api_t *api, int64_t user_id, error_info_t *error)
{
    usage_account_t *account = usage_get_account(&api->ledger, user_id);
    if (!account)
        return fail_no_memory(error);
    account->cancellation_count++;
    if (api->server)
        http_server_wake(api->server);
    return true;
}

static bool update_user(request_context_t *context, error_info_t *error)
{
    api_t *api = context->api;
    json_reader_t reader = json_reader_init(context->body, nullptr);
    store_user_t user;
    pthread_mutex_lock(&api->user_lock);
    bool ok = find_user(context, api_get_path_value(context, "user"), &user, error) &&
              read_user_settings(&reader, &user, error) &&
              store_save_user(api->store, &user, error) &&
              (!user.disabled || (cancel_user_requests(api, user.id, error) &&
                                  queue_cancel_user_jobs(api->queue, user.id, error)));
    pthread_mutex_unlock(&api->user_lock);
    return ok && api_send_json(context, 200, describe_user(context, &user), error);
}

static bool delete_user(request_context_t *context, error_info_t *error)
{
    api_t *api = context->api;
    store_user_t user;
    pthread_mutex_lock(&api->user_lock);
    bool ok = find_user(context, api_get_path_value(context, "user"), &user, error) &&
              store_delete_user(api->store, &user, error) &&
              cancel_user_requests(api, user.id, error);
    pthread_mutex_unlock(&api->user_lock);
    return ok && api_send_no_content(context, error);
}

/* Sets `owner` to the user `name`, or to the caller if `name` is nullptr. Only an administrator may
 * name another user. */
static bool find_token_owner(const request_context_t *context, const char *name,
                             store_user_t *owner, error_info_t *error)
{
    *owner = context->user;
    if (!name || strcmp(name, context->user.name) == 0)
        return true;
    bool ok =
        context->user.admin
            ? find_user(context, name, owner, error)
            : fail_with_code(error, ERROR_FORBIDDEN,
                             "managing another user's tokens requires an administrator's token");
    if (!ok)
        error_set_field(error, "user");
    return ok;
}

static bool list_tokens(request_context_t *context, error_info_t *error)
{
    store_user_t owner;
    if (!find_token_owner(context, http_get_parameter(context->request, "user"), &owner, error))
        return false;
    store_token_list_t tokens = {};
    store_list_tokens(context->api->store, owner.id, &tokens);
    api_page_t page = {.limit = tokens.count};
    json_t *results = tokens.failed ? nullptr : json_array();
    for (size_t i = 0; i < tokens.count; i++)
        json_append_element(&results, describe_token(&tokens.items[i]));
    ARRAY_RELEASE(&tokens);
    return api_send_list(context, results, &page, page.limit, error);
}

static bool create_token(request_context_t *context, error_info_t *error)
{
    json_reader_t reader = json_reader_init(context->body, nullptr);
    const char *owner_name = json_read_string(&reader, "user", nullptr);
    const char *label = json_read_string(&reader, "label", "");
    store_token_t token = {.read_only = json_read_bool(&reader, "read_only", false)};
    if (strlen(label) >= sizeof token.label)
        json_reader_reject(&reader, "label", "may have at most %zu bytes, not %zu",
                           sizeof token.label - 1, strlen(label));
    store_user_t owner;
    if (!json_reader_finish(&reader, error) ||
        !find_token_owner(context, owner_name, &owner, error))
        return false;
    token.owner_id = owner.id;
    snprintf(token.label, sizeof token.label, "%s", label);
    char token_text[TOKEN_TEXT_SIZE];
    return store_create_token(context->api->store, &token, token_text, error) &&
           send_with_token(context, describe_token(&token), token_text, error);
}

static bool revoke_token(request_context_t *context, error_info_t *error)
{
    int64_t id = 0;
    store_token_t token;
    if (!api_parse_path_integer(context, "id", &id, error))
        return false;
    if (!store_find_token_by_id(context->api->store, id, &token) ||
        (token.owner_id != context->user.id && !context->user.admin))
        return fail_with_code(error, ERROR_NOT_FOUND, "there is no token %lld", (long long)id);
    return store_revoke_token(context->api->store, id, error) &&
           api_send_no_content(context, error);
}

static const api_route_t ROUTES[] = {
    {"GET", "/v1/me", get_current_user, .access = ACCESS_READ},
    {"GET", "/v1/users", list_users, ACCESS_READ, QUERY_PARAMETERS(PAGE_PARAMETER_NAMES)},
    {"POST", "/v1/users", create_user, ACCESS_ADMIN, .body = BODY_JSON},
    {"PATCH", "/v1/users/{user}", update_user, ACCESS_ADMIN, .body = BODY_JSON},
    {"DELETE", "/v1/users/{user}", delete_user, .access = ACCESS_ADMIN},
    {"GET", "/v1/tokens", list_tokens, ACCESS_READ, QUERY_PARAMETERS("user")},
    {"POST", "/v1/tokens", create_token, ACCESS_WRITE, .body = BODY_JSON},
    {"DELETE", "/v1/tokens/{id}", revoke_token, .access = ACCESS_WRITE},
    {},
};

const api_module_t ACCOUNT_MODULE = {.routes = ROUTES};
