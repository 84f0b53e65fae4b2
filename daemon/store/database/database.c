#include "store/database/database.h"

#include "common/system/file_descriptor.h"
#include "common/system/log.h"
#include "store/database/checksum.h"
#include "store/database/commit_marker.h"
#include "store/database/row_checksums.h"
#include "store/database/schema.h"
#include "store/database/wal.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

constexpr size_t MAX_IDLE_READERS = 16;
constexpr int BUSY_TIMEOUT_MILLISECONDS = 1000;

struct database {
    char path[PATH_MAX];
    char marker_path[PATH_MAX];
    bool is_open; /* database_open has succeeded */

    /* Guarded by the writer lock. */
    sqlite3 *writer;
    wal_t wal;
    int marker_fd;
    bool is_durable;            /* of the open transaction */
    int64_t start_change_count; /* sqlite3_total_changes64 when it began */
    error_info_t failure;       /* constant once `has_failed` is set */
    atomic_bool has_failed;

    pthread_mutex_t checkpoint_lock; /* never waited for */

    pthread_mutex_t lock;
    /* A ticket lock serves writers in FIFO order, so a bulk upload cannot starve a small change. */
    pthread_cond_t writer_released;
    uint64_t next_ticket;
    uint64_t current_ticket;
    sqlite3 *idle_readers[MAX_IDLE_READERS];
    size_t idle_reader_count;
};

sqlite3 *database_connect(const char *path, error_info_t *error)
{
    /* unix-excl keeps the WAL index in this process instead of a shared file mapping, so the
     * database also works on a network file system. */
    sqlite3 *connection = nullptr;
    bool ok = sqlite3_open_v2(path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                              "unix-excl") == SQLITE_OK ||
              sql_set_error(connection, error);
    if (ok) {
        sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
        sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MILLISECONDS);
    }
    int64_t version = 0;
    if (ok && schema_get_version(connection, &version, error) &&
        checksum_define_functions(connection, error) &&
        sql_run_script(connection, "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY",
                       error))
        return connection;
    sql_disconnect(connection);
    return nullptr;
}

/* Stops all writes if the last error of `connection` is a disk failure, because a later fsync can
 * succeed without writing the lost pages. Requires the writer lock. */
static bool detect_failure(database_t *database, sqlite3 *connection)
{
    if (database->has_failed || !sql_is_disk_failure(connection))
        return false;
    (void)sql_set_error(connection, &database->failure);
    error_add_context(&database->failure,
                      "the disk has failed, and writes are disabled until cosmod is restarted");
    database->has_failed = true;
    log_event_detail(LOG_LEVEL_ERROR, "disk_failed", database->failure.message);
    return true;
}

bool database_check_writable(database_t *database, error_info_t *error)
{
    if (!database->has_failed)
        return true;
    *error = database->failure;
    return false;
}

/* Requires the writer lock and checkpoint_lock. */
static bool checkpoint_on_writer(database_t *database, int mode)
{
    bool ok = !database->has_failed && sqlite3_wal_checkpoint_v2(database->writer, "main", mode,
                                                                 nullptr, nullptr) == SQLITE_OK;
    if (!ok)
        detect_failure(database, database->writer);
    wal_record_checkpoint(&database->wal, ok && mode == SQLITE_CHECKPOINT_TRUNCATE);
    return ok;
}

/* Replaces SQLite's automatic checkpoints. If one fails, the next commit retries. */
static int on_commit(void *context, sqlite3 *, const char *, int page_count)
{
    database_t *database = context;
    if (wal_record_commit(&database->wal, (size_t)page_count) &&
        pthread_mutex_trylock(&database->checkpoint_lock) == 0) {
        checkpoint_on_writer(database, SQLITE_CHECKPOINT_PASSIVE);
        pthread_mutex_unlock(&database->checkpoint_lock);
    }
    return SQLITE_OK;
}

