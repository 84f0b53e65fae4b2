/* Charges every allocation of the daemon's own code, and of jansson, to the calling thread's memory
 * account. The linker's --wrap option redirects the calls here, so sanitizers still intercept the
 * real functions. Other libraries are not redirected: FFTW and GSL abort if an allocation fails. */
#include "compute/memory_account.h"

#include <errno.h>
#include <jansson.h>
#include <malloc.h>
#include <stdckdint.h>

void *allocate_uncharged(size_t size) __asm__("__real_malloc");
void *allocate_zeroed_uncharged(size_t count, size_t size) __asm__("__real_calloc");
void *allocate_aligned_uncharged(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void *reallocate_uncharged(void *block, size_t size) __asm__("__real_realloc");
void free_uncharged(void *block) __asm__("__real_free");

void *allocator_allocate(size_t size) __asm__("__wrap_malloc");
void *allocator_allocate_zeroed(size_t count, size_t size) __asm__("__wrap_calloc");
void *allocator_allocate_aligned(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void *allocator_reallocate(void *block, size_t size) __asm__("__wrap_realloc");
void *allocator_reallocate_array(void *block, size_t count,
                                 size_t size) __asm__("__wrap_reallocarray");
void allocator_free(void *block) __asm__("__wrap_free");

static size_t get_charged_size(void *block)
{
    return block && memory_get_thread_account() ? malloc_usable_size(block) : 0;
}

static size_t multiply_saturating(size_t count, size_t size)
{
    size_t product = 0;
    return ckd_mul(&product, count, size) ? SIZE_MAX : product;
}

static void *deny_allocation(void)
{
    errno = ENOMEM;
    return nullptr;
}

/* Corrects a charge of `charged_size` to the size of `block`, which is nullptr after a failure. */
static void *correct_charge(void *block, size_t charged_size)
{
    memory_adjust_charge((int64_t)(get_charged_size(block) - charged_size));
    return block;
}

void *allocator_allocate(size_t size)
{
    return memory_charge(size) ? correct_charge(allocate_uncharged(size), size) : deny_allocation();
}

void *allocator_allocate_zeroed(size_t count, size_t size)
{
    size_t total_size = multiply_saturating(count, size);
    return memory_charge(total_size)
               ? correct_charge(allocate_zeroed_uncharged(count, size), total_size)
               : deny_allocation();
}

void *allocator_allocate_aligned(size_t alignment, size_t size)
{
    return memory_charge(size) ? correct_charge(allocate_aligned_uncharged(alignment, size), size)
                               : deny_allocation();
}

void *allocator_reallocate(void *block, size_t size)
{
    size_t old_size = get_charged_size(block);
    size_t growth = size > old_size ? size - old_size : 0;
    if (!memory_charge(growth))
        return deny_allocation();
    void *new_block = reallocate_uncharged(block, size);
    bool is_old_block_kept = !new_block && size > 0;
    return correct_charge(new_block, growth + (is_old_block_kept ? 0 : old_size));
}

void *allocator_reallocate_array(void *block, size_t count, size_t size)
{
    size_t total_size = multiply_saturating(count, size);
    return total_size == SIZE_MAX ? deny_allocation() : allocator_reallocate(block, total_size);
}

void allocator_free(void *block)
{
    memory_adjust_charge(-(int64_t)get_charged_size(block));
    free_uncharged(block);
}

__attribute__((constructor)) static void redirect_jansson(void)
{
    json_set_alloc_funcs(allocator_allocate, allocator_free);
}
