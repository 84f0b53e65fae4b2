#include "data_dir.h"

#include "common/system/files.h"
#include "common/system/log.h"
#include "store/records/account.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char ADMIN_NAME[] = "admin";
static const char TOKEN_FILE_NAME[] = "admin.token";

/* The file system creates lost+found, and an interrupted first start can leave the lock. */
static bool is_foreign_entry(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, "lost+found") != 0 &&
           strcmp(name, "lock") != 0;
}

/* Rejects a directory that is neither new nor cosmod's, before anything in it is modified. */
static bool check_contents(const data_dir_t *data_dir, error_info_t *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" STORE_FILE_NAME, data_dir->path);
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_size > 0 ||
               fail_with_code(error, ERROR_CORRUPT,
                              "%s is empty, so its data is lost; restore a backup into a new "
                              "directory, or choose a new data_dir to start without data",
                              path);
    DIR *directory =
        access(data_dir->spool_directory, F_OK) == 0 ? nullptr : opendir(data_dir->path);
    const struct dirent *entry = nullptr;
    while (directory && (entry = readdir(directory)) && !is_foreign_entry(entry))
        ;
    bool ok = !entry || fail_invalid_field(error, "data_dir",
                                           "%s is not empty and has no " STORE_FILE_NAME
                                           ": it contains \"%s\"; data_dir must be a new or empty "
                                           "directory, or an existing data directory",
                                           data_dir->path, entry->d_name);
    if (directory)
        closedir(directory);
    return ok;
}

static bool create_private_directory(const char *path, error_info_t *error)
{
    if (!directory_create_parents(path, error))
        return false;
    if (mkdir(path, 0700) == 0)
        return directory_sync_parent(path, error);
    return (errno == EEXIST && chmod(path, 0700) == 0) ||
           fail_with_errno(error, "cannot create the directory %s with mode 0700", path);
}

/* Keeps the directory itself, which could not be created again on a full disk. */
static bool prepare_spool_directory(const char *path, error_info_t *error)
{
    if (mkdir(path, 0700) == 0)
        return true;
    DIR *directory = opendir(path);
    if (!directory)
        return fail_with_errno(error, "cannot create the directory %s", path);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char entry_path[PATH_MAX + sizeof entry->d_name];
        snprintf(entry_path, sizeof entry_path, "%s/%s", path, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            directory_remove_recursively(entry_path);
    }
    closedir(directory);
    return true;
}

/* Uses an fcntl lock, which child processes do not inherit and which works on network file
 * systems. */
static bool acquire_lock(data_dir_t *data_dir, error_info_t *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lock", data_dir->path);
    data_dir->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (data_dir->lock_fd < 0)
        return fail_with_errno(error, "cannot open %s", path);
    struct flock lock = {.l_type = F_WRLCK};
    /* Retry for 1 s, because a daemon that was just killed may not have released the lock yet. */
    for (int attempt = 0; attempt < 50; attempt++, usleep(20000))
        if (fcntl(data_dir->lock_fd, F_SETLK, &lock) == 0)
            return true;
    if (fcntl(data_dir->lock_fd, F_GETLK, &lock) != 0)
        return fail_with_errno(error, "cannot lock %s", path);
    data_dir->lock_owner_pid = lock.l_pid;
    return fail_with_code(error, ERROR_CONFLICT, "%s is in use by another cosmod (process %d)",
                          data_dir->path, (int)lock.l_pid);
}

bool data_dir_open(data_dir_t *data_dir, const char *path, error_info_t *error)
{
    *data_dir = (data_dir_t){.lock_fd = -1};
    if (strlen(path) >= sizeof data_dir->path)
        return fail_invalid_field(error, "data_dir", "data_dir is %zu bytes long; the limit is %zu",
                                  strlen(path), sizeof data_dir->path - 1);
    memcpy(data_dir->path, path, strlen(path));
    snprintf(data_dir->spool_directory, sizeof data_dir->spool_directory, "%s/cosmod-spool", path);
    snprintf(data_dir->token_file, sizeof data_dir->token_file, "%s/%s", path, TOKEN_FILE_NAME);
    snprintf(data_dir->url_file, sizeof data_dir->url_file, "%s/url", path);
    if (!check_contents(data_dir, error) || !create_private_directory(data_dir->path, error) ||
        !acquire_lock(data_dir, error))
        return false;
    unlink(data_dir->url_file);
    return prepare_spool_directory(data_dir->spool_directory, error);
}

bool data_dir_check_database(const data_dir_t *data_dir, error_info_t *error)
{
    return store_exists(data_dir->path) || access(data_dir->token_file, F_OK) != 0 ||
           fail_with_code(error, ERROR_CORRUPT,
                          "%s has %s but no " STORE_FILE_NAME ", so its data is lost; restore a "
                          "backup, or choose a new data_dir to start without data",
                          data_dir->path, TOKEN_FILE_NAME);
}

void data_dir_close(data_dir_t *data_dir)
{
    if (data_dir->lock_fd >= 0)
        close(data_dir->lock_fd);
    data_dir->lock_fd = -1;
}

static bool revoke_previous_file_tokens(store_t *store, const store_token_t *new_token,
                                        error_info_t *error)
{
    store_token_list_t token_list = {};
    store_list_tokens(store, new_token->owner_id, &token_list);
    const store_token_t *tokens = token_list.items;
    bool ok = !token_list.failed || fail_no_memory(error);
    for (size_t i = 0; ok && i < token_list.count; i++)
        if (tokens[i].id != new_token->id && strcmp(tokens[i].label, TOKEN_FILE_NAME) == 0)
            ok = store_revoke_token(store, tokens[i].id, error);
    ARRAY_RELEASE(&token_list);
    return ok;
}

bool data_dir_renew_admin_token(const data_dir_t *data_dir, store_t *store, error_info_t *error)
{
    store_user_t admin = {
        .uid = NO_UID, .storage_quota = DEFAULT_QUOTA, .job_quota = DEFAULT_QUOTA};
    memcpy(admin.name, ADMIN_NAME, sizeof ADMIN_NAME);
    store_find_user_by_name(store, ADMIN_NAME, &admin);
    admin.admin = true;
    admin.disabled = false;
    if (!store_save_user(store, &admin, error))
        return false;

    store_token_t token = {.owner_id = admin.id};
    memcpy(token.label, TOKEN_FILE_NAME, sizeof TOKEN_FILE_NAME);
    char token_text[TOKEN_TEXT_SIZE];
    char line[TOKEN_TEXT_SIZE + 1];
    if (!store_create_token(store, &token, token_text, error))
        return false;
    snprintf(line, sizeof line, "%s\n", token_text);
    return revoke_previous_file_tokens(store, &token, error) &&
           file_replace_atomically(data_dir->token_file, line, strlen(line), error);
}

bool data_dir_ensure_admin(const data_dir_t *data_dir, store_t *store, error_info_t *error)
{
    if (!store_has_users(store))
        return data_dir_renew_admin_token(data_dir, store, error);
    if (access(data_dir->token_file, F_OK) == 0)
        return true;
    store_user_t admin;
    if (store_find_user_by_name(store, ADMIN_NAME, &admin) && admin.admin && !admin.disabled)
        return data_dir_renew_admin_token(data_dir, store, error);
    log_event_detail(LOG_LEVEL_WARNING, "admin_token_missing",
                     "admin.token is not written, because the user admin is deleted, disabled or "
                     "demoted; --new-admin-token restores that user");
    return true;
}
