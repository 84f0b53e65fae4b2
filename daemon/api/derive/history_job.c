#include "api/derive/history_job.h"

#include "api/derive/catalogue_output.h"
#include "api/json_reader.h"
#include "common/text/number.h"
#include "derive/history/history.h"

#include <string.h>

constexpr size_t MAX_ADDED_COLUMNS = 2000;

typedef struct {
    const char *output_name, *trees, *galaxies;
    table_filter_t where;
    double start_time; /* "at"; NaN selects the latest time, or every row of `galaxies` */
    tree_links_t links;
    history_options_t options;
    batch_reader_t *tree_schema_reader; /* used only for its schema and row count */
    table_filter_t tree_columns;
    size_t tree_column_count;
    arena_t arena;
} history_request_t;

static void parse_times(json_reader_t *reader, history_request_t *request)
{
    bool uses_redshifts = json_read_value(reader, "redshifts");
    if (uses_redshifts == (json_read_value(reader, "snapshots") != nullptr))
        json_reader_reject(reader, "snapshots", "or redshifts is required, but not both");
    const char *name = uses_redshifts ? "redshifts" : "snapshots";
    history_options_t *options = &request->options;
    request->links.time_role = uses_redshifts ? TREE_ROLE_REDSHIFT : TREE_ROLE_SNAPSHOT;
    options->times =
        json_read_reals(reader, name, MAX_ADDED_COLUMNS, &request->arena, &options->time_count);
    size_t added_count = options->time_count * options->column_count;
    if (added_count == 0 || added_count > MAX_ADDED_COLUMNS)
        json_reader_reject(reader, name,
                           "and \"columns\" must produce 1 to %zu new columns, not %zu",
                           MAX_ADDED_COLUMNS, added_count);
}

static bool parse_fields(const job_t *job, history_request_t *request, error_info_t *error)
{
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    request->output_name = json_read_required_string(&reader, "catalogue");
    request->trees = json_read_required_string(&reader, "trees");
    request->galaxies = json_read_string(&reader, "galaxies", nullptr);
    request->options.may_share_branches = request->galaxies != nullptr;
    request->start_time = json_read_real(&reader, "at", NAN, -1, 1e6);
    json_read_filter(&reader, "where", &request->where);
    json_reader_require(&reader, "columns");
    request->options.columns = json_read_strings(&reader, "columns", MAX_ADDED_COLUMNS,
                                                 &request->arena, &request->options.column_count);
    parse_times(&reader, request);
    if (request->galaxies && !isnan(request->start_time))
        json_reader_reject(&reader, "at",
                           "selects rows of the trees, so it cannot be combined with \"galaxies\"");
    json_reader_t links = json_reader_init(json_read_object(&reader, "links"), "links");
    for (tree_role_t role = 0; role < TREE_ROLE_COUNT; role++)
        request->links.columns[role] = json_read_string(&links, TREE_ROLE_NAMES[role], nullptr);
    return json_reader_finish(&reader, error) && json_reader_finish(&links, error);
}

static bool contains_name(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], name) == 0)
            return true;
    return false;
}

static void select_tree_columns(history_request_t *request)
{
    const table_t *schema = request->tree_schema_reader->schema;
    for (size_t i = 0; i < schema->column_count; i++) {
        const char *name = schema->columns[i].name;
        if (contains_name(name, request->links.columns, TREE_ROLE_COUNT) ||
            contains_name(name, request->options.columns, request->options.column_count)) {
            table_filter_select_column(&request->tree_columns, name);
            request->tree_column_count++;
        }
    }
}

static batch_reader_t *open_galaxies(job_t *job, const history_request_t *request,
                                     error_info_t *error)
{
    const char *name = request->galaxies ? request->galaxies : request->trees;
    return job_open_catalogue(job, name, &request->where, error);
}

static bool require_id_column(const table_t *galaxies, const tree_links_t *links,
                              error_info_t *error)
{
    if (table_require_column(galaxies, links->columns[TREE_ROLE_ID], error) >= 0)
        return true;
    error_set_field(error, "galaxies");
    return false;
}

