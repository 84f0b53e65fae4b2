#include "field/export/fits.h"

#include "table/io/fits_file.h"
#include "table/units/spelling.h"

#include <math.h>

constexpr int SIGNIFICANT_DIGITS = -15; /* a negative count selects cfitsio's shortest notation */

static void write_unit(fitsfile *file, const char *key, const char *unit, int *status)
{
    char text[UNIT_TEXT_SIZE];
    fits_write_key_str(file, key, unit_format(unit, UNIT_STYLE_FITS, text), nullptr, status);
}

static void write_axis(fitsfile *file, const export_field_t *field, size_t axis, int *status)
{
    static const char *const DIRECTIONS[] = {"comoving, from the observer to ra 0, dec 0 (J2000)",
                                             "comoving, from the observer to ra 90, dec 0",
                                             "comoving, from the observer to dec 90"};
    static const char *const NAMES[] = {"X", "Y", "Z"};
    int fits_axis = 3 - (int)axis;
    double spacing = mesh_get_spacing(&field->mesh, axis);
    double origin = field->has_observer ? field->observer[axis] : 0;
    char key[FLEN_KEYWORD];
    fits_make_keyn("CTYPE", fits_axis, key, status);
    fits_write_key_str(file, key, NAMES[axis],
                       field->has_observer ? DIRECTIONS[axis] : "comoving box coordinate", status);
    fits_make_keyn("CUNIT", fits_axis, key, status);
    write_unit(file, key, "Mpc/h", status);
    fits_make_keyn("CRPIX", fits_axis, key, status);
    fits_write_key_dbl(file, key, 1, SIGNIFICANT_DIGITS, nullptr, status);
    fits_make_keyn("CRVAL", fits_axis, key, status);
    fits_write_key_dbl(file, key, spacing / 2 - origin, SIGNIFICANT_DIGITS, nullptr, status);
    fits_make_keyn("CDELT", fits_axis, key, status);
    fits_write_key_dbl(file, key, spacing, SIGNIFICANT_DIGITS, nullptr, status);
}

static void write_attribute(fitsfile *file, const export_attribute_t *attribute, int *status)
{
    char key[FLEN_KEYWORD];
    snprintf(key, sizeof key, "HIERARCH %.40s", attribute->key);
    fits_uppercase(key);
    if (attribute->text)
        fits_write_key_longstr(file, key, attribute->text, nullptr, status);
    else if (attribute->number == round(attribute->number) && fabs(attribute->number) <= 0x1p53)
        fits_write_key_lng(file, key, (LONGLONG)attribute->number, nullptr, status);
    else
        fits_write_key_dbl(file, key, attribute->number, SIGNIFICANT_DIGITS, nullptr, status);
}

static bool write_slab(void *file, slab_t slab, error_info_t *error)
{
    int status = 0;
    fits_write_img_flt(file, 0, (LONGLONG)slab.first + 1, (LONGLONG)slab.count,
                       (float *)slab.values, &status);
    return table_check_fits_status(status, error);
}

bool export_write_fits(const export_field_t *field, const char *path, error_info_t *error)
{
    const mesh_t *mesh = &field->mesh;
    long shape[3] = {(long)mesh->shape[2], (long)mesh->shape[1], (long)mesh->shape[0]};
    int status = 0;
    fitsfile *file = table_create_fits_file(path, &status);
    fits_create_img(file, FLOAT_IMG, 3, shape, &status);
    fits_write_key_longwarn(file, &status);
    fits_write_key_str(file, "EXTNAME", field->name, nullptr, &status);
    write_unit(file, "BUNIT", field->unit, &status);
    for (size_t axis = 3; axis-- > 0;)
        write_axis(file, field, axis, &status);
    for (size_t i = 0; i < field->attribute_count; i++)
        write_attribute(file, &field->attributes[i], &status);
    bool is_written = table_check_fits_status(status, error) &&
                      slab_reader_scan(field->values, write_slab, file, error);
    if (file)
        fits_close_file(file, &status);
    return is_written && table_check_fits_status(status, error);
}
