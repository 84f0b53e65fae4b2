#include "tests/fuzz/target.h"

#include "table/read/json/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return run_reader(table_open_json, (table_read_options_t){}, data, size);
}
