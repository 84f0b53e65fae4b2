/* Users and tokens. Lookups use an in-memory cache, and do not query the database. */
#pragma once

#include "common/array.h"
#include "store/store.h"

constexpr int TOKEN_TEXT_SIZE = 56;
constexpr int TOKEN_HASH_SIZE = 32;
constexpr int MAX_TOKENS_PER_USER = 200;
constexpr int64_t NO_UID = -1;
constexpr int64_t DEFAULT_QUOTA = -1;

typedef struct {
    int64_t id;
    char name[STORE_NAME_SIZE];
    bool admin;
    bool disabled;
    int64_t uid;           /* authenticates this user on the Unix socket, or NO_UID */
    int64_t storage_quota; /* bytes; 0 for no limit, or DEFAULT_QUOTA */
    int64_t job_quota;     /* unfinished jobs, or DEFAULT_QUOTA */
    double created;
} store_user_t;

typedef struct {
    int64_t id;
    int64_t owner_id;
    unsigned char hash[TOKEN_HASH_SIZE];
    char label[STORE_NAME_SIZE];
    bool read_only;
    int64_t job_id; /* the job of a task token, or 0 */
    double created;
} store_token_t;

typedef ARRAY(store_user_t) store_user_list_t;
typedef ARRAY(store_token_t) store_token_list_t;

/* These copy the matching user to `user`, and return false if there is none. */
bool store_find_user(store_t *store, int64_t id, store_user_t *user);
bool store_find_user_by_name(store_t *store, const char *name, store_user_t *user);
bool store_find_user_by_uid(store_t *store, int64_t uid, store_user_t *user);

bool store_has_users(store_t *store);

/* Appends every user to `users`. */
void store_list_users(store_t *store, store_user_list_t *users);

/* Inserts the user and sets user->id if that is 0, and otherwise updates it. Fails if no enabled
 * administrator would remain. */
[[nodiscard]] bool store_save_user(store_t *store, store_user_t *user, error_info_t *error);

/* Fails if the user owns a resource or an unfinished job. */
[[nodiscard]] bool store_delete_user(store_t *store, const store_user_t *user, error_info_t *error);

/* Gets the user's stored bytes and storage quota. A quota of 0 is unlimited. */
[[nodiscard]] bool store_get_storage_usage(store_t *store, int64_t id, size_t *used_bytes,
                                           size_t *quota, error_info_t *error);

/* Creates a token from the owner, label, read_only and job_id in `token`, and fills its other
 * members and `text`. Only the hash of `text` is stored. */
[[nodiscard]] bool store_create_token(store_t *store, store_token_t *token,
                                      char text[TOKEN_TEXT_SIZE], error_info_t *error);

bool store_find_token_by_id(store_t *store, int64_t id, store_token_t *token);
bool store_find_token(store_t *store, const char *text, store_token_t *token);

/* Appends the tokens of `owner_id`, except task tokens, to `tokens`. */
void store_list_tokens(store_t *store, int64_t owner_id, store_token_list_t *tokens);

[[nodiscard]] bool store_revoke_token(store_t *store, int64_t id, error_info_t *error);
/* Revokes the job's tokens that have `label`, or all of them if `label` is nullptr. */
[[nodiscard]] bool store_revoke_job_tokens(store_t *store, int64_t job_id, const char *label,
                                           error_info_t *error);
