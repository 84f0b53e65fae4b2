#include "store/records/job_record.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "common/text/json.h"
#include "common/text/suggestion.h"
#include "store/database/row_checksums.h"
#include "store/store_state.h"

#include <stdio.h>

const char *const JOB_PHASE_NAMES[] = {"QUEUED",    "EXECUTING", "SUSPENDED",
                                       "COMPLETED", "ERROR",     "ABORTED"};

job_record_t job_record_copy(const job_record_t *record)
{
    job_record_t copy = *record;
    copy.request = json_deep_copy(record->request);
    copy.status = json_deep_copy(record->status);
    copy.result = json_deep_copy(record->result);
    copy.executor_state = json_deep_copy(record->executor_state);
    copy.inputs = json_deep_copy(record->inputs);
    copy.outputs = json_deep_copy(record->outputs);
    copy.warnings = (warning_list_t){};
    warning_list_extend(&copy.warnings, &record->warnings);
    return copy;
}

void job_record_release(job_record_t *record)
{
    json_decref(record->request);
    json_decref(record->status);
    json_decref(record->result);
    json_decref(record->executor_state);
    json_decref(record->inputs);
    json_decref(record->outputs);
    record->inputs = record->outputs = nullptr;
    record->request = record->status = record->result = record->executor_state = nullptr;
    warning_list_release(&record->warnings);
}

static bool insert_record(sqlite3 *writer, const job_record_t *record, int64_t *id,
                          error_info_t *error)
{
    return sql_query_integer(
        writer,
        SQL("INSERT INTO jobs (owner, kind, executor, output_kind, output_name, replace_output, "
            "memory, created, phase, attempts, started, finished, error, request) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, '', 0, 0, 0, '', '') RETURNING id",
            SQL_INTEGER(record->owner_id), SQL_TEXT(record->kind), SQL_TEXT(record->executor),
            SQL_INTEGER(record->output_kind), SQL_TEXT(record->output_name),
            SQL_INTEGER(record->replace), SQL_INTEGER(record->memory_bytes),
            SQL_REAL(record->created)),
        id, error);
}

static bool update_record(sqlite3 *writer, const job_record_t *record, int64_t id,
                          error_info_t *error)
{
    const error_info_t *job_error = &record->error;
    /* A warning that could not be allocated must not make every later update fail. */
    warning_list_t recorded_warnings = record->warnings;
    recorded_warnings.failed = false;
    json_t *warnings = warning_list_to_json(&recorded_warnings);
    const json_t *values[] = {record->request,
                              record->status,
                              record->result,
                              record->executor_state,
                              record->warnings.count > 0 ? warnings : nullptr,
                              record->inputs,
                              record->outputs};
    size_t byte_count = 0;
    buffer_t texts[ARRAY_SIZE(values)] = {};
    bool ok = warnings || fail_no_memory(error);
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        if (values[i])
            buffer_append_json(&texts[i], values[i]);
        byte_count += texts[i].size;
        if (texts[i].failed)
            ok = fail_no_memory(error);
    }
    ok = ok && sql_execute(
                   writer,
                   SQL("UPDATE jobs SET (phase, attempts, started, finished, error, error_code, "
                       "error_field, request, status, result, executor_state, warnings, inputs, "
                       "outputs, memory, bytes) = (?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?, "
                       "?, ?, ?, ? + (SELECT ifnull(sum(length(message)), 0) FROM job_log "
                       "WHERE job = jobs.id)) WHERE id = ?",
                       SQL_TEXT(JOB_PHASE_NAMES[record->phase]), SQL_INTEGER(record->attempt_count),
                       SQL_REAL(record->started), SQL_REAL(record->finished),
                       SQL_TEXT(job_error->message),
                       SQL_TEXT(job_error->code == ERROR_NONE ? nullptr
                                                              : error_code_name(job_error->code)),
                       SQL_TEXT(job_error->field), SQL_TEXT(texts[0].data), SQL_TEXT(texts[1].data),
                       SQL_TEXT(texts[2].data), SQL_TEXT(texts[3].data), SQL_TEXT(texts[4].data),
                       SQL_TEXT(texts[5].data), SQL_TEXT(texts[6].data),
                       SQL_INTEGER(record->memory_bytes), SQL_INTEGER(byte_count), SQL_INTEGER(id)),
                   error);
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        buffer_release(&texts[i]);
    json_decref(warnings);
    return ok;
}

