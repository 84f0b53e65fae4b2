/* Suggestions for a mistyped name, by edit distance. */
#pragma once

#include "common/error.h"

#include <stddef.h>

constexpr size_t MAX_LISTED_CANDIDATES = 8;

/* Initialise as `{.input = name}`, then call suggestion_add_candidate for each valid name. */
typedef struct {
    const char *input;
    const char *nearest; /* borrowed from the caller */
    double distance;
    const char *candidates[MAX_LISTED_CANDIDATES]; /* the first candidates, also borrowed */
    size_t candidate_count;
} suggestion_t;

void suggestion_add_candidate(suggestion_t *suggestion, const char *candidate);

/* Returns true if the distance to `nearest` is at most half of the length of `input`. */
bool suggestion_is_likely(const suggestion_t *suggestion);

/* Sets ERROR_INVALID_INPUT with the message: unknown `noun` "input"; did you mean "nearest"? If the
 * suggestion is not likely and the candidates are few, the message lists them too. */
void suggestion_set_error(const suggestion_t *suggestion, const char *noun, error_info_t *error);

/* Finds `input` in an array of `count` rows of `row_size` bytes, each of which starts with a
 * pointer to its name, such as an array of strings. Returns the index, or -1 after setting
 * `error`. */
int lookup_name(const void *rows, size_t count, size_t row_size, const char *input,
                const char *noun, error_info_t *error);
#define LOOKUP_NAME(rows, input, noun, error)                                                      \
    lookup_name(rows, sizeof(rows) / sizeof((rows)[0]), sizeof((rows)[0]), input, noun, error)
