#include "field/survey/serialization.h"

constexpr size_t FORMAT_VERSION = 1;

/* Writes `number` or reads its stored value, and returns it. Flags and enums are stored as 64
 * bits. */
static uint64_t serialize_uint64(serializer_t *serializer, uint64_t number)
{
    serialize_value(serializer, number);
    return number;
}

/* Serializes a presence flag and the `count` items. When reading, allocates them in `arena`.
 * Returns the array, or nullptr if it is absent. */
static void *serialize_optional_array(serializer_t *serializer, arena_t *arena, void *items,
                                      size_t count, size_t item_size)
{
    if (!serialize_uint64(serializer, items != nullptr) || serializer->has_failed)
        return items;
    if (serializer->is_reading)
        items = arena_allocate(arena, count, item_size);
    if (!items) {
        error_set_no_memory(serializer->error);
        serializer->has_failed = true;
    }
    serialize_bytes(serializer, items, count * item_size);
    return items;
}

/* Reads a presence flag and skips the array. Returns the array's offset. */
static size_t skip_optional_array(serializer_t *serializer, survey_offsets_t *offsets, size_t size)
{
    bool is_present = serialize_uint64(serializer, 0);
    size_t offset = offsets->cursor;
    offsets->cursor += is_present ? size : 0;
    return offset;
}

static void skip_tracer_arrays(size_t count, size_t sample_index, serializer_t *serializer,
                               survey_offsets_t *offsets)
{
    offsets->samples[sample_index].positions =
        skip_optional_array(serializer, offsets, count * 3 * sizeof(double));
    skip_optional_array(serializer, offsets, count * sizeof(float));
    skip_optional_array(serializer, offsets, count * sizeof(float));
    offsets->samples[sample_index].row_indices =
        skip_optional_array(serializer, offsets, count * sizeof(size_t));
}

static void serialize_tracer_arrays(tracer_set_t *tracers, arena_t *arena, serializer_t *serializer)
{
    size_t count = tracers->count;
    tracers->positions =
        serialize_optional_array(serializer, arena, tracers->positions, count, 3 * sizeof(double));
    tracers->weights =
        serialize_optional_array(serializer, arena, tracers->weights, count, sizeof(float));
    tracers->masses =
        serialize_optional_array(serializer, arena, tracers->masses, count, sizeof(float));
    tracers->row_indices =
        serialize_optional_array(serializer, arena, tracers->row_indices, count, sizeof(size_t));
}

static void serialize_sample(survey_t *survey, size_t index, serializer_t *serializer,
                             survey_offsets_t *offsets)
{
    tracer_sample_t *sample = &survey->samples[index];
    serialize_value(serializer, sample->tracers.count);
    serialize_value(serializer, sample->tracers.table_row_count);
    serialize_value(serializer, sample->tracers.excluded_counts);
    if (offsets)
        skip_tracer_arrays(sample->tracers.count, index, serializer, offsets);
    else
        serialize_tracer_arrays(&sample->tracers, &survey->arena, serializer);
    serialize_value(serializer, sample->bias.value);
    serialize_value(serializer, sample->bias.slope);
    sample->completeness =
        serialize_optional_array(serializer, &survey->arena, sample->completeness,
                                 mesh_get_cell_count(&survey->mesh), sizeof(float));
    serialize_value(serializer, sample->sky_fraction);
    serialize_value(serializer, sample->selection.min_distance);
    serialize_value(serializer, sample->selection.max_distance);
    serialize_value(serializer, sample->selection.density);
    serialize_value(serializer, sample->selection.free_parameter_count);
    serialize_value(serializer, sample->median_distance);
    serialize_value(serializer, sample->distance_deciles);
    serialize_value(serializer, sample->redshift);
}

static void serialize_survey(survey_t *survey, serializer_t *serializer, survey_offsets_t *offsets)
{
    uint64_t version = serialize_uint64(serializer, FORMAT_VERSION);
    if (version != FORMAT_VERSION && !serializer->has_failed) {
        error_set(serializer->error, ERROR_INTERNAL,
                  "the stored survey has format version %zu, but this release reads version %zu",
                  (size_t)version, FORMAT_VERSION);
        serializer->has_failed = true;
    }
    serialize_value(serializer, survey->mesh.shape);
    serialize_value(serializer, survey->mesh.box_size);
    survey->is_bounded = serialize_uint64(serializer, survey->is_bounded);
    survey->is_light_cone = serialize_uint64(serializer, survey->is_light_cone);
    survey->line_of_sight = (line_of_sight_t)serialize_uint64(serializer, survey->line_of_sight);
    serialize_value(serializer, survey->observer);
    serialize_value(serializer, survey->sample_count);
    for (size_t i = 0; i < survey->sample_count && i < SURVEY_MAX_SAMPLES; i++)
        serialize_sample(survey, i, serializer, offsets);
}

void survey_serialize(survey_t *survey, serializer_t *serializer)
{
    serialize_survey(survey, serializer, nullptr);
}

void survey_read_without_tracers(survey_t *survey, serializer_t *serializer,
                                 survey_offsets_t *offsets)
{
    serialize_survey(survey, serializer, offsets);
}

void survey_serialize_coverage(survey_t *survey, serializer_t *serializer)
{
    for (size_t i = 0; i < survey->sample_count; i++) {
        angular_mask_t *mask = &survey->samples[i].footprint;
        serialize_value(serializer, mask->nside);
        mask->is_nested = serialize_uint64(serializer, mask->is_nested);
        mask->system = (sky_system_t)serialize_uint64(serializer, mask->system);
        serialize_value(serializer, mask->value_count);
        mask->values = serialize_optional_array(serializer, &survey->arena, mask->values,
                                                mask->value_count, sizeof(float));
        radial_histogram_t *shells = &survey->samples[i].shells;
        serialize_value(serializer, shells->shell_count);
        serialize_value(serializer, shells->tracer_counts);
        serialize_value(serializer, shells->volumes);
    }
}
