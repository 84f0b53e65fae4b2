#include "common/arena.h"

#include "common/buffer.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t ALIGNMENT = 64;

/* Each allocation is a separate heap block, so that AddressSanitizer detects overruns. */
struct arena_block {
    struct arena_block *next;
};

void *arena_allocate(arena_t *arena, size_t count, size_t size)
{
    size_t byte_count = 0;
    struct arena_block *block = nullptr;
    if (!ckd_mul(&byte_count, count, size) && byte_count < PTRDIFF_MAX - ALIGNMENT)
        block = calloc(1, byte_count + ALIGNMENT);
    if (!block) {
        arena->failed = true;
        return nullptr;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->byte_count += byte_count + ALIGNMENT;
    /* calloc aligns to at least a pointer, so the header always fits in the padding. */
    return (char *)block + (ALIGNMENT - (uintptr_t)block % ALIGNMENT);
}

void *arena_copy(arena_t *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_allocate(arena, count, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_strdup(arena_t *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_printf(arena_t *arena, const char *format, ...)
{
    buffer_t text = {};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    arena->failed |= text.failed;
    char *copy = text.failed ? nullptr : arena_strdup(arena, buffer_get_text(&text));
    buffer_release(&text);
    return copy;
}

void arena_release(arena_t *arena)
{
    struct arena_block *block = arena->blocks;
    *arena = (arena_t){};
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}
