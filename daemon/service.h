/* Starts, runs and stops the HTTP server and the job queue. */
#pragma once

#include "data_dir.h"
#include "settings.h"

/* Serves until SIGTERM, SIGINT or SIGHUP. SIGUSR1 renews the administrator's token. */
[[nodiscard]] bool service_run(const settings_t *settings, const data_dir_t *data_dir,
                               store_t *store, error_info_t *error);

/* Blocks the signals that service_run waits for. Call it before creating any thread, so that every
 * thread inherits the mask. */
void service_block_signals(void);
