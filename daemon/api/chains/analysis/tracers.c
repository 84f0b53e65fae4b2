#include "api/chains/analysis/tracers.h"

#include "api/chains/analysis/chain_reader.h"
#include "api/chains/analysis/tracer_access.h"
#include "api/response.h"
#include "common/macros.h"

#include <stdlib.h>

/* The most tracers, and the widest range of catalogue rows, in a block. */
constexpr size_t BLOCK_LENGTH = 1 << 16;

static const char *const AXES[] = {"x", "y", "z"};

/* The groups of three columns that follow the observed position. */
static const struct {
    const char *output, *prefix, *suffix;
    chain_statistic_t statistic;
} POSITION_COLUMNS[] = {{"real_position", "real_", "", CHAIN_STATISTIC_MEAN},
                        {"real_position", "real_", "_sd", CHAIN_STATISTIC_SD},
                        {"lagrangian_position", "lagrangian_", "", CHAIN_STATISTIC_MEAN},
                        {"lagrangian_position", "lagrangian_", "_sd", CHAIN_STATISTIC_SD}};

typedef struct {
    size_t population;
    int64_t sample; /* index of a kept sample, or -1 for the mean and sd */
    size_t axis;
    double min_coordinate, max_coordinate;
    size_t limit;
} tracer_query_t;

/* Lists `base.row_count` of the `match_count` tracers in the query's range, evenly spaced. */
typedef struct {
    batch_reader_t base;
    const chain_reader_t *chain;
    const resource_t *resource;
    const execution_context_t *execution;
    tracer_query_t query;
    size_t tracer_count, match_count;
    size_t first_row; /* of the population, in the chain's position outputs */
    bool has_position_outputs;

    size_t next_tracer, next_match, next_row; /* indices of the next block's first of each */
    table_t *batch;
    double positions[BLOCK_LENGTH][3];
    size_t row_indices[BLOCK_LENGTH];
    float values[BLOCK_LENGTH][3];
} tracer_listing_t;

static bool parse_query(request_context_t *context, const survey_t *survey, tracer_query_t *query,
                        error_info_t *error)
{
    json_reader_t parameters = api_read_query(context);
    query->population = (size_t)json_read_integer(&parameters, "population", 0, 0,
                                                  (int64_t)survey->sample_count - 1);
    query->sample = json_read_integer(&parameters, "sample", -1, 0, INT32_MAX);
    query->axis = (size_t)JSON_READ_CHOICE(&parameters, "axis", 2, AXES);
    query->min_coordinate = json_read_real(&parameters, "min", -INFINITY, -INFINITY, INFINITY);
    query->max_coordinate = json_read_real(&parameters, "max", INFINITY, -INFINITY, INFINITY);
    query->limit = (size_t)json_read_integer(&parameters, "limit", INT64_MAX, 1, INT64_MAX);
    return json_reader_finish(&parameters, error);
}

/* Reads the tracers from index `first` on, and sets `*count` to the number in the block. */
static bool read_block(tracer_listing_t *listing, size_t first, size_t *count, error_info_t *error)
{
    tracer_set_t block = {.count = MIN(BLOCK_LENGTH, listing->tracer_count - first),
                          .positions = listing->positions,
                          .row_indices = listing->row_indices};
    if (!execution_check_cancellation(listing->execution, error) ||
        !chain_setup_read_tracers(&listing->chain->setup, listing->resource,
                                  listing->query.population, first, &block, error))
        return false;
    *count = block.count;
    while (block.row_indices[*count - 1] - block.row_indices[0] >= BLOCK_LENGTH)
        --*count;
    return true;
}

static bool is_in_range(const tracer_query_t *query, const double position[3])
{
    return position[query->axis] >= query->min_coordinate &&
           position[query->axis] <= query->max_coordinate;
}

static bool count_matches(tracer_listing_t *listing, error_info_t *error)
{
    if (isinf(listing->query.min_coordinate) && isinf(listing->query.max_coordinate) &&
        listing->query.min_coordinate < listing->query.max_coordinate) {
        listing->match_count = listing->tracer_count;
        return true;
    }
    for (size_t first = 0, count; first < listing->tracer_count; first += count) {
        if (!read_block(listing, first, &count, error))
            return false;
        for (size_t i = 0; i < count; i++)
            listing->match_count += is_in_range(&listing->query, listing->positions[i]);
    }
    return true;
}

/* Moves the block's selected tracers to its front, and returns their count. */
static size_t select_tracers(tracer_listing_t *listing, size_t count)
{
    size_t selected_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_in_range(&listing->query, listing->positions[i]) ||
            listing->next_match++ <
                listing->next_row * listing->match_count / listing->base.row_count)
            continue;
        for (size_t axis = 0; axis < 3; axis++)
            listing->positions[selected_count][axis] = listing->positions[i][axis];
        listing->row_indices[selected_count++] = listing->row_indices[i];
        listing->next_row++;
    }
    return selected_count;
}

static bool has_column_group(const tracer_listing_t *listing, size_t group)
{
    return listing->has_position_outputs &&
           (listing->query.sample < 0 || POSITION_COLUMNS[group].statistic == CHAIN_STATISTIC_MEAN);
}

