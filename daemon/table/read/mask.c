#include "table/read/mask.h"

#include <string.h>

/* The suffix may be inside the name: a vector column expands to "x_0" and "x.mask_0". */
void column_masks_detect(column_mask_list_t *masks, table_t *schema, size_t index)
{
    const char *name = schema->columns[index].name;
    const char *suffix = strstr(name, ".mask");
    if (!suffix || schema->columns[index].type != COLUMN_INTEGER)
        return;
    const char *value_name = arena_printf(&schema->strings, "%.*s%s", (int)(suffix - name), name,
                                          suffix + strlen(".mask"));
    int value_index = value_name ? table_find_column(schema, value_name) : -1;
    if (value_index >= 0) {
        ARRAY_PUSH(masks, (column_mask_t){index, (size_t)value_index});
        warning_list_add(&schema->warnings, "mask_applied",
                         "column \"%s\" is set to missing where \"%s\" is true", value_name, name);
    }
    masks->failed |= schema->strings.failed;
}

void column_masks_apply(const column_mask_list_t *masks, table_t *batch)
{
    for (size_t i = 0; i < masks->count; i++) {
        column_mask_t mask = masks->items[i];
        for (size_t row = 0; row < batch->row_count; row++)
            if (batch->columns[mask.mask_index].integers[row] == 1)
                column_set_missing(&batch->columns[mask.value_index], row);
    }
}
