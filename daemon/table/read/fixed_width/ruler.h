/* Tables printed with a line of dashes under each name, as astropy, pandoc and SQL shells do. */
#pragma once

#include "table/read/fixed_width/layout.h"

extern const fixed_format_t RULER_FORMAT;
