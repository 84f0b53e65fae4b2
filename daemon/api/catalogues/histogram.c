#include "api/catalogues/histogram.h"

#include "api/catalogues/row_conditions.h"
#include "common/macros.h"
#include "store/catalogue/catalogue.h"
#include "table/histogram/histogram.h"

#include <string.h>

constexpr int MAX_AXIS_BINS = 100000;
constexpr size_t MAX_STATISTICS = 20;

typedef struct {
    request_context_t *context;
    catalogue_layout_t layout;
    table_filter_t filter;
    table_filter_t name_list; /* used only to parse lists of column names */
    histogram_t histogram;
} histogram_request_t;

/* Splits the comma-separated column names in `list`, which is the value of `parameter`, and checks
 * that they exist. The result is valid until the next call. */
static const char *const *parse_column_list(histogram_request_t *self, const char *parameter,
                                            const char *list, size_t *count, error_info_t *error)
{
    self->name_list.columns.count = 0;
    table_filter_select_columns(&self->name_list, self->layout.schema, list);
    *count = self->name_list.columns.count;
    if (table_filter_validate(&self->name_list, self->layout.schema, nullptr, error))
        return self->name_list.columns.items;
    error_set_field(error, parameter);
    return nullptr;
}

static bool parse_axes(histogram_request_t *self, const char *list, error_info_t *error)
{
    histogram_t *histogram = &self->histogram;
    size_t count = 0;
    const char *const *names = parse_column_list(self, "columns", list, &count, error);
    if (!names)
        return false;
    if (count > ARRAY_SIZE(histogram->axes))
        return fail_invalid_field(error, "columns",
                                  "\"columns\" must name one or two columns, not %zu", count);
    for (histogram->axis_count = 0; histogram->axis_count < count; histogram->axis_count++)
        histogram->axes[histogram->axis_count] =
            (histogram_axis_t){.column = names[histogram->axis_count], .low = NAN, .high = NAN};
    return true;
}

static bool parse_log_columns(histogram_request_t *self, const char *list, error_info_t *error)
{
    histogram_t *histogram = &self->histogram;
    if (strcmp(list, "true") == 0 || strcmp(list, "false") == 0) {
        histogram->axes[0].is_logarithmic = histogram->axes[1].is_logarithmic = *list == 't';
        return true;
    }
    size_t count = 0;
    const char *const *names = parse_column_list(self, "log", list, &count, error);
    for (size_t i = 0; names && i < count; i++) {
        bool is_used = histogram->value_column && strcmp(names[i], histogram->value_column) == 0;
        histogram->use_log_values |= is_used;
        for (size_t j = 0; j < histogram->axis_count; j++)
            if (strcmp(names[i], histogram->axes[j].column) == 0)
                is_used = histogram->axes[j].is_logarithmic = true;
        if (!is_used)
            return fail_invalid_field(error, "log",
                                      "\"log\" names \"%s\", which is not in \"columns\" or \"of\"",
                                      names[i]);
    }
    return names != nullptr;
}

/* Parses "low,high" for each axis in order. An empty bound is derived from the data. */
static bool parse_ranges(histogram_request_t *self, const char *list, error_info_t *error)
{
    histogram_t *histogram = &self->histogram;
    char *remaining = arena_strdup(&histogram->arena, list);
    if (!remaining)
        return fail_no_memory(error);
    size_t count = 0;
    for (; remaining && count < 2 * histogram->axis_count; count++) {
        histogram_axis_t *axis = &histogram->axes[count / 2];
        char *text = strsep(&remaining, ",");
        double *bound = count % 2 ? &axis->high : &axis->low;
        const char *unit = "";
        if (*text && (!unit_parse_quantity(text, bound, &unit) || *unit || isnan(*bound)))
            return fail_invalid_field(error, "range",
                                      "\"range\": \"%.100s\" is not a number with no unit", text);
    }
    return (!remaining && count % 2 == 0) ||
           fail_invalid_field(error, "range",
                              "\"range\" must have one low,high pair per column, for at most %zu "
                              "columns; got \"%.100s\"",
                              histogram->axis_count, list);
}

static bool set_bin_counts(histogram_t *histogram, const double *bins, size_t count,
                           error_info_t *error)
{
    if (count > histogram->axis_count)
        return fail_invalid_field(error, "bins", "\"bins\" has %zu values, but \"columns\" has %zu",
                                  count, histogram->axis_count);
    for (size_t i = 0; count > 0 && i < histogram->axis_count; i++) {
        double number = bins[MIN(i, count - 1)];
        if (!(number >= 1 && number <= MAX_AXIS_BINS) || number != floor(number))
            return fail_invalid_field(error, "bins",
                                      "\"bins\" must be integers from 1 to %d, not %g",
                                      MAX_AXIS_BINS, number);
        histogram->axes[i].bin_count = (size_t)number;
    }
    return true;
}

