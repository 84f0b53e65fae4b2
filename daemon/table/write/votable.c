/* A VOTable with TABLEDATA, in which an empty cell is a missing value for every type. The version
 * selects the syntax of units: 1.3 has the logarithms that astropy reads, and 1.4 allows littleh.
 */
#include "table/write/votable.h"

#include "table/units/spelling.h"
#include "table/write/row_writer.h"

#include <string.h>

/* Returns the length of the character at `text` if it cannot be written literally, or else 0. */
static size_t get_special_length(const char *text)
{
    if ((unsigned char)*text < ' ' || strchr("<>&\"", *text))
        return 1;
    return strncmp(text, "\xef\xbf", 2) == 0 && (unsigned char)text[2] >= 0xbe ? 3 : 0;
}

/* XML cannot represent U+FFFE, U+FFFF or most control characters, so they become U+FFFD. */
static void append_escaped(buffer_t *output, const char *text)
{
    while (*text) {
        size_t literal_length = 0;
        while (get_special_length(text + literal_length) == 0)
            literal_length++;
        buffer_append(output, text, literal_length);
        text += literal_length;
        if (*text) {
            buffer_printf(output, "&#%d;", strchr("<>&\"\t\n\r", *text) ? *text : 0xfffd);
            text += get_special_length(text);
        }
    }
}

static void append_cell(buffer_t *output, const char *tags, text_row_t row, size_t column_index)
{
    const column_t *column = &row.batch->columns[column_index];
    if (column->type == COLUMN_TEXT) {
        buffer_append_text(output, tags);
        append_escaped(output, column_get_text(column, row.index));
    } else if (column->type == COLUMN_REAL && isinf(column->reals[row.index])) {
        buffer_printf(output, "%s%s", tags, column->reals[row.index] > 0 ? "+Inf" : "-Inf");
    } else {
        table_append_number_text(output, tags, strlen(tags), row, column_index);
    }
}

static void encode_row(const void *, text_row_t row, buffer_t *output)
{
    for (size_t i = 0; i < row.batch->column_count; i++)
        append_cell(output, i == 0 ? "<TR><TD>" : "</TD><TD>", row, i);
    buffer_append_text(output, "</TD></TR>\n");
}

static void append_enclosed(buffer_t *output, const char *start, const char *text, const char *end)
{
    if (!*text)
        return;
    buffer_append_text(output, start);
    append_escaped(output, text);
    buffer_append_text(output, end);
}

static void append_field(buffer_t *output, const column_t *column, unit_style_t style)
{
    static const char *const TYPES[] = {[COLUMN_REAL] = "double",
                                        [COLUMN_INTEGER] = "long",
                                        [COLUMN_TEXT] = "unicodeChar\" arraysize=\"*"};
    char buffer[UNIT_TEXT_SIZE];
    const char *unit = unit_format(column->unit, style, buffer);
    append_enclosed(output, "<FIELD name=\"", column->name, "\"");
    buffer_printf(output, " datatype=\"%s\"", TYPES[column->type]);
    append_enclosed(output, " unit=\"", unit, "\"");
    buffer_append_text(output, ">");
    append_enclosed(output, "<DESCRIPTION>", column->description, "</DESCRIPTION>");
    if (strcmp(unit, column->unit) != 0)
        append_enclosed(output, "<LINK title=\"original_unit\" value=\"", column->unit, "\"/>");
    buffer_append_text(output, "</FIELD>\n");
}

bool table_write_votable(batch_reader_t *reader, const char *path,
                         const execution_context_t *execution, error_info_t *error)
{
    static const char TRAILER[] = "</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>\n";
    row_format_t format = {
        .encode_row = encode_row, .trailer = TRAILER, .trailer_size = strlen(TRAILER)};
    bool is_cds = true;
    for (size_t i = 0; i < reader->schema->column_count; i++)
        is_cds &= unit_fits_style(reader->schema->columns[i].unit, UNIT_STYLE_CDS);
    buffer_printf(&format.header,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<VOTABLE version=\"%s\" xmlns=\"http://www.ivoa.net/xml/VOTable/v1.3\">\n"
                  "<RESOURCE><TABLE>\n",
                  is_cds ? "1.3" : "1.4");
    for (size_t i = 0; i < reader->schema->column_count; i++)
        append_field(&format.header, &reader->schema->columns[i],
                     is_cds ? UNIT_STYLE_CDS : UNIT_STYLE_VOUNITS);
    buffer_append_text(&format.header, "<DATA><TABLEDATA>\n");
    return table_write_rows(reader, &format, path, execution, error);
}
