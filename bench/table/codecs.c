/* Compares the table module's number formatter, number parser and JSON tokeniser with the libraries
 * that could replace them. Prints a Markdown table of the CPU time per value, as the minimum of
 * several runs.
 *
 *     make bench-programs && bench/table/codecs.bench */
#include "common/macros.h"
#include "common/system/clock.h"
#include "common/system/file_descriptor.h"
#include "compute/random.h"
#include "table/read/json/scanner.h"
#include "table/text/parse/plain_number.h"
#include "table/write/real_text.h"

#include <stdio.h>
#include <sys/mman.h>
#include <yajl/yajl_parse.h>

constexpr size_t VALUE_COUNT = 1000000;
constexpr size_t COLUMN_COUNT = 20;
constexpr size_t RUN_COUNT = 5;
constexpr size_t CHUNK_BYTES = 1 << 20;

/* Benchmark input: `values` and their CSV and JSON encodings. */
typedef struct {
    ARRAY(double) values;
    buffer_t csv; /* each value is followed by a comma; FILE_PADDING NULs follow the last */
    int json_fd;  /* an array of row objects */
    size_t json_size;
} codec_input_t;

/* Processes every value. Returns a checksum, on which the two codecs of a case must agree. */
typedef double (*codec_fn)(const codec_input_t *input);

static double format_with_table(const codec_input_t *input)
{
    number_text_t texts[REAL_TEXT_MAX_COUNT];
    size_t total_length = 0;
    for (size_t first = 0; first < input->values.count; first += REAL_TEXT_MAX_COUNT) {
        size_t count = MIN(REAL_TEXT_MAX_COUNT, input->values.count - first);
        table_format_reals(input->values.items + first, count, texts);
        for (size_t i = 0; i < count; i++)
            total_length += texts[i].length;
    }
    return (double)total_length;
}

static double format_with_to_chars(const codec_input_t *input)
{
    char text[NUMBER_TEXT_SIZE];
    size_t total_length = 0;
    for (size_t i = 0; i < input->values.count; i++) {
        total_length += number_format_real(input->values.items[i], text);
        total_length += strpbrk(text, ".e") ? 0 : strlen(".0");
    }
    return (double)total_length;
}

ALWAYS_INLINE double parse_csv(const codec_input_t *input, bool use_from_chars)
{
    double sum = 0;
    for (const char *next = input->csv.data; *next;) {
        size_t length = plain_get_cell_length(next, ',');
        plain_number_t number;
        double value = NAN;
        if (use_from_chars)
            number_parse_real(next, length, &value);
        else if (plain_scan_number(next, length, &number))
            plain_convert_to_real(&number, &value);
        sum += value;
        next += length + 1;
    }
    return sum;
}

VECTORISED static double parse_with_table(const codec_input_t *input)
{
    return parse_csv(input, false);
}

static double parse_with_from_chars(const codec_input_t *input)
{
    return parse_csv(input, true);
}

static double tokenize_with_table(const codec_input_t *input)
{
    error_info_t error = {};
    json_scanner_t scanner = {.fd = input->json_fd, .size = input->json_size};
    json_token_t key;
    json_token_t value;
    size_t total_length = 0;
    bool found = false;
    bool ok = json_scanner_start(&scanner, &error);
    while (ok && json_scanner_read_next_row(&scanner, &found, &error) && found)
        while (json_scanner_read_next_member(&scanner, &key, &value, &found, &error) && found)
            total_length += key.text.length + value.text.length;
    buffer_release(&scanner.window);
    return (double)total_length;
}

static int on_number(void *total_length, const char *, size_t length)
{
    *(size_t *)total_length += length;
    return true;
}

static int on_key(void *total_length, const unsigned char *, size_t length)
{
    return on_number(total_length, nullptr, length);
}

