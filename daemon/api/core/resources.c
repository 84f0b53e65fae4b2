#include "api/core/resources.h"

#include "api/chains/warnings.h"
#include "api/core/jobs.h"
#include "api/core/preconditions.h"
#include "api/response.h"
#include "store/garbage_collection.h"

#include <inttypes.h>
#include <string.h>

constexpr size_t MAX_READERS = 1000;

/* Matches every user in a list of readers. It is not a valid user name. */
static const char ALL_USERS[] = "*";

json_t *api_describe_resource(const request_context_t *context, const resource_t *resource)
{
    store_user_t owner = {};
    store_find_user(context->api->store, resource->owner_id, &owner);
    json_t *description =
        json_pack("{ss ss sI so so}", "name", resource->name, "owner", owner.name, "bytes",
                  (json_int_t)resource->byte_count, "created", json_create_date(resource->created),
                  "job", resource->job_id ? json_integer(resource->job_id) : json_null());
    char version[VERSION_TEXT_SIZE];
    json_set_member(&description, "version",
                    json_string(api_format_version(resource->version_tag, version)));
    json_set_member(&description, "checksum",
                    json_sprintf("%016" PRIx64, (uint64_t)resource->checksum));
    if (resource->is_damaged)
        json_set_member(&description, "damaged", json_true());
    json_object_update_new(description, json_loads(resource->summary, 0, nullptr));
    job_view_t view;
    error_info_t ignored;
    if (resource->kind == RESOURCE_CHAIN &&
        queue_get_job(context->api->queue, resource->job_id, &view, &ignored)) {
        json_set_member(&description, "phase", json_string(JOB_PHASE_NAMES[view.record.phase]));
        chain_set_status_warnings(&description, &view.record);
        api_add_job_diagnostics(&description, &view.record);
        job_record_release(&view.record);
    }
    return description;
}

static json_t *list_reader_names(const request_context_t *context, const resource_t *resource)
{
    resource_reader_list_t reader_ids = {};
    resource_get_readers(resource, &reader_ids);
    json_t *names = reader_ids.failed ? nullptr : json_array();
    for (size_t i = 0; i < reader_ids.count; i++) {
        store_user_t user;
        if (reader_ids.items[i] == READER_ALL_USERS)
            json_append_element(&names, json_string(ALL_USERS));
        else if (store_find_user(context->api->store, reader_ids.items[i], &user))
            json_append_element(&names, json_string(user.name));
    }
    ARRAY_RELEASE(&reader_ids);
    return names;
}

void api_warn_if_shared(request_context_t *context, const store_destination_t *destination)
{
    error_info_t ignored;
    const resource_t *replaced = resource_open(context->api->store, destination->owner_id,
                                               destination->kind, destination->name, &ignored);
    json_t *names = replaced ? list_reader_names(context, replaced) : nullptr;
    buffer_t text = {};
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        buffer_printf(&text, "%s%s", i > 0 ? ", " : "",
                      strcmp(name, ALL_USERS) == 0 ? "all users (*)" : name);
    }
    if (text.size > 0)
        execution_warn(&context->execution, "shared_resource",
                       "the %s \"%s\" is shared, and its new contents can be read by %s",
                       resource_get_kind_name(destination->kind), destination->name, text.data);
    buffer_release(&text);
    json_decref(names);
    resource_close(replaced);
}

bool api_check_destination(request_context_t *context, store_destination_t *destination,
                           error_info_t *error)
{
    store_t *store = context->api->store;
    int64_t version_tag = store_get_version_tag(store, destination);
    if (api_has_preconditions(context))
        destination->expected_tag = version_tag;
    if (!api_check_preconditions(context, destination->name, version_tag, error) ||
        !store_check_destination(store, destination, error))
        return false;
    if (version_tag != TAG_ABSENT)
        api_warn_if_shared(context, destination);
    return true;
}

bool api_parse_destination(request_context_t *context, resource_kind_t kind,
                           store_destination_t *destination, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    *destination = (store_destination_t){.kind = kind,
                                         .owner_id = context->user.id,
                                         .name = api_get_path_value(context, "name"),
                                         .replace = json_read_bool(&query, "replace", false)};
    size_t user_name_length = strlen(context->user.name);
    if (strncmp(destination->name, context->user.name, user_name_length) == 0 &&
        destination->name[user_name_length] == ':')
        destination->name += user_name_length + 1;
    else if (strchr(destination->name, ':'))
        return fail_with_code(error, ERROR_FORBIDDEN,
                              "cannot store a %s in another user's namespace",
                              resource_get_kind_name(kind));
    return json_reader_finish(&query, error) && api_check_destination(context, destination, error);
}

