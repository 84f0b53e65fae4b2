#include "client/http/request_target.h"

#include "client/cli/help.h"
#include "common/text/json.h"
#include "common/text/url.h"

#include <string.h>

static void append_value(buffer_t *target, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        buffer_append(target, ",", i > 0);
        append_value(target, json_array_get(value, i));
    }
    if (json_is_array(value))
        return;
    buffer_t text = {};
    buffer_append_json(&text, value);
    target->failed |= text.failed;
    url_append_escaped(target,
                       json_is_string(value) ? json_string_value(value) : buffer_get_text(&text));
    buffer_release(&text);
}

static bool append_path(buffer_t *target, const char *pattern, const json_t *values,
                        error_info_t *error)
{
    for (const char *brace = nullptr; (brace = strchr(pattern, '{'));) {
        size_t length = strcspn(brace + 1, "}");
        const json_t *value = json_object_getn(values, brace + 1, length);
        const char *text = json_string_value(value);
        if (!value)
            return fail_invalid_input(error, "missing argument: %.*s", (int)length, brace + 1);
        /* The server decodes %2F, so a name with a slash or a leading dot could match another
         * route. */
        if (text && (!*text || *text == '.' || strchr(text, '/')))
            return fail_invalid_input(
                error,
                "invalid %.*s \"%.100s\": it must not be empty, start with \".\" or contain \"/\"",
                (int)length, brace + 1, text);
        buffer_append(target, pattern, (size_t)(brace - pattern));
        append_value(target, value);
        pattern = brace + length + 2;
    }
    buffer_append_text(target, pattern);
    return true;
}

static bool is_repeated_parameter(const command_t *command, const char *name)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (*option->key == '?' && strcmp(option->key + 1, name) == 0)
            return option->type == REPEATED;
    return false;
}

static void append_query(buffer_t *target, const invocation_t *invocation)
{
    const char *name = nullptr;
    json_t *value = nullptr;
    json_object_foreach (invocation->query, name, value) {
        const bool is_repeated = is_repeated_parameter(invocation->command, name);
        for (size_t i = 0; i < (is_repeated ? json_array_size(value) : 1); i++) {
            buffer_append_text(target, strchr(buffer_get_text(target), '?') ? "&" : "?");
            url_append_escaped(target, name);
            buffer_append_text(target, "=");
            append_value(target, is_repeated ? json_array_get(value, i) : value);
        }
    }
}

const char *invocation_build_target(invocation_t *invocation, error_info_t *error)
{
    const command_t *command = invocation->command;
    const char *explicit_target = invocation_get_text(invocation, "target");
    if (explicit_target)
        return explicit_target;
    buffer_t target = {};
    bool ok = command->extended_path &&
              append_path(&target, command->extended_path, invocation->path, error);
    if (!ok) {
        buffer_clear(&target);
        ok = append_path(&target, command->path, invocation->path, error) ||
             append_usage_to_error(command, error);
    }
    append_query(&target, invocation);
    const char *text =
        ok && !target.failed ? arena_strdup(&invocation->arena, target.data) : nullptr;
    if (ok && !text)
        error_set_no_memory(error);
    buffer_release(&target);
    return text;
}
