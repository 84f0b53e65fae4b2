/* Streams an IVOA VOTable through expat in one pass, since the fields precede the rows. A TAP
 * service reports errors and truncation only in an INFO element, which may follow the rows. */
#include "table/read/votable/reader.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "common/text/json.h"
#include "common/text/number.h"
#include "table/read/schema.h"
#include "table/read/votable/row_decoder.h"
#include "table/units/spelling.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t CHUNK_BYTES = 256 << 10;
constexpr size_t MAX_TEXT_BYTES = 16 << 20;
/* Only empty cells of long vector fields can expand one chunk to this many cells. */
constexpr size_t MAX_BATCH_CELLS = 16 * CHUNK_BYTES;
constexpr size_t MAX_DEPTH = 100;

typedef struct {
    batch_reader_t base;
    int fd;
    size_t size;
    size_t offset;
    size_t offset_at_last_event; /* expat buffers a tag until it is complete */
    table_read_options_t options;
    XML_Parser parser;
    enum {
        BEFORE_TABLE,
        IN_HEADER,
        IN_DATA,
        AFTER_TABLE
    } stage;
    enum {
        TEXT_IGNORE,
        TEXT_COLLECT,
        TEXT_DECODE_BASE64
    } text_mode;
    buffer_t text;
    size_t depth;
    size_t table_count;
    bool in_field;
    bool in_error_info;
    bool in_row;
    bool is_cell_base64;
    json_t *nulls;                /* the `null` of each VALUES element, by its ID */
    buffer_t service_message;     /* of a cone search that failed, and so has no table */
    size_t service_message_depth; /* of the element that holds it, while it is open; otherwise 0 */
    size_t cell_index;            /* index of the next TD in the current TR */
    table_t *schema;
    votable_decoder_t decoder;
    table_t *returned_batch; /* the batch that read_batch last returned */
    error_info_t error;
} votable_reader_t;

static const char *get_attribute(const char **attributes, const char *name,
                                 const char *default_value)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return default_value;
}

static bool has_local_name(const char *element, const char *name)
{
    const char *colon = strchr(element, ':');
    return strcmp(colon ? colon + 1 : element, name) == 0;
}

static void begin_text_collection(votable_reader_t *self)
{
    buffer_clear(&self->text);
    self->text_mode = TEXT_COLLECT;
}

static votable_field_t *get_last_field(const votable_reader_t *self)
{
    return &self->decoder.fields.items[self->decoder.fields.count - 1];
}

static bool start_info(votable_reader_t *self, const char **attributes)
{
    const char *value = get_attribute(attributes, "value", "");
    if (strcmp(get_attribute(attributes, "name", ""), "QUERY_STATUS") != 0)
        return true;
    self->in_error_info = strcmp(value, "ERROR") == 0;
    begin_text_collection(self);
    if (strcmp(value, "OVERFLOW") != 0)
        return true;
    static const char MESSAGE[] =
        "the service truncated the result at its row limit (QUERY_STATUS is OVERFLOW)";
    warning_list_add(&self->schema->warnings, "result_truncated", MESSAGE);
    return self->options.accept_overflow || fail_invalid_input(&self->error, MESSAGE);
}

/* Older protocols report an error in an INFO or a PARAM, which also occurs beside valid tables. */
static void start_service_message(votable_reader_t *self, const char **attributes)
{
    const char *name = get_attribute(attributes, "name", "");
    const char *value = get_attribute(attributes, "value", "");
    if (self->service_message.size > 0 ||
        strcasecmp(strcmp(name, "QUERY_STATUS") == 0 ? value : name, "ERROR") != 0)
        return;
    buffer_printf(&self->service_message, " %.400s", value);
    self->service_message_depth = self->depth;
}

static void start_values(votable_reader_t *self, const char **attributes)
{
    const char *null_text = get_attribute(
        attributes, "null",
        json_string_value(json_object_get(self->nulls, get_attribute(attributes, "ref", ""))));
    const char *id = get_attribute(attributes, "ID", nullptr);
    if (null_text && self->in_field)
        votable_set_null(get_last_field(self), null_text);
    if (null_text && id && json_object_size(self->nulls) < self->options.max_columns)
        json_set_member(&self->nulls, id, json_string(null_text));
}

