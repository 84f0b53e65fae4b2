/* Interpolates fields at the positions of a table's rows. */
#pragma once

#include "field/survey/survey.h"
#include "table/batch_reader.h"

constexpr size_t INTERPOLATOR_MAX_FIELDS = 16;

typedef enum {
    INTERPOLATION_LINEAR,
    INTERPOLATION_NEAREST,
    INTERPOLATION_RADIAL_MEAN, /* the component of a vector along the line of sight */
    INTERPOLATION_RADIAL_SD,   /* the sd of that component, from those of x, y and z */
} interpolation_kind_t;

/* A field on the mesh, and the column that it produces. */
typedef struct {
    const char *name, *unit, *description;
    interpolation_kind_t kind;
    const float *values[3];      /* only the radial kinds have more than one */
    const float *added_variance; /* only for a velocity's sd: a field to add to its square */
    size_t axis;                 /* of that velocity, unless it is radial */
    const char *const *labels;   /* for the nearest cell: text for each value, which is an index */
} interpolated_field_t;

typedef struct {
    const survey_t *survey; /* for the box and the observer */
    const cosmology_t *cosmology;
    tracer_format_t format;
    /* Rows in redshift space are first moved to real space along `line_of_sight`, using `velocity`
     * in km/s. */
    line_of_sight_t line_of_sight;
    const float *velocity[3]; /* nullptr to use the positions unchanged */
    size_t field_count;
    interpolated_field_t fields[INTERPOLATOR_MAX_FIELDS];
} field_interpolator_t;

/* Returns a reader of the rows of `input`, with one more column for each field. Its value is
 * missing if the row has no position or is outside the box of a bounded survey. Such a survey also
 * adds the column "unconstrained", which is 1 where it observes nothing. Takes ownership of
 * `input`, even on failure. `interpolator` must outlive the reader. */
[[nodiscard]] batch_reader_t *interpolator_open_reader(const field_interpolator_t *interpolator,
                                                       batch_reader_t *input,
                                                       const execution_context_t *execution,
                                                       error_info_t *error);
