/* IPAC tables, as IRSA, NED and the Exoplanet Archive serve them. */
#pragma once

#include "table/read/fixed_width/layout.h"

extern const fixed_format_t IPAC_FORMAT;
