#include "api/clustering/clustering_request.h"

#include "api/chains/setup/request.h"
#include "common/macros.h"
#include "field/clustering/correlation.h"

const char *const CLUSTERING_STATISTIC_NAMES[] = {"xi", "xi_s_mu", "xi_multipoles", "wp", "power"};

constexpr size_t MAX_EDGE_COUNT = 1001;
constexpr double MIN_EDGE = 1e-6;
constexpr double MAX_EDGE = 1e5;

static void parse_source(json_reader_t *reader, arena_t *arena, clustering_source_t *source)
{
    source->catalogue = json_read_required_string(reader, "catalogue");
    source->randoms = json_read_string(reader, "randoms", nullptr);
    json_read_filter(reader, "filter", &source->filter);
    chain_setup_parse_tracer_format(reader, arena, &source->format);
    source->format.weight_column = json_read_string(reader, "weight", nullptr);
}

/* The second catalogue has the coordinate columns of the first, unless it names its own. */
static bool parse_cross_source(clustering_request_t *request, const json_t *json,
                               error_info_t *error)
{
    const clustering_source_t *first = &request->sources[0];
    clustering_source_t *second = &request->sources[request->source_count++];
    json_reader_t reader = json_reader_init(json, "cross");
    if (json_read_value(&reader, "position") || json_read_value(&reader, "sky")) {
        parse_source(&reader, &request->arena, second);
    } else {
        second->format = first->format;
        second->format.weight_column = json_read_string(&reader, "weight", nullptr);
        second->catalogue = json_read_string(&reader, "catalogue", first->catalogue);
        second->randoms = json_read_string(&reader, "randoms", nullptr);
        json_read_filter(&reader, "filter", &second->filter);
    }
    if (second->format.has_sky_coordinates != first->format.has_sky_coordinates)
        json_reader_reject(&reader, "sky", "must be given for both catalogues or for neither");
    if (!second->randoms != !first->randoms)
        json_reader_reject(&reader, "randoms", "must be given for both catalogues or for neither");
    return json_reader_finish(&reader, error);
}

static void parse_geometry(json_reader_t *reader, clustering_request_t *request)
{
    const clustering_source_t *source = &request->sources[0];
    const bool is_sky = source->format.has_sky_coordinates;
    request->box_size = json_read_real(reader, "size", 0, 1e-3, MAX_EDGE);
    if (is_sky && (request->box_size > 0 || !source->randoms))
        json_reader_reject(reader, "randoms",
                           "is required with \"sky\", and \"size\" is not allowed");
    if ((request->box_size > 0) == (source->randoms != nullptr))
        json_reader_reject(reader, "size",
                           "(for a periodic box) or \"randoms\" is required, but not both");
    if (!is_sky && source->randoms && request->statistic != STATISTIC_XI)
        json_reader_require(reader, "line_of_sight");
    request->line_of_sight =
        chain_setup_parse_line_of_sight(reader, is_sky ? LINE_OF_SIGHT_RADIAL : LINE_OF_SIGHT_Z);
    request->bins.is_radial = request->line_of_sight == LINE_OF_SIGHT_RADIAL;
    if (request->line_of_sight == LINE_OF_SIGHT_NONE || (is_sky && !request->bins.is_radial) ||
        (request->box_size > 0 && request->bins.is_radial))
        json_reader_reject(reader, "line_of_sight",
                           "must be x, y or z in a periodic box, and radial with \"sky\"");
}

static void check_separation(json_reader_t *reader, const clustering_request_t *request,
                             const char *name, double separation)
{
    if (request->box_size > 0 && separation > request->box_size / 2)
        json_reader_reject(reader, name,
                           "reaches %g Mpc/h, which is more than half of the box's size, %g",
                           separation, request->box_size);
}

static void parse_edges(json_reader_t *reader, clustering_request_t *request)
{
    size_t count = 0;
    json_reader_require(reader, "edges");
    const double *edges = json_read_reals(reader, "edges", MAX_EDGE_COUNT, &request->arena, &count);
    if (count < 2) {
        json_reader_reject(reader, "edges", "must have at least 2 values, not %zu", count);
        return;
    }
    for (size_t i = 1; i < count; i++)
        if (!(edges[i] > edges[i - 1]))
            json_reader_reject(reader, "edges", "must increase, but %g follows %g", edges[i],
                               edges[i - 1]);
    if (edges[0] < 0 || edges[1] < MIN_EDGE || edges[count - 1] > MAX_EDGE)
        json_reader_reject(reader, "edges",
                           "must be 0 or from %g to %g, and not logarithms; they run from %g to %g",
                           MIN_EDGE, MAX_EDGE, edges[0], edges[count - 1]);
    request->bins.edges = edges;
    request->bins.radial_count = count - 1;
    if (request->statistic != STATISTIC_POWER)
        check_separation(reader, request, "edges", edges[count - 1]);
}

