#include "client/output/terminal.h"

#include "common/macros.h"
#include "common/system/clock.h"

#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static constexpr int BAR_WIDTH = 24;
static constexpr size_t DEFAULT_WIDTH = 80;

/* The minimum time before the first progress bar and between redraws. */
static constexpr double REDRAW_INTERVAL_SECONDS = 0.1;

/* Global state, because a process has one terminal. */
static volatile sig_atomic_t was_interrupted;
static bool is_quiet;
static size_t drawn_line_count;
static double last_draw_time;

void terminal_init(bool quiet)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* the API's text is UTF-8 */
    is_quiet = quiet;
    last_draw_time = get_monotonic_time();
}

static void handle_interrupt(int signal_number)
{
    was_interrupted = signal_number;
}

void terminal_catch_interrupt(void)
{
    struct sigaction action = {.sa_handler = handle_interrupt, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, nullptr);
}

bool terminal_is_interrupted(void)
{
    return was_interrupted != 0;
}

size_t terminal_get_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

/* Returns the columns that `character` occupies, or -1 if it controls the terminal. That includes
 * the bidirectional controls, which reorder the text around them. */
static int get_character_width(wchar_t character)
{
    const bool is_bidi_control = character == 0x061C || character == 0x200E ||
                                 character == 0x200F ||
                                 (character >= 0x202A && character <= 0x202E) ||
                                 (character >= 0x2066 && character <= 0x2069);
    return is_bidi_control ? -1 : wcwidth(character);
}

size_t terminal_append_sanitized(buffer_t *line, const char *text, size_t length, size_t max_width,
                                 bool keep_newlines)
{
    size_t width = 0;
    for (const char *end = text + length; text < end;) {
        wchar_t character = 0;
        size_t size = mbrtowc(&character, text, (size_t)(end - text), &(mbstate_t){});
        bool is_valid = size > 0 && size <= (size_t)(end - text);
        size = is_valid ? size : 1;
        int character_width = keep_newlines && (*text == '\n' || *text == '\t') ? 1
                              : is_valid ? get_character_width(character)
                                         : -1;
        if (width + (size_t)abs(character_width) + (text + size < end) > max_width) {
            buffer_append_text(line, "…");
            return width + 1;
        }
        buffer_append(line, character_width < 0 ? "?" : text, character_width < 0 ? 1 : size);
        width += (size_t)abs(character_width);
        text += size;
    }
    return width;
}

void terminal_write(FILE *stream, const char *text, size_t length)
{
    progress_clear();
    if (!isatty(fileno(stream))) {
        fwrite(text, 1, length, stream);
        return;
    }
    buffer_t sanitized = {};
    terminal_append_sanitized(&sanitized, text, length, SIZE_MAX, true);
    fputs(buffer_get_text(&sanitized), stream);
    buffer_release(&sanitized);
}

static void __attribute__((format(printf, 2, 0))) print_formatted(FILE *stream, const char *format,
                                                                  va_list arguments)
{
    char *text = nullptr;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return;
    terminal_write(stream, text, (size_t)length);
    free(text);
}

void terminal_print(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted(stream, format, arguments);
    va_end(arguments);
}

void terminal_print_note(const char *format, ...)
{
    if (is_quiet)
        return;
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    print_formatted(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void append_byte_count(buffer_t *text, double byte_count)
{
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; byte_count >= 999.5 && unit + 1 < ARRAY_SIZE(UNITS); unit++)
        byte_count /= 1024;
    buffer_printf(text, "%.*f %s", unit > 0 && byte_count < 99.95, byte_count, UNITS[unit]);
}

void append_duration(buffer_t *text, double seconds)
{
    double rounded_seconds = round(seconds);
    if (rounded_seconds < 60)
        buffer_printf(text, "%.*f s", seconds < 9.95, seconds);
    else if (rounded_seconds < 3600)
        buffer_printf(text, "%.0f min %.0f s", floor(rounded_seconds / 60),
                      fmod(rounded_seconds, 60));
    else
        buffer_printf(text, "%.0f h %.0f min", floor(rounded_seconds / 3600),
                      floor(fmod(rounded_seconds, 3600) / 60));
}

bool progress_is_visible(void)
{
    return !is_quiet && terminal_get_width(stderr) > 0;
}

static void append_erase_sequence(buffer_t *output)
{
    if (drawn_line_count > 1)
        buffer_printf(output, "\033[%zuA", drawn_line_count - 1);
    if (drawn_line_count > 0)
        buffer_append_text(output, "\r\033[J");
    drawn_line_count = 0;
}

void progress_show(double fraction, const char *text)
{
    if (!progress_is_visible() || get_monotonic_time() < last_draw_time + REDRAW_INTERVAL_SECONDS)
        return;
    last_draw_time = get_monotonic_time();
    buffer_t lines = {};
    for (int i = 0; fraction >= 0 && i < BAR_WIDTH; i++)
        buffer_append_text(&lines, i + 0.5 < fraction * BAR_WIDTH ? "█" : "░");
    if (fraction >= 0)
        buffer_printf(&lines, " %3.0f%%  ", floor(100 * fraction));
    buffer_append_text(&lines, text);

    buffer_t output = {};
    append_erase_sequence(&output);
    for (const char *line = buffer_get_text(&lines); *line; drawn_line_count++) {
        size_t length = strcspn(line, "\n");
        buffer_append(&output, "\n", drawn_line_count > 0);
        terminal_append_sanitized(&output, line, length, terminal_get_width(stderr) - 1, false);
        line += length + (line[length] == '\n');
    }
    fputs(buffer_get_text(&output), stderr);
    buffer_release(&output);
    buffer_release(&lines);
}

void progress_show_bytes(const char *verb, double byte_count, double total_byte_count)
{
    buffer_t text = {};
    buffer_printf(&text, "%s ", verb);
    append_byte_count(&text, byte_count);
    if (total_byte_count > 0) {
        buffer_append_text(&text, " of ");
        append_byte_count(&text, total_byte_count);
    }
    progress_show(total_byte_count > 0 ? byte_count / total_byte_count : -1,
                  buffer_get_text(&text));
    buffer_release(&text);
}

void progress_clear(void)
{
    buffer_t output = {};
    append_erase_sequence(&output);
    fputs(buffer_get_text(&output), stderr);
    buffer_release(&output);
}