bool job_record_save(store_t *store, job_record_t *record, error_info_t *error)
{
    sqlite3 *writer = database_begin_transaction(store->database, COMMIT_DURABLE, error);
    if (!writer)
        return false;
    int64_t id = record->id;
    bool ok = (id != 0 || insert_record(writer, record, &id, error)) &&
              update_record(writer, record, id, error);
    if (!database_end_transaction(store->database, ok, error))
        return false;
    record->id = id;
    if (record->inputs && !job_phase_is_active(record->phase))
        store->has_garbage = true;
    return true;
}

static json_t *get_json_column(sqlite3_stmt *row, int column)
{
    return json_loads(sql_get_text(row, column), JSON_DECODE_ANY, nullptr);
}

static bool read_record_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    job_record_t *record = context;
    if (!row_checksums_require_intact(row, "jobs", error))
        return false;
    int phase = LOOKUP_NAME(JOB_PHASE_NAMES, sql_get_text(row, 9), "phase", error);
    if (phase < 0)
        return false;
    *record = (job_record_t){.id = sqlite3_column_int64(row, 0),
                             .owner_id = sqlite3_column_int64(row, 1),
                             .output_kind = (resource_kind_t)sqlite3_column_int(row, 4),
                             .replace = sqlite3_column_int(row, 6),
                             .memory_bytes = (size_t)sqlite3_column_int64(row, 7),
                             .created = sqlite3_column_double(row, 8),
                             .phase = (job_phase_t)phase,
                             .attempt_count = sqlite3_column_int(row, 10),
                             .started = sqlite3_column_double(row, 11),
                             .finished = sqlite3_column_double(row, 12),
                             .request = get_json_column(row, 14),
                             .status = get_json_column(row, 15),
                             .result = get_json_column(row, 16),
                             .executor_state = get_json_column(row, 17),
                             .inputs = get_json_column(row, 21),
                             .outputs = get_json_column(row, 22)};
    snprintf(record->kind, sizeof record->kind, "%s", sql_get_text(row, 2));
    snprintf(record->executor, sizeof record->executor, "%s", sql_get_text(row, 3));
    snprintf(record->output_name, sizeof record->output_name, "%s", sql_get_text(row, 5));
    const char *code_name = sql_get_text(row, 18);
    error_set(&record->error, *code_name ? error_parse_code(code_name) : ERROR_NONE, "%s",
              sql_get_text(row, 13));
    error_set_field(&record->error, sql_get_text(row, 19));
    json_t *warnings = get_json_column(row, 20);
    warning_list_extend_from_json(&record->warnings, warnings);
    json_decref(warnings);
    return true;
}

bool job_record_load(store_t *store, int64_t id, job_record_t *record, error_info_t *error)
{
    *record = (job_record_t){};
    return database_query(store->database,
                          SQL("SELECT * FROM checked_jobs WHERE id = ?", SQL_INTEGER(id)),
                          read_record_row, record, error) &&
           (record->id != 0 ||
            fail_with_code(error, ERROR_NOT_FOUND, "there is no job %lld", (long long)id));
}

bool job_record_delete(store_t *store, int64_t id, error_info_t *error)
{
    const sql_statement_t *deletion = SQL("DELETE FROM jobs WHERE id = ?", SQL_INTEGER(id));
    bool ok = database_execute(store->database, COMMIT_DURABLE, deletion, error) ||
              (store_free_reserve(store, error) &&
               database_execute(store->database, COMMIT_DURABLE, deletion, error));
    store->has_garbage = true;
    return ok;
}