static bool prepare_writer(database_t *database, bool repair, error_info_t *error)
{
    static const char PRAGMAS[] = "PRAGMA journal_mode = WAL;"
                                  "PRAGMA journal_size_limit = 16777216;"
                                  "PRAGMA synchronous = FULL;"
                                  "PRAGMA secure_delete = FAST;"
                                  "PRAGMA cache_size = -8192"; /* KiB; fits one blob chunk */
    sqlite3 *writer = database->writer;
    if (!wal_init(&database->wal, database->path, error) || !sql_run_script(writer, PRAGMAS, error))
        return false;
    sqlite3_wal_hook(writer, on_commit, database);
    int64_t version = 0;
    if (!schema_get_version(writer, &version, error) ||
        (repair && version >= FIRST_CHECKSUM_SCHEMA &&
         !(sql_run_script(writer, "BEGIN IMMEDIATE", error) &&
           row_checksums_repair(writer, error) && sql_run_script(writer, "COMMIT", error))))
        return false;
    if (repair)
        unlink(database->marker_path);
    database->marker_fd = commit_marker_open(database->marker_path);
    return schema_verify_and_migrate(writer, error) &&
           commit_marker_verify(database->marker_fd, writer, error) &&
           row_checksums_create_triggers(writer, error) &&
           sql_run_script(writer, "PRAGMA foreign_keys = ON", error);
}

database_t *database_open(const char *path, bool repair, error_info_t *error)
{
    database_t *database = calloc(1, sizeof *database);
    if (!database) {
        error_set_no_memory(error);
        return nullptr;
    }
    snprintf(database->path, sizeof database->path, "%s", path);
    snprintf(database->marker_path, sizeof database->marker_path, "%s" COMMIT_MARKER_SUFFIX, path);
    pthread_mutex_init(&database->lock, nullptr);
    pthread_mutex_init(&database->checkpoint_lock, nullptr);
    pthread_cond_init(&database->writer_released, nullptr);
    database->wal.database_fd = database->marker_fd = -1;
    database->writer = database_connect(path, error);
    database->is_open = database->writer && prepare_writer(database, repair, error);
    if (database->is_open)
        return database;
    database_close(database);
    return nullptr;
}

