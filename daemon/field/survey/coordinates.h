/* Sky coordinate systems and redshift frames.
 *
 * A direction is a vector in equatorial (J2000) axes, which are also the axes of the box: +x is ra
 * = dec = 0 and +z is the north celestial pole. Angles are in degrees. */
#pragma once

#include <math.h>

typedef enum {
    SKY_EQUATORIAL,
    SKY_GALACTIC,
    SKY_ECLIPTIC,
    SKY_SUPERGALACTIC,
} sky_system_t;
extern const char *const SKY_SYSTEM_NAMES[4];

typedef enum {
    REST_FRAME_CMB,
    REST_FRAME_HELIOCENTRIC,
    REST_FRAME_LOCAL_GROUP,
} rest_frame_t;

static inline double vector3_compute_dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double vector3_compute_norm(const double vector[3])
{
    return sqrt(vector3_compute_dot(vector, vector));
}

/* Sets `direction` to the unit vector towards `longitude` and `latitude` in `system`. */
void sky_compute_direction(sky_system_t system, double longitude, double latitude,
                           double direction[3]);

/* Sets `rotated` to the components of `equatorial` along the axes of `system`. */
void sky_rotate_from_equatorial(sky_system_t system, const double equatorial[3], double rotated[3]);

/* Sets `velocity` to that of `frame` relative to the CMB, in km/s. */
void sky_get_frame_velocity(rest_frame_t frame, double velocity[3]);

/* Converts `redshift`, measured towards the unit vector `direction` by an observer moving at
 * `velocity`, to the CMB frame. */
double sky_convert_redshift_to_cmb(double redshift, const double direction[3],
                                   const double velocity[3]);
