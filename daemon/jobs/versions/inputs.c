#include "jobs/versions/inputs.h"

#include "common/text/json.h"
#include "jobs/queue_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *describe_input(const resource_t *resource, const char *reference)
{
    return json_pack(
        "{ss ss sI ss sI sI sI sI sI sI sf ss}", "kind", resource_get_kind_name(resource->kind),
        "reference", reference, "owner_id", (json_int_t)resource->owner_id, "name", resource->name,
        "id", (json_int_t)resource->id, "version", (json_int_t)resource->version, "version_tag",
        (json_int_t)resource->version_tag, "checksum", (json_int_t)resource->checksum, "job",
        (json_int_t)resource->job_id, "bytes", (json_int_t)resource->byte_count, "created",
        resource->created, "summary", resource->summary);
}

static int64_t get_integer(const json_t *entry, const char *key)
{
    return json_integer_value(json_object_get(entry, key));
}

static const char *get_string(const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? text : "";
}

/* A pinned version has no readers, so those of the name's current version apply. */
static bool check_input_access(store_t *store, int64_t user_id, const json_t *entry,
                               error_info_t *error)
{
    if (get_integer(entry, "owner_id") == user_id)
        return true;
    resource_kind_t kind = job_parse_resource_kind(entry);
    const char *reference = get_string(entry, "reference");
    const resource_t *current = resource_open(store, user_id, kind, reference, error);
    bool is_readable = current && current->owner_id == get_integer(entry, "owner_id");
    resource_close(current);
    return is_readable ||
           fail_with_code(error, ERROR_NOT_FOUND,
                          "the %s \"%s\" was unshared or deleted after this job was submitted",
                          resource_get_kind_name(kind), reference);
}

static const resource_t *open_described_input(store_t *store, resource_kind_t kind,
                                              const json_t *entry, error_info_t *error)
{
    if (json_is_true(json_object_get(entry, "changed"))) {
        error_set(error, ERROR_CONFLICT,
                  "the %s \"%s\" was changed or deleted while the job was stopped; submit the job "
                  "again",
                  resource_get_kind_name(kind), get_string(entry, "reference"));
        return nullptr;
    }
    resource_t description = {.id = get_integer(entry, "id"),
                              .version = get_integer(entry, "version"),
                              .version_tag = get_integer(entry, "version_tag"),
                              .checksum = get_integer(entry, "checksum"),
                              .kind = kind,
                              .owner_id = get_integer(entry, "owner_id"),
                              .job_id = get_integer(entry, "job"),
                              .byte_count = (size_t)get_integer(entry, "bytes"),
                              .created = json_number_value(json_object_get(entry, "created")),
                              .summary = get_string(entry, "summary")};
    snprintf(description.name, sizeof description.name, "%s", get_string(entry, "name"));
    return resource_open_version(store, &description, error);
}

const resource_t *job_open_pinned_input(job_t *job, resource_kind_t kind, const char *reference,
                                        error_info_t *error)
{
    store_t *store = job_get_queue(job)->options.store;
    size_t index;
    const json_t *entry;
    json_array_foreach (job->record.inputs, index, entry)
        if (job_parse_resource_kind(entry) == kind &&
            strcmp(get_string(entry, "reference"), reference) == 0)
            return check_input_access(store, job->record.owner_id, entry, error)
                       ? open_described_input(store, kind, entry, error)
                       : nullptr;
    if (job_serves_tasks(job)) {
        error_set(error, ERROR_FORBIDDEN, "\"%.210s\" is not one of this job's inputs", reference);
        return nullptr;
    }
    const resource_t *resource = resource_open(store, job->record.owner_id, kind, reference, error);
    if (!resource ||
        json_array_append_new(job->record.inputs, describe_input(resource, reference)) == 0)
        return resource;
    resource_close(resource);
    error_set_no_memory(error);
    return nullptr;
}

void job_close_shared_inputs(job_t *job)
{
    pthread_mutex_lock(job->backend->lock);
    size_t kept_count = 0;
    for (size_t i = 0; i < job->inputs.count; i++) {
        job_input_t input = job->inputs.items[i];
        if (input.resource->owner_id == job->record.owner_id) {
            job->inputs.items[kept_count++] = input;
        } else {
            resource_close(input.resource);
            free(input.reference);
        }
    }
    job->inputs.count = kept_count;
    pthread_mutex_unlock(job->backend->lock);
}

int64_t job_get_pinned_tag(const job_t *job, const store_destination_t *destination)
{
    size_t index;
    const json_t *entry;
    json_array_foreach (job->record.inputs, index, entry)
        if (job_parse_resource_kind(entry) == destination->kind &&
            get_integer(entry, "owner_id") == destination->owner_id &&
            strcmp(get_string(entry, "name"), destination->name) == 0)
            return get_integer(entry, "version_tag");
    return TAG_ANY;
}

void job_repin_inputs(job_t *job)
{
    store_t *store = job_get_queue(job)->options.store;
    size_t index;
    json_t *entry;
    json_array_foreach (job->record.inputs, index, entry) {
        error_info_t ignored; /* the job fails only if it needs this input */
        const char *reference = get_string(entry, "reference");
        const resource_t *current = resource_open(
            store, job->record.owner_id, job_parse_resource_kind(entry), reference, &ignored);
        bool is_unchanged = current && current->checksum == get_integer(entry, "checksum");
        json_object_set_new(entry, "changed", json_boolean(!is_unchanged));
        if (is_unchanged) {
            json_object_update_new(entry, describe_input(current, reference));
            /* The open snapshot holds the version until the record is stored. */
            (void)job_open_input(job, current->kind, get_string(entry, "reference"), &ignored);
        }
        resource_close(current);
    }
}
