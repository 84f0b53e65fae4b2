#include "client/cli/invocation.h"

#include "client/cli/help.h"
#include "client/cli/values.h"
#include "common/macros.h"
#include "common/text/suggestion.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *short_form;
    const char *long_form;
} SHORT_OPTIONS[] = {{"-h", "--help"}, {"-n", "--n"}, {"-o", "--output"}, {"-q", "--quiet"}};

typedef struct {
    invocation_t *invocation;
    char *const *next;
    size_t positional_count; /* of the non-variadic positional arguments parsed so far */
} argument_parser_t;

static bool store_option(invocation_t *invocation, const cli_option_t *option, const char *text,
                         error_info_t *error)
{
    json_t *part = *option->key == '?'   ? invocation->query
                   : *option->key == '/' ? invocation->path
                   : *option->key == '@' ? invocation->settings
                                         : invocation->body;
    const char *path =
        strcmp(option->key, "?") == 0 ? "where" : option->key + (part != invocation->body);
    if (value_store(part, path, option->type, text, error))
        return true;
    if (option->name)
        error_add_context(error, "--%s", option->name);
    return false;
}

/* "-" (standard input) and negative numbers are not options. */
static bool is_option(const char *word)
{
    return word[0] == '-' && isalpha((unsigned char)word[1 + (word[1] == '-')]);
}

static bool parse_option(argument_parser_t *parser, const char *word, error_info_t *error)
{
    const command_t *command = parser->invocation->command;
    const char *equals = strchrnul(word, '=');
    const char *name = arena_printf(&parser->invocation->arena, "%.*s", (int)(equals - word), word);
    if (!name)
        return fail_no_memory(error);
    name += strspn(name, "-");
    const cli_option_t *option = command_find_option(command, name, error);
    if (!option) {
        error_info_t ignored;
        option = strncmp(name, "no-", 3) == 0 ? command_find_option(command, name + 3, &ignored)
                                              : nullptr;
        return option && option->type == FLAG && !*equals &&
               store_option(parser->invocation, option, "false", error);
    }
    if (*equals || option->type == FLAG)
        return store_option(parser->invocation, option, *equals ? equals + 1 : "true", error);
    if (!*parser->next || (is_option(*parser->next) && (*parser->next)[1] == '-'))
        return fail_invalid_input(error, "option --%s requires a value: %s", name,
                                  option->placeholder);
    return store_option(parser->invocation, option, *parser->next++, error);
}

static bool is_condition(const char *word)
{
    return strpbrk(word, "<=>") != nullptr;
}

static bool is_variadic(const cli_option_t *option)
{
    return strstr(option->placeholder, "...") != nullptr;
}

static bool accepts_conditions(const cli_option_t *option)
{
    return option->type == CONDITIONS || option->type == PAIRS;
}

/* Returns the non-variadic positional argument at `index`, or nullptr. */
static const cli_option_t *find_single_positional(const command_t *command, size_t index)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (!option->name && !is_variadic(option) && index-- == 0)
            break;
    return option;
}

/* Returns the variadic argument that receives `word`. If `command` has two, a condition goes to the
 * one that accepts conditions, and any other word to the other. */
static const cli_option_t *find_variadic_positional(const command_t *command, const char *word)
{
    const cli_option_t *found = nullptr;
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (!option->name && is_variadic(option) &&
            (!found || accepts_conditions(option) == is_condition(word)))
            found = option;
    return found;
}

/* Validates positional choices, which select the route. The server validates all other choices. */
static bool check_choice(const cli_option_t *option, const char *word, arena_t *arena,
                         error_info_t *error)
{
    const char *choices[MAX_CHOICES];
    size_t count = option_split_choices(option, arena, choices);
    return count == 0 ||
           lookup_name(choices, count, sizeof *choices, word, option->key + 1, error) >= 0;
}

static bool parse_positional(argument_parser_t *parser, const char *word, error_info_t *error)
{
    invocation_t *invocation = parser->invocation;
    if (!invocation->command)
        return (invocation->command = command_find(word, error)) != nullptr;
    const cli_option_t *option =
        find_single_positional(invocation->command, parser->positional_count);
    const cli_option_t *variadic = find_variadic_positional(invocation->command, word);
    if (!option || (*option->placeholder == '[' && variadic && is_condition(word)))
        option = variadic;
    else
        parser->positional_count++;
    bool is_valid = option ? check_choice(option, word, &invocation->arena, error)
                           : fail_invalid_input(error, "unexpected argument \"%.100s\"", word);
    return is_valid ? store_option(invocation, option, word, error)
                    : append_usage_to_error(invocation->command, error);
}

