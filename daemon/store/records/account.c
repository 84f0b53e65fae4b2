/* Accounts change rarely, so each change is committed and then reloads the whole cache. */
#include "store/records/account.h"

#include "common/system/clock.h"
#include "store/database/row_checksums.h"
#include "store/store_state.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

static bool read_user_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    store_user_t user = {.id = sqlite3_column_int64(row, 0),
                         .admin = sqlite3_column_int(row, 2),
                         .disabled = sqlite3_column_int(row, 3),
                         .uid = sqlite3_column_int64(row, 4),
                         .storage_quota = sqlite3_column_int64(row, 5),
                         .job_quota = sqlite3_column_int64(row, 6),
                         .created = sqlite3_column_double(row, 7)};
    snprintf(user.name, sizeof user.name, "%s", sql_get_text(row, 1));
    store_user_list_t *users = context;
    return ARRAY_PUSH(users, user) || fail_no_memory(error);
}

static bool read_token_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    store_token_t token = {.id = sqlite3_column_int64(row, 0),
                           .owner_id = sqlite3_column_int64(row, 1),
                           .read_only = sqlite3_column_int(row, 4),
                           .job_id = sqlite3_column_int64(row, 5),
                           .created = sqlite3_column_double(row, 6)};
    if (sqlite3_column_bytes(row, 2) != TOKEN_HASH_SIZE)
        return fail_with_code(error, ERROR_CORRUPT,
                              "token %lld is corrupt: its hash has %d bytes, expected %d",
                              (long long)token.id, sqlite3_column_bytes(row, 2), TOKEN_HASH_SIZE);
    memcpy(token.hash, sqlite3_column_blob(row, 2), TOKEN_HASH_SIZE);
    snprintf(token.label, sizeof token.label, "%s", sql_get_text(row, 3));
    store_token_list_t *tokens = context;
    return ARRAY_PUSH(tokens, token) || fail_no_memory(error);
}

/* Ends the transaction of begin_change and, if it commits, reloads the cache. */
static bool end_change(store_t *store, sqlite3 *writer, bool ok, error_info_t *error)
{
    store_user_list_t users = {};
    store_token_list_t tokens = {};
    ok = ok && row_checksums_verify(writer, "users", error) &&
         row_checksums_verify(writer, "tokens", error) &&
         sql_for_each_row(
             writer,
             SQL("SELECT id, name, admin, disabled, uid, storage_quota, job_quota, created "
                 "FROM users ORDER BY id"),
             read_user_row, &users, error) &&
         sql_for_each_row(writer,
                          SQL("SELECT id, owner, hash, label, read_only, job, created FROM tokens "
                              "ORDER BY id"),
                          read_token_row, &tokens, error);
    ok = database_end_transaction(store->database, ok, error);
    if (ok) {
        pthread_rwlock_wrlock(&store->account_lock);
        ARRAY_RELEASE(&store->users);
        ARRAY_RELEASE(&store->tokens);
        store->users = users;
        store->tokens = tokens;
        pthread_rwlock_unlock(&store->account_lock);
    } else {
        ARRAY_RELEASE(&users);
        ARRAY_RELEASE(&tokens);
    }
    pthread_mutex_unlock(&store->change_lock);
    return ok;
}

static sqlite3 *begin_change(store_t *store, error_info_t *error)
{
    pthread_mutex_lock(&store->change_lock);
    sqlite3 *writer = database_begin_transaction(store->database, COMMIT_DURABLE, error);
    if (!writer)
        pthread_mutex_unlock(&store->change_lock);
    return writer;
}

static bool execute_change(store_t *store, const sql_statement_t *sql, error_info_t *error)
{
    sqlite3 *writer = begin_change(store, error);
    return writer && end_change(store, writer, sql_execute(writer, sql, error), error);
}

bool store_load_accounts(store_t *store, error_info_t *error)
{
    if (sodium_init() < 0)
        return fail_with_code(error, ERROR_INTERNAL, "cannot initialize libsodium");
    sqlite3 *writer = begin_change(store, error);
    return writer && end_change(store, writer, true, error);
}

/* Finds the user that matches `id`, `name` or `uid`. Pass 0, nullptr and NO_UID for the unused
 * keys. */
static bool find_user(store_t *store, int64_t id, const char *name, int64_t uid, store_user_t *user)
{
    bool found = false;
    pthread_rwlock_rdlock(&store->account_lock);
    const store_user_t *users = store->users.items;
    for (size_t i = 0; !found && i < store->users.count; i++) {
        found = users[i].id == id || (name && strcmp(users[i].name, name) == 0) ||
                (uid != NO_UID && users[i].uid == uid);
        if (found)
            *user = users[i];
    }
    pthread_rwlock_unlock(&store->account_lock);
    return found;
}

