/* astropy can save a masked column as two columns: "x", and a boolean "x.mask" that is true where x
 * is missing. */
#pragma once

#include "table/table.h"

typedef struct {
    size_t mask_index;
    size_t value_index;
} column_mask_t;

typedef ARRAY(column_mask_t) column_mask_list_t;

/* Call for each boolean column. If column `index` is the mask of another, adds it to `masks` and
 * adds a warning to `schema`. An allocation failure sets `masks->failed`. */
void column_masks_detect(column_mask_list_t *masks, table_t *schema, size_t index);

/* Sets the masked cells of `batch` to missing. */
void column_masks_apply(const column_mask_list_t *masks, table_t *batch);
