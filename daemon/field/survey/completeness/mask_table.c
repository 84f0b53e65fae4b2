#include "field/survey/completeness/mask_table.h"

#include "common/macros.h"
#include "field/column_names.h"
#include "table/format.h"

#include <chealpix.h>
#include <stdlib.h>

constexpr long MAX_NSIDE = 4096;

/* The layout of a mask is questioned only if it excludes this fraction of at least this many
 * tracers. */
constexpr double MIN_MASKED_FRACTION = 0.02;
constexpr size_t MIN_TRACER_COUNT = 1000;

typedef struct {
    const table_t *table;
    const column_t *pixels; /* nullptr if the row index is the pixel */
    const column_t *values; /* nullptr if every listed pixel is complete */
} map_columns_t;

static bool holds_row_indices(const table_t *map)
{
    for (size_t row = 0; row < map->row_count; row++)
        if (map->columns[0].type == COLUMN_TEXT ||
            column_get_number(&map->columns[0], row) != (double)row)
            return false;
    return map->column_count > 1;
}

static bool find_columns(map_columns_t *columns, const table_t *map, error_info_t *error)
{
    const char *indexing = table_get_metadata(map, TABLE_METADATA_INDEXING);
    bool is_index_first = (indexing && indexing[0] == 'E') || holds_row_indices(map);
    const column_t *named_pixels = column_find_by_pattern(
        map, "?(i|hp|hpx|heal)?(_)pix?(el)*([_0-9])?(index|id|num|ring|nest)|hpx*([_0-9])");
    *columns = (map_columns_t){
        .table = map,
        .pixels = named_pixels || !is_index_first ? named_pixels : map->columns,
        .values = column_find_by_pattern(map, "*@(compl|frac|cover)*|?(mask|weight)")};
    size_t other_count = map->column_count - (columns->pixels != nullptr);
    if (!columns->values && other_count > 1 && !table_get_metadata(map, TABLE_METADATA_ORDERING))
        return fail_invalid_input(error,
                                  "the table has %zu columns, and none is named \"completeness\"; "
                                  "supply that column, and optionally one named \"pixel\"",
                                  map->column_count);
    if (!columns->values && other_count > 0)
        columns->values = &map->columns[columns->pixels == map->columns];
    const column_t *used[] = {columns->pixels, columns->values};
    for (size_t i = 0; i < ARRAY_SIZE(used); i++)
        if (used[i] && used[i]->type == COLUMN_TEXT)
            return fail_invalid_input(error,
                                      "the map has a text column, \"%s\", but must hold the "
                                      "numeric completeness of each pixel",
                                      used[i]->name);
    return true;
}

static double get_pixel(const map_columns_t *columns, size_t row)
{
    return columns->pixels ? column_get_number(columns->pixels, row) : (double)row;
}

static bool read_values(angular_mask_t *mask, const map_columns_t *columns, arena_t *arena,
                        error_info_t *error)
{
    size_t row_count = columns->table->row_count;
    for (size_t row = 0; row < row_count; row++) {
        double pixel = get_pixel(columns, row);
        if (!(pixel >= 0 && pixel == floor(pixel)))
            return fail_invalid_input(
                error, "row %zu has the pixel index %g, which is not a non-negative integer",
                row + 1, pixel);
        if (pixel >= (double)angular_mask_count_pixels(MAX_NSIDE))
            return fail_with_code(error, ERROR_TOO_LARGE,
                                  "pixel index %.0f exceeds the limit of nside %ld", pixel,
                                  MAX_NSIDE);
        mask->value_count = MAX(mask->value_count, (size_t)pixel + 1);
    }
    mask->values = ARENA_NEW_ARRAY(arena, float, MAX(mask->value_count, 1));
    if (!mask->values)
        return fail_no_memory(error);
    for (size_t row = 0; row < row_count; row++) {
        double value = columns->values ? column_get_number(columns->values, row) : 1;
        if (isnan(value) || value < HEALPIX_NULLVAL / 2)
            continue;
        if (value < 0 || value > 1e30)
            return fail_invalid_input(
                error, "pixel %.0f has completeness %g, which is outside the range 0 to 1e30",
                get_pixel(columns, row), value);
        mask->values[(size_t)get_pixel(columns, row)] = (float)value;
    }
    return true;
}

static double compute_masked_fraction(const angular_mask_t *mask, const tracer_set_t *tracers)
{
    size_t stride = DIV_ROUND_UP(tracers->count, 10 * MIN_TRACER_COUNT), masked_count = 0;
    for (size_t i = 0; i < tracers->count; i += stride)
        masked_count += angular_mask_evaluate(mask, tracers->positions[i]) == 0;
    return (double)(masked_count * stride) / (double)tracers->count;
}

/* Sets the nside of a partial map to the highest that contains the tracers: a lower one may also
 * contain them, in a larger area. */
