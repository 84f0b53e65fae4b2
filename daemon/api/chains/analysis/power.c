#include "api/chains/analysis/power.h"

#include "api/chains/analysis/chain_reader.h"
#include "api/response.h"
#include "field/analysis/power_spectrum.h"

#include <string.h>

static const char POWER_UNIT[] = "(Mpc/h)^3";
static const column_t COLUMNS[POWER_QUANTITY_COUNT] = {
    [POWER_WAVENUMBER] = {.name = "k", .unit = "h/Mpc"},
    [POWER_MODE_COUNT] = {.name = "modes"},
    [POWER_LINEAR] = {.name = "linear_power", .unit = POWER_UNIT},
    [POWER_OF_MEAN] = {.name = "mean_power", .unit = POWER_UNIT},
    [POWER_OF_SAMPLES] = {.name = "sample_power", .unit = POWER_UNIT},
    [POWER_OF_TRUTH] = {.name = "true_power", .unit = POWER_UNIT},
    [POWER_MEAN_CORRELATION] = {.name = "mean_correlation"},
    [POWER_SAMPLE_CORRELATION] = {.name = "sample_correlation"},
    [POWER_SLOPE] = {.name = "slope"},
};

typedef struct {
    const char *field;
    const char *truth;  /* a catalogue's name, or nullptr */
    const char *column; /* of that catalogue, or nullptr */
} power_query_t;

/* Returns the index of query->column, or -1. The default is the only column of `schema`, or else
 * the column with the field's name. */
static int find_truth_column(const table_t *schema, const power_query_t *query, error_info_t *error)
{
    const char *default_name = schema->column_count == 1 ? schema->columns[0].name : query->field;
    int index = table_require_column(schema, query->column ? query->column : default_name, error);
    if (index >= 0 && schema->columns[index].type == COLUMN_TEXT) {
        error_set(error, ERROR_INVALID_INPUT, "column \"%s\" holds text, expected numbers",
                  schema->columns[index].name);
        index = -1;
    }
    if (index < 0)
        error_set_field(error, "column");
    return index;
}

static bool read_cell_values(batch_reader_t *rows, size_t column, const mesh_t *mesh, float *field,
                             error_info_t *error)
{
    if (rows->row_count != mesh_get_cell_count(mesh))
        return fail_invalid_field(
            error, "truth",
            "catalogue has %zu rows, expected one for each of the %zu x %zu x %zu cells",
            rows->row_count, mesh->shape[0], mesh->shape[1], mesh->shape[2]);
    for (size_t cell = 0;;) {
        const table_t *batch;
        if (!rows->read_batch(rows, &batch, error))
            return false;
        if (!batch)
            return true;
        for (size_t row = 0; row < batch->row_count; row++, cell++) {
            field[cell] = (float)column_get_number(&batch->columns[column], row);
            if (!isfinite(field[cell]))
                return fail_invalid_field(error, "truth", "row %zu is %g, expected a finite number",
                                          cell + 1, field[cell]);
        }
    }
}

/* Returns the true field, which `reader` owns. */
static const float *load_truth(request_context_t *context, chain_reader_t *reader,
                               const power_query_t *query, error_info_t *error)
{
    const mesh_t *mesh = &reader->chain.mesh;
    float *truth = ARENA_NEW_ARRAY(&reader->arena, float, mesh_get_cell_count(mesh));
    if (!truth) {
        error_set_no_memory(error);
        return nullptr;
    }
    const resource_t *catalogue = resource_open(context->api->store, context->user.id,
                                                RESOURCE_CATALOGUE, query->truth, error);
    if (!catalogue)
        error_set_field(error, "truth");
    batch_reader_t *rows = catalogue ? store_open_catalogue(catalogue, nullptr, error) : nullptr;
    int column = rows ? find_truth_column(rows->schema, query, error) : -1;
    bool ok = column >= 0 && read_cell_values(rows, (size_t)column, mesh, truth, error);
    batch_reader_close(rows);
    resource_close(catalogue);
    if (!ok)
        error_add_context(error, "truth");
    return ok ? truth : nullptr;
}

static batch_reader_t *build_table(const power_spectra_t *spectra, error_info_t *error)
{
    table_t *table = table_create(error);
    bool ok = table && table_resize_rows(table, spectra->bin_count, error);
    for (size_t i = 0; ok && i < spectra->quantity_count; i++) {
        ok = table_add_column(table, &COLUMNS[i], error);
        if (ok)
            memcpy(table->columns[i].reals, spectra->values[i],
                   spectra->bin_count * sizeof(double));
    }
    if (ok)
        return batch_reader_from_table(table, error);
    table_destroy(table);
    return nullptr;
}

static bool send_power(request_context_t *context, chain_reader_t *reader, error_info_t *error)
{
    json_reader_t parameters = api_read_query(context);
    power_query_t query = {json_read_string(&parameters, "field", "initial"),
                           json_read_string(&parameters, "truth", nullptr),
                           json_read_string(&parameters, "column", nullptr)};
    if (query.column && !query.truth)
        json_reader_reject(&parameters, "column", "requires \"truth\"");
    chain_output_t output;
    if (!json_reader_finish(&parameters, error) ||
        !chain_reader_find_field(reader, query.field, "field", &output, error))
        return false;

    power_input_t input = {reader->setup.survey, &reader->setup.linear_power,
                           .samples = chain_reader_open_samples(reader, query.field)};
    input.truth = query.truth ? load_truth(context, reader, &query, error) : nullptr;
    if (query.truth && !input.truth)
        return false;
    input.mean = chain_reader_load_statistic(reader, query.field, CHAIN_STATISTIC_MEAN, error);
    power_spectra_t spectra;
    return input.mean && power_measure_spectra(&input, &context->execution, &spectra, error) &&
           api_send_table(context, build_table(&spectra, error), "power", error);
}

bool handle_chain_power(request_context_t *context, error_info_t *error)
{
    return chain_reader_handle_request(context, send_power, error);
}
