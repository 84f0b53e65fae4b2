#include "tests/fuzz/target.h"

#include "table/read/fixed_width/reader.h"
#include "table/text/reader.h"

/* The input size selects the options, so that each seed can be an ordinary file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const table_read_options_t OPTIONS[] = {
        {.drop_empty_rows = true},
        {.drop_empty_rows = false},
        {.delimiter = ' ', .header = HEADER_ABSENT, .missing = "-"},
        {.decimal = ',', .header = HEADER_PRESENT, .skip = 1},
    };
    run_reader(table_open_fixed_width, OPTIONS[0], data, size);
    return run_reader(table_open_text, OPTIONS[size % 8 < 5 ? 0 : size % 8 - 4], data, size);
}
