/* A typed dynamic array. Initialise it with `{}`. An allocation failure sets `failed`, which stays
 * set, so a caller can append many elements and check once.
 *
 *     ARRAY(double) masses = {};
 *     ARRAY_PUSH(&masses, 1e12);
 *     for (size_t i = 0; i < masses.count; i++)
 *         sum += masses.items[i];
 *     ARRAY_RELEASE(&masses);
 *
 * To pass an array between functions, name its type with typedef. The macros evaluate `array` more
 * than once. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        typeof(type) *items;                                                                       \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
        bool failed;                                                                               \
    }

/* Reallocates `items` to hold at least `count + extra_count` elements and updates `*capacity`. On
 * failure, sets `*failed` and returns `items` unchanged. Call it through ARRAY_RESERVE. */
void *array_grow(void *items, size_t item_size, size_t count, size_t extra_count, size_t *capacity,
                 bool *failed);

/* Ensures capacity for `extra_count` more elements. Evaluates to false if `failed` is set. */
#define ARRAY_RESERVE(array, extra_count)                                                          \
    ({                                                                                             \
        size_t extra_count_ = (extra_count);                                                       \
        if (extra_count_ > (array)->capacity - (array)->count)                                     \
            (array)->items = (typeof((array)->items))array_grow(                                   \
                (void *)(array)->items, sizeof *(array)->items, (array)->count, extra_count_,      \
                &(array)->capacity, &(array)->failed);                                             \
        !(array)->failed;                                                                          \
    })

/* Appends one element. Evaluates to false, without evaluating the element, if `failed` is set. */
#define ARRAY_PUSH(array, ...)                                                                     \
    ({                                                                                             \
        bool has_capacity_ = ARRAY_RESERVE(array, 1);                                              \
        if (has_capacity_) {                                                                       \
            (array)->items[(array)->count] = (__VA_ARGS__);                                        \
            (array)->count++;                                                                      \
        }                                                                                          \
        has_capacity_;                                                                             \
    })

/* Frees the elements and leaves an empty array. */
#define ARRAY_RELEASE(array) (free((void *)(array)->items), (void)(*(array) = (typeof(*(array))){}))