void database_close(database_t *database)
{
    if (!database)
        return;
    for (size_t i = 0; i < database->idle_reader_count; i++)
        sql_disconnect(database->idle_readers[i]);
    database->idle_reader_count = 0;
    /* After a failure, the files are left as they are. */
    if (database->is_open && checkpoint_on_writer(database, SQLITE_CHECKPOINT_TRUNCATE)) {
        sqlite3_db_config(database->writer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
        unlink(database->marker_path);
    }
    sql_disconnect(database->writer);
    wal_release(&database->wal);
    file_close(database->marker_fd);
    pthread_cond_destroy(&database->writer_released);
    pthread_mutex_destroy(&database->checkpoint_lock);
    pthread_mutex_destroy(&database->lock);
    free(database);
}

static void lock_writer(database_t *database)
{
    pthread_mutex_lock(&database->lock);
    uint64_t ticket = database->next_ticket++;
    while (database->current_ticket != ticket)
        pthread_cond_wait(&database->writer_released, &database->lock);
    pthread_mutex_unlock(&database->lock);
}

static void unlock_writer(database_t *database)
{
    pthread_mutex_lock(&database->lock);
    database->current_ticket++;
    pthread_cond_broadcast(&database->writer_released);
    pthread_mutex_unlock(&database->lock);
}

sqlite3 *database_begin_transaction(database_t *database, commit_mode_t commit_mode,
                                    error_info_t *error)
{
    lock_writer(database);
    database->is_durable = commit_mode == COMMIT_DURABLE;
    database->start_change_count = sqlite3_total_changes64(database->writer);
    if (database_check_writable(database, error) &&
        sql_run_script(database->writer,
                       database->is_durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                            : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
                       error))
        return database->writer;
    unlock_writer(database);
    return nullptr;
}

static bool commit_transaction(database_t *database, error_info_t *error)
{
    sqlite3 *writer = database->writer;
    bool is_counted =
        database->is_durable && sqlite3_total_changes64(writer) != database->start_change_count;
    int64_t commit_count = 0;
    bool ok =
        (!is_counted ||
         sql_query_integer(
             writer, SQL("UPDATE commits SET count = count + ? RETURNING count", SQL_INTEGER(1)),
             &commit_count, error)) &&
        sql_run_script(writer, "COMMIT", error);
    if (ok && is_counted)
        commit_marker_write(database->marker_fd, commit_count);
    return ok;
}

/* A commit whose fsync failed is complete in the WAL file, so recovery would apply it. The next
 * transaction is written at the same offset, and invalidates it. That is done first without an
 * fsync, whose failure could prevent the write. */
static void overwrite_failed_commit(sqlite3 *writer)
{
    sqlite3_exec(writer,
                 "PRAGMA synchronous = OFF; UPDATE commits SET count = count + 1;"
                 "PRAGMA synchronous = FULL; UPDATE commits SET count = count + 1",
                 nullptr, nullptr, nullptr);
}

bool database_end_transaction(database_t *database, bool ok, error_info_t *error)
{
    ok = ok && commit_transaction(database, error);
    bool has_failed = !ok && detect_failure(database, database->writer);
    if (!sqlite3_get_autocommit(database->writer))
        sqlite3_exec(database->writer, "ROLLBACK", nullptr, nullptr, nullptr);
    if (has_failed) {
        overwrite_failed_commit(database->writer);
        *error = database->failure;
    }
    unlock_writer(database);
    return ok;
}

/* Most of a large WAL is copied on a reader connection, so that writers continue.
 *
 * Before 3.51.3, SQLite can corrupt the database if a writer resets the WAL while another
 * connection starts a checkpoint. A reset requires a fully checkpointed WAL. That is excluded here,
 * because checkpoint_lock serializes checkpoints and there are commits since the last one. */
bool database_checkpoint(database_t *database)
{
    if (database->has_failed || pthread_mutex_trylock(&database->checkpoint_lock) != 0)
        return false;
    error_info_t ignored;
    sqlite3 *reader = database->wal.new_byte_count >= CHECKPOINT_THRESHOLD_BYTES
                          ? database_acquire_reader(database, &ignored)
                          : nullptr;
    bool has_copy_failed = reader && sqlite3_wal_checkpoint(reader, "main") != SQLITE_OK;
    lock_writer(database);
    if (has_copy_failed)
        detect_failure(database, reader);
    sqlite3_busy_timeout(database->writer, 20); /* short, because other writers are blocked */
    bool ok = checkpoint_on_writer(database, SQLITE_CHECKPOINT_TRUNCATE);
    sqlite3_busy_timeout(database->writer, BUSY_TIMEOUT_MILLISECONDS);
    unlock_writer(database);
    if (reader)
        database_release_reader(database, reader);
    pthread_mutex_unlock(&database->checkpoint_lock);
    return ok;
}

void database_checkpoint_if_due(database_t *database)
{
    if (wal_is_checkpoint_due(&database->wal))
        database_checkpoint(database);
}

sqlite3 *database_acquire_reader(database_t *database, error_info_t *error)
{
    sqlite3 *reader = nullptr;
    pthread_mutex_lock(&database->lock);
    if (database->idle_reader_count > 0)
        reader = database->idle_readers[--database->idle_reader_count];
    pthread_mutex_unlock(&database->lock);
    if (reader)
        return reader;
    /* Open read-write: under unix-excl, a read-only connection would release the process's lock on
     * the file. */
    reader = database_connect(database->path, error);
    if (reader && row_checksums_create_views(reader, error) &&
        sql_run_script(reader, "PRAGMA query_only = ON", error))
        return reader;
    sql_disconnect(reader);
    return nullptr;
}

void database_release_reader(database_t *database, sqlite3 *reader)
{
    pthread_mutex_lock(&database->lock);
    bool is_pooled = database->idle_reader_count < MAX_IDLE_READERS;
    if (is_pooled)
        database->idle_readers[database->idle_reader_count++] = reader;
    pthread_mutex_unlock(&database->lock);
    if (!is_pooled)
        sql_disconnect(reader);
}

bool database_query(database_t *database, const sql_statement_t *sql, sql_row_fn on_row,
                    void *context, error_info_t *error)
{
    sqlite3 *reader = database_acquire_reader(database, error);
    if (!reader)
        return false;
    bool ok = sql_for_each_row(reader, sql, on_row, context, error);
    database_release_reader(database, reader);
    return ok;
}

bool database_query_integer(database_t *database, const sql_statement_t *sql, int64_t *value,
                            error_info_t *error)
{
    sqlite3 *reader = database_acquire_reader(database, error);
    if (!reader)
        return false;
    bool ok = sql_query_integer(reader, sql, value, error);
    database_release_reader(database, reader);
    return ok;
}

bool database_execute(database_t *database, commit_mode_t commit_mode, const sql_statement_t *sql,
                      error_info_t *error)
{
    sqlite3 *writer = database_begin_transaction(database, commit_mode, error);
    return writer && database_end_transaction(database, sql_execute(writer, sql, error), error);
}
