#include "jobs/versions/outputs.h"

#include "common/text/json.h"
#include "jobs/queue_state.h"
#include "jobs/request_fields.h"
#include "jobs/versions/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An element of record.outputs. */
typedef struct {
    resource_kind_t kind;
    const char *name;
    int64_t replaced_tag; /* the version tag at submission, or TAG_ABSENT */
    int64_t replaced_id;  /* the resource that a resumable job leaves until it completes, or 0 */
    bool is_conditional;  /* only the version `replaced_tag` may be replaced */
    bool is_removal;
    char staged_name[STORE_NAME_SIZE];
} job_output_t;

typedef ARRAY(write_transaction_t *) transaction_list_t;

static void format_replacement_name(int64_t replaced_id, char name[STORE_NAME_SIZE])
{
    snprintf(name, STORE_NAME_SIZE, "%creplacement-%lld", STAGED_NAME_PREFIX,
             (long long)replaced_id);
}

static job_output_t get_output(const job_record_t *record, size_t index)
{
    const json_t *entry = json_array_get(record->outputs, index);
    job_output_t output = {.kind = job_parse_resource_kind(entry),
                           .name = json_string_value(json_object_get(entry, "name")),
                           .replaced_tag =
                               json_integer_value(json_object_get(entry, "replaced_tag")),
                           .replaced_id = json_integer_value(json_object_get(entry, "replaced_id")),
                           .is_conditional = json_is_true(json_object_get(entry, "is_conditional")),
                           .is_removal = json_is_true(json_object_get(entry, "is_removal"))};
    if (output.replaced_id != 0)
        format_replacement_name(output.replaced_id, output.staged_name);
    else
        snprintf(output.staged_name, sizeof output.staged_name, "%cjob-%lld-%zu",
                 STAGED_NAME_PREFIX, (long long)record->id, index);
    return output;
}

/* Returns false if the job has no such output. */
static bool find_output(const job_record_t *record, resource_kind_t kind, const char *name,
                        job_output_t *output)
{
    for (size_t i = 0; i < json_array_size(record->outputs); i++) {
        *output = get_output(record, i);
        if (output->kind == kind && strcmp(output->name, name) == 0)
            return true;
    }
    return false;
}

static const resource_t *open_owned(store_t *store, int64_t owner_id, resource_kind_t kind,
                                    const char *name)
{
    error_info_t ignored;
    return resource_open(store, owner_id, kind, name, &ignored);
}

/* Returns nullptr unless the job of `record` created the resource. */
static const resource_t *open_if_created(store_t *store, const job_record_t *record,
                                         resource_kind_t kind, const char *name)
{
    const resource_t *resource = open_owned(store, record->owner_id, kind, name);
    if (resource && resource->job_id == record->id)
        return resource;
    resource_close(resource);
    return nullptr;
}

static store_t *get_store(const job_t *job)
{
    return job_get_queue(job)->options.store;
}

store_destination_t job_make_destination(const job_t *job, resource_kind_t kind, const char *name)
{
    return (store_destination_t){.kind = kind,
                                 .owner_id = job->record.owner_id,
                                 .name = name,
                                 .replace = job->record.replace,
                                 .job_id = job->record.id};
}

static store_destination_t make_staged_destination(const job_record_t *record,
                                                   const job_output_t *output)
{
    return (store_destination_t){.kind = output->kind,
                                 .owner_id = record->owner_id,
                                 .name = output->staged_name,
                                 .replace = true,
                                 .job_id = record->id,
                                 .is_staged = true};
}

/* `current` is what has the output's name now, or nullptr. */
static bool can_replace(const job_record_t *record, const job_output_t *output,
                        const resource_t *current)
{
    if (!current)
        return !output->is_conditional || output->replaced_tag == TAG_ABSENT;
    if (current->version_tag == output->replaced_tag || current->id == output->replaced_id)
        return true;
    /* The job itself wrote `current` if a crash followed its publication. */
    return current->job_id != 0 && current->version == 1 &&
           (output->is_conditional ? current->job_id == record->id : current->job_id <= record->id);
}

/* Checks that no request after the job's has written the output's name. Sets `*destination` to
 * replace exactly the version that is there now. */
