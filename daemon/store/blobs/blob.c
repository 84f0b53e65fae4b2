/* Reads the blobs of a snapshot. The functions are declared in resource.h. */
#include "store/resource.h"

#include "store/store_state.h"

#include <string.h>

static bool is_proxy(const resource_t *resource)
{
    return ((const store_snapshot_t *)resource)->fetch != nullptr;
}

static bool fetch_from_proxy(const resource_t *resource, const char *key, size_t start, size_t size,
                             buffer_t *contents, error_info_t *error)
{
    const store_snapshot_t *proxy = (const store_snapshot_t *)resource;
    return proxy->fetch(proxy->fetch_context, resource, proxy->reference, key, start, size,
                        contents, error);
}

static bool fetch_range(const resource_t *resource, const char *key, size_t start, size_t size,
                        void *bytes, error_info_t *error)
{
    buffer_t contents = {};
    bool ok = fetch_from_proxy(resource, key, start, size, &contents, error) &&
              (contents.size == size ||
               fail_with_code(error, ERROR_REMOTE,
                              "blob \"%s\" is truncated: expected %zu bytes, received %zu", key,
                              size, contents.size));
    if (ok)
        memcpy(bytes, buffer_get_text(&contents), size);
    buffer_release(&contents);
    return ok;
}

static const manifest_entry_t *find_blob(const resource_t *resource, const char *key,
                                         error_info_t *error)
{
    if (resource->is_damaged) {
        (void)resource_report_damage(resource, error);
        return nullptr;
    }
    const manifest_entry_t *entry =
        manifest_find_entry(&((const store_snapshot_t *)resource)->manifest, key);
    if (!entry)
        error_set(error, ERROR_NOT_FOUND, "the %s \"%s\" has no blob \"%s\"",
                  resource_get_kind_name(resource->kind), resource->name, key);
    return entry;
}

bool resource_get_blob_size(const resource_t *resource, const char *key, size_t *size,
                            error_info_t *error)
{
    if (!is_proxy(resource)) {
        const manifest_entry_t *entry = find_blob(resource, key, error);
        *size = entry ? entry->size : 0;
        return entry != nullptr;
    }
    buffer_t fetched = {};
    bool ok = fetch_from_proxy(resource, key, 0, ENTIRE_BLOB, &fetched, error);
    *size = fetched.size;
    buffer_release(&fetched);
    return ok;
}

static bool read_range(const resource_t *resource, const manifest_entry_t *entry, size_t start,
                       size_t size, void *bytes, error_info_t *error)
{
    database_t *database = ((const store_snapshot_t *)resource)->store->database;
    sqlite3 *reader = database_acquire_reader(database, error);
    if (!reader)
        return false;
    bool ok = manifest_read_range(reader, entry, start, size, bytes, error);
    database_release_reader(database, reader);
    if (!ok && error->code == ERROR_CORRUPT) {
        error_info_t cause = *error;
        (void)resource_report_damage(resource, error);
        error_append_message(error, " (%s)", cause.message);
    }
    return ok;
}

bool resource_read_range(const resource_t *resource, const char *key, size_t start, size_t size,
                         void *bytes, error_info_t *error)
{
    if (is_proxy(resource))
        return fetch_range(resource, key, start, size, bytes, error);
    const manifest_entry_t *entry = find_blob(resource, key, error);
    return entry && read_range(resource, entry, start, size, bytes, error);
}

bool resource_read_blob(const resource_t *resource, const char *key, buffer_t *contents,
                        error_info_t *error)
{
    if (is_proxy(resource))
        return fetch_from_proxy(resource, key, 0, ENTIRE_BLOB, contents, error);
    const manifest_entry_t *entry = find_blob(resource, key, error);
    if (!entry)
        return false;
    char *bytes = buffer_reserve(contents, entry->size);
    if (!bytes)
        return fail_no_memory(error);
    bool ok = read_range(resource, entry, 0, entry->size, bytes, error);
    buffer_commit(contents, ok ? entry->size : 0);
    return ok;
}

json_t *resource_read_json(const resource_t *resource, const char *key, error_info_t *error)
{
    buffer_t text = {};
    json_t *value = nullptr;
    json_error_t json_error;
    if (resource_read_blob(resource, key, &text, error) &&
        !(value = json_loadb(text.data, text.size, 0, &json_error)))
        error_set(error, ERROR_INTERNAL,
                  "the %s \"%s\" is corrupt: blob \"%s\" is not valid JSON: %s",
                  resource_get_kind_name(resource->kind), resource->name, key, json_error.text);
    buffer_release(&text);
    return value;
}
