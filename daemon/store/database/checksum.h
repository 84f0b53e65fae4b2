/* XXH3 checksums of bytes and of SQL values. They are stored, so their definitions are fixed.
 * Private to the store. */
#pragma once

#include "common/buffer.h"

#include <sqlite3.h>
#include <stdint.h>

/* A blob has one checksum for each block, so that reading a range does not hash the whole blob. */
constexpr size_t CHECKSUM_BLOCK_BYTES = 16 << 10;

uint64_t checksum_compute_block(const void *bytes, size_t size);

/* Appends the uint64_t checksum of each block of `bytes` to `checksums`. */
void checksum_append_blocks(const void *bytes, size_t size, buffer_t *checksums);

/* Defines these SQL functions on `connection`:
 *
 *     checksum(value, ...)    the checksum of the types and contents of its arguments
 *     checksum_sum(checksum)  an aggregate: the sum modulo 2^64
 *     block_checksums(data)   an aggregate: checksum_append_blocks of each row */
[[nodiscard]] bool checksum_define_functions(sqlite3 *connection, error_info_t *error);
