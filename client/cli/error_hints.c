#include "client/cli/error_hints.h"

#include "client/cli/help.h"
#include "client/cli/values.h"
#include "client/output/terminal.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Copies the dotted `field` without array indices: "tracers[1].mask" and "tracers.1.mask" both give
 * "tracers.mask". `path` needs the capacity of `field`. */
static void strip_array_indices(const char *field, char *path)
{
    while (*field) {
        size_t digit_count = strchr("[.", *field) ? strspn(field + 1, "0123456789") : 0;
        const char *end = field + 1 + digit_count;
        if (digit_count > 0 && strchr("].", *end))
            field = end + (*end == ']');
        else
            *path++ = *field++;
    }
    *path = '\0';
}

/* Returns true if `option` sets `field`, an object that contains it, or one of its members. */
static bool sets_field(const cli_option_t *option, const char *field)
{
    const char *key = option->key + (*option->key == '?');
    size_t length = MIN(strlen(key), strlen(field));
    return length > 0 && strncmp(field, key, length) == 0 && strchr(".", field[length]) &&
           strchr(".", key[length]);
}

static void print_option_hints(const command_t *command, const char *field)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++) {
        if (!option->name || !sets_field(option, field))
            continue;
        buffer_t syntax = {};
        append_option_syntax(&syntax, option);
        terminal_print_note("  %s  %s", buffer_get_text(&syntax), option->help);
        buffer_release(&syntax);
    }
}

/* Returns the string that the user gave for `option`, or nullptr. */
static const char *get_option_text(const invocation_t *invocation, const cli_option_t *option)
{
    const char *key = option->key;
    return json_string_value(*key == '/'   ? json_object_get(invocation->path, key + 1)
                             : *key == '?' ? json_object_get(invocation->query, key + 1)
                                           : value_get_path(invocation->body, key));
}

/* Suggests an upload for a CATALOGUE argument that is the path of a local file. A nonempty `field`
 * restricts the search to the argument that sets it. */
static void print_upload_hint(const invocation_t *invocation, const char *field)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(invocation->command, i)); i++) {
        if (!option->placeholder || strcmp(option->placeholder, "CATALOGUE") != 0 ||
            (*field && !sets_field(option, field)))
            continue;
        const char *name = get_option_text(invocation, option);
        struct stat file_status;
        if (name && stat(name, &file_status) == 0 && S_ISREG(file_status.st_mode))
            terminal_print_note("  to upload that file as a catalogue:  cosmoctl upload NAME %s",
                                name);
    }
}

void print_error_hints(const invocation_t *invocation, const error_info_t *error)
{
    char field[sizeof error->field];
    strip_array_indices(error->field, field);
    if (error->code == ERROR_NOT_FOUND)
        print_upload_hint(invocation, field);
    else if (error->code == ERROR_UNAUTHENTICATED && invocation->connection.token)
        terminal_print_note("  to save another token:  cosmoctl login %s",
                            invocation->connection.url);
    else
        print_option_hints(invocation->command, field);
}