static bool resolve_destination(const job_t *job, const job_output_t *output,
                                store_destination_t *destination, error_info_t *error)
{
    const resource_t *current =
        open_owned(get_store(job), job->record.owner_id, output->kind, output->name);
    bool is_replaceable = can_replace(&job->record, output, current);
    *destination = job_make_destination(job, output->kind, output->name);
    destination->expected_tag = current ? current->version_tag : TAG_ABSENT;
    resource_close(current);
    return is_replaceable ||
           fail_with_code(error, ERROR_CONFLICT,
                          "the %s \"%s\" was %s after this job was submitted, so the job did "
                          "not replace it; submit the job again if it should",
                          resource_get_kind_name(output->kind), output->name,
                          destination->expected_tag == TAG_ABSENT ? "deleted" : "written");
}

static bool add_output(job_t *job, const store_destination_t *destination, bool is_removal,
                       error_info_t *error)
{
    job_output_t output;
    if (find_output(&job->record, destination->kind, destination->name, &output))
        return true;
    int64_t current_tag = store_get_version_tag(get_store(job), destination);
    pthread_mutex_lock(job->backend->lock);
    int64_t required_tag = job_get_pinned_tag(job, destination);
    bool is_conditional = required_tag != TAG_ANY;
    json_t *entry = json_pack("{ss ss sI sb sb}", "kind", resource_get_kind_name(destination->kind),
                              "name", destination->name, "replaced_tag",
                              (json_int_t)(is_conditional ? required_tag : current_tag),
                              "is_conditional", is_conditional, "is_removal", is_removal);
    bool ok = json_array_append_new(job->record.outputs, entry) == 0 || fail_no_memory(error);
    pthread_mutex_unlock(job->backend->lock);
    return ok;
}

bool job_declare_output(job_t *job, const store_destination_t *destination, error_info_t *error)
{
    if (store_check_destination(get_store(job), destination, error))
        return add_output(job_get_root(job), destination, false, error);
    if (error->code == ERROR_INVALID_INPUT)
        job_set_error_field(job->request, destination->name,
                            resource_get_kind_name(destination->kind), error);
    return false;
}

static bool set_precondition(json_t *entry, int64_t expected_tag, error_info_t *error)
{
    return json_object_update_new(entry,
                                  json_pack("{sI sb}", "replaced_tag", (json_int_t)expected_tag,
                                            "is_conditional", true)) == 0 ||
           fail_no_memory(error);
}

bool job_check_submitted_outputs(job_t *job, const job_submission_t *submission,
                                 error_info_t *error)
{
    const job_record_t *record = &job->record;
    for (size_t i = 0; submission->check_output && i < json_array_size(record->outputs); i++) {
        job_output_t output = get_output(record, i);
        store_destination_t destination = job_make_destination(job, output.kind, output.name);
        bool is_primary =
            output.kind == record->output_kind && strcmp(output.name, record->output_name) == 0;
        if (!output.is_removal &&
            !submission->check_output(submission->context, &destination, is_primary, error))
            return false;
        if (destination.expected_tag != TAG_ANY && !output.is_conditional &&
            !set_precondition(json_array_get(record->outputs, i), destination.expected_tag, error))
            return false;
    }
    return true;
}

bool job_check_output(job_t *job, resource_kind_t kind, const char *name, error_info_t *error)
{
    store_destination_t destination = job_make_destination(job, kind, name);
    return job_declare_output(job, &destination, error);
}

bool job_remove_output(job_t *job, resource_kind_t kind, const char *name, error_info_t *error)
{
    store_destination_t destination = job_make_destination(job, kind, name);
    error_info_t ignored; /* nothing can have an invalid name */
    return !job->record.replace || !store_check_name(name, "", &ignored) ||
           add_output(job_get_root(job), &destination, true, error);
}

const char *job_find_common_output(const job_t *job, const job_t *other, resource_kind_t *kind)
{
    for (size_t i = 0; i < json_array_size(job->record.outputs); i++) {
        job_output_t output = get_output(&job->record, i);
        job_output_t other_output;
        *kind = output.kind;
        if (other->record.owner_id == job->record.owner_id &&
            find_output(&other->record, output.kind, output.name, &other_output) &&
            !other_output.is_removal)
            return output.name;
    }
    return nullptr;
}

