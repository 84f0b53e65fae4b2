#include "checkpoint/storage.h"

#include "common/text/json.h"

bool checkpoint_read_json(const checkpoint_storage_t *storage, const char *key, json_t **value,
                          error_info_t *error)
{
    buffer_t text = {};
    bool is_read = storage->read_blob(storage->context, key, &text, error);
    *value = is_read ? json_loads(buffer_get_text(&text), 0, nullptr) : nullptr;
    buffer_release(&text);
    if (!is_read)
        return error->code == ERROR_NOT_FOUND;
    return *value ||
           fail_with_code(error, ERROR_INTERNAL, "checkpoint blob \"%s\" is not valid JSON", key);
}

bool checkpoint_write_json(const checkpoint_storage_t *storage, const char *key,
                           const json_t *value, error_info_t *error)
{
    buffer_t text = {};
    if (value)
        buffer_append_json(&text, value);
    checkpoint_blob_t blob = {key, text.data, text.size};
    bool ok = value && !text.failed
                  ? storage->write_blobs(storage->context, &blob, 1, nullptr, error)
                  : fail_no_memory(error);
    buffer_release(&text);
    return ok;
}
