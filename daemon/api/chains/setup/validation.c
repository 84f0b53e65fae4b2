#include "api/chains/setup/validation.h"

#include "field/column_names.h"

static bool has_member(const json_t *json, const char *name)
{
    const json_t *value = json_object_get(json, name);
    return value && !json_is_null(value);
}

bool chain_validate_cosmology(const cosmology_t *cosmology, const json_t *json, error_info_t *error)
{
    double h_squared = cosmology->h * cosmology->h;
    bool is_baryon_physical =
        cosmology->omega_b > 0.0205 && cosmology->omega_b < 0.024 && cosmology->h < 0.85;
    bool is_matter_physical = cosmology->omega_m > 0.11 && cosmology->omega_m < 0.16 &&
                              (is_baryon_physical || !has_member(json, "omega_b"));
    if (is_matter_physical)
        return fail_invalid_field(error, "cosmology.omega_m",
                                  "\"cosmology.omega_m\" is %g, which looks like Omega_m h^2 as in "
                                  "CLASS; it must be Omega_m, which would be %.3g, and likewise "
                                  "\"omega_b\". If the value is intended, also give \"omega_b\"",
                                  cosmology->omega_m, cosmology->omega_m / h_squared);
    return !is_baryon_physical ||
           fail_invalid_field(error, "cosmology.omega_b",
                              "\"cosmology.omega_b\" is %g, which looks like Omega_b h^2 as in "
                              "CLASS; it must be Omega_b, which would be %.3g",
                              cosmology->omega_b, cosmology->omega_b / h_squared);
}

/* Returns the system that the name of a longitude column implies, or `fallback`. */
static sky_system_t infer_system(const char *longitude, sky_system_t fallback)
{
    return column_name_matches(longitude, "?(_)sg?(_)l*|l?(_)sg|supergal*") ? SKY_SUPERGALACTIC
           : column_name_matches(longitude, "?(_)glon*|gl|lii|gal?(actic)?(_)l?(on*)")
               ? SKY_GALACTIC
           : column_name_matches(longitude, "?(_)elon*|ecl*")        ? SKY_ECLIPTIC
           : column_name_matches(longitude, "?(_)ra?(_*|j2000|deg)") ? SKY_EQUATORIAL
                                                                     : fallback;
}

bool chain_validate_sky_format(const tracer_format_t *format, const json_t *json,
                               const table_t *schema, error_info_t *error)
{
    const char *const *columns = format->columns;
    if (!format->has_sky_coordinates)
        return true;
    if (column_name_matches(columns[0], "?(_)de?(c)?(_*|j2000|deg)|?(_)?(g|e)lat*|?(s)?(g)b"))
        return fail_invalid_field(
            error, "sky",
            "\"sky\" must list the longitude first, but \"%s\" is named like a latitude",
            columns[0]);
    sky_system_t system = infer_system(columns[0], format->system);
    if (system != format->system && (system != SKY_EQUATORIAL || !has_member(json, "coordinates")))
        return fail_invalid_field(
            error, "coordinates",
            "column \"%s\" is named like a %s longitude, but would be read as "
            "%s; set \"coordinates\" to \"%s\"",
            columns[0], SKY_SYSTEM_NAMES[system], SKY_SYSTEM_NAMES[format->system],
            SKY_SYSTEM_NAMES[system]);
    if (format->redshift_is_velocity &&
        column_name_matches(columns[2], "dist*|*mpc*|d_?|r_com*|chi"))
        return fail_invalid_field(error, "sky",
                                  "column \"%s\" is named like a distance, but must be a redshift "
                                  "or cz; give distances as Cartesian columns in \"position\"",
                                  columns[2]);
    bool is_frame_unknown =
        column_name_matches(columns[2], "*hel*|*sun*|*lg") ||
        (tracers_have_velocities(format, schema) && !column_name_matches(columns[2], "*cmb*"));
    return !is_frame_unknown || has_member(json, "frame") ||
           fail_invalid_field(
               error, "frame",
               "\"frame\" is required for column \"%s\", because the observer's motion "
               "changes cz by up to 620 km/s; it is \"heliocentric\" in most "
               "catalogues, or \"cmb\" or \"local_group\"",
               columns[2]);
}
