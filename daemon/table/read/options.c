#include "table/read/options.h"

#include "common/text/number.h"
#include "common/text/suggestion.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    char value;
} option_choice_t;

static const option_choice_t DELIMITERS[] = {
    {"comma", ','}, {"tab", '\t'}, {"semicolon", ';'}, {"space", ' '}, {"pipe", '|'},
    {",", ','},     {"\t", '\t'},  {";", ';'},         {" ", ' '},     {"|", '|'}};
static const option_choice_t DECIMALS[] = {{"point", '.'}, {"comma", ','}, {".", '.'}, {",", ','}};
static const option_choice_t QUOTED_TYPES[] = {{"text", QUOTED_TEXT}, {"number", QUOTED_NUMBER}};

#define PARSE_CHOICE(choices, text, description, result, error)                                    \
    get_choice(choices, LOOKUP_NAME(choices, text, description, error), result)

static bool get_choice(const option_choice_t *choices, int index, char *result)
{
    if (index >= 0)
        *result = choices[index].value;
    return index >= 0;
}

bool missing_markers_contain(const char *markers, const char *text, size_t length)
{
    while (*markers) {
        size_t marker_length = strcspn(markers, "\n");
        if (marker_length == length && memcmp(markers, text, length) == 0)
            return true;
        markers += marker_length + (markers[marker_length] == '\n');
    }
    return false;
}

/* `markers` may be one marker, or a list in the format of `options->missing`. */
static bool add_missing_markers(table_read_options_t *options, const char *markers,
                                error_info_t *error)
{
    size_t length = strlen(options->missing);
    size_t capacity = sizeof options->missing - length;
    if (!*markers || missing_markers_contain(options->missing, markers, strlen(markers)))
        return true;
    return (size_t)snprintf(options->missing + length, capacity, "%s%s", length > 0 ? "\n" : "",
                            markers) < capacity ||
           fail_invalid_input(error, "the missing-value markers exceed %zu bytes in total",
                              sizeof options->missing - 1);
}

static bool parse_header(table_read_options_t *options, const char *value, error_info_t *error)
{
    int64_t line_number = 0;
    if (strcmp(value, "true") == 0)
        options->header = HEADER_PRESENT;
    else if (strcmp(value, "false") == 0)
        options->header = HEADER_ABSENT;
    else if (number_parse_integer(value, strlen(value), &line_number) && line_number > 0)
        options->header_line = (size_t)line_number;
    else
        return fail_invalid_input(
            error, "header must be true, false or a line number from 1, not \"%.100s\"", value);
    return true;
}

static bool parse_option(table_read_options_t *options, const char *key, const char *value,
                         error_info_t *error)
{
    if (strcmp(key, "delimiter") == 0)
        return PARSE_CHOICE(DELIMITERS, value, "delimiter", &options->delimiter, error);
    if (strcmp(key, "decimal") == 0)
        return PARSE_CHOICE(DECIMALS, value, "decimal mark", &options->decimal, error);
    if (strcmp(key, "header") == 0)
        return parse_header(options, value, error);
    if (strcmp(key, "missing") == 0)
        return add_missing_markers(options, value, error);
    if (strcmp(key, "quoted") == 0) {
        char type = QUOTED_DETECT;
        bool is_valid = PARSE_CHOICE(QUOTED_TYPES, value, "value of quoted", &type, error);
        options->quoted = (unsigned char)type;
        return is_valid;
    }
    if (strcmp(key, "skip") == 0) {
        int64_t line_count = 0;
        if (!number_parse_integer(value, strlen(value), &line_count) || line_count < 0)
            return fail_invalid_input(error, "skip must be a non-negative integer, not \"%.100s\"",
                                      value);
        options->skip = (size_t)line_count;
        return true;
    }
    options->group = *value ? value : nullptr;
    return true;
}

bool table_set_read_option(table_read_options_t *options, const char *key, const char *value,
                           error_info_t *error)
{
    static const char *const KEYS[] = {TABLE_READ_OPTION_KEYS};
    if (LOOKUP_NAME(KEYS, key, "option", error) >= 0 && parse_option(options, key, value, error))
        return true;
    error_set_field(error, key);
    return false;
}
