#include "common/system/log.h"

#include "common/system/clock.h"
#include "common/text/json.h"

#include <stdio.h>
#include <string.h>

const char *const LOG_LEVEL_NAMES[] = {"debug", "info", "warning", "error"};

static log_level_t threshold = LOG_LEVEL_INFO;

void log_set_level(log_level_t level)
{
    threshold = level;
}

bool log_is_enabled(log_level_t level)
{
    return level >= threshold;
}

/* Overwrites tokens, which a client may paste into a path, and the passwords of URLs. */
static void redact_secrets(char *line)
{
    static const char TOKEN_PREFIX[] = "cosmod_";
    const size_t min_token_digits = 16;
    for (char *digits = line; (digits = strstr(digits, TOKEN_PREFIX));) {
        digits += strlen(TOKEN_PREFIX);
        size_t length = strspn(digits, "0123456789abcdef");
        if (length >= min_token_digits)
            memset(digits, '*', length);
    }
    for (char *authority = line; (authority = strstr(authority, "://"));) {
        authority += strlen("://");
        const char *end = memrchr(authority, '@', strcspn(authority, "/ \"\\"));
        if (end)
            memset(authority, '*', (size_t)(end - authority));
    }
}

void log_event(log_level_t level, const char *event, json_t *fields)
{
    if (!log_is_enabled(level)) {
        json_decref(fields);
        return;
    }
    json_t *record = json_pack("{so ss ss}", "time", json_create_date(get_unix_time()), "level",
                               LOG_LEVEL_NAMES[level], "event", event);
    json_object_update_new(record, fields);
    buffer_t line = {};
    buffer_append_json(&line, record);
    buffer_append_text(&line, "\n");
    if (!line.failed) {
        redact_secrets(line.data);
        fputs(line.data, stderr);
    }
    buffer_release(&line);
    json_decref(record);
}

void log_event_detail(log_level_t level, const char *event, const char *detail)
{
    log_event(level, event, json_pack("{so}", "detail", json_create_string(detail)));
}
