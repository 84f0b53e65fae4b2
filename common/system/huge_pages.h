/* Transparent huge pages. With 4 KiB pages, the page faults of a new array cost several times more
 * than writing it. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Requests huge pages for `array`, which may be nullptr, if it has at least 4 MiB. The advice
 * starts at the first page of malloc's mapping, because realloc cannot remap a split mapping. */
static inline void advise_huge_pages(void *array, size_t byte_count)
{
    size_t offset = (uintptr_t)array % (size_t)getpagesize();
    if (array && byte_count >= (size_t)4 << 20)
        madvise((char *)array - offset, offset + byte_count, MADV_HUGEPAGE);
}
