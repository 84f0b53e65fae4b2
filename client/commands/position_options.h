/* The options that name position columns. */
#pragma once

#include "client/cli/command.h"

/* `prefix` locates their fields in each request. */
/* clang-format off */
#define POSITION_OPTIONS(prefix) \
    {"position", "X,Y,Z", TEXTS, prefix "position", "the columns of positions in a box"}, \
    {"line-of-sight", "x|y|z|radial|none", TEXT, prefix "line_of_sight", "for redshift space"}, \
    {"sky", "RA,DEC,Z", TEXTS, prefix "sky", "the columns of longitude, latitude and redshift"}, \
    {"coordinates", "equatorial|galactic|ecliptic|supergalactic", TEXT, prefix "coordinates", "equatorial by default"}, \
    {"frame", "cmb|heliocentric|local_group", TEXT, prefix "frame", "of the redshifts; required for cz"}, \
    {"angle-unit", "deg|rad|hours", TEXT, prefix "angle_unit", "if the columns state none; deg by default"}, \
    {"redshift-unit", "z|km/s", TEXT, prefix "redshift_unit", "whether the column is z or cz"}
/* clang-format on */