bool api_send_stored_resource(request_context_t *context, unsigned status,
                              const resource_t *resource, json_t *description, error_info_t *error)
{
    json_t *readers = list_reader_names(context, resource);
    if (readers && json_array_size(readers) == 0)
        json_decref(readers);
    else
        json_set_member(&description, "readers", readers);
    bool ok = api_send_json_with_warnings(context, status, description, error);
    api_add_etag(context, resource);
    return ok;
}

bool api_send_resources(request_context_t *context, resource_kind_t kind, error_info_t *error)
{
    api_page_t page;
    if (!api_parse_page(context, 1000, 10000, &page, error))
        return false;
    const resource_t **resources =
        ARENA_NEW_ARRAY(&context->request->arena, const resource_t *, page.limit);
    if (!resources)
        return fail_no_memory(error);
    size_t total_count = 0;
    size_t count = store_list_resources(context->api->store, context->user.id, kind, page.offset,
                                        page.limit, resources, &total_count);
    buffer_t results = {};
    for (size_t i = 0; i < count; i++) {
        api_append_result(&results, api_describe_resource(context, resources[i]));
        resource_close(resources[i]);
    }
    return api_send_results(context, &results, &page, total_count, error);
}

bool api_delete_resource(request_context_t *context, error_info_t *error)
{
    /* An open update keeps an append from coming between the preconditions and the deletion. */
    write_transaction_t *update = nullptr;
    bool ok = !api_has_preconditions(context) ||
              ((update = transaction_begin_update(context->resource, error)) &&
               api_check_preconditions(context, context->resource->name,
                                       transaction_get_base(update)->version_tag, error));
    ok = ok && queue_delete_resource(context->api->queue, context->resource, error);
    transaction_close(update);
    if (!ok)
        return false;
    request_context_release(context);
    error_info_t ignored; /* store_run_maintenance retries within a second */
    (void)store_collect_garbage(context->api->store, &ignored);
    return api_send_no_content(context, error);
}

bool api_get_readers(request_context_t *context, error_info_t *error)
{
    json_t *names = list_reader_names(context, context->resource);
    return api_send_json(context, 200, json_pack("{so}", "readers", names), error);
}

/* Appends the ids of the users in the list `field` to `ids`. */
static void read_user_ids(request_context_t *context, json_reader_t *body, const char *field,
                          resource_reader_list_t *ids)
{
    size_t count = 0;
    const char **names =
        json_read_strings(body, field, MAX_READERS, &context->request->arena, &count);
    for (size_t i = 0; i < count; i++) {
        store_user_t user = {.id = READER_ALL_USERS};
        if (strcmp(names[i], ALL_USERS) == 0 ||
            store_find_user_by_name(context->api->store, names[i], &user))
            ARRAY_PUSH(ids, user.id);
        else
            json_reader_reject(body, field,
                               "names the unknown user \"%.120s\" (\"%s\" matches all users)",
                               names[i], ALL_USERS);
    }
}

/* Releases the lists of `change`. */
static bool change_readers(request_context_t *context, json_reader_t *body,
                           resource_reader_change_t *change, error_info_t *error)
{
    bool ok =
        json_reader_finish(body, error) &&
        ((!change->added_ids.failed && !change->removed_ids.failed) || fail_no_memory(error)) &&
        resource_change_readers(context->resource, change, error);
    ARRAY_RELEASE(&change->added_ids);
    ARRAY_RELEASE(&change->removed_ids);
    return ok && api_get_readers(context, error);
}

bool api_put_readers(request_context_t *context, error_info_t *error)
{
    json_reader_t body = json_reader_init(context->body, nullptr);
    resource_reader_change_t change = {.removes_all = true};
    json_reader_require(&body, "readers");
    read_user_ids(context, &body, "readers", &change.added_ids);
    return change_readers(context, &body, &change, error);
}

bool api_patch_readers(request_context_t *context, error_info_t *error)
{
    json_reader_t body = json_reader_init(context->body, nullptr);
    resource_reader_change_t change = {};
    read_user_ids(context, &body, "add", &change.added_ids);
    read_user_ids(context, &body, "remove", &change.removed_ids);
    return change_readers(context, &body, &change, error);
}
