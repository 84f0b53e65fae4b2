#include "table/io/astropy_yaml.h"

#include "table/units/spelling.h"

#include <string.h>
#include <unistr.h>

/* Writes only printable ASCII, as a FITS header requires. */
static void append_quoted(buffer_t *yaml, const char *text)
{
    buffer_append_text(yaml, "\"");
    ucs4_t character;
    for (const uint8_t *next = (const uint8_t *)text; (next = u8_next(&character, next));)
        buffer_printf(yaml,
                      character >= ' ' && character <= '~' && !strchr("\"\\", (int)character)
                          ? "%c"
                          : "\\U%08x",
                      character);
    buffer_append_text(yaml, "\"");
}

static void append_member(buffer_t *yaml, const char *prefix, const char *value, const char *suffix)
{
    if (!*value)
        return;
    buffer_append_text(yaml, prefix);
    append_quoted(yaml, value);
    buffer_append_text(yaml, suffix);
}

void astropy_yaml_append_column(buffer_t *yaml, const column_t *column, column_type_t type)
{
    static const char *const TYPE_NAMES[] = {"float64", "int64", "string"};
    char unit[UNIT_TEXT_SIZE];
    const char *astropy_unit = unit_format(column->unit, UNIT_STYLE_ASTROPY, unit);
    append_member(yaml, "- {name: ", column->name, "");
    append_member(yaml, ", unit: ", astropy_unit, "");
    buffer_printf(yaml, ", datatype: %s", TYPE_NAMES[type]);
    append_member(yaml, ", description: ", column->description, "");
    if (strcmp(astropy_unit, column->unit) != 0)
        append_member(yaml, ", meta: {original_unit: ", column->unit, "}");
    buffer_append_text(yaml, "}\n");
}

void astropy_yaml_append_serialized_column(buffer_t *yaml, const column_t *column)
{
    char unit[UNIT_TEXT_SIZE];
    append_member(yaml, "    ", column->name, ":\n");
    buffer_append_text(yaml, "      __class__: astropy.table.column.MaskedColumn\n");
    append_member(yaml, "      data: !astropy.table.SerializedColumn {name: ", column->name, "}\n");
    append_member(yaml, "      unit: !astropy.units.Unit {unit: ",
                  unit_format(column->unit, UNIT_STYLE_ASTROPY, unit), "}\n");
}