static double tokenize_with_yajl(const codec_input_t *input)
{
    static const yajl_callbacks CALLBACKS = {.yajl_number = on_number, .yajl_map_key = on_key};
    error_info_t error = {};
    buffer_t chunk = {};
    size_t total_length = 0;
    yajl_handle parser = yajl_alloc(&CALLBACKS, nullptr, &total_length);
    bool ok = parser != nullptr;
    for (size_t offset = 0; ok && offset < input->json_size; offset += CHUNK_BYTES)
        ok = file_read_padded(input->json_fd, offset, MIN(CHUNK_BYTES, input->json_size - offset),
                              &chunk, &error) &&
             yajl_parse(parser, (const unsigned char *)chunk.data, chunk.size) == yajl_status_ok;
    if (parser)
        yajl_free(parser);
    buffer_release(&chunk);
    return (double)total_length;
}

/* The columns span 12 decades, and a third of the values are negative. */
static bool create_input(codec_input_t *input, int digit_count, error_info_t *error)
{
    static const char PADDING[FILE_PADDING];
    random_stream_t random = random_create_stream(1, 0);
    buffer_t json = {};
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        size_t column = i % COLUMN_COUNT;
        char text[NUMBER_TEXT_SIZE];
        snprintf(text, sizeof text, "%.*g", digit_count,
                 (random_draw_uniform(&random) - 1.0 / 3) * pow(10, (double)(column % 12) - 2));
        ARRAY_PUSH(&input->values, strtod(text, nullptr));
        buffer_printf(&input->csv, "%s,", text);
        buffer_printf(&json, "%s\"col%zu\":%s",
                      i == 0        ? "[{"
                      : column == 0 ? "},{"
                                    : ",",
                      column, text);
    }
    buffer_append(&input->csv, PADDING, sizeof PADDING);
    buffer_append_text(&json, "}]");
    input->json_fd = memfd_create("json", MFD_CLOEXEC);
    input->json_size = json.size;
    bool ok = file_flush_buffer(input->json_fd, &json, error);
    buffer_release(&json);
    return ok && (!(input->values.failed || input->csv.failed) || fail_no_memory(error));
}

/* Returns nanoseconds per value. */
static double time_codec(codec_fn codec, const codec_input_t *input, double *checksum)
{
    double min_seconds = INFINITY;
    for (size_t run = 0; run < RUN_COUNT; run++) {
        double start = get_clock_time(CLOCK_THREAD_CPUTIME_ID);
        *checksum = codec(input);
        min_seconds = fmin(min_seconds, get_clock_time(CLOCK_THREAD_CPUTIME_ID) - start);
    }
    return 1e9 * min_seconds / VALUE_COUNT;
}

static bool print_cases(const codec_input_t *input, int digit_count, error_info_t *error)
{
    static const struct {
        const char *name;
        codec_fn table_codec;
        const char *library;
        codec_fn library_codec;
    } CASES[] = {
        {"Format a real", format_with_table, "to_chars", format_with_to_chars},
        {"Parse a real", parse_with_table, "from_chars", parse_with_from_chars},
        {"Tokenise a JSON member", tokenize_with_table, "yajl", tokenize_with_yajl},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        double actual = 0;
        double expected = 0;
        double table_time = time_codec(CASES[i].table_codec, input, &actual);
        double library_time = time_codec(CASES[i].library_codec, input, &expected);
        if (actual != expected)
            return fail_with_code(error, ERROR_INTERNAL, "%s: checksum %.17g, expected %.17g",
                                  CASES[i].name, actual, expected);
        printf("| %s | %d | %.1f ns | %s | %.1f ns | %.1f× |\n", CASES[i].name, digit_count,
               table_time, CASES[i].library, library_time, library_time / table_time);
    }
    return true;
}

int main(void)
{
    static const int DIGIT_COUNTS[] = {7, 17};
    error_info_t error = {};
    bool ok = true;
    puts("| Operation | Digits | cosmod | Library | Library time | Speed-up "
         "|\n|---|---|---|---|---|---|");
    for (size_t i = 0; ok && i < ARRAY_SIZE(DIGIT_COUNTS); i++) {
        codec_input_t input = {};
        ok = create_input(&input, DIGIT_COUNTS[i], &error) &&
             print_cases(&input, DIGIT_COUNTS[i], &error);
        ARRAY_RELEASE(&input.values);
        buffer_release(&input.csv);
        file_close(input.json_fd);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