static void restore_unit_spelling(votable_reader_t *self, const char *original)
{
    for (size_t i = get_last_field(self)->first_column; i < self->schema->column_count; i++) {
        column_t *column = &self->schema->columns[i];
        const char *unit =
            arena_strdup(&self->schema->strings, unit_restore_spelling(column->unit, original));
        column->unit = unit ? unit : column->unit;
    }
}

static void start_table(votable_reader_t *self, const char **attributes)
{
    const char *group = self->options.group;
    char number[NUMBER_TEXT_SIZE];
    number_format_integer((int64_t)++self->table_count, number);
    if (!group && self->table_count == 2)
        warning_list_add(&self->schema->warnings, "default_table_selected",
                         "the file has several tables and the first was read; set group to the "
                         "name or number of another");
    if (self->stage == BEFORE_TABLE && (!group || strcmp(group, number) == 0 ||
                                        strcmp(group, get_attribute(attributes, "name", "")) == 0 ||
                                        strcmp(group, get_attribute(attributes, "ID", "")) == 0))
        self->stage = IN_HEADER;
}

static bool finish_header(votable_reader_t *self)
{
    self->in_field = false;
    if (!self->options.group && self->decoder.fields.count == 0) {
        self->stage = BEFORE_TABLE; /* a table of only PARAM elements may precede the data */
        return true;
    }
    self->stage = IN_DATA;
    if (self->schema->column_count == 0)
        return fail_invalid_input(&self->error,
                                  "the table has no FIELD, or only variable-length arrays");
    return schema_finalize(self->schema, "votable", &self->error) &&
           (self->decoder.batch = table_create_like(self->schema, &self->error));
}

static bool handle_header_start_tag(votable_reader_t *self, const char *element,
                                    const char **attributes)
{
    if (has_local_name(element, "FIELD")) {
        column_t prototype = {
            .name = get_attribute(attributes, "name", get_attribute(attributes, "ID", "")),
            .unit = get_attribute(attributes, "unit", "")};
        prototype.unit += strspn(prototype.unit, " ");
        self->in_field = true;
        return votable_add_field(
            &self->decoder, self->schema, prototype, get_attribute(attributes, "datatype", ""),
            get_attribute(attributes, "arraysize", nullptr), &self->options, &self->error);
    }
    if (self->in_field && has_local_name(element, "DESCRIPTION"))
        begin_text_collection(self);
    if (self->in_field && has_local_name(element, "LINK") &&
        strcmp(get_attribute(attributes, "title", ""), "original_unit") == 0)
        restore_unit_spelling(self, get_attribute(attributes, "value", ""));
    return !has_local_name(element, "DATA") || finish_header(self);
}

static bool handle_data_start_tag(votable_reader_t *self, const char *element,
                                  const char **attributes)
{
    if (has_local_name(element, "TD")) {
        begin_text_collection(self);
        self->is_cell_base64 = strcmp(get_attribute(attributes, "encoding", ""), "base64") == 0;
    } else if (has_local_name(element, "TR") && !self->in_row) {
        self->cell_index = 0;
        self->in_row = true;
        if (self->decoder.batch->row_count * self->schema->column_count > MAX_BATCH_CELLS)
            return fail_with_code(
                &self->error, ERROR_TOO_LARGE,
                "the rows are too sparse: %zu kB of input expand to more than %zu cells",
                CHUNK_BYTES >> 10, MAX_BATCH_CELLS);
        return table_resize_rows(self->decoder.batch, self->decoder.batch->row_count + 1,
                                 &self->error);
    } else if (has_local_name(element, "BINARY") || has_local_name(element, "BINARY2")) {
        self->decoder.has_null_flags = has_local_name(element, "BINARY2");
    } else if (has_local_name(element, "STREAM") && !self->in_row) {
        if (get_attribute(attributes, "href", nullptr) ||
            strcmp(get_attribute(attributes, "encoding", ""), "base64") != 0)
            return fail_invalid_input(&self->error, "the STREAM refers to another file or is not "
                                                    "base64; only inline base64 data is supported");
        self->text_mode = TEXT_DECODE_BASE64;
    } else if (!has_local_name(element, "TABLEDATA")) {
        return fail_invalid_input(
            &self->error, "unexpected element <%.40s>; expected TABLEDATA, BINARY or BINARY2 rows",
            element);
    }
    return true;
}