static void reject_unless(json_reader_t *reader, const char *name, bool applies,
                          clustering_statistic_t statistic)
{
    if (json_read_value(reader, name) && !applies)
        json_reader_reject(reader, name, "does not apply to the statistic %s",
                           CLUSTERING_STATISTIC_NAMES[statistic]);
}

static void parse_line_of_sight_bins(json_reader_t *reader, clustering_request_t *request)
{
    const clustering_statistic_t statistic = request->statistic;
    const bool has_mu = statistic == STATISTIC_XI_S_MU || statistic == STATISTIC_XI_MULTIPOLES;
    pair_bins_t *bins = &request->bins;
    reject_unless(reader, "mu_bins", has_mu, statistic);
    reject_unless(reader, "pi_max", statistic == STATISTIC_WP, statistic);
    bins->los_count = 1;
    if (has_mu) {
        bins->binning = PAIR_BINS_S_MU;
        const int64_t default_count = statistic == STATISTIC_XI_S_MU ? 10
                                      : request->box_size > 0        ? 100
                                                                     : 50;
        bins->los_count =
            (size_t)json_read_integer(reader, "mu_bins", default_count, 1, MAX_LOS_BINS);
    } else if (statistic == STATISTIC_WP) {
        json_reader_require(reader, "pi_max");
        bins->binning = PAIR_BINS_RP_PI;
        bins->pi_max = json_read_real(reader, "pi_max", 1, MIN_EDGE, MAX_EDGE);
        check_separation(reader, request, "pi_max", bins->pi_max);
        /* The density of pairs of randoms depends on pi only in a survey. */
        bins->los_count = request->box_size > 0 ? 1 : 10;
    }
    if (pair_bins_get_count(bins) > MAX_PAIR_BINS)
        json_reader_reject(reader, "edges", "and \"mu_bins\" give %zu bins; the limit is %zu",
                           pair_bins_get_count(bins), MAX_PAIR_BINS);
}

static void parse_resolution(json_reader_t *reader, clustering_request_t *request)
{
    const bool is_power = request->statistic == STATISTIC_POWER;
    reject_unless(reader, "jackknife", !is_power, request->statistic);
    reject_unless(reader, "mesh", is_power, request->statistic);
    const size_t region_count =
        (size_t)json_read_integer(reader, "jackknife", 64, 1, MAX_REGION_COUNT);
    const size_t side_count = request->regions_per_side =
        (size_t)lround(cbrt((double)region_count));
    if (side_count * side_count * side_count != region_count)
        json_reader_reject(reader, "jackknife", "must be a cube such as 27, 64 or 125, not %zu",
                           region_count);
    request->cells_per_side = (size_t)json_read_integer(reader, "mesh", 0, MESH_MIN_CELLS, 2048);
    if (request->cells_per_side % 2 != 0)
        json_reader_reject(reader, "mesh", "must be even, not %zu", request->cells_per_side);
}

static bool parse_cosmology(const json_t *json, cosmology_t *cosmology, error_info_t *error)
{
    json_reader_t reader = json_reader_init(json, "cosmology");
    *cosmology = COSMOLOGY_DEFAULT;
    cosmology->omega_m =
        json_read_real(&reader, "omega_m", cosmology->omega_m, -INFINITY, INFINITY);
    cosmology->h = json_read_real(&reader, "h", cosmology->h, -INFINITY, INFINITY);
    return json_reader_finish(&reader, error) && cosmology_validate(cosmology, error);
}

bool clustering_request_parse(clustering_request_t *request, const json_t *json,
                              error_info_t *error)
{
    json_reader_t reader = json_reader_init(json, nullptr);
    *request = (clustering_request_t){.output_name = json_read_required_string(&reader, "output"),
                                      .source_count = 1};
    request->statistic = (clustering_statistic_t)JSON_READ_CHOICE(
        &reader, "statistic", STATISTIC_XI, CLUSTERING_STATISTIC_NAMES);
    parse_source(&reader, &request->arena, &request->sources[0]);
    parse_geometry(&reader, request);
    parse_edges(&reader, request);
    parse_line_of_sight_bins(&reader, request);
    parse_resolution(&reader, request);
    const json_t *cross = json_read_object(&reader, "cross");
    const json_t *cosmology = json_read_object(&reader, "cosmology");
    return json_reader_finish(&reader, error) &&
           parse_cosmology(cosmology, &request->cosmology, error) &&
           (!cross || parse_cross_source(request, cross, error));
}

void clustering_request_release(clustering_request_t *request)
{
    for (size_t i = 0; i < ARRAY_SIZE(request->sources); i++)
        table_filter_release(&request->sources[i].filter);
    arena_release(&request->arena);
}
