/* The stored record and log of each job. */
#pragma once

#include "common/warning.h"
#include "store/resource.h"

/* The phases of IVOA's Universal Worker Service. */
typedef enum {
    PHASE_QUEUED,
    PHASE_EXECUTING,
    PHASE_SUSPENDED,
    PHASE_COMPLETED,
    PHASE_ERROR,
    PHASE_ABORTED,
} job_phase_t;

extern const char *const JOB_PHASE_NAMES[PHASE_ABORTED + 1];

static inline bool job_phase_is_active(job_phase_t phase)
{
    return phase == PHASE_QUEUED || phase == PHASE_EXECUTING;
}

/* A row of the table `jobs`. It owns its JSON values, of which all except `request` may be
 * nullptr. */
typedef struct {
    int64_t id;
    int64_t owner_id;
    char kind[32];
    char executor[16];
    resource_kind_t output_kind;
    char output_name[STORE_NAME_SIZE];
    bool replace;
    size_t memory_bytes;
    double created;
    job_phase_t phase;
    int attempt_count;
    double started;
    double finished;
    error_info_t error; /* zeroed unless the phase is PHASE_ERROR; schema 1 stored no code */
    warning_list_t warnings;
    json_t *request;
    json_t *status;
    json_t *result;
    json_t *executor_state;
    /* An array of objects. While the job is active, the store keeps the resource version that the
     * members "id" and "version" of each identify. */
    json_t *inputs;
    json_t *outputs;
} job_record_t;

/* Returns a deep copy, because jansson's reference counting is not fully thread safe. */
job_record_t job_record_copy(const job_record_t *record);
void job_record_release(job_record_t *record);

/* Inserts the record and sets record->id if that is 0, and otherwise updates it. */
[[nodiscard]] bool job_record_save(store_t *store, job_record_t *record, error_info_t *error);
[[nodiscard]] bool job_record_load(store_t *store, int64_t id, job_record_t *record,
                                   error_info_t *error);
[[nodiscard]] bool job_record_delete(store_t *store, int64_t id, error_info_t *error);

/* Gets the size of the records of a user's jobs, with their logs, as of each one's last save. */
[[nodiscard]] bool job_record_count_bytes(store_t *store, int64_t owner_id, size_t *byte_count,
                                          error_info_t *error);

typedef struct {
    int64_t owner_id;    /* 0 matches any owner */
    const char *kind;    /* nullptr matches any kind */
    unsigned phase_mask; /* bits 1 << phase; 0 matches any phase */
    size_t offset;
    size_t limit;
} job_search_t;

typedef ARRAY(int64_t) job_id_list_t;

/* Appends the ids of one page of matching jobs, newest first, and sets `*total_count`. */
[[nodiscard]] bool job_record_find_ids(store_t *store, const job_search_t *search,
                                       job_id_list_t *ids, size_t *total_count,
                                       error_info_t *error);

[[nodiscard]] bool job_log_append(store_t *store, int64_t job_id, const char *message,
                                  error_info_t *error);

/* Returns an array of {"time", "message"}, oldest first, and sets `*total_count`. */
[[nodiscard]] json_t *job_log_read(store_t *store, int64_t job_id, size_t offset, size_t limit,
                                   size_t *total_count, error_info_t *error);
