#include "field/survey/coordinates.h"

#include "field/cosmology/background.h"

const char *const SKY_SYSTEM_NAMES[4] = {"equatorial", "galactic", "ecliptic", "supergalactic"};

/* The basis vectors of each coordinate system, in equatorial components. */
static const double SYSTEM_AXES[][3][3] = {
    [SKY_EQUATORIAL] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
    [SKY_GALACTIC] = {{-0.0548755604, -0.8734370902, -0.4838350155},
                      {0.4941094279, -0.4448296300, 0.7469822445},
                      {-0.8676661490, -0.1980763734, 0.4559837762}},
    [SKY_ECLIPTIC] = {{1, 0, 0}, {0, 0.9174821431, 0.3977769691}, {0, -0.3977769691, 0.9174821431}},
    [SKY_SUPERGALACTIC] = {{0.3750155557, 0.3413588719, 0.8618801852},
                           {-0.8983204377, -0.0957271003, 0.4287851600},
                           {0.2288749094, -0.9350456903, 0.2707504995}},
};

/* The velocity of each frame relative to the CMB: km/s towards galactic (l, b), from Planck
 * 2018. */
static const struct {
    double speed, longitude, latitude;
} FRAME_VELOCITIES[] = {
    [REST_FRAME_CMB] = {0, 0, 0},
    [REST_FRAME_HELIOCENTRIC] = {369.82, 264.021, 48.253},
    [REST_FRAME_LOCAL_GROUP] = {620, 271.9, 29.6},
};

void sky_compute_direction(sky_system_t system, double longitude, double latitude,
                           double direction[3])
{
    double phi = longitude * M_PI / 180;
    double elevation = latitude * M_PI / 180;
    double components[3] = {cos(elevation) * cos(phi), cos(elevation) * sin(phi), sin(elevation)};
    const double (*axes)[3] = SYSTEM_AXES[system];
    for (int i = 0; i < 3; i++)
        direction[i] =
            components[0] * axes[0][i] + components[1] * axes[1][i] + components[2] * axes[2][i];
}

void sky_rotate_from_equatorial(sky_system_t system, const double equatorial[3], double rotated[3])
{
    for (int i = 0; i < 3; i++)
        rotated[i] = vector3_compute_dot(SYSTEM_AXES[system][i], equatorial);
}

void sky_get_frame_velocity(rest_frame_t frame, double velocity[3])
{
    sky_compute_direction(SKY_GALACTIC, FRAME_VELOCITIES[frame].longitude,
                          FRAME_VELOCITIES[frame].latitude, velocity);
    for (int i = 0; i < 3; i++)
        velocity[i] *= FRAME_VELOCITIES[frame].speed;
}

/* 1 + z is divided by 1 − v·n/c, to first order in v/c. */
double sky_convert_redshift_to_cmb(double redshift, const double direction[3],
                                   const double velocity[3])
{
    double radial_beta = vector3_compute_dot(direction, velocity) / SPEED_OF_LIGHT;
    return (redshift + radial_beta) / (1 - radial_beta);
}
