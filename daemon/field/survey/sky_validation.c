#include "field/survey/sky_validation.h"

#include "common/macros.h"

constexpr size_t MIN_ROW_COUNT = 200; /* a smaller sample does not determine its footprint */
constexpr size_t MAX_PAIRED_ROW_COUNT = 4000;
constexpr double PAIR_REDSHIFT_WIDTH = 0.003;
constexpr double DEGREES_PER_HOUR = 15;

/* A survey that ends below this cz, in km/s, would be under 25 Mpc/h deep. */
constexpr double MIN_SURVEY_VELOCITY = 2500;

typedef struct {
    const column_t *columns[3];
    size_t row_count;
    double low[3], high[3];
    double redshift_unit;
} sky_columns_t;

static sky_columns_t measure_columns(const tracer_format_t *format, const table_t *table)
{
    sky_columns_t sky = {.row_count = table->row_count,
                         .redshift_unit =
                             tracers_have_velocities(format, table) ? 1 / SPEED_OF_LIGHT : 1};
    for (size_t i = 0; i < 3; i++) {
        sky.columns[i] = &table->columns[table_find_column(table, format->columns[i])];
        sky.low[i] = INFINITY;
        sky.high[i] = -INFINITY;
        for (size_t row = 0; row < table->row_count; row++) {
            sky.low[i] = fmin(sky.low[i], column_get_number(sky.columns[i], row));
            sky.high[i] = fmax(sky.high[i], column_get_number(sky.columns[i], row));
        }
    }
    return sky;
}

/* Clustering is isotropic on the sky. So close pairs are more frequent in a circle than in an
 * ellipse of equal area if the longitude is in degrees, and less frequent if it is in hours. */
static bool is_clustered_in_degrees(const sky_columns_t *sky)
{
    size_t stride = DIV_ROUND_UP(sky->row_count, MAX_PAIRED_ROW_COUNT);
    double radius = fmin(sky->high[0] - sky->low[0], sky->high[1] - sky->low[1]) / 30;
    double cosine = cos((sky->low[1] + sky->high[1]) / 2 * M_PI / 180);
    double circle_count = 0;
    double ellipse_count = 0;
    for (size_t first = 0; first < sky->row_count; first += stride)
        for (size_t second = 0; second < first; second += stride) {
            double offsets[3];
            for (size_t i = 0; i < 3; i++)
                offsets[i] = column_get_number(sky->columns[i], first) -
                             column_get_number(sky->columns[i], second);
            if (!(fabs(offsets[2]) * sky->redshift_unit < PAIR_REDSHIFT_WIDTH))
                continue;
            double east = pow(cosine * offsets[0] / radius, 2);
            double north = pow(offsets[1] / radius, 2);
            circle_count += east + north < 1;
            ellipse_count += DEGREES_PER_HOUR * east + north / DEGREES_PER_HOUR < 1;
        }
    return circle_count > 1.1 * ellipse_count + 3 * sqrt(circle_count + ellipse_count);
}

/* Returns the unit that the angles appear to have, or nullptr for degrees. Read as degrees, hours
 * give a narrow strip along a meridian, and radians a small patch near (0, 0). */
static const char *detect_angle_unit(const sky_columns_t *sky, bool has_mask)
{
    const double *low = sky->low;
    const double *high = sky->high;
    if (low[0] >= -M_PI - 1e-3 && high[0] <= 2 * M_PI + 1e-3 &&
        MAX(-low[1], high[1]) <= M_PI_2 + 1e-3)
        return !has_mask || high[0] - low[0] > 2 ? "radians" : nullptr;
    if (low[0] < 0 || high[0] > 24)
        return nullptr;
    bool is_meridian_strip = high[1] - low[1] > 1.5 * (high[0] - low[0]);
    return (has_mask && !is_meridian_strip) || is_clustered_in_degrees(sky) ? nullptr : "hours";
}

static bool validate_velocities(const sky_columns_t *sky, error_info_t *error)
{
    size_t low_count = 0;
    for (size_t row = 0; row < sky->row_count; row++)
        low_count += column_get_number(sky->columns[2], row) < MIN_SURVEY_VELOCITY;
    return 10 * low_count < 9 * sky->row_count ||
           fail_invalid_field(error, "sky",
                              "%zu of %zu values of column \"%s\" are below %g, which looks like "
                              "distances and not cz in km/s; give redshifts, or give distances as "
                              "Cartesian columns in \"position\"",
                              low_count, sky->row_count, sky->columns[2]->name,
                              MIN_SURVEY_VELOCITY);
}

bool survey_validate_sky_units(const tracer_format_t *format, const table_t *table, bool has_mask,
                               error_info_t *error)
{
    if (table->row_count < MIN_ROW_COUNT)
        return true;
    sky_columns_t sky = measure_columns(format, table);
    const char *unit = format->has_angle_unit || *sky.columns[0]->unit
                           ? nullptr
                           : detect_angle_unit(&sky, has_mask);
    if (unit)
        return fail_invalid_field(
            error, "angle_unit",
            "column \"%s\" ranges from %.3g to %.3g, which looks like %s; set "
            "angle_unit to \"deg\", \"rad\" or \"hours\"",
            format->columns[0], sky.low[0], sky.high[0], unit);
    return !format->redshift_is_velocity || *sky.columns[2]->unit ||
           validate_velocities(&sky, error);
}
