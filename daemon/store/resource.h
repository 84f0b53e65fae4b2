/* A resource is a catalogue, a model or a chain. It has an owner, a name, a list of readers, and
 * blobs: byte strings of any size with text keys.
 *
 * A resource_t is an immutable snapshot, which stays readable while the resource is updated,
 * replaced or deleted. Opening one does not query the database. write_transaction.h creates and
 * updates resources. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"
#include "store/store.h"

#include <jansson.h>

/* The values are stored in the database. */
typedef enum : uint8_t {
    RESOURCE_NONE = 0,
    RESOURCE_CATALOGUE = 1,
    RESOURCE_MODEL = 2,
    RESOURCE_CHAIN = 3,
} resource_kind_t;

typedef struct {
    int64_t id;
    int64_t version;     /* counts the commits of this id */
    int64_t version_tag; /* random and positive, so it identifies a version across restores */
    int64_t checksum;    /* of the blobs; equal for equal contents */
    bool is_damaged;     /* its record or its list of blobs is corrupt, so reads fail */
    resource_kind_t kind;
    int64_t owner_id;
    char name[STORE_NAME_SIZE];
    int64_t job_id; /* the job that created it, or 0 */
    size_t byte_count;
    double created;
    const char *summary; /* a small JSON object, shown in lists */
} resource_t;

typedef ARRAY(const resource_t *) resource_list_t;

/* A resource whose name starts with this is a job's unpublished output. Users cannot give such a
 * name, and it is left out of lists, counts and suggestions. */
constexpr char STAGED_NAME_PREFIX = '~';

/* Fails with an ERROR_CORRUPT that names `resource`. */
[[nodiscard]] bool resource_report_damage(const resource_t *resource, error_info_t *error);

const char *resource_get_kind_name(resource_kind_t kind);

/* `reference` is "owner:name", or "name" for a resource of `user_id`. A resource that the user
 * cannot read fails with the same ERROR_NOT_FOUND as one that does not exist. */
[[nodiscard]] const resource_t *resource_open(store_t *store, int64_t user_id, resource_kind_t kind,
                                              const char *reference, error_info_t *error);
/* Opens the id and version of `description`, even if that is no longer current. It must be an input
 * in the record of an active job, which keeps its blobs. If it is not current, the new
 * snapshot is a copy of `description`, whose checksum must be right. */
[[nodiscard]] const resource_t *resource_open_version(store_t *store, const resource_t *description,
                                                      error_info_t *error);
/* Adds a reference to the snapshot, which needs its own resource_close. */
const resource_t *resource_retain(const resource_t *resource);
void resource_close(const resource_t *resource); /* accepts nullptr */

/* Opens up to `limit` of the resources that the user can read, starting at `offset` in the order of
 * owner and name. Returns the number stored in `page`, and sets `*total_count`. */
size_t store_list_resources(store_t *store, int64_t user_id, resource_kind_t kind, size_t offset,
                            size_t limit, const resource_t **page, size_t *total_count);
/* Opens every staged resource, and appends it to `resources`. */
void store_list_staged(store_t *store, resource_list_t *resources);
size_t store_count_resources(store_t *store, resource_kind_t kind);

[[nodiscard]] bool resource_delete(const resource_t *resource, error_info_t *error);

/* Readers are user ids, or READER_ALL_USERS. */
constexpr int64_t READER_ALL_USERS = 0;
typedef ARRAY(int64_t) resource_reader_list_t;
void resource_get_readers(const resource_t *resource, resource_reader_list_t *reader_ids);

typedef struct {
    bool removes_all;
    resource_reader_list_t removed_ids;
    resource_reader_list_t added_ids;
} resource_reader_change_t;

/* Removes and then adds readers, atomically. */
[[nodiscard]] bool resource_change_readers(const resource_t *resource,
                                           const resource_reader_change_t *change,
                                           error_info_t *error);

/* These fail with ERROR_NOT_FOUND if there is no blob `key`, and with ERROR_CORRUPT if the stored
 * bytes do not match their checksums. */
[[nodiscard]] bool resource_get_blob_size(const resource_t *resource, const char *key, size_t *size,
                                          error_info_t *error);
[[nodiscard]] bool resource_read_range(const resource_t *resource, const char *key, size_t start,
                                       size_t size, void *bytes, error_info_t *error);
/* Appends the entire blob to `contents`. */
[[nodiscard]] bool resource_read_blob(const resource_t *resource, const char *key,
                                      buffer_t *contents, error_info_t *error);
[[nodiscard]] json_t *resource_read_json(const resource_t *resource, const char *key,
                                         error_info_t *error);

/* A snapshot can cache one object that is built from its blobs, such as a parsed model. The object
 * is shared between threads, is valid while the snapshot is open, and is evicted when idle. */
typedef struct {
    void *(*load)(const resource_t *resource, size_t *byte_count, error_info_t *error);
    void (*destroy)(void *object);
} resource_loader_t;

/* Returns the cached object, or nullptr if it is not loaded. Never blocks. */
void *resource_get_cached_object(const resource_t *resource);
void *resource_load_object(const resource_t *resource, const resource_loader_t *loader,
                           error_info_t *error);
size_t store_get_cached_bytes(store_t *store);

/* A proxy represents a resource in the store of another process, and supports only retaining,
 * closing and reading blobs. `fetch` appends `size` bytes of a blob from offset `start`, or all of
 * it if `size` is ENTIRE_BLOB. */
constexpr size_t ENTIRE_BLOB = SIZE_MAX;
typedef bool (*resource_fetch_fn)(void *context, const resource_t *resource, const char *reference,
                                  const char *key, size_t start, size_t size, buffer_t *contents,
                                  error_info_t *error);
[[nodiscard]] const resource_t *resource_create_proxy(const resource_t *original,
                                                      const char *reference,
                                                      resource_fetch_fn fetch, void *context,
                                                      error_info_t *error);