static bool validate_output_columns(job_t *job, const history_request_t *request,
                                    error_info_t *error)
{
    batch_reader_t *galaxies = open_galaxies(job, request, error);
    table_t *output = galaxies ? table_create_like(galaxies->schema, error) : nullptr;
    bool ok = output && require_id_column(output, &request->links, error) &&
              history_add_columns(output, request->tree_schema_reader->schema,
                                  request->links.time_role, &request->options, error);
    table_destroy(output);
    batch_reader_close(galaxies);
    return ok;
}

static bool parse_request(job_t *job, history_request_t *request, error_info_t *error)
{
    *request = (history_request_t){};
    if (!parse_fields(job, request, error) ||
        !(request->tree_schema_reader = job_open_catalogue(job, request->trees, nullptr, error)) ||
        !tree_links_resolve_columns(&request->links, request->tree_schema_reader->schema, error))
        return false;
    select_tree_columns(request);
    return validate_output_columns(job, request, error);
}

static void release_request(history_request_t *request)
{
    table_filter_release(&request->where);
    table_filter_release(&request->tree_columns);
    batch_reader_close(request->tree_schema_reader);
    arena_release(&request->arena);
}

static bool plan_history(job_t *job, job_plan_t *plan, error_info_t *error)
{
    history_request_t request;
    bool ok = parse_request(job, &request, error);
    if (ok)
        *plan = derive_plan_catalogue_job(
            request.output_name, forest_estimate_bytes(request.tree_schema_reader->row_count,
                                                       request.tree_column_count));
    release_request(&request);
    return ok;
}

/* Without "galaxies", restricts `request->where` to the rows of the trees at the start time. */
static bool select_start_galaxies(job_t *job, history_request_t *request, const forest_t *forest,
                                  error_info_t *error)
{
    double time = history_match_time(forest, request->start_time);
    const char *role = TREE_ROLE_NAMES[request->links.time_role];
    if (isnan(time) && isnan(request->start_time))
        return fail_invalid_field(error, "trees", "the trees have no row with a %s", role);
    if (isnan(time))
        return fail_invalid_field(error, "at", "the trees have no row at %s %g", role,
                                  request->start_time);
    char time_text[NUMBER_TEXT_SIZE];
    number_format_real(time, time_text);
    table_filter_add_condition(&request->where, forest->time_column->name, time_text);
    job_log(job, "starting from the galaxies at %s %s", role, time_text);
    return true;
}

static bool store_histories(job_t *job, history_request_t *request, forest_t *forest,
                            error_info_t *error)
{
    const tree_links_t *links = &request->links;
    job_log(job, "tracing main branches with id column %s and %s column %s",
            links->columns[TREE_ROLE_ID], TREE_ROLE_NAMES[links->link_role],
            links->columns[links->link_role]);
    if (!execution_report_progress(job_get_execution(job), "tracing branches", 0.5, error) ||
        (!request->galaxies && !select_start_galaxies(job, request, forest, error)))
        return false;
    batch_reader_t *galaxies = open_galaxies(job, request, error);
    batch_reader_t *history = galaxies ? history_open_reader(galaxies, forest, &request->options,
                                                             job_get_execution(job), error)
                                       : nullptr;
    return derive_store_catalogue(job, request->output_name, history, error);
}

static bool run_history(job_t *job, error_info_t *error)
{
    history_request_t request;
    batch_reader_t *trees = nullptr;
    forest_t forest = {};
    bool ok = parse_request(job, &request, error) &&
              execution_report_progress(job_get_execution(job), "reading the trees", 0, error) &&
              (trees = job_open_catalogue(job, request.trees, &request.tree_columns, error)) &&
              forest_read(&forest, trees, &request.links, job_get_execution(job), error) &&
              store_histories(job, &request, &forest, error);
    forest_release(&forest);
    batch_reader_close(trees);
    release_request(&request);
    return ok;
}

const job_kind_t HISTORY_JOB = {
    .name = "history", .plan = plan_history, .run = run_history, .job_class = JOB_CLASS_SHORT};
