#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_reader(table_open_votable, (table_read_options_t){}, data, size);
}