static bool start_element(votable_reader_t *self, const char *element, const char **attributes)
{
    if (self->depth++ == 0 && !has_local_name(element, "VOTABLE"))
        return fail_invalid_input(&self->error, "the root element is <%.40s>; expected <VOTABLE>",
                                  element);
    if (self->depth > MAX_DEPTH)
        return fail_invalid_input(&self->error, "elements are nested more than %zu deep",
                                  MAX_DEPTH);
    if (self->stage == BEFORE_TABLE)
        start_service_message(self, attributes);
    if (has_local_name(element, "INFO"))
        return start_info(self, attributes);
    if (self->stage == IN_DATA)
        return handle_data_start_tag(self, element, attributes);
    if (has_local_name(element, "VALUES"))
        start_values(self, attributes);
    if (has_local_name(element, "TABLE"))
        start_table(self, attributes);
    return self->stage != IN_HEADER || handle_header_start_tag(self, element, attributes);
}

static bool handle_data_end_tag(votable_reader_t *self, const char *element)
{
    size_t field_count = self->decoder.fields.count;
    bool is_cell = has_local_name(element, "TD");
    if (is_cell && self->in_row && self->cell_index < field_count)
        return (self->is_cell_base64 ? votable_store_base64_cell : votable_store_cell)(
            &self->decoder, self->cell_index++, buffer_get_text(&self->text), &self->error);
    if (is_cell || (has_local_name(element, "TR") && self->cell_index < field_count))
        return fail_invalid_input(&self->error, "a row has %s cells than the table's %zu fields",
                                  is_cell ? "more" : "fewer", field_count);
    if (has_local_name(element, "STREAM") && self->decoder.pending_bytes.size > 0)
        return fail_invalid_input(
            &self->error, "the binary stream ends in the middle of a row, after %zu of its bytes",
            self->decoder.pending_bytes.size);
    self->in_row &= !has_local_name(element, "TR");
    self->stage =
        has_local_name(element, "DATA") || has_local_name(element, "TABLE") ? AFTER_TABLE : IN_DATA;
    return true;
}

static void store_field_description(votable_reader_t *self)
{
    const char *text = buffer_get_text(&self->text);
    const char *description = arena_strdup(&self->schema->strings, text + strspn(text, " \t\r\n"));
    for (size_t i = get_last_field(self)->first_column;
         description && i < self->schema->column_count; i++)
        self->schema->columns[i].description = description;
}

static bool end_element(votable_reader_t *self, const char *element)
{
    if (self->depth-- == self->service_message_depth)
        self->service_message_depth = 0;
    self->text_mode = TEXT_IGNORE;
    if (self->in_error_info)
        return fail_invalid_input(&self->error, "the service reports an error: %.400s",
                                  buffer_get_text(&self->text));
    if (self->stage == IN_HEADER && self->in_field && has_local_name(element, "DESCRIPTION"))
        store_field_description(self);
    self->in_field &= !has_local_name(element, "FIELD");
    if (self->stage == IN_HEADER && has_local_name(element, "TABLE") && !finish_header(self))
        return false;
    return self->stage != IN_DATA || handle_data_end_tag(self, element);
}

static bool add_characters(votable_reader_t *self, const char *text, size_t length)
{
    if (self->text_mode == TEXT_DECODE_BASE64)
        return votable_decode_base64(&self->decoder, text, length, &self->error);
    if (self->service_message_depth > 0 && self->service_message.size < sizeof self->error.message)
        buffer_append(&self->service_message, text, length);
    if (self->text_mode == TEXT_COLLECT)
        buffer_append(&self->text, text, length);
    if (self->text.size > MAX_TEXT_BYTES)
        return fail_with_code(&self->error, ERROR_TOO_LARGE, "a cell exceeds the limit of 16 MB");
    return !self->text.failed || fail_no_memory(&self->error);
}

/* expat may still call handlers after XML_StopParser, so the first error must be preserved. */
#define RUN_HANDLER(self, call)                                                                    \
    do {                                                                                           \
        (self)->offset_at_last_event = (self)->offset;                                             \
        if ((self)->error.code == ERROR_NONE && !(call))                                           \
            XML_StopParser((self)->parser, XML_FALSE);                                             \
    } while (0)

static void on_start(void *context, const char *element, const char **attributes)
{
    votable_reader_t *self = context;
    RUN_HANDLER(self, start_element(self, element, attributes));
}

static void on_end(void *context, const char *element)
{
    votable_reader_t *self = context;
    RUN_HANDLER(self, end_element(self, element));
}

