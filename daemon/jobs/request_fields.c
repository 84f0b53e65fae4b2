#include "jobs/request_fields.h"

#include "common/buffer.h"

#include <string.h>

static bool equals_string(const json_t *node, const char *value)
{
    return json_is_string(node) && strcmp(json_string_value(node), value) == 0;
}

/* Depth-first search. Restores the length of `path` if there is no match. */
static bool find_string(const json_t *node, const char *value, buffer_t *path)
{
    for (size_t i = 0; i < json_array_size(node); i++)
        if (find_string(json_array_get(node, i), value, path))
            return true;
    const char *key = nullptr;
    json_t *member = nullptr;
    const size_t parent_length = path->size;
    json_object_foreach ((json_t *)node, key, member) {
        buffer_printf(path, "%s%s", parent_length > 0 ? "." : "", key);
        if (find_string(member, value, path))
            return true;
        path->size = parent_length;
    }
    return equals_string(node, value);
}

void job_set_error_field(const json_t *request, const char *value, const char *preferred_key,
                         error_info_t *error)
{
    if (preferred_key && equals_string(json_object_get(request, preferred_key), value)) {
        error_set_field(error, preferred_key);
        return;
    }
    buffer_t path = {};
    if (find_string(request, value, &path) && !path.failed)
        error_set_field(error, buffer_get_text(&path));
    buffer_release(&path);
}
