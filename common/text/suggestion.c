#include "common/text/suggestion.h"

#include "common/macros.h"

#include <ctype.h>
#include <string.h>

static constexpr size_t MAX_COMPARED_LENGTH = 64;

static bool is_equal_ignoring_case(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Returns the case-insensitive edit distance: the number of insertions, deletions, substitutions
 * and adjacent transpositions. */
static size_t compute_edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_COMPARED_LENGTH);
    size_t b_length = strnlen(b, MAX_COMPARED_LENGTH);
    unsigned char distances[MAX_COMPARED_LENGTH + 1]
                           [MAX_COMPARED_LENGTH + 1]; /* between prefixes of `a` and `b` */
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int min_distance = (int)(i + j);
            if (i > 0 && j > 0)
                min_distance =
                    MIN(distances[i - 1][j - 1] + !is_equal_ignoring_case(a[i - 1], b[j - 1]),
                        MIN(distances[i - 1][j], distances[i][j - 1]) + 1);
            if (i > 1 && j > 1 && is_equal_ignoring_case(a[i - 1], b[j - 2]) &&
                is_equal_ignoring_case(a[i - 2], b[j - 1]))
                min_distance = MIN(min_distance, distances[i - 2][j - 2] + 1);
            distances[i][j] = (unsigned char)min_distance;
        }
    }
    return distances[a_length][b_length];
}

void suggestion_add_candidate(suggestion_t *suggestion, const char *candidate)
{
    /* A substring, such as "long" in "long[deg]", ranks between one edit and two. */
    const double substring_distance = 1.5;
    double distance = (double)compute_edit_distance(suggestion->input, candidate);
    if (distance > substring_distance && strcasestr(candidate, suggestion->input))
        distance = substring_distance + distance / (4 * MAX_COMPARED_LENGTH);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
    if (suggestion->candidate_count < MAX_LISTED_CANDIDATES)
        suggestion->candidates[suggestion->candidate_count] = candidate;
    suggestion->candidate_count++;
}

bool suggestion_is_likely(const suggestion_t *suggestion)
{
    double length = (double)strnlen(suggestion->input, MAX_COMPARED_LENGTH);
    return suggestion->nearest && suggestion->distance <= length / 2;
}

void suggestion_set_error(const suggestion_t *suggestion, const char *noun, error_info_t *error)
{
    error_set(error, ERROR_INVALID_INPUT, "unknown %s \"%.200s\"", noun, suggestion->input);
    if (suggestion->nearest)
        error_append_message(error, "; did you mean \"%.200s\"?", suggestion->nearest);
    size_t count = suggestion->candidate_count;
    if (suggestion_is_likely(suggestion) || count < 2 || count > MAX_LISTED_CANDIDATES)
        return;
    for (size_t i = 0; i < count; i++)
        error_append_message(error, "%s%.60s", i ? ", " : " The choices are ",
                             suggestion->candidates[i]);
}

int lookup_name(const void *rows, size_t count, size_t row_size, const char *input,
                const char *noun, error_info_t *error)
{
    const char *bytes = rows;
    for (size_t i = 0; i < count; i++)
        if (strcmp(*(const char *const *)(bytes + i * row_size), input) == 0)
            return (int)i;
    suggestion_t suggestion = {.input = input};
    for (size_t i = 0; i < count; i++)
        suggestion_add_candidate(&suggestion, *(const char *const *)(bytes + i * row_size));
    suggestion_set_error(&suggestion, noun, error);
    return -1;
}
