#include "table/io/npy_header.h"

#include <endian.h>
#include <stdint.h>

constexpr size_t ALIGNMENT = 64;
constexpr size_t MAGIC_SIZE = 8; /* including the two version bytes */

/* Version 1.0, which every reader supports, allows only an ASCII header shorter than 64 kB. */
static bool is_version_1_compatible(const buffer_t *dictionary)
{
    bool is_ascii = true;
    for (size_t i = 0; i < dictionary->size; i++)
        is_ascii &= (unsigned char)dictionary->data[i] < 0x80;
    return is_ascii && dictionary->size < UINT16_MAX - ALIGNMENT;
}

void table_append_npy_header(buffer_t *output, const char *descr, const size_t *shape, size_t rank)
{
    buffer_t dictionary = {};
    buffer_printf(&dictionary, "{'descr': %s, 'fortran_order': False, 'shape': (", descr);
    for (size_t i = 0; i < rank; i++)
        buffer_printf(&dictionary, "%s%zu", i > 0 ? ", " : "", shape[i]);
    buffer_append_text(&dictionary, rank == 1 ? ",), }" : "), }");

    bool is_version_1 = is_version_1_compatible(&dictionary);
    size_t length_size = is_version_1 ? sizeof(uint16_t) : sizeof(uint32_t);
    size_t padding = ALIGNMENT - (MAGIC_SIZE + length_size + dictionary.size + 1) % ALIGNMENT;
    buffer_printf(&dictionary, "%*s\n", (int)padding, "");
    buffer_append(output, is_version_1 ? "\x93NUMPY\1\0" : "\x93NUMPY\3\0", MAGIC_SIZE);
    buffer_append(output, &(uint32_t){htole32((uint32_t)dictionary.size)}, length_size);
    buffer_append(output, dictionary.data, dictionary.size);
    output->failed |= dictionary.failed;
    buffer_release(&dictionary);
}
