#include "table/read/fixed_width/layout.h"

#include "common/macros.h"
#include "table/read/schema.h"

text_cell_t fixed_get_cell(text_cell_t line, fixed_field_t field)
{
    return cell_slice(line, MIN(field.start, line.length), MIN(field.end, line.length));
}

bool fixed_has_only_gaps(text_cell_t line, const fixed_field_t *fields, size_t field_count,
                         const char *characters)
{
    for (size_t i = 0, offset = 0; i <= field_count; i++) {
        size_t gap_end = i < field_count ? MIN(fields[i].start, line.length) : line.length;
        for (; offset < gap_end; offset++)
            if (!strchr(characters, line.text[offset]))
                return false;
        offset = i < field_count ? fields[i].end : offset;
    }
    return true;
}

bool fixed_add_column(fixed_layout_t *layout, fixed_field_t field, text_cell_t name,
                      text_cell_t unit, text_cell_t description,
                      const table_read_options_t *options, error_info_t *error)
{
    arena_t *strings = &layout->schema->strings;
    column_t column = {cell_duplicate(name, strings), cell_duplicate(unit, strings),
                       cell_duplicate(description, strings), .type = COLUMN_REAL};
    field.null.text = cell_duplicate(field.null, strings);
    return ((!strings->failed && ARRAY_PUSH(&layout->fields, field)) || fail_no_memory(error)) &&
           schema_add_column(layout->schema, &column, options, error);
}
