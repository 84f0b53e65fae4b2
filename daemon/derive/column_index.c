#include "derive/column_index.h"

#include "common/macros.h"
#include "common/system/huge_pages.h"

#include <stdlib.h>

constexpr unsigned DIGIT_BITS = 11;
constexpr size_t RADIX = 1 << DIGIT_BITS;

/* FNV-1a, with bit 0x20 set in each byte so that ASCII case is ignored. */
int64_t column_index_hash_text(const char *text)
{
    uint32_t hash = 0x811C9DC5;
    for (; *text; text++)
        hash = (hash ^ ((unsigned char)*text | 0x20)) * 0x01000193;
    return hash;
}

column_index_entry_t *column_index_allocate_entries(size_t count)
{
    column_index_entry_t *entries = reallocarray(nullptr, count + 1, sizeof *entries);
    advise_huge_pages(entries, count * sizeof *entries);
    return entries;
}

static size_t get_radix_digit(int64_t key, unsigned shift)
{
    return (((uint64_t)key ^ (uint64_t)INT64_MIN) >> shift) % RADIX;
}

static void sort_by_digit(const column_index_entry_t *source, size_t count, unsigned shift,
                          column_index_entry_t *destination)
{
    size_t bucket_offsets[RADIX + 1] = {};
    for (size_t i = 0; i < count; i++)
        bucket_offsets[get_radix_digit(source[i].key, shift) + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        bucket_offsets[digit] += bucket_offsets[digit - 1];
    for (size_t i = 0; i < count; i++)
        destination[bucket_offsets[get_radix_digit(source[i].key, shift)]++] = source[i];
}

/* A least-significant-digit radix sort that skips the digits that are equal in all keys. */
bool column_index_sort(column_index_t *index, error_info_t *error)
{
    uint64_t varying_bits = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < index->count; i++) {
        varying_bits |= (uint64_t)(index->entries[i].key ^ index->entries[0].key);
        is_sorted &= index->entries[i - 1].key <= index->entries[i].key;
    }
    if (is_sorted)
        return true;
    column_index_entry_t *scratch = column_index_allocate_entries(index->count);
    if (!scratch)
        return fail_no_memory(error);
    for (unsigned shift = __builtin_ctzll(varying_bits); shift < 64; shift += DIGIT_BITS) {
        if ((varying_bits >> shift) % RADIX == 0)
            continue;
        column_index_entry_t *source = index->entries;
        sort_by_digit(source, index->count, shift, scratch);
        index->entries = scratch;
        scratch = source;
    }
    free(scratch);
    return true;
}

bool column_index_build(column_index_t *index, const column_t *column, size_t row_count,
                        error_info_t *error)
{
    *index = (column_index_t){.entries = column_index_allocate_entries(row_count)};
    if (!index->entries)
        return fail_no_memory(error);
    for (size_t row = 0; row < row_count; row++) {
        int64_t key = column_index_get_cell_key(column, row);
        if (key != INDEX_KEY_MISSING)
            index->entries[index->count++] = (column_index_entry_t){key, row};
    }
    return column_index_sort(index, error);
}

void column_index_release(column_index_t *index)
{
    free(index->entries);
    *index = (column_index_t){};
}

size_t column_index_find_lower_bound(const column_index_t *index, int64_t key)
{
    size_t first = 0;
    for (size_t count = index->count; count > 0; count /= 2)
        first += index->entries[first + count / 2].key < key ? count - count / 2 : 0;
    return first;
}

size_t column_index_find_upper_bound(const column_index_t *index, size_t start, int64_t key)
{
    size_t step = 1;
    for (; start + step <= index->count && index->entries[start + step - 1].key <= key; step *= 2)
        start += step;
    if (key == INT64_MAX)
        return index->count;
    column_index_t window = {index->entries + start, MIN(step, index->count - start)};
    return start + column_index_find_lower_bound(&window, key + 1);
}
