/* Deletes the blobs that no snapshot, write transaction or active job references, in short
 * transactions. */
#pragma once

#include "store/store.h"

/* Deletes unreferenced blobs and shrinks the database file. Runs for at most about a second, and
 * leaves any remainder to store_run_maintenance. Does nothing while another call runs. */
[[nodiscard]] bool store_collect_garbage(store_t *store, error_info_t *error);
