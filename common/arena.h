/* An allocator whose allocations are freed together. Initialise it with `{}`, allocate, check
 * `failed` once, and call arena_release. Not thread safe. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct {
    struct arena_block *blocks;
    size_t byte_count; /* total allocated, for memory accounting */
    bool failed;       /* an allocation has returned nullptr */
} arena_t;

/* Returns `count` zeroed elements of `size` bytes, aligned to 64 bytes, or nullptr if the
 * allocation fails or its size overflows. */
void *arena_allocate(arena_t *arena, size_t count, size_t size);
#define ARENA_NEW_ARRAY(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))

void *arena_copy(arena_t *arena, const void *items, size_t count, size_t size);
char *arena_strdup(arena_t *arena, const char *text);
PRINTF_LIKE(2) char *arena_printf(arena_t *arena, const char *format, ...);

/* Frees all allocations and resets `arena`, which may itself lie in one of them. */
void arena_release(arena_t *arena);