static bool fill_column_group(tracer_listing_t *listing, size_t group, column_t columns[3],
                              error_info_t *error)
{
    stored_array_t array = {.chain = &listing->chain->chain,
                            .output_name = POSITION_COLUMNS[group].output,
                            .statistic = POSITION_COLUMNS[group].statistic,
                            .replica_index = CHAIN_ALL_REPLICAS,
                            .is_sample = listing->query.sample >= 0,
                            .sample_index = (size_t)listing->query.sample};
    const size_t *rows = listing->row_indices;
    size_t count = listing->batch->row_count;
    if (!stored_array_read_range(&array, 3 * (listing->first_row + rows[0]),
                                 3 * (rows[count - 1] - rows[0] + 1), (float *)listing->values,
                                 error))
        return false;
    for (size_t axis = 0; axis < 3; axis++)
        for (size_t i = 0; i < count; i++)
            columns[axis].reals[i] = listing->values[rows[i] - rows[0]][axis];
    return true;
}

static bool fill_batch(tracer_listing_t *listing, size_t count, error_info_t *error)
{
    if (!table_resize_rows(listing->batch, count, error))
        return false;
    column_t *columns = listing->batch->columns;
    for (size_t i = 0; i < count; i++) {
        columns[0].integers[i] = (int64_t)listing->row_indices[i];
        for (size_t axis = 0; axis < 3; axis++)
            columns[1 + axis].reals[i] = listing->positions[i][axis];
    }
    for (size_t group = 0, first_column = 4; group < ARRAY_SIZE(POSITION_COLUMNS); group++) {
        if (!has_column_group(listing, group))
            continue;
        if (!fill_column_group(listing, group, columns + first_column, error))
            return false;
        first_column += 3;
    }
    return true;
}

static bool read_next_batch(batch_reader_t *base, const table_t **batch, error_info_t *error)
{
    tracer_listing_t *listing = (tracer_listing_t *)base;
    size_t selected_count = 0;
    while (selected_count == 0 && listing->next_row < base->row_count) {
        size_t count;
        if (!read_block(listing, listing->next_tracer, &count, error))
            return false;
        listing->next_tracer += count;
        selected_count = select_tracers(listing, count);
    }
    *batch = selected_count ? listing->batch : nullptr;
    return !*batch || fill_batch(listing, selected_count, error);
}

static void close_listing(batch_reader_t *base)
{
    table_destroy(((tracer_listing_t *)base)->batch);
    free(base);
}

static bool add_coordinate_columns(table_t *table, const char *prefix, const char *suffix,
                                   error_info_t *error)
{
    for (size_t axis = 0; axis < 3; axis++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s%s", prefix, AXES[axis], suffix);
        if (!table_add_column(table, &(column_t){.name = name, .unit = "Mpc/h"}, error))
            return false;
    }
    return true;
}

static bool create_schema(tracer_listing_t *listing, error_info_t *error)
{
    table_t *table = listing->batch = table_create(error);
    listing->base.schema = table;
    bool ok = table &&
              table_add_column(table, &(column_t){.name = "row", .type = COLUMN_INTEGER}, error) &&
              add_coordinate_columns(table, "", "", error);
    for (size_t group = 0; ok && group < ARRAY_SIZE(POSITION_COLUMNS); group++)
        ok = !has_column_group(listing, group) ||
             add_coordinate_columns(table, POSITION_COLUMNS[group].prefix,
                                    POSITION_COLUMNS[group].suffix, error);
    return ok;
}

static batch_reader_t *open_listing(request_context_t *context, const chain_reader_t *chain,
                                    const tracer_query_t *query, error_info_t *error)
{
    tracer_listing_t *listing =
        batch_reader_allocate(sizeof *listing, read_next_batch, close_listing, error);
    if (!listing)
        return nullptr;
    const tracer_sample_t *samples = chain->setup.survey->samples;
    listing->chain = chain;
    listing->resource = context->resource;
    listing->execution = &context->execution;
    listing->query = *query;
    listing->tracer_count = samples[query->population].tracers.count;
    for (size_t i = 0; i < query->population; i++)
        listing->first_row += samples[i].tracers.table_row_count;
    listing->has_position_outputs = chain_reader_has_output(chain, POSITION_COLUMNS[0].output);
    bool ok = create_schema(listing, error) && count_matches(listing, error);
    listing->base.row_count = MIN(listing->match_count, query->limit);
    listing->base.has_no_missing_integers = true;
    return batch_reader_close_unless(ok, &listing->base);
}

static bool send_tracers(request_context_t *context, chain_reader_t *reader, error_info_t *error)
{
    tracer_query_t query;
    return parse_query(context, reader->setup.survey, &query, error) &&
           chain_check_tracer_access(context, &reader->chain, query.population, error) &&
           api_send_table(context, open_listing(context, reader, &query, error), "tracers", error);
}

bool handle_chain_tracers(request_context_t *context, error_info_t *error)
{
    return chain_reader_handle_request(context, send_tracers, error);
}