bool job_record_count_bytes(store_t *store, int64_t owner_id, size_t *byte_count,
                            error_info_t *error)
{
    int64_t sum = 0;
    bool ok = database_query_integer(
        store->database, SQL("SELECT sum(bytes) FROM jobs WHERE owner = ?", SQL_INTEGER(owner_id)),
        &sum, error);
    *byte_count = (size_t)sum;
    return ok;
}

static bool read_id_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    job_id_list_t *ids = context;
    return ARRAY_PUSH(ids, sqlite3_column_int64(row, 0)) || fail_no_memory(error);
}

#define MATCHING_JOBS                                                                              \
    "FROM jobs INDEXED BY jobs_in_brief "                                                          \
    "WHERE (?1 = owner OR ?1 = 0) AND ifnull(?2, kind) = kind "                                    \
    "AND phase IN (SELECT value FROM json_each(?3))"

bool job_record_find_ids(store_t *store, const job_search_t *search, job_id_list_t *ids,
                         size_t *total_count, error_info_t *error)
{
    buffer_t phases = {}; /* a JSON array */
    for (size_t phase = 0; phase < ARRAY_SIZE(JOB_PHASE_NAMES); phase++)
        if (search->phase_mask == 0 || search->phase_mask & (1U << phase))
            buffer_printf(&phases, "%c\"%s\"", phases.size ? ',' : '[', JOB_PHASE_NAMES[phase]);
    buffer_append_text(&phases, "]");
    int64_t count = 0;
    bool ok =
        (!phases.failed || fail_no_memory(error)) &&
        database_query_integer(store->database,
                               SQL("SELECT count(*) " MATCHING_JOBS, SQL_INTEGER(search->owner_id),
                                   SQL_TEXT(search->kind), SQL_TEXT(phases.data)),
                               &count, error) &&
        database_query(store->database,
                       SQL("SELECT id " MATCHING_JOBS " ORDER BY id DESC LIMIT ?4 OFFSET ?5",
                           SQL_INTEGER(search->owner_id), SQL_TEXT(search->kind),
                           SQL_TEXT(phases.data), SQL_INTEGER(search->limit),
                           SQL_INTEGER(search->offset)),
                       read_id_row, ids, error);
    buffer_release(&phases);
    *total_count = (size_t)count;
    return ok;
}

bool job_log_append(store_t *store, int64_t job_id, const char *message, error_info_t *error)
{
    return database_execute(store->database, COMMIT_LAZY,
                            SQL("INSERT INTO job_log VALUES (NULL, ?, ?, ?)", SQL_INTEGER(job_id),
                                SQL_REAL(get_unix_time()), SQL_TEXT(message)),
                            error);
}

static bool read_log_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    if (!row_checksums_require_intact(row, "job_log", error))
        return false;
    json_t *line = json_pack("{so so}", "time", json_create_date(sqlite3_column_double(row, 1)),
                             "message", json_create_string(sql_get_text(row, 2)));
    return json_array_append_new(context, line) == 0 || fail_no_memory(error);
}

json_t *job_log_read(store_t *store, int64_t job_id, size_t offset, size_t limit,
                     size_t *total_count, error_info_t *error)
{
    json_t *lines = json_array();
    int64_t count = 0;
    if (database_query(store->database,
                       SQL("SELECT id, time, message, is_intact FROM checked_job_log WHERE job = ? "
                           "ORDER BY id LIMIT ? OFFSET ?",
                           SQL_INTEGER(job_id), SQL_INTEGER(limit), SQL_INTEGER(offset)),
                       read_log_row, lines, error) &&
        database_query_integer(
            store->database, SQL("SELECT count(*) FROM job_log WHERE job = ?", SQL_INTEGER(job_id)),
            &count, error)) {
        *total_count = (size_t)count;
        return lines;
    }
    json_decref(lines);
    return nullptr;
}
