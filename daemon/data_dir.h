/* The data directory: its lock, and its files other than the database. */
#pragma once

#include "store/store.h"

#include <limits.h>
#include <sys/types.h>

typedef struct {
    char path[PATH_MAX / 2];
    char spool_directory[PATH_MAX]; /* temporary files; emptied at each start */
    char token_file[PATH_MAX];      /* the token of the user `admin` */
    char url_file[PATH_MAX];        /* the URL of the running daemon */
    int lock_fd;
    pid_t lock_owner_pid; /* set if data_dir_open fails because the lock is held */
} data_dir_t;

/* Creates the directory if it is missing, sets its mode to 0700, and locks it against other
 * daemons. Fails, and modifies nothing, if it holds other files and no database, or an empty
 * database. */
[[nodiscard]] bool data_dir_open(data_dir_t *data_dir, const char *path, error_info_t *error);
void data_dir_close(data_dir_t *data_dir);

/* Fails if the directory has been served but its database is gone, so that a new, empty server does
 * not take its place. */
[[nodiscard]] bool data_dir_check_database(const data_dir_t *data_dir, error_info_t *error);

/* Calls data_dir_renew_admin_token if the database has no users, or if `token_file` is missing and
 * `admin` is an enabled administrator. */
[[nodiscard]] bool data_dir_ensure_admin(const data_dir_t *data_dir, store_t *store,
                                         error_info_t *error);

/* Creates or re-enables the user `admin`, writes a new token to `token_file`, and revokes the
 * previous one. */
[[nodiscard]] bool data_dir_renew_admin_token(const data_dir_t *data_dir, store_t *store,
                                              error_info_t *error);
