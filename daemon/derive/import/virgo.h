/* The query protocol of the Virgo Consortium's databases, EAGLE and Millennium. */
#pragma once

#include "derive/import/download.h"

[[nodiscard]] batch_reader_t *virgo_open_reader(const import_config_t *import, fetcher_t *fetcher,
                                                error_info_t *error);
