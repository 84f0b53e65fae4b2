/* Recognises columns by their conventional names. */
#pragma once

#include "table/table.h"

#include <fnmatch.h>
#include <stdio.h>

/* `patterns` are extended shell patterns, separated by "|". Case is ignored. */
static inline bool column_name_matches(const char *name, const char *patterns)
{
    char pattern[256];
    snprintf(pattern, sizeof pattern, "@(%s)", patterns);
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Returns the first column of `table` whose name matches `patterns`, or nullptr. */
static inline const column_t *column_find_by_pattern(const table_t *table, const char *patterns)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (column_name_matches(table->columns[i].name, patterns))
            return &table->columns[i];
    return nullptr;
}
