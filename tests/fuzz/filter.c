/* The input has the form KEY=VALUE&...&COLUMNS. */
#include "tests/fuzz/target.h"

#include "table/filter.h"

static table_t *create_table(error_info_t *error)
{
    table_t *table = table_create(error);
    assert_or_abort(
        table && table_resize_rows(table, 2, error) &&
        table_add_column(table, &(column_t){.name = "x", .type = COLUMN_REAL}, error) &&
        table_add_column(table, &(column_t){.name = "n", .type = COLUMN_INTEGER}, error) &&
        table_add_column(table, &(column_t){.name = "s", .type = COLUMN_TEXT}, error) &&
        column_set_text(&table->columns[2], 0, "a", 1, error));
    table->columns[0].reals[0] = 1.5;
    table->columns[1].integers[0] = 1;
    return table;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error_info_t error = {};
    table_filter_t filter = {};
    table_t *table = create_table(&error);
    char *query = strndup((const char *)data, size);
    for (char *remaining = query; remaining;) {
        char *value = strsep(&remaining, "&");
        const char *key = strsep(&value, "=");
        if (value)
            table_filter_add_condition(&filter, key, value);
        else
            table_filter_select_columns(&filter, table, key);
    }
    check_reader(table_filter_open_reader(batch_reader_from_table(table, &error), &filter, &error),
                 &error);
    table_filter_release(&filter);
    free(query);
    return 0;
}
