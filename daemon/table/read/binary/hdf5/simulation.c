#include "table/read/binary/hdf5/simulation.h"

#include "common/macros.h"
#include "table/read/binary/hdf5/attribute.h"
#include "table/simulation_chunk.h"
#include "table/units/conversion.h"

#include <fnmatch.h>
#include <string.h>

/* A unit is `scale` times these powers of the solar mass, the megaparsec, km/s, the kelvin, h and
 * the scale factor. */
typedef struct {
    double scale, mass, length, velocity, temperature, h, a;
} simulation_unit_t;

static bool is_velociraptor(hid_t file)
{
    return H5Lexists(file, "Num_of_groups", H5P_DEFAULT) > 0;
}

bool simulation_is_bookkeeping(hid_t file, const char *path)
{
    if (fnmatch("@(File_id|Num_of_files|Num_of_groups|Total_num_of_groups)", path, FNM_EXTMATCH) ==
        0)
        return is_velociraptor(file);
    return fnmatch("@(Cells|SWIFT|SubgridScheme)/*", path, FNM_EXTMATCH) == 0 &&
           H5Lexists(file, "Cells/Centres", H5P_DEFAULT) > 0;
}

static double read_exponent(hid_t dataset, const char *name)
{
    double exponent = hdf5_read_number(dataset, ".", name, 0);
    return isnan(exponent) ? 0 : exponent;
}

/* Sets the scale of `unit`, given its value in CGS units. */
static simulation_unit_t scale_from_cgs(simulation_unit_t unit, double cgs_value)
{
    static const char *const UNITS[][2] = {{"Msun", "g"}, {"Mpc", "cm"}, {"km/s", "cm/s"}};
    const double powers[] = {unit.mass, unit.length, unit.velocity};
    long double scale = cgs_value;
    for (size_t i = 0; i < ARRAY_SIZE(UNITS); i++) {
        unit_conversion_t to_cgs;
        if (unit_find_conversion(UNITS[i][0], UNITS[i][1], (unit_context_t){}, &to_cgs,
                                 &(error_info_t){}))
            scale /= powl(to_cgs.scale, powers[i]);
    }
    unit.scale = (double)scale;
    return unit;
}

static simulation_unit_t read_swift_unit(hid_t dataset)
{
    double cgs_value = hdf5_read_number(
        dataset, ".", "Conversion factor to CGS (not including cosmological corrections)", 0);
    double time = read_exponent(dataset, "U_t exponent");
    bool is_physical = read_exponent(dataset, "Value stored as physical") != 0;
    return scale_from_cgs(
        (simulation_unit_t){.mass = read_exponent(dataset, "U_M exponent"),
                            .length = read_exponent(dataset, "U_L exponent") + time,
                            .velocity = -time,
                            .temperature = read_exponent(dataset, "U_T exponent"),
                            .h = read_exponent(dataset, "h-scale exponent"),
                            .a = is_physical ? 0 : read_exponent(dataset, "a-scale exponent")},
        read_exponent(dataset, "U_I exponent") == 0 ? cgs_value : NAN);
}

static simulation_unit_t read_arepo_unit(hid_t dataset)
{
    return scale_from_cgs(
        (simulation_unit_t){.mass = read_exponent(dataset, "mass_scaling"),
                            .length = read_exponent(dataset, "length_scaling"),
                            .velocity = read_exponent(dataset, "velocity_scaling"),
                            .h = read_exponent(dataset, "h_scaling"),
                            .a = read_exponent(dataset, "a_scaling")},
        hdf5_read_number(dataset, ".", "to_cgs", 0));
}

/* Only physical output has a unit: comoving output does not state its powers of h and a. */
static simulation_unit_t read_velociraptor_unit(hid_t file, hid_t dataset)
{
    simulation_unit_t unit = {.mass = hdf5_read_number(dataset, ".", "Dimension_Mass", 0),
                              .length = read_exponent(dataset, "Dimension_Length"),
                              .velocity = read_exponent(dataset, "Dimension_Velocity")};
    unit.scale = pow(hdf5_read_number(file, ".", "Mass_unit_to_solarmass", 0), unit.mass) *
                 pow(hdf5_read_number(file, ".", "Length_unit_to_kpc", 0) / 1000, unit.length) *
                 pow(hdf5_read_number(file, ".", "Velocity_to_kms", 0), unit.velocity);
    if (hdf5_read_number(file, ".", "Comoving_or_Physical", 0) != 0 ||
        read_exponent(dataset, "Dimension_Time") != 0)
        unit.scale = NAN;
    return unit;
}

/* Appends the factors with a positive power if `sign` is 1, and the others if it is -1. */
static void append_factors(buffer_t *text, simulation_unit_t unit, const char *parsec, int sign)
{
    bool is_comoving = unit.length != 0 && unit.a == unit.length;
    const struct {
        const char *prefix, *symbol;
        double power;
    } factors[] = {{"", "a", is_comoving ? 0 : unit.a},
                   {"", "Msun", unit.mass},
                   {is_comoving   ? "c"
                    : unit.a == 0 ? "p"
                                  : "",
                    parsec, unit.length},
                   {"", "K", unit.temperature},
                   {"", "km", unit.velocity},
                   {"", "s", -unit.velocity},
                   {"", "h", unit.h}};
    for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
        double power = sign * factors[i].power;
        const char *separator = sign > 0         ? (text->size > 0 ? " " : "")
                                : text->size > 0 ? "/"
                                                 : "1/";
        if (power > 0)
            buffer_printf(text, power == 1 ? "%s%s%s" : "%s%s%s^%g", separator, factors[i].prefix,
                          factors[i].symbol, power);
    }
}