bool store_find_user(store_t *store, int64_t id, store_user_t *user)
{
    return find_user(store, id, nullptr, NO_UID, user);
}

bool store_find_user_by_name(store_t *store, const char *name, store_user_t *user)
{
    return find_user(store, 0, name, NO_UID, user);
}

bool store_find_user_by_uid(store_t *store, int64_t uid, store_user_t *user)
{
    return find_user(store, 0, nullptr, uid, user);
}

bool store_has_users(store_t *store)
{
    pthread_rwlock_rdlock(&store->account_lock);
    bool has_users = store->users.count > 0;
    pthread_rwlock_unlock(&store->account_lock);
    return has_users;
}

void store_list_users(store_t *store, store_user_list_t *users)
{
    pthread_rwlock_rdlock(&store->account_lock);
    for (size_t i = 0; i < store->users.count; i++)
        ARRAY_PUSH(users, store->users.items[i]);
    pthread_rwlock_unlock(&store->account_lock);
}

static bool check_user_unique(store_t *store, const store_user_t *user, error_info_t *error)
{
    store_user_t other;
    if (store_find_user_by_name(store, user->name, &other) && other.id != user->id) {
        error_set(error, ERROR_CONFLICT, "the user \"%s\" already exists", user->name);
        error_set_field(error, "name");
        return false;
    }
    if (store_find_user_by_uid(store, user->uid, &other) && other.id != user->id) {
        error_set(error, ERROR_CONFLICT, "uid %lld is already assigned to the user \"%s\"",
                  (long long)user->uid, other.name);
        error_set_field(error, "uid");
        return false;
    }
    return true;
}

static bool check_admin_remains(sqlite3 *writer, error_info_t *error)
{
    int64_t admin_count = 0;
    return sql_query_integer(writer, SQL("SELECT count(*) FROM users WHERE admin AND NOT disabled"),
                             &admin_count, error) &&
           (admin_count > 0 ||
            fail_with_code(error, ERROR_CONFLICT,
                           "cannot delete, disable or demote the last enabled administrator"));
}

bool store_save_user(store_t *store, store_user_t *user, error_info_t *error)
{
    sqlite3 *writer =
        store_check_name(user->name, "user", error) ? begin_change(store, error) : nullptr;
    if (!writer)
        return false;
    if (user->id == 0)
        user->created = get_unix_time();
    const sql_statement_t *upsert =
        SQL("INSERT INTO users VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
            "ON CONFLICT (id) DO UPDATE SET (admin, disabled, uid, storage_quota, job_quota) = "
            "(?3, ?4, ?5, ?6, ?7) RETURNING id",
            SQL_INTEGER(user->id), SQL_TEXT(user->name), SQL_INTEGER(user->admin),
            SQL_INTEGER(user->disabled), SQL_INTEGER(user->uid), SQL_INTEGER(user->storage_quota),
            SQL_INTEGER(user->job_quota), SQL_REAL(user->created));
    bool ok = check_user_unique(store, user, error) &&
              sql_query_integer(writer, upsert, &user->id, error) &&
              check_admin_remains(writer, error);
    return end_change(store, writer, ok, error);
}

bool store_delete_user(store_t *store, const store_user_t *user, error_info_t *error)
{
    sqlite3 *writer = begin_change(store, error);
    if (!writer)
        return false;
    int64_t owned_count = 0;
    bool ok = sql_query_integer(writer,
                                SQL("SELECT (SELECT count(*) FROM resources WHERE owner = ?1) + "
                                    "(SELECT count(*) FROM jobs WHERE owner = ?1 "
                                    "AND phase IN ('QUEUED', 'EXECUTING'))",
                                    SQL_INTEGER(user->id)),
                                &owned_count, error);
    if (ok && owned_count > 0)
        ok = fail_with_code(error, ERROR_CONFLICT,
                            "the user \"%s\" owns %lld catalogues, models, chains or unfinished "
                            "jobs; delete them first, or set \"disabled\"",
                            user->name, (long long)owned_count);
    ok = ok &&
         sql_execute(writer, SQL("DELETE FROM users WHERE id = ?", SQL_INTEGER(user->id)), error) &&
         check_admin_remains(writer, error);
    return end_change(store, writer, ok, error);
}

