/* Parses the cosmology, box and tracers of a chain request. Strings are borrowed from the JSON or
 * allocated in `arena`. */
#pragma once

#include "api/chains/models.h"

/* All but `catalogue` may be nullptr. */
typedef struct {
    const char *catalogue, *mask, *randoms, *selection;
} sample_catalogue_names_t;

typedef struct {
    cosmology_t cosmology;
    const char *power_spectrum;    /* a catalogue name, or nullptr */
    bool has_sigma8, has_redshift; /* the request gives them */
    birth_options_t birth_options;
    survey_config_t survey; /* its tables are nullptr */
    sample_catalogue_names_t catalogue_names[SURVEY_MAX_SAMPLES];
    const chain_model_descriptor_t *model;
    arena_t *arena;
} chain_setup_request_t;

[[nodiscard]] bool chain_setup_parse_request(chain_setup_request_t *request, const json_t *json,
                                             arena_t *arena, error_info_t *error);

/* chain_setup_parse_tracer_format reads these fields into `format`. */
extern const char *const TRACER_FORMAT_FIELDS[6];
void chain_setup_parse_tracer_format(json_reader_t *reader, arena_t *arena,
                                     tracer_format_t *format);

/* Reads "line_of_sight". */
line_of_sight_t chain_setup_parse_line_of_sight(json_reader_t *reader, line_of_sight_t fallback);
extern const char *const LINE_OF_SIGHT_NAMES[LINE_OF_SIGHT_NONE + 1];