/* The codes' constants differ from the IAU's by up to 0.03%, so a scale near a power of ten is one.
 */
static const char *format_unit(simulation_unit_t unit, arena_t *arena)
{
    double exponent = round(log10(unit.scale));
    bool is_power_of_ten = fabs(unit.scale / pow(10, exponent) - 1) < 2e-3;
    double kpc_exponent = exponent + 3 * unit.length;
    bool use_kpc = is_power_of_ten && (kpc_exponent == 0 || kpc_exponent == 10 * unit.mass);
    exponent = use_kpc ? kpc_exponent : exponent;
    buffer_t text = {};
    if (!is_power_of_ten)
        buffer_printf(&text, "%.9g", unit.scale);
    else if (exponent != 0)
        buffer_printf(&text, "1e%g", exponent);
    append_factors(&text, unit, use_kpc ? "kpc" : "Mpc", 1);
    append_factors(&text, unit, use_kpc ? "kpc" : "Mpc", -1);
    const char *copy = arena_strdup(arena, buffer_get_text(&text));
    arena->failed |= text.failed;
    buffer_release(&text);
    return copy;
}

const char *simulation_read_unit(hid_t file, hid_t dataset, arena_t *arena)
{
    simulation_unit_t unit = H5Aexists(dataset, "to_cgs") > 0 ? read_arepo_unit(dataset)
                             : is_velociraptor(file) ? read_velociraptor_unit(file, dataset)
                                                     : read_swift_unit(dataset);
    bool has_dimension =
        unit.mass != 0 || unit.length != 0 || unit.velocity != 0 || unit.temperature != 0;
    return has_dimension && isnormal(unit.scale) && unit.scale > 0 ? format_unit(unit, arena)
                                                                   : nullptr;
}

static double read_velociraptor_total(hid_t file)
{
    double total = NAN;
    hid_t dataset = H5Dopen2(file, "Total_num_of_groups", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    if (H5Sget_simple_extent_npoints(space) == 1)
        H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &total);
    H5Sclose(space);
    H5Dclose(dataset);
    return total;
}

/* Returns the row count of `group` in all chunks, or NaN. */
static double read_total_row_count(hid_t file, const char *group)
{
    static const char *const TOTALS[][2] = {
        {"Subhalo?(/*)", "Nsubgroups_Total"},       {"Subhalo?(/*)", "Nsubhalos_Total"},
        {"Subhalo?(/*)", "TotalNumberOfSubgroups"}, {"Group?(/*)", "Ngroups_Total"},
        {"FOF?(/*)", "TotalNumberOfGroups"},        {"*", "NumSubhalos_Total"}};
    if (fnmatch("PartType[0-9]?(/*)", group, FNM_EXTMATCH) == 0) {
        size_t type = (size_t)(group[strlen("PartType")] - '0');
        return hdf5_read_number(file, "Header", "NumPart_Total", type) +
               0x1p32 * fmax(hdf5_read_number(file, "Header", "NumPart_Total_HighWord", type), 0);
    }
    double total = read_velociraptor_total(file);
    for (size_t i = 0; isnan(total) && i < ARRAY_SIZE(TOTALS); i++)
        if (fnmatch(TOTALS[i][0], group, FNM_EXTMATCH) == 0)
            total = hdf5_read_number(file, "Header", TOTALS[i][1], 0);
    return total;
}

bool simulation_read_header(hid_t file, const char *group, size_t row_count, table_t *schema,
                            error_info_t *error)
{
    static const struct {
        const char *key, *path, *attribute;
    } SOURCES[] = {
        {TABLE_METADATA_H, "Header", "HubbleParam"},
        {TABLE_METADATA_H, "Parameters", "HubbleParam"},
        {TABLE_METADATA_H, "Cosmology", "h"},
        {TABLE_METADATA_REDSHIFT, "Header", "Redshift"},
        {TABLE_METADATA_BOX_SIZE, "Header", "BoxSize"},
        {TABLE_METADATA_BOX_SIZE, ".", "Period"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(SOURCES); i++) {
        double value = hdf5_read_number(file, SOURCES[i].path, SOURCES[i].attribute, 0);
        if (isfinite(value) && !table_set_numeric_metadata(schema, SOURCES[i].key, value, error))
            return false;
    }
    bool is_cosmological =
        is_velociraptor(file) && hdf5_read_number(file, ".", "Cosmological_Sim", 0) != 0;
    double a = is_cosmological ? hdf5_read_number(file, ".", "Time", 0) : NAN;
    if (a > 0 && !table_set_numeric_metadata(schema, TABLE_METADATA_REDSHIFT, 1 / a - 1, error))
        return false;
    double total = read_total_row_count(file, group);
    return !(total >= 0 && total < 0x1p63) ||
           chunk_record_row_counts(schema, row_count, (size_t)total, error);
}