bool store_get_storage_usage(store_t *store, int64_t id, size_t *used_bytes, size_t *quota,
                             error_info_t *error)
{
    store_user_t user;
    if (!store_find_user(store, id, &user))
        return fail_with_code(error, ERROR_NOT_FOUND, "user %lld has been deleted", (long long)id);
    *used_bytes = store_count_owner_bytes(store, id);
    *quota = user.storage_quota == DEFAULT_QUOTA ? store->options.storage_quota
                                                 : (size_t)user.storage_quota;
    return true;
}

static void generate_token(char text[TOKEN_TEXT_SIZE])
{
    static const char PREFIX[] = "cosmod_"; /* lets secret scanners detect a leaked token */
    const size_t prefix_length = sizeof PREFIX - 1;
    unsigned char secret[24];
    randombytes_buf(secret, sizeof secret);
    memcpy(text, PREFIX, sizeof PREFIX);
    sodium_bin2hex(text + prefix_length, TOKEN_TEXT_SIZE - prefix_length, secret, sizeof secret);
}

/* A token has 192 random bits, so a fast unsalted hash is sufficient. */
static void hash_token(const char *text, unsigned char hash[TOKEN_HASH_SIZE])
{
    crypto_generichash(hash, TOKEN_HASH_SIZE, (const unsigned char *)text, strlen(text), nullptr,
                       0);
}

bool store_create_token(store_t *store, store_token_t *token, char text[TOKEN_TEXT_SIZE],
                        error_info_t *error)
{
    sqlite3 *writer = begin_change(store, error);
    if (!writer)
        return false;
    generate_token(text);
    hash_token(text, token->hash);
    token->created = get_unix_time();
    int64_t token_count = 0;
    bool ok =
        sql_query_integer(writer,
                          SQL("INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
                              SQL_INTEGER(token->owner_id), SQL_BLOB(token->hash, TOKEN_HASH_SIZE),
                              SQL_TEXT(token->label), SQL_INTEGER(token->read_only),
                              SQL_INTEGER(token->job_id), SQL_REAL(token->created)),
                          &token->id, error) &&
        sql_query_integer(writer,
                          SQL("SELECT count(*) FROM tokens WHERE owner = ? AND job = 0",
                              SQL_INTEGER(token->owner_id)),
                          &token_count, error);
    if (ok && token_count > MAX_TOKENS_PER_USER)
        ok = fail_with_code(
            error, ERROR_QUOTA_EXCEEDED,
            "the limit of %d tokens for each user has been reached; revoke one first",
            MAX_TOKENS_PER_USER);
    return end_change(store, writer, ok, error);
}

/* Finds the token with `hash`, or with `id` if `hash` is nullptr. */
static bool find_token(store_t *store, const unsigned char *hash, int64_t id, store_token_t *token)
{
    bool found = false;
    pthread_rwlock_rdlock(&store->account_lock);
    const store_token_t *tokens = store->tokens.items;
    for (size_t i = 0; !found && i < store->tokens.count; i++) {
        /* The timing of memcmp can leak only bytes of the hash, from which the token cannot be
         * derived. */
        found = hash ? memcmp(tokens[i].hash, hash, TOKEN_HASH_SIZE) == 0 : tokens[i].id == id;
        if (found)
            *token = tokens[i];
    }
    pthread_rwlock_unlock(&store->account_lock);
    return found;
}

bool store_find_token(store_t *store, const char *text, store_token_t *token)
{
    unsigned char hash[TOKEN_HASH_SIZE];
    hash_token(text, hash);
    return find_token(store, hash, 0, token);
}

bool store_find_token_by_id(store_t *store, int64_t id, store_token_t *token)
{
    return find_token(store, nullptr, id, token);
}

void store_list_tokens(store_t *store, int64_t owner_id, store_token_list_t *tokens)
{
    pthread_rwlock_rdlock(&store->account_lock);
    const store_token_t *cached_tokens = store->tokens.items;
    for (size_t i = 0; i < store->tokens.count; i++)
        if (cached_tokens[i].owner_id == owner_id && cached_tokens[i].job_id == 0)
            ARRAY_PUSH(tokens, cached_tokens[i]);
    pthread_rwlock_unlock(&store->account_lock);
}

bool store_revoke_token(store_t *store, int64_t id, error_info_t *error)
{
    return execute_change(store, SQL("DELETE FROM tokens WHERE id = ?", SQL_INTEGER(id)), error);
}

bool store_revoke_job_tokens(store_t *store, int64_t job_id, const char *label, error_info_t *error)
{
    return execute_change(store,
                          SQL("DELETE FROM tokens WHERE job = ? AND ifnull(?, label) = label",
                              SQL_INTEGER(job_id), SQL_TEXT(label)),
                          error);
}
