#include "client/cli/completion.h"

#include "client/actions/profile.h"
#include "client/output/terminal.h"
#include "common/macros.h"

#include <string.h>

static const struct {
    const char *placeholder;
    const char *kind;
} RESOURCE_PLACEHOLDERS[] = {
    {"CATALOGUE", "catalogue"}, {"MODEL", "model"}, {"CHAIN", "chain"}, {"USER", "user"}};

static void print_candidate(const char *partial_word, const char *prefix, const char *word)
{
    char candidate[256];
    snprintf(candidate, sizeof candidate, "%s%s", prefix, word);
    if (strncmp(candidate, partial_word, strlen(partial_word)) == 0)
        terminal_print(stdout, "%s\n", candidate);
}

static void complete_resource_names(invocation_t *invocation, const char *kind,
                                    const char *partial_word)
{
    error_info_t ignored; /* on an error there are no candidates */
    const char *target = arena_printf(&invocation->arena, "/v1/%ss", kind);
    json_t *list =
        target && profile_apply(invocation, &ignored)
            ? connection_request_json(&invocation->connection, "GET", target, nullptr, &ignored)
            : nullptr;
    size_t i = 0;
    json_t *item = nullptr;
    json_array_foreach (json_object_get(list, "results"), i, item) {
        const json_t *name = json_object_get(item, "name");
        if (json_is_string(name))
            print_candidate(partial_word, "", json_string_value(name));
    }
    json_decref(list);
}

static void complete_commands(const char *partial_word)
{
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++)
        for (const command_t *command = group->commands; command->name; command++)
            print_candidate(partial_word, "", command->name);
}

static void complete_values(invocation_t *invocation, const cli_option_t *option,
                            const char *previous_word, const char *partial_word)
{
    const char *placeholder = option->placeholder + (*option->placeholder == '[');
    for (size_t i = 0; i < ARRAY_SIZE(RESOURCE_PLACEHOLDERS); i++)
        if (strncmp(placeholder, RESOURCE_PLACEHOLDERS[i].placeholder,
                    strlen(RESOURCE_PLACEHOLDERS[i].placeholder)) == 0 ||
            (strcmp(option->key, "/name") == 0 &&
             strcmp(previous_word, RESOURCE_PLACEHOLDERS[i].kind) == 0))
            complete_resource_names(invocation, RESOURCE_PLACEHOLDERS[i].kind, partial_word);
    if (strcmp(option->key, "@command") == 0)
        complete_commands(partial_word);
    const char *choices[MAX_CHOICES];
    size_t count = option_split_choices(option, &invocation->arena, choices);
    for (size_t i = 0; i < count; i++)
        print_candidate(partial_word, "", choices[i]);
}

static void complete_options(const command_t *command, const char *partial_word)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (option->name)
            print_candidate(partial_word, "--", option->name);
    for (option = COMMON_OPTIONS; option->key; option++)
        print_candidate(partial_word, "--", option->name);
}

/* Returns the positional argument at `index`, or the last one if `index` is out of range. */
static const cli_option_t *find_positional(const command_t *command, size_t index)
{
    const cli_option_t *found = nullptr;
    const cli_option_t *option = nullptr;
    for (size_t i = 0, positional_count = 0;
         positional_count <= index && (option = command_get_option(command, i)); i++) {
        found = option->name ? found : option;
        positional_count += !option->name;
    }
    return found;
}

bool run_complete(invocation_t *invocation, error_info_t *error)
{
    const char *line = invocation_get_text(invocation, "line");
    char *rest = arena_strdup(&invocation->arena, line);
    if (!rest)
        return fail_no_memory(error);
    const command_t *command = nullptr;
    const cli_option_t *pending_option = nullptr; /* the option that expects the next word */
    size_t positional_count = 0;
    const char *previous_word = "";
    const char *word = strsep(&rest, " ");
    for (; rest; previous_word = word, word = strsep(&rest, " ")) {
        bool is_value = pending_option;
        pending_option = !is_value && *word == '-'
                             ? command_find_option(command, word + strspn(word, "-"), error)
                             : nullptr;
        pending_option = pending_option && pending_option->type != FLAG ? pending_option : nullptr;
        if (is_value || *word == '-' || !*word)
            continue;
        positional_count += command != nullptr;
        command = command ? command : command_find(word, error);
    }
    if (!pending_option && *word == '-')
        complete_options(command, word);
    else if (!pending_option && !command)
        complete_commands(word);
    else if (pending_option || (pending_option = find_positional(command, positional_count)))
        complete_values(invocation, pending_option, previous_word, word);
    return true;
}