static bool parse_arguments(argument_parser_t *parser, error_info_t *error)
{
    bool options_ended = false;
    while (*parser->next) {
        const char *word = *parser->next++;
        for (size_t i = 0; i < ARRAY_SIZE(SHORT_OPTIONS) && !options_ended; i++)
            if (strcmp(word, SHORT_OPTIONS[i].short_form) == 0)
                word = SHORT_OPTIONS[i].long_form;
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!parser->invocation->command && strcmp(word, "--version") == 0)
            parser->invocation->command = command_find("version", error);
        else if (!(!options_ended && is_option(word) ? parse_option
                                                     : parse_positional)(parser, word, error))
            return false;
    }
    return true;
}

/* Prepends to each array of conditions the value that `base` has for the same field, so that the
 * server combines the two. */
static bool prepend_base_conditions(invocation_t *invocation, const json_t *base,
                                    error_info_t *error)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(invocation->command, i)); i++) {
        json_t *conditions = value_get_path(invocation->body, option->key);
        json_t *base_value = value_get_path(base, option->key);
        if (option->type != CONDITIONS || !conditions || !base_value || json_is_null(base_value))
            continue;
        json_t *combined =
            json_is_array(base_value) ? json_copy(base_value) : json_pack("[O]", base_value);
        if (json_array_extend(combined, conditions) != 0) {
            json_decref(combined);
            return fail_no_memory(error);
        }
        if (!value_set_path(invocation->body, option->key, combined, error))
            return false;
    }
    return true;
}

/* Applies --set `path`=`value`. A `path` inside an array of conditions, such as given.M200, appends
 * an object to the array, which overrides the earlier items. */
static bool apply_override(invocation_t *invocation, const char *path, json_t *value,
                           error_info_t *error)
{
    json_t *object = invocation->body;
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(invocation->command, i)); i++) {
        size_t length = strlen(option->key);
        json_t *conditions = value_get_path(invocation->body, option->key);
        if (option->type == CONDITIONS && json_is_array(conditions) &&
            strncmp(path, option->key, length) == 0 && path[length] == '.') {
            object = json_object();
            if (json_array_append_new(conditions, object) != 0)
                return fail_no_memory(error);
            path += length + 1;
            break;
        }
    }
    return value_set_path(object, path, json_incref(value), error);
}

/* Builds the final body. Options override --request, and --set overrides both. */
static bool merge_body(invocation_t *invocation, error_info_t *error)
{
    json_t *base = json_object_get(invocation->settings, "request");
    if (base) {
        if (!prepend_base_conditions(invocation, base, error))
            return false;
        if (json_object_update_recursive(base, invocation->body) != 0)
            return fail_invalid_input(error, "--request must be a JSON object");
        json_decref(invocation->body);
        invocation->body = json_incref(base);
    }
    const char *path = nullptr;
    json_t *value = nullptr;
    json_object_foreach (json_object_get(invocation->settings, "set"), path, value)
        if (!apply_override(invocation, path, value, error))
            return false;
    const char *job_kind = invocation->command->job_kind;
    return !job_kind || value_set_path(invocation->body, "kind", json_string(job_kind), error);
}

bool invocation_parse(invocation_t *invocation, char *const *arguments, error_info_t *error)
{
    *invocation = (invocation_t){.body = json_object(),
                                 .query = json_object(),
                                 .path = json_object(),
                                 .settings = json_object()};
    if (!invocation->body || !invocation->query || !invocation->path || !invocation->settings)
        return fail_no_memory(error);
    argument_parser_t parser = {.invocation = invocation, .next = arguments};
    if (!parse_arguments(&parser, error))
        return false;
    if (!invocation->command || invocation_get_flag(invocation, "help"))
        return true;
    const cli_option_t *missing =
        find_single_positional(invocation->command, parser.positional_count);
    if (!missing || *missing->placeholder == '[')
        return merge_body(invocation, error);
    error_set(error, ERROR_INVALID_INPUT, "missing argument %s: %s", missing->placeholder,
              missing->help);
    return append_usage_to_error(invocation->command, error);
}

void invocation_release(invocation_t *invocation)
{
    connection_close(&invocation->connection);
    if (invocation->input)
        fclose(invocation->input);
    json_decref(invocation->body);
    json_decref(invocation->query);
    json_decref(invocation->path);
    json_decref(invocation->settings);
    arena_release(&invocation->arena);
}

const char *invocation_get_text(const invocation_t *invocation, const char *name)
{
    return json_string_value(json_object_get(invocation->settings, name));
}

bool invocation_get_flag(const invocation_t *invocation, const char *name)
{
    return json_is_true(json_object_get(invocation->settings, name));
}
