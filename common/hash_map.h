/* uthash, configured not to exit when an allocation fails. Include this header, not <uthash.h>. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After HASH_ADD: false if `entry`, whose handle is named `hh`, was not added for lack of memory.
 */
#define HASH_WAS_ADDED(entry) ((entry)->hh.tbl != nullptr)
