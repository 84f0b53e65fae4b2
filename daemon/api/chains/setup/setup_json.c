#include "api/chains/setup/setup_json.h"

#include "api/chains/setup/request.h"
#include "common/macros.h"
#include "common/text/json.h"

static json_t *format_box(const survey_t *survey)
{
    const mesh_t *mesh = &survey->mesh;
    bool has_observer = survey_has_observer(survey);
    return json_pack(
        "{so s[III] so sb ss sb}", "size", json_create_number_array(mesh->box_size, 3), "mesh",
        (json_int_t)mesh->shape[0], (json_int_t)mesh->shape[1], (json_int_t)mesh->shape[2],
        "observer", has_observer ? json_create_number_array(survey->observer, 3) : json_null(),
        "periodic", !survey->is_bounded, "line_of_sight",
        LINE_OF_SIGHT_NAMES[survey->line_of_sight], "light_cone", survey->is_light_cone);
}

static json_t *format_sample(const tracer_sample_t *sample, const json_t *request)
{
    const tracer_set_t *tracers = &sample->tracers;
    json_t *excluded_counts = json_object();
    for (size_t reason = 0; reason < EXCLUSION_REASON_COUNT; reason++)
        if (tracers->excluded_counts[reason] > 0)
            json_set_member(&excluded_counts, TRACER_EXCLUSION_NAMES[reason],
                            json_integer((json_int_t)tracers->excluded_counts[reason]));
    json_t *json = json_pack("{sI sI so sf}", "rows", (json_int_t)tracers->table_row_count, "used",
                             (json_int_t)tracers->count, "left_out", excluded_counts, "redshift",
                             sample->redshift);
    for (size_t i = 0; i < ARRAY_SIZE(TRACER_FORMAT_FIELDS); i++) {
        const json_t *value = json_object_get(request, TRACER_FORMAT_FIELDS[i]);
        if (value && !json_is_null(value))
            json_set_member(&json, TRACER_FORMAT_FIELDS[i], json_deep_copy(value));
    }
    json_t *catalogue = json_object_get(request, "catalogue");
    if (json_is_string(catalogue))
        json_set_member(&json, "catalogue", json_deep_copy(catalogue));
    if (sample->completeness) {
        const radial_selection_t *selection = &sample->selection;
        json_set_member(&json, "sky_fraction", json_create_number(sample->sky_fraction));
        json_set_member(&json, "distance_range",
                        json_create_number_array(
                            (double[]){selection->min_distance, selection->max_distance}, 2));
        json_set_member(&json, "median_distance", json_create_number(sample->median_distance));
    }
    return json;
}

json_t *chain_setup_format_json(const chain_setup_t *setup)
{
    const cosmology_t *cosmology = &setup->cosmology;
    json_t *tracers = json_array();
    for (size_t i = 0; i < setup->survey->sample_count; i++) {
        const json_t *request = json_is_array(setup->tracers_json)
                                    ? json_array_get(setup->tracers_json, i)
                                    : setup->tracers_json;
        json_append_element(&tracers, format_sample(&setup->survey->samples[i], request));
    }
    return json_pack("{s{sf sf sf sf sf} so so}", "cosmology", "omega_m", cosmology->omega_m,
                     "omega_b", cosmology->omega_b, "h", cosmology->h, "n_s", cosmology->n_s,
                     "sigma8", cosmology->sigma8, "box", format_box(setup->survey), "tracers",
                     tracers);
}
