/* Reads and writes tables in memory, for the unit tests of table/. */
#pragma once

#include "common/system/file_descriptor.h"
#include "table/format.h"

#include "tests/unit/testing.h"

#include <sys/mman.h>

/* Returns nullptr and sets `error` if opening or reading fails. */
static inline table_t *read_table_from_bytes(const char *bytes, size_t size,
                                             const table_read_options_t *options,
                                             const execution_context_t *execution,
                                             error_info_t *error)
{
    char path[FILE_PROC_PATH_SIZE];
    int fd = memfd_create("table", MFD_CLOEXEC);
    assert_succeeds(file_write_all(fd, bytes, size, error), *error);
    batch_reader_t *reader =
        table_open_file(file_get_proc_path(fd, path), options, execution, error);
    close(fd);
    table_t *table = reader ? batch_reader_read_all(reader, execution, error) : nullptr;
    if (table && reader->row_count != ROW_COUNT_UNKNOWN)
        assert_int_equal(reader->row_count, table->row_count);
    batch_reader_close(reader);
    return table;
}

/* Closes `reader`. */
static inline buffer_t write_table_to_bytes(batch_reader_t *reader, const char *format,
                                            const execution_context_t *execution)
{
    error_info_t error = {};
    char path[] = P_tmpdir "/cosmod-test-XXXXXX";
    buffer_t bytes = {};
    close(mkstemp(path));
    bool ok =
        reader &&
        table_write_file(reader, table_find_format(format, &error), path, execution, &error) &&
        file_read_all(path, &bytes, &error);
    unlink(path);
    batch_reader_close(reader);
    assert_succeeds(ok, error);
    return bytes;
}

/* Closes `reader`. Comparing CSV also checks the types, since a real always has a decimal point. */
static inline void assert_csv_equal(batch_reader_t *reader, const char *expected, const char *label)
{
    buffer_t csv = write_table_to_bytes(reader, "csv", nullptr);
    if (strcmp(buffer_get_text(&csv), expected) != 0)
        fail_test("%s\nactual:\n%s\nexpected:\n%s", label, buffer_get_text(&csv), expected);
    buffer_release(&csv);
}

typedef struct {
    const char *content;
    const char *expected; /* the table as CSV, or a substring of the error or warning message */
    table_read_options_t options;
    const char *field; /* expected in the error; nullptr for none */
    const char *code;  /* of the expected warning */
} reader_test_case_t;

/* Initialises a reader_test_case_t with the options of an upload. */
#define UPLOAD_CASE(content, expected, ...)                                                        \
    {content, expected, .options = {.drop_empty_rows = true}, __VA_ARGS__}

static inline void assert_all_read(const reader_test_case_t *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        error_info_t error = {};
        const char *content = cases[i].content;
        table_t *table =
            read_table_from_bytes(content, strlen(content), &cases[i].options, nullptr, &error);
        if (!table)
            fail_test("%s\nwas rejected: %s", content, error.message);
        assert_csv_equal(batch_reader_from_table(table, &error), cases[i].expected, content);
    }
}

static inline void assert_all_rejected(const reader_test_case_t *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        error_info_t error = {};
        const char *content = cases[i].content;
        if (read_table_from_bytes(content, strlen(content), &cases[i].options, nullptr, &error))
            fail_test("%s\nwas not rejected", content);
        if (!strstr(error.message, cases[i].expected))
            fail_test("%s\nerror \"%s\" does not contain \"%s\"", content, error.message,
                      cases[i].expected);
        assert_string_equal(error.field, cases[i].field ? cases[i].field : "");
    }
}