write_transaction_t *job_begin_staged_output(job_t *job, resource_kind_t kind, const char *name,
                                             error_info_t *error)
{
    const job_t *root = job_get_root(job);
    job_output_t output;
    store_destination_t destination;
    if (!job_check_output(job, kind, name, error) ||
        !find_output(&root->record, kind, name, &output) ||
        !resolve_destination(root, &output, &destination, error))
        return nullptr;
    const resource_t *replaced = open_owned(get_store(job), job->record.owner_id, kind, name);
    destination = make_staged_destination(&root->record, &output);
    destination.replaced_bytes = replaced ? replaced->byte_count : 0;
    resource_close(replaced);
    return transaction_begin_create(get_store(job), &destination, error);
}

const resource_t *job_open_staged_output(job_t *job, resource_kind_t kind, const char *name)
{
    job_output_t output;
    return find_output(&job->record, kind, name, &output)
               ? open_if_created(get_store(job), &job->record, kind, output.staged_name)
               : nullptr;
}

static bool create_empty_resource(store_t *store, const store_destination_t *destination,
                                  const json_t *summary, error_info_t *error)
{
    write_transaction_t *transaction = transaction_begin_create(store, destination, error);
    const resource_t *created =
        transaction ? transaction_commit(transaction, summary, error) : nullptr;
    resource_close(created);
    transaction_close(transaction);
    return created != nullptr;
}

const resource_t *queue_open_replacement(job_queue_t *queue, const resource_t *resource)
{
    char name[STORE_NAME_SIZE];
    format_replacement_name(resource->id, name);
    /* This avoids the search for similar names that a failed resource_open makes. */
    store_destination_t destination = {
        .kind = resource->kind, .owner_id = resource->owner_id, .name = name};
    return store_get_version_tag(queue->options.store, &destination) == TAG_ABSENT
               ? nullptr
               : open_owned(queue->options.store, resource->owner_id, resource->kind, name);
}

static bool has_results(const job_t *job, const resource_t *resource)
{
    json_t *summary = json_loads(resource->summary, 0, nullptr);
    bool is_kept = job->kind->has_results && job->kind->has_results(summary);
    json_decref(summary);
    return is_kept;
}

/* If this fails, the job stops at its next checkpoint. */
static void cancel_creating_job(job_queue_t *queue, const resource_t *resource)
{
    error_info_t ignored;
    if (resource)
        (void)queue_request_stop(queue, resource->job_id, STOP_CANCEL, &ignored);
}

bool job_create_resumable_output(job_t *job, const json_t *summary, error_info_t *error)
{
    job_queue_t *queue = job_get_queue(job);
    job_record_t *record = &job->record;
    const resource_t *old =
        open_owned(get_store(job), record->owner_id, record->output_kind, record->output_name);
    const resource_t *old_replacement = old ? queue_open_replacement(queue, old) : nullptr;
    bool is_staged = old && record->replace && has_results(job, old);
    bool ok = !is_staged ||
              json_object_set_new(json_array_get(record->outputs, 0), "replaced_id",
                                  json_integer(old->id)) == 0 ||
              fail_no_memory(error);
    ok = ok && job_record_save(get_store(job), record, error);
    job_output_t output = get_output(record, 0);
    store_destination_t destination = is_staged
                                          ? make_staged_destination(record, &output)
                                          : job_make_destination(job, output.kind, output.name);
    ok = ok && create_empty_resource(get_store(job), &destination, summary, error);
    error_info_t ignored; /* a job with no output stops when it runs */
    if (ok) {
        cancel_creating_job(queue, old);
        cancel_creating_job(queue, old_replacement);
    } else if (record->id != 0) {
        (void)job_record_delete(get_store(job), record->id, &ignored);
    }
    resource_close(old_replacement);
    resource_close(old);
    return ok;
}

const resource_t *job_open_resumable_output(store_t *store, const job_record_t *record,
                                            error_info_t *error)
{
    const resource_t *resource = nullptr;
    job_output_t output = get_output(record, 0);
    if (output.replaced_id != 0)
        resource = open_if_created(store, record, output.kind, output.staged_name);
    if (!resource)
        resource = open_if_created(store, record, record->output_kind, record->output_name);
    if (!resource)
        error_set(error, ERROR_CANCELLED, "the %s \"%s\" has been deleted or replaced",
                  resource_get_kind_name(record->output_kind), record->output_name);
    return resource;
}

