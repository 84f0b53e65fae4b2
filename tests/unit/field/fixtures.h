/* Helpers shared by the tests of cosmology, surveys and mesh code. */
#pragma once

#include "tests/unit/testing.h"

#include "field/cosmology/background.h"
#include "table/table.h"

#define TEST_COSMOLOGY ((cosmology_t){0.307, 0.04825, 0.6777, 0.9611, 0.8288})

/* Returns a table with one real column for each letter of `names`. The caller sets the cells. */
static inline table_t *make_table(const char *names, size_t row_count)
{
    error_info_t error;
    table_t *table = table_create(&error);
    assert_succeeds(table, error);
    for (; *names; names++)
        assert_succeeds(table_add_column(table, &(column_t){.name = (char[]){*names, 0}}, &error),
                        error);
    assert_succeeds(table_resize_rows(table, row_count, &error), error);
    return table;
}

static inline void set_row(table_t *table, size_t row, const double *values, size_t count)
{
    assert_int_equal(count, table->column_count);
    for (size_t i = 0; i < count; i++)
        table->columns[i].reals[row] = values[i];
}

/* Returns `pointer`, or fails the test if it is nullptr. */
static inline void *require_allocation(void *pointer)
{
    if (!pointer)
        fail_test("out of memory");
    return pointer;
}
