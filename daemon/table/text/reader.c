/* Reads in bounded memory. The first pass validates every row and infers the column types, and the
 * second converts. If the caller can retry, types are inferred from a prefix of the file instead,
 * so most of the file is parsed once. */
#include "table/text/reader.h"

#include "common/system/file_descriptor.h"
#include "table/read/json/vectors.h"
#include "table/read/mask.h"
#include "table/text/parse/parallel_parser.h"
#include "table/text/totals_row.h"
#include "table/text/type_inference.h"

typedef struct {
    batch_reader_t base;
    text_layout_t layout;
    text_parser_t parser;
    column_mask_list_t masks;
    size_t next_block;
    type_statistics_t prefix_statistics; /* from which the types were inferred */
    bool *inference_failed;              /* nullptr unless the types were inferred from a prefix */
} text_reader_t;

static bool parse_next_blocks(text_reader_t *self, error_info_t *error)
{
    self->next_block = 0;
    if (!text_parser_parse_blocks(&self->parser, error))
        return false;
    return !self->inference_failed ||
           text_is_inference_valid(&self->layout, &self->prefix_statistics,
                                   &self->parser.statistics) ||
           fail_type_inference(self->inference_failed, error);
}

static bool read_text_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    text_reader_t *self = (text_reader_t *)reader;
    text_parser_t *parser = &self->parser;
    *batch = nullptr;
    while (!*batch &&
           (self->next_block < parser->parsed_block_count || parser->offset < parser->size)) {
        if (self->next_block == parser->parsed_block_count && !parse_next_blocks(self, error))
            return false;
        table_t *table = parser->blocks[self->next_block++].table;
        column_masks_apply(&self->masks, table);
        *batch = table->row_count > 0 ? table : nullptr;
    }
    return true;
}

static void close_text_reader(batch_reader_t *reader)
{
    text_reader_t *self = (text_reader_t *)reader;
    text_parser_release(&self->parser);
    ARRAY_RELEASE(&self->masks);
    table_destroy(self->layout.schema);
    file_close(self->parser.fd);
    free(self);
}

static bool scan_types(text_reader_t *self, bool *inference_failed, error_info_t *error)
{
    text_parser_t *parser = &self->parser;
    while (parser->offset < parser->size) {
        if (inference_failed && parser->offset >= TYPE_INFERENCE_PREFIX_BYTES &&
            text_can_infer_from_prefix(&self->layout, &parser->statistics)) {
            self->inference_failed = inference_failed;
            self->prefix_statistics = parser->statistics;
            return true;
        }
        if (!text_parser_parse_blocks(parser, error))
            return false;
    }
    self->base.row_count = parser->statistics.row_count;
    return true;
}

static bool detect_masks(text_reader_t *self, error_info_t *error)
{
    for (size_t i = 0; i < self->layout.schema->column_count; i++)
        if (self->parser.statistics.cell_flags[i] & CELL_BOOLEAN)
            column_masks_detect(&self->masks, self->layout.schema, i);
    return !self->masks.failed || fail_no_memory(error);
}

batch_reader_t *table_open_text(const table_input_t *input, error_info_t *error)
{
    text_reader_t *self =
        batch_reader_allocate(sizeof *self, read_text_batch, close_text_reader, error);
    if (!self)
        return nullptr;
    const table_read_options_t *options = input->options;
    self->parser = (text_parser_t){.layout = &self->layout,
                                   .fd = file_duplicate(input->fd, error),
                                   .size = input->size,
                                   .execution = input->execution ? *input->execution
                                                                 : (execution_context_t){}};
    bool ok =
        self->parser.fd >= 0 && text_detect_layout(&self->layout, input, error) &&
        text_exclude_totals_row(&self->layout, self->parser.fd, &self->parser.size, error) &&
        text_parser_rewind(&self->parser, nullptr, error) &&
        scan_types(self, options->inference_failed, error) &&
        text_infer_types(&self->layout, &self->parser.statistics, options->known_columns, error) &&
        detect_masks(self, error) && text_parser_rewind(&self->parser, self->layout.schema, error);
    self->base.schema = self->layout.schema;
    if (ok && self->layout.declared_types)
        return table_expand_json_vectors(&self->base, self->layout.declared_types, options, error);
    return batch_reader_close_unless(ok, &self->base);
}