static int64_t get_creating_job_id(const job_t *job, const job_output_t *output)
{
    const resource_t *current =
        open_owned(get_store(job), job->record.owner_id, output->kind, output->name);
    int64_t job_id = current ? current->job_id : 0;
    resource_close(current);
    return job_id;
}

/* Returns whether the job that created `removed` also created a resource that `job` replaces. */
static bool is_sibling_of_replaced(const job_t *job, const job_output_t *removed)
{
    int64_t job_id = get_creating_job_id(job, removed);
    for (size_t i = 0; job_id != 0 && i < json_array_size(job->record.outputs); i++) {
        job_output_t output = get_output(&job->record, i);
        if (!output.is_removal && get_creating_job_id(job, &output) == job_id)
            return true;
    }
    return false;
}

/* Appends the transaction that publishes `output`, if the job has staged or removes it. */
static bool begin_publication(const job_t *job, const job_output_t *output,
                              transaction_list_t *transactions, error_info_t *error)
{
    const resource_t *staged =
        open_if_created(get_store(job), &job->record, output->kind, output->staged_name);
    if (!staged && !(output->is_removal && is_sibling_of_replaced(job, output)))
        return true;
    store_destination_t destination;
    write_transaction_t *transaction = nullptr;
    if ((ARRAY_RESERVE(transactions, 1) || fail_no_memory(error)) &&
        resolve_destination(job, output, &destination, error))
        transaction = staged ? transaction_begin_rename(staged, &destination, error)
                             : transaction_begin_remove(get_store(job), &destination, error);
    resource_close(staged);
    if (transaction)
        transactions->items[transactions->count++] = transaction;
    return transaction != nullptr;
}

/* The transition lock orders the publication with cancellations and with other publications. */
bool job_publish_outputs(job_t *job, error_info_t *error)
{
    job_queue_t *queue = job_get_queue(job);
    transaction_list_t transactions = {};
    pthread_mutex_lock(&queue->transition_lock);
    bool ok =
        job->stop_reason != STOP_CANCEL || fail_with_code(error, ERROR_CANCELLED, "cancelled");
    for (size_t i = 0; ok && i < json_array_size(job->record.outputs); i++) {
        job_output_t output = get_output(&job->record, i);
        ok = begin_publication(job, &output, &transactions, error);
    }
    ok = ok && (transactions.count == 0 ||
                transaction_commit_all(transactions.items, transactions.count, error));
    pthread_mutex_unlock(&queue->transition_lock);
    for (size_t i = 0; i < transactions.count; i++)
        transaction_close(transactions.items[i]);
    ARRAY_RELEASE(&transactions);
    return ok;
}

void job_discard_outputs(store_t *store, const job_record_t *record)
{
    error_info_t ignored; /* the next start tries again */
    for (size_t i = 0; i < json_array_size(record->outputs); i++) {
        job_output_t output = get_output(record, i);
        const resource_t *staged = open_if_created(store, record, output.kind, output.staged_name);
        store_destination_t destination = make_staged_destination(record, &output);
        if (staged && output.replaced_id == 0)
            (void)resource_delete(staged, &ignored);
        else if (staged && staged->byte_count > 0)
            (void)create_empty_resource(store, &destination, nullptr, &ignored);
        resource_close(staged);
    }
}

void job_discard_orphaned_outputs(store_t *store)
{
    resource_list_t staged = {};
    store_list_staged(store, &staged);
    for (size_t i = 0; i < staged.count; i++) {
        job_record_t record;
        error_info_t error;
        if (!job_record_load(store, staged.items[i]->job_id, &record, &error)) {
            if (error.code == ERROR_NOT_FOUND)
                (void)resource_delete(staged.items[i], &error);
        } else if (job_phase_is_final(record.phase)) {
            job_discard_outputs(store, &record);
        }
        job_record_release(&record);
        resource_close(staged.items[i]);
    }
    ARRAY_RELEASE(&staged);
}
