/* Machine-readable tables of the AAS journals and CDS: a byte-by-byte description, then the rows.
 */
#pragma once

#include "table/read/fixed_width/layout.h"

extern const fixed_format_t CDS_FORMAT;
