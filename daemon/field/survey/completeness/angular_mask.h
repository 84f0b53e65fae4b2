/* The angular completeness of a survey, as a HEALPix map. */
#pragma once

#include "field/survey/tracers.h"

typedef struct {
    long nside;
    bool is_nested;
    sky_system_t system;
    size_t value_count; /* the pixels from this index on have the completeness 0 */
    float *values;      /* completeness of each pixel, normalised to a maximum of 1 */
} angular_mask_t;

static inline size_t angular_mask_count_pixels(long nside)
{
    return 12 * (size_t)nside * (size_t)nside;
}

/* Divides the values by their maximum. Fails if that is zero. */
[[nodiscard]] bool angular_mask_normalize(angular_mask_t *mask, error_info_t *error);

/* Copies `source` into `arena` as a full-sky map, averaged down to `max_nside` if it is finer. */
[[nodiscard]] bool angular_mask_copy(angular_mask_t *mask, const angular_mask_t *source,
                                     long max_nside, arena_t *arena, error_info_t *error);

/* Sets `direction` to the unit vector towards the centre of `pixel`. */
void angular_mask_get_direction(const angular_mask_t *mask, size_t pixel, double direction[3]);

/* Estimates the mask from the angular density of `randoms`. */
[[nodiscard]] bool angular_mask_init_from_randoms(angular_mask_t *mask, const tracer_set_t *randoms,
                                                  arena_t *arena, error_info_t *error);

/* Estimates a binary mask from the area that `tracers` cover. Gaps narrower than six times their
 * mean separation count as observed. */
[[nodiscard]] bool angular_mask_init_from_footprint(angular_mask_t *mask,
                                                    const tracer_set_t *tracers, arena_t *arena,
                                                    error_info_t *error);

/* Returns the completeness towards `direction`, which need not be normalised. */
float angular_mask_evaluate(const angular_mask_t *mask, const double direction[3]);

/* Returns the effective sky fraction ⟨c⟩² / ⟨c²⟩ of the completeness c. */
double angular_mask_compute_sky_fraction(const angular_mask_t *mask);
