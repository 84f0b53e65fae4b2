#include "derive/sql/tokenizer.h"

#include "common/macros.h"

#include <ctype.h>
#include <sqlite3.h>
#include <string.h>

/* Returns the position after the first `closing` in `text`, or the end of `text`. */
static const char *skip_past_delimiter(const char *text, const char *closing)
{
    const char *match = strstr(text, closing);
    return match ? match + strlen(closing) : text + strlen(text);
}

static bool is_name_character(unsigned char character)
{
    return character >= 0x80 || isalnum(character) || character == '_' || character == '$';
}

static bool starts_number(const char *text)
{
    return isdigit((unsigned char)text[*text == '.']);
}

static size_t get_punctuation_length(const char *text)
{
    static const char *const OPERATORS[] = {"->>", "->", "||", "<<", ">>",
                                            "<=",  ">=", "<>", "!=", "=="};
    for (size_t i = 0; i < ARRAY_SIZE(OPERATORS); i++)
        if (strncmp(text, OPERATORS[i], strlen(OPERATORS[i])) == 0)
            return strlen(OPERATORS[i]);
    return 1;
}

sql_token_t sql_scan_token(const char *text)
{
    static const struct {
        const char *opening, *closing;
        bool is_name;
    } DELIMITERS[] = {{"--", "\n", false}, {"/*", "*/", false}, {"'", "'", false},
                      {"\"", "\"", true},  {"`", "`", true},    {"[", "]", true}};
    for (size_t i = 0; i < ARRAY_SIZE(DELIMITERS); i++) {
        size_t opening_length = strlen(DELIMITERS[i].opening);
        if (strncmp(text, DELIMITERS[i].opening, opening_length) != 0)
            continue;
        const char *end = skip_past_delimiter(text + opening_length, DELIMITERS[i].closing);
        bool is_identifier = DELIMITERS[i].is_name && end - text > 2;
        return (sql_token_t){text, end, is_identifier ? text + 1 : nullptr,
                             is_identifier ? end - text - 2 : 0};
    }
    bool is_number = starts_number(text);
    const char *end = text;
    while (is_name_character(*end) ||
           (is_number && (*end == '.' || ((*end == '-' || *end == '+') && tolower(end[-1]) == 'e' &&
                                          tolower(text[1]) != 'x'))))
        end++;
    if (end == text)
        return (sql_token_t){.start = text, .end = text + get_punctuation_length(text)};
    return (sql_token_t){text, end, is_number ? nullptr : text, end - text};
}

void sql_tokenize(const char *text, sql_token_list_t *tokens)
{
    ARRAY_PUSH(tokens, (sql_token_t){.start = text, .end = text});
    while (*text) {
        sql_token_t token = sql_scan_token(text);
        if (!isspace((unsigned char)*text) && strncmp(text, "--", 2) != 0 &&
            strncmp(text, "/*", 2) != 0)
            ARRAY_PUSH(tokens, token);
        text = token.end;
    }
    ARRAY_PUSH(tokens, (sql_token_t){.start = text, .end = text});
}

size_t sql_skip_token(const sql_token_t *tokens, size_t index)
{
    int depth = 0;
    do {
        depth += sql_token_equals(tokens[index], "(") - sql_token_equals(tokens[index], ")");
        index++;
    } while (depth > 0 && tokens[index].start != tokens[index].end);
    return index;
}

bool sql_token_equals(sql_token_t token, const char *word)
{
    size_t length = token.end - token.start;
    return strncasecmp(token.start, word, length) == 0 && word[length] == '\0';
}

bool sql_token_is_any(sql_token_t token, const char *const *words)
{
    while (*words && !sql_token_equals(token, *words))
        words++;
    return *words != nullptr;
}

bool sql_token_is_number(sql_token_t token)
{
    return token.start != token.end && starts_number(token.start);
}

bool sql_token_ends_group(sql_token_t token)
{
    return token.start == token.end || *token.start == ')';
}

bool sql_token_can_be_column(sql_token_t token)
{
    if (token.name != token.start)
        return token.name != nullptr;
    return !sqlite3_keyword_check(token.name, (int)token.name_length) && *token.end != '\'' &&
           token.end[strspn(token.end, " \t\r\n")] != '(';
}
