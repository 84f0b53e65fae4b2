/* Text formats that declare their columns: ECSV, RDB and responses of the Virgo databases, and the
 * catalogues of Rockstar, consistent-trees and AHF. */
#pragma once

#include "table/text/layout.h"

/* Parses the header and sets the layout's `format`, or does nothing if the file declares none. */
[[nodiscard]] bool text_read_declared_header(text_head_t *head, error_info_t *error);

/* Sets the metadata, and the units of the columns that have none, from a halo finder's comments. */
[[nodiscard]] bool text_read_halo_finder_comments(text_cell_t comments, table_t *schema,
                                                  error_info_t *error);
