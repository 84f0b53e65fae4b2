/* Prints a unit for another program. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum : uint8_t {
    UNIT_STYLE_ASTROPY,
    UNIT_STYLE_FITS,
    UNIT_STYLE_CDS,     /* of VOTable 1.3 */
    UNIT_STYLE_VOUNITS, /* of VOTable 1.4 */
} unit_style_t;

constexpr size_t UNIT_TEXT_SIZE = 1200;

/* Returns `text` in the syntax and symbols of `style`, in `buffer`, or `text` itself if it is not a
 * valid unit. h becomes littleh. No style marks a length as comoving. */
const char *unit_format(const char *text, unit_style_t style, char buffer[UNIT_TEXT_SIZE]);

/* Returns false if `text` is a valid unit that the standard of `style` cannot express. */
bool unit_fits_style(const char *text, unit_style_t style);

/* Returns `original` if unit_format turns it into the same unit as `written`, or else `written`. */
const char *unit_restore_spelling(const char *written, const char *original);