static void on_characters(void *context, const char *text, int length)
{
    votable_reader_t *self = context;
    RUN_HANDLER(self, add_characters(self, text, (size_t)length));
}

static bool parse_chunk(votable_reader_t *self, error_info_t *error)
{
    size_t size = MIN(CHUNK_BYTES, self->size - self->offset);
    void *chunk = XML_GetBuffer(self->parser, (int)size);
    if (!chunk)
        return fail_no_memory(error);
    if (!file_read_at(self->fd, self->offset, chunk, size, error))
        return false;
    if (self->offset - self->offset_at_last_event > MAX_TEXT_BYTES)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the VOTable has a tag longer than the limit of 16 MB");
    self->offset += size;
    if (XML_ParseBuffer(self->parser, (int)size, self->offset == self->size) == XML_STATUS_OK)
        return true;
    enum XML_Error xml_error = XML_GetErrorCode(self->parser);
    bool is_truncated = xml_error == XML_ERROR_NO_ELEMENTS || xml_error == XML_ERROR_UNCLOSED_TOKEN;
    if (self->error.code == ERROR_NONE)
        error_set(&self->error, ERROR_INVALID_INPUT, "%s",
                  is_truncated ? "the file is truncated" : XML_ErrorString(xml_error));
    return fail_with_code(error, self->error.code, "VOTable, line %lu: %s",
                          XML_GetCurrentLineNumber(self->parser), self->error.message);
}

/* An incomplete last row is moved to the start of the next batch. */
static bool read_votable_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    votable_reader_t *self = (votable_reader_t *)reader;
    table_t *current_batch = self->decoder.batch;
    while (self->offset < self->size && current_batch->row_count <= self->in_row)
        if (!parse_chunk(self, error))
            return false;
    self->decoder.batch = self->returned_batch;
    self->returned_batch = current_batch;
    *batch = current_batch->row_count > self->in_row ? current_batch : nullptr;
    size_t complete_row_count = current_batch->row_count - self->in_row;
    bool ok = table_resize_rows(self->decoder.batch, 0, error) &&
              table_append_rows(self->decoder.batch, current_batch, &complete_row_count,
                                self->in_row, error);
    current_batch->row_count = complete_row_count;
    return ok;
}

static void close_votable_reader(batch_reader_t *reader)
{
    votable_reader_t *self = (votable_reader_t *)reader;
    XML_ParserFree(self->parser);
    buffer_release(&self->text);
    buffer_release(&self->service_message);
    json_decref(self->nulls);
    ARRAY_RELEASE(&self->decoder.fields);
    buffer_release(&self->decoder.pending_bytes);
    table_destroy(self->decoder.batch);
    table_destroy(self->returned_batch);
    table_destroy(self->schema);
    file_close(self->fd);
    free(self);
}

static bool read_header(votable_reader_t *self, error_info_t *error)
{
    self->parser = XML_ParserCreate(nullptr);
    self->base.schema = self->schema = table_create(error);
    self->nulls = json_object();
    if (!self->parser || !self->schema || !self->nulls)
        return fail_no_memory(error);
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_characters);
    while (self->stage < IN_DATA && self->offset < self->size)
        if (!parse_chunk(self, error))
            return false;
    const char *group = self->options.group;
    if (self->stage < IN_DATA && self->service_message.size > 0)
        return fail_invalid_input(error, "the VOTable has no table; the service reports:%.400s",
                                  buffer_get_text(&self->service_message));
    if (self->stage < IN_DATA)
        return fail_invalid_field(error, group ? "group" : nullptr,
                                  "the VOTable has no table%s%.100s",
                                  group ? " named " : " with a FIELD", group ? group : "");
    self->options.group =
        group ? "" : nullptr; /* the caller's string is borrowed only during this call */
    return (self->returned_batch = table_create_like(self->schema, error)) != nullptr;
}

batch_reader_t *table_open_votable(const table_input_t *input, error_info_t *error)
{
    votable_reader_t *self =
        batch_reader_allocate(sizeof *self, read_votable_batch, close_votable_reader, error);
    if (!self)
        return nullptr;
    self->fd = file_duplicate(input->fd, error);
    self->size = input->size;
    self->options = *input->options;
    return batch_reader_close_unless(self->fd >= 0 && read_header(self, error), &self->base);
}