static bool infer_nside(angular_mask_t *mask, bool has_ordering, const tracer_set_t *tracers,
                        error_info_t *error)
{
    angular_mask_t candidate = *mask;
    double min_fraction = 0.5;
    for (candidate.nside = MAX_NSIDE;
         angular_mask_count_pixels(candidate.nside) >= mask->value_count && candidate.nside > 0;
         candidate.nside /= 2)
        for (int nested = 0; nested < 2; nested++) {
            candidate.is_nested = has_ordering ? mask->is_nested : nested;
            double fraction = compute_masked_fraction(&candidate, tracers);
            if (fraction < min_fraction - MIN_MASKED_FRACTION) {
                min_fraction = fraction;
                *mask = candidate;
            }
        }
    return mask->nside > 0 ||
           fail_invalid_input(
               error, "the table lists some pixels and states no nside, and at no nside do they "
                      "contain half of the tracers; supply every pixel, or a FITS map with NSIDE");
}

static bool resolve_nside(angular_mask_t *mask, const map_columns_t *columns,
                          const tracer_set_t *tracers, error_info_t *error)
{
    const table_t *map = columns->table;
    const char *stated = columns->pixels ? table_get_metadata(map, TABLE_METADATA_NSIDE) : nullptr;
    long nside = stated ? strtol(stated, nullptr, 10) : lround(sqrt((double)map->row_count / 12));
    bool is_full_sky =
        angular_mask_count_pixels(nside) == map->row_count && mask->value_count == map->row_count;
    if (columns->pixels && !stated && !is_full_sky)
        return infer_nside(mask, table_get_metadata(map, TABLE_METADATA_ORDERING), tracers, error);
    if (nside > MAX_NSIDE)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "nside is %ld, which exceeds the limit of %ld", nside, MAX_NSIDE);
    if (nside < 1 || (!stated && !is_full_sky) || (mask->is_nested && (nside & (nside - 1))))
        return fail_invalid_input(error,
                                  "the table has %zu rows, but a HEALPix map has 12 nside^2, with "
                                  "nside a power of 2 if it is nested (nside is %ld)",
                                  map->row_count, nside);
    mask->nside = nside;
    return mask->value_count <= angular_mask_count_pixels(nside) ||
           fail_invalid_input(error, "pixel index %zu is out of range for nside %ld",
                              mask->value_count - 1, nside);
}

/* A mask that intentionally selects part of a catalogue passes, because no other layout of the same
 * area retains many more tracers. */
static bool resolve_ordering(angular_mask_t *mask, bool has_ordering, const tracer_set_t *tracers,
                             error_info_t *error)
{
    double masked_fraction = compute_masked_fraction(mask, tracers);
    if (tracers->count < MIN_TRACER_COUNT || masked_fraction < MIN_MASKED_FRACTION)
        return true;
    bool can_be_nested = (mask->nside & (mask->nside - 1)) == 0;
    angular_mask_t candidate = *mask;
    for (size_t i = 0; i < ARRAY_SIZE(SKY_SYSTEM_NAMES); i++) {
        candidate.system = (sky_system_t)((mask->system + i) % ARRAY_SIZE(SKY_SYSTEM_NAMES));
        for (int nested = 0; nested <= can_be_nested; nested++) {
            candidate.is_nested = nested;
            if (compute_masked_fraction(&candidate, tracers) >= masked_fraction / 5)
                continue;
            mask->is_nested = nested;
            return (i == 0 && !has_ordering) ||
                   fail_invalid_input(
                       error,
                       "the map excludes %.0f%% of the tracers, but matches them in %s coordinates "
                       "and %s order; correct its COORDSYS and ORDERING, or "
                       "\"tracers.coordinates\"",
                       100 * masked_fraction, SKY_SYSTEM_NAMES[candidate.system],
                       nested ? "nested" : "ring");
        }
    }
    return true;
}

bool survey_read_mask_table(angular_mask_t *mask, const table_t *map, sky_system_t default_system,
                            const tracer_set_t *tracers, arena_t *arena, error_info_t *error)
{
    const char *ordering = table_get_metadata(map, TABLE_METADATA_ORDERING);
    const char *system = table_get_metadata(map, TABLE_METADATA_COORDINATES);
    *mask = (angular_mask_t){.system = default_system, .is_nested = ordering && ordering[0] == 'N'};
    if (system)
        mask->system = *system == 'G'   ? SKY_GALACTIC
                       : *system == 'E' ? SKY_ECLIPTIC
                                        : SKY_EQUATORIAL;
    map_columns_t columns;
    return find_columns(&columns, map, error) && read_values(mask, &columns, arena, error) &&
           resolve_nside(mask, &columns, tracers, error) && angular_mask_normalize(mask, error) &&
           resolve_ordering(mask, ordering, tracers, error);
}
