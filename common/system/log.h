/* The daemon's log: one JSON object per line, on standard error. */
#pragma once

#include <jansson.h>

typedef enum {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
} log_level_t;

extern const char *const LOG_LEVEL_NAMES[LOG_LEVEL_ERROR + 1];

/* Call before any thread starts. */
void log_set_level(log_level_t level);
bool log_is_enabled(log_level_t level);

/* Steals the reference to `fields`, an object or nullptr. */
void log_event(log_level_t level, const char *event, json_t *fields);

/* Calls log_event with the single field "detail". */
void log_event_detail(log_level_t level, const char *event, const char *detail);
