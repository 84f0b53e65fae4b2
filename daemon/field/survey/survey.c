#include "field/survey/survey.h"

#include "field/survey/box_geometry.h"
#include "field/survey/completeness/completeness.h"
#include "field/survey/completeness/sample_bounds.h"
#include "field/survey/periodic_box.h"
#include "field/survey/sky_validation.h"
#include "table/units/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool finish_periodic_sample(survey_sample_builder_t *builder, error_info_t *error)
{
    return survey_wrap_periodic_tracers(&builder->sample->tracers, &builder->survey->mesh, error);
}

/* Fails if every mass is between 5 and 17. Logarithms would silently give nearly equal weights. */
static bool reject_logarithmic_masses(const survey_sample_config_t *config,
                                      const tracer_set_t *tracers, error_info_t *error)
{
    if (!tracers->masses)
        return true;
    const table_t *table = config->catalogue;
    const column_t *column = &table->columns[table_find_column(table, config->format.mass_column)];
    for (size_t i = 0; i < tracers->count; i++) {
        double mass = column_get_number(column, tracers->row_indices[i]);
        if (mass < 5 || mass > 17)
            return true;
    }
    return unit_is_logarithmic(column->unit) ||
           fail_invalid_field(error, "mass",
                              "all values of column \"%s\" are between 5 and 17, which looks like "
                              "log10 of the mass; supply linear masses",
                              column->name);
}

static bool read_sample(survey_sample_builder_t *builder, error_info_t *error)
{
    survey_t *survey = builder->survey;
    tracer_set_t *tracers = &builder->sample->tracers;
    return tracers_read_table(tracers, &builder->config->format, builder->config->catalogue,
                              builder->cosmology, &survey->arena, error) &&
           tracers_require_nonempty(tracers, error) &&
           reject_logarithmic_masses(builder->config, tracers, error) &&
           (!builder->config->format.has_sky_coordinates ||
            survey_validate_sky_units(&builder->config->format, builder->config->catalogue,
                                      builder->config->mask, error)) &&
           (!builder->config->randoms || survey_read_randoms(builder, error));
}

/* Randoms that fill the box describe a periodic one, unless the request bounds it otherwise. */
static bool is_periodic_sample(const survey_sample_builder_t *builder)
{
    const survey_sample_config_t *config = builder->config;
    return config->randoms && !config->format.has_sky_coordinates && !config->mask &&
           !config->selection && config->redshift_range[1] == 0 && config->bias.slope == 0 &&
           survey_randoms_fill_box(&builder->randoms, builder->box_config->size);
}

static bool bound_sample(survey_sample_builder_t *builder, error_info_t *error)
{
    return survey_apply_sample_bounds(builder, builder->survey->observer, error);
}

static bool is_in_box(const void *survey, const double position[3])
{
    return survey_contains_position(survey, position);
}

/* Fails if over half of the tracers are outside the box, unless the request sets an observer, which
 * may intentionally select a subvolume. */
static bool require_majority_in_box(const survey_sample_builder_t *builder, error_info_t *error)
{
    const tracer_set_t *tracers = &builder->sample->tracers;
    size_t outside_count = tracers->excluded_counts[EXCLUSION_OUTSIDE_BOX];
    return builder->box_config->has_observer || outside_count <= tracers->count ||
           fail_invalid_field(error, "box.size",
                              "%zu of %zu tracers are outside the box; increase box.size (Mpc/h), "
                              "omit it, or set box.observer to select a subvolume",
                              outside_count, outside_count + tracers->count);
}

static bool finish_bounded_sample(survey_sample_builder_t *builder, error_info_t *error)
{
    tracer_set_t *tracers = &builder->sample->tracers;
    tracers_translate_positions(tracers, builder->survey->observer);
    tracers_translate_positions(&builder->randoms, builder->survey->observer);
    tracers_apply_filter(tracers, is_in_box, builder->survey, EXCLUSION_OUTSIDE_BOX);
    return tracers_require_nonempty(tracers, error) && require_majority_in_box(builder, error) &&
           survey_compute_completeness(builder, error);
}

/* Adds the path of sample `index` to the message of `error`, and to its field unless that belongs
 * to the box. */
static void add_sample_context(error_info_t *error, size_t index, size_t sample_count)
{
    char path[32];
    snprintf(path, sizeof path, sample_count > 1 ? "tracers[%zu]" : "tracers", index);
    error_add_context(error, "%s", path);
    if (error->code != ERROR_NO_MEMORY && strncmp(error->field, "box.", strlen("box.")) != 0)
        error_prefix_field(error, path);
}

static bool for_each_sample(survey_sample_builder_t *builders, size_t sample_count,
                            bool (*process_sample)(survey_sample_builder_t *, error_info_t *),
                            error_info_t *error)
{
    for (size_t i = 0; i < sample_count; i++) {
        if (!execution_check_cancellation(builders[i].execution, error))
            return false;
        if (!process_sample(&builders[i], error)) {
            add_sample_context(error, i, sample_count);
            return false;
        }
    }
    return true;
}

static bool compute_box_geometry(survey_t *survey, const survey_box_config_t *config,
                                 error_info_t *error)
{
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t index = 0; index < survey->sample_count; index++)
        tracers_expand_bounding_box(&survey->samples[index].tracers, low, high);
    return survey_compute_box_geometry(config, low, high, &survey->mesh, survey->observer, error);
}

static bool build_samples(survey_t *survey, survey_sample_builder_t *builders,
                          const survey_box_config_t *box, error_info_t *error)
{
    size_t count = survey->sample_count;
    if (!for_each_sample(builders, count, read_sample, error))
        return false;
    size_t periodic_count = 0;
    for (size_t i = 0; i < count; i++)
        periodic_count += is_periodic_sample(&builders[i]);
    survey->is_bounded &= periodic_count < count;
    return (!survey->is_bounded || for_each_sample(builders, count, bound_sample, error)) &&
           compute_box_geometry(survey, box, error) &&
           for_each_sample(builders, count,
                           survey->is_bounded ? finish_bounded_sample : finish_periodic_sample,
                           error);
}

survey_t *survey_create(const survey_config_t *config, const cosmology_t *cosmology,
                        const execution_context_t *execution, error_info_t *error)
{
    survey_t *survey = calloc(1, sizeof *survey);
    if (!survey) {
        error_set_no_memory(error);
        return nullptr;
    }
    size_t sample_count = config->sample_count;
    const double *observer = config->box.observer;
    *survey = (survey_t){.is_bounded = config->is_bounded,
                         .is_light_cone = isnan(config->redshift),
                         .line_of_sight = config->line_of_sight,
                         .observer = {observer[0], observer[1], observer[2]},
                         .sample_count = sample_count};
    survey_sample_builder_t builders[SURVEY_MAX_SAMPLES];
    for (size_t i = 0; i < sample_count; i++) {
        survey->samples[i].bias = config->samples[i].bias;
        survey->samples[i].redshift = config->redshift;
        builders[i] = (survey_sample_builder_t){.survey = survey,
                                                .sample = &survey->samples[i],
                                                .config = &config->samples[i],
                                                .box_config = &config->box,
                                                .cosmology = cosmology,
                                                .execution = execution};
    }
    bool ok = build_samples(survey, builders, &config->box, error);
    for (size_t i = 0; i < sample_count; i++)
        arena_release(&builders[i].scratch);
    if (ok)
        return survey;
    survey_destroy(survey);
    return nullptr;
}

void survey_destroy(survey_t *survey)
{
    if (survey)
        arena_release(&survey->arena);
    free(survey);
}