static bool parse_query(histogram_request_t *self, error_info_t *error)
{
    static const char *const PARAMETERS[] = {"columns", "bins",  "log",    "range",
                                             "of",      "stats", "format", nullptr};
    static const char *const DEFAULT_STATISTICS[] = {"mean", "sd"};
    histogram_t *histogram = &self->histogram;
    if (!api_parse_row_conditions(self->context, self->layout.schema, PARAMETERS, &self->filter,
                                  error))
        return false;
    json_reader_t query = api_read_query(self->context);
    size_t bin_count = 0;
    const char *columns = json_read_required_string(&query, "columns");
    const double *bins = json_read_reals(&query, "bins", 2, &histogram->arena, &bin_count);
    const char *log_columns = json_read_string(&query, "log", "false");
    const char *ranges = json_read_string(&query, "range", ",");
    histogram->value_column = json_read_string(&query, "of", nullptr);
    histogram->statistics = json_read_strings(&query, "stats", MAX_STATISTICS, &histogram->arena,
                                              &histogram->statistic_count);
    if (histogram->statistics && !histogram->value_column)
        json_reader_reject(&query, "of", "is required with \"stats\"");
    if (histogram->value_column && !histogram->statistics) {
        histogram->statistics = DEFAULT_STATISTICS;
        histogram->statistic_count = ARRAY_SIZE(DEFAULT_STATISTICS);
    }
    if (!json_reader_finish(&query, error))
        return false;
    if (histogram->value_column &&
        table_require_column(self->layout.schema, histogram->value_column, error) < 0) {
        error_set_field(error, "of");
        return false;
    }
    return parse_axes(self, columns, error) && set_bin_counts(histogram, bins, bin_count, error) &&
           parse_log_columns(self, log_columns, error) && parse_ranges(self, ranges, error);
}

static batch_reader_t *open_rows(void *context, error_info_t *error)
{
    const histogram_request_t *self = context;
    return store_open_catalogue(self->context->resource, &self->filter, error);
}

static bool compute_histogram(histogram_request_t *self, error_info_t *error)
{
    histogram_t *histogram = &self->histogram;
    histogram->open_rows = open_rows;
    histogram->open_context = self;
    histogram->execution = &self->context->execution;
    bool is_value_column_an_axis = false;
    for (size_t i = 0; i < histogram->axis_count; i++) {
        const char *name = histogram->axes[i].column;
        table_filter_select_column(&self->filter, name);
        is_value_column_an_axis |=
            histogram->value_column && strcmp(histogram->value_column, name) == 0;
    }
    if (!histogram_use_summaries(histogram, self->layout.schema, self->layout.summaries,
                                 self->filter.conditions.count + self->filter.units.count > 0) &&
        !histogram_scan_axes(histogram, error))
        return false;
    if (histogram->value_column && !is_value_column_an_axis)
        table_filter_select_column(&self->filter, histogram->value_column);
    return histogram_fill_bins(histogram, error);
}

static json_t *describe_column(const histogram_t *histogram, const char *name, bool is_logarithmic)
{
    const char *unit = histogram_get_unit(histogram, name);
    return json_pack("{so so sb}", "column", json_create_string(name), "unit",
                     json_create_string(*unit ? unit : nullptr), "log", is_logarithmic);
}

static json_t *describe_axis(const histogram_t *histogram, const histogram_axis_t *axis)
{
    json_t *description = describe_column(histogram, axis->column, axis->is_logarithmic);
    json_t *bins =
        axis->edges ? json_create_number_array(axis->edges, axis->bin_count + 1) : json_array();
    for (size_t i = 0; !axis->edges && i < axis->bin_count; i++)
        json_append_element(&bins, json_create_string(axis->categories[i]));
    json_set_member(&description, axis->edges ? "edges" : "categories", bins);
    return description;
}

static json_t *encode_cells(const column_t *column, size_t first_row, size_t count)
{
    if (column->type == COLUMN_REAL)
        return json_create_number_array(column->reals + first_row, count);
    json_t *array = json_array();
    for (size_t row = first_row; row < first_row + count; row++)
        json_append_element(&array, json_integer(column->integers[row]));
    return array;
}

/* Returns an array, or for two axes an array of arrays indexed as [first axis][second axis]. */
static json_t *encode_bins(const histogram_t *histogram, const column_t *column)
{
    if (histogram->axis_count == 1)
        return encode_cells(column, 0, histogram->table->row_count);
    json_t *arrays = json_array();
    for (size_t i = 0, inner_bin_count = histogram->axes[1].bin_count;
         i < histogram->axes[0].bin_count; i++)
        json_append_element(&arrays, encode_cells(column, i * inner_bin_count, inner_bin_count));
    return arrays;
}

static json_t *describe_histogram(const histogram_t *histogram)
{
    const table_t *table = histogram->table;
    const column_t *counts = &table->columns[table->column_count - histogram->statistic_count - 1];
    json_t *axes = json_array();
    json_t *statistics = json_object();
    for (size_t i = 0; i < histogram->axis_count; i++)
        json_append_element(&axes, describe_axis(histogram, &histogram->axes[i]));
    for (size_t i = 0; i < histogram->statistic_count; i++)
        json_set_member(&statistics, histogram->statistics[i],
                        encode_bins(histogram, counts + 1 + i));
    json_t *value_column =
        histogram->value_column
            ? describe_column(histogram, histogram->value_column, histogram->use_log_values)
            : json_null();
    return json_pack("{sI sI sI so so so so}", "rows", (json_int_t)histogram->row_count, "missing",
                     (json_int_t)histogram->missing_count, "outside",
                     (json_int_t)histogram->outside_count, "axes", axes, "counts",
                     encode_bins(histogram, counts), "of", value_column, "stats", statistics);
}

static bool send_histogram(histogram_request_t *self, error_info_t *error)
{
    if (!http_get_parameter(self->context->request, "format"))
        return api_send_json(self->context, 200, describe_histogram(&self->histogram), error);
    table_t *table = self->histogram.table;
    self->histogram.table = nullptr;
    return api_send_table(self->context, batch_reader_from_table(table, error), "histogram", error);
}

bool handle_catalogue_histogram(request_context_t *context, error_info_t *error)
{
    histogram_request_t self = {.context = context};
    bool ok = catalogue_layout_read(context->resource, &self.layout, error) &&
              parse_query(&self, error) && compute_histogram(&self, error) &&
              send_histogram(&self, error);
    histogram_release(&self.histogram);
    table_filter_release(&self.name_list);
    table_filter_release(&self.filter);
    catalogue_layout_release(&self.layout);
    return ok;
}
