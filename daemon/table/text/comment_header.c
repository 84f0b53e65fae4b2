/* Two layouts are recognised. One has all names in one line (NumPy, CAMB, CLASS, Rockstar, AHF):
 *
 *     # x y z    # k [h/Mpc]  P(k) [(Mpc/h)^3]    # 1:k (h/Mpc)  2:P (Mpc/h)^3    #id(0) mvir(1)
 *
 * The other has one numbered line per column (SExtractor, and "# Column 1: name"):
 *
 *     #   1 FLUX_AUTO   Flux within an aperture   [count] */
#include "table/text/comment_header.h"

#include "common/macros.h"

#include <ctype.h>
#include <stdio.h>

constexpr size_t NO_NUMBER = SIZE_MAX;

static bool matches_width(const text_sample_t *sample, size_t count)
{
    return sample->line_count == 0 ||
           (count >= sample->max_filled_count && count <= sample->dialect.column_count);
}

/* Advances to the next comment that is not a ruler. Returns an empty cell at the end. */
static text_cell_t scan_comment(text_scanner_t *scanner)
{
    while (scanner->next < scanner->end) {
        text_cell_t line = cell_skip(text_scan_line(scanner), " \t");
        if (*line.text == '#' && cell_skip(line, "-=_*# \t").length > 0)
            return line;
    }
    return (text_cell_t){"", 0, false};
}

/* Replaces `words` with the cells of `comment`. Joins the words of a unit such as [km s^-1]. */
static void split_comment(text_cell_t comment, char delimiter, text_cell_list_t *words)
{
    size_t count = words->count = 0;
    text_row_shape_t shape = text_split_line(cell_skip(comment, "#"), delimiter, words);
    bool is_valid = shape.terminator == TERMINATOR_NEWLINE && !words->failed &&
                    (delimiter == ' ' || shape.filled_count > 1);
    for (size_t i = 0; is_valid && i < shape.filled_count; i++) {
        text_cell_t word = words->items[i];
        while (heading_is_bracketed(word) && i + 1 < shape.filled_count &&
               !memchr(words->items[i].text, *word.text == '[' ? ']' : ')', words->items[i].length))
            i++;
        word.length = (size_t)(words->items[i].text - word.text) + words->items[i].length;
        word.quoted &= word.length == words->items[i].length;
        words->items[count++] = word;
    }
    words->count = count;
}

/* Removes the column index: the prefix "2:" of CLASS, or the suffix "(2)" of AHF, which counts from
 * `index_base`. */
static text_cell_t strip_column_index(text_cell_t name, size_t column_index, size_t index_base)
{
    char text[32];
    size_t length = (size_t)snprintf(text, sizeof text, "%zu:", column_index + 1);
    if (name.length > length && cell_starts_with(name, text))
        return cell_slice(name, length, name.length);
    length = (size_t)snprintf(text, sizeof text, "(%zu)", column_index + index_base);
    bool has_suffix = index_base != NO_NUMBER && name.length > length &&
                      memcmp(name.text + name.length - length, text, length) == 0;
    return has_suffix ? cell_slice(name, 0, name.length - length) : name;
}

static bool parse_name_words(const text_cell_list_t *words, text_heading_list_t *headings)
{
    headings->count = 0;
    size_t base = NO_NUMBER;
    for (size_t i = 0; i < words->count; i++) {
        text_cell_t word = words->items[i];
        if (i == 0)
            base = cell_contains(word, "(0)") ? 0 : cell_contains(word, "(1)") ? 1 : base;
        bool is_prose = !cell_contains(word, "[") && cell_matches(word, "*[! ] *[! ] *[! ] *", 0);
        if (is_prose || (cell_classify(word) & CELL_NUMBER) ||
            cell_matches(word, i == 0 ? "@(*[=:,]|+([[:alnum:]_])=*)" : "*[=:,]", 0))
            return false;
        text_heading_t heading = {.name = strip_column_index(word, headings->count, base)};
        if (heading_is_bracketed(word) && headings->count > 0)
            headings->items[headings->count - 1].unit = word;
        else
            ARRAY_PUSH(headings, heading);
    }
    return headings->count > 0;
}

static bool parse_name_comment(text_cell_t comment, const text_sample_t *sample,
                               text_comment_header_t *header)
{
    const char delimiters[] = {sample->dialect.delimiter, ' ', ','};
    text_cell_list_t words = {};
    text_cell_t names = comment;
    if (!cell_matches(cell_take_word(&names, "# \t"), "@(columns|fields):", FNM_CASEFOLD))
        names = comment;
    bool found = false;
    for (size_t i = 0; !found && i < ARRAY_SIZE(delimiters); i++) {
        split_comment(names, delimiters[i], &words);
        found = parse_name_words(&words, &header->headings) &&
                matches_width(sample, header->headings.count);
    }
    header->text = comment;
    header->has_identifiers = found && heading_has_identifiers(words.items, words.count);
    header->headings.failed |= words.failed;
    ARRAY_RELEASE(&words);
    return found && (header->has_identifiers || sample->line_count > 0);
}

bool text_parse_unit_comment(text_cell_t comment, char delimiter, text_heading_list_t *headings)
{
    text_cell_list_t words = {};
    split_comment(comment, delimiter, &words);
    if (words.count == 0)
        split_comment(comment, ' ', &words);
    /* Between spaces, "#" may itself be the unit of a first column of ids. */
    size_t first = delimiter == ' ' && words.count + 1 == headings->count;
    size_t counts[UNIT_CLASS_COUNT] = {};
    for (size_t i = 0; first + words.count == headings->count && i < words.count; i++)
        counts[heading_classify_unit(words.items[i])]++;
    bool found = counts[DEFINITE_UNIT] + counts[UNIT_PLACEHOLDER] > counts[NOT_A_UNIT] &&
                 counts[DEFINITE_UNIT] + counts[POSSIBLE_UNIT] > 0;
    for (size_t i = 0; found && i < words.count; i++)
        headings->items[first + i].unit = words.items[i];
    headings->failed |= words.failed;
    ARRAY_RELEASE(&words);
    return found;
}

/* Parses "# 1 NAME description [unit]" or "# Column 1: NAME". Returns the number, or NO_NUMBER. */
static size_t parse_numbered_comment(text_cell_t comment, text_heading_t *heading)
{
    text_cell_t text = cell_skip(comment, "# \t");
    if (strncasecmp(text.text, "column", 6) == 0)
        text = cell_slice(text, 6, text.length);
    text_cell_t separator = cell_skip(text, "0123456789"), rest = cell_skip(separator, ":.) \t");
    bool has_number = separator.text > text.text && rest.text > separator.text;
    text_cell_t name = cell_take_word(&rest, " \t");
    const char *bracket = memrchr(rest.text, '[', rest.length);
    size_t unit_start = bracket ? (size_t)(bracket - rest.text) : rest.length;
    *heading = (text_heading_t){name, cell_slice(rest, unit_start, rest.length),
                                cell_slice(rest, 0, unit_start), 0};
    if (!bracket && heading_classify_unit(heading->description) == DEFINITE_UNIT)
        heading->unit = heading->description;
    return has_number && cell_classify(name) == CELL_TEXT ? strtoul(text.text, nullptr, 10)
                                                          : NO_NUMBER;
}

/* SExtractor, whose names are upper case, lists only the first element of a vector. */
static void extend_vector(text_heading_list_t *headings, size_t column_count)
{
    text_heading_t element = headings->items[headings->count - 1];
    if (cell_skip(element.name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-").length == 0)
        for (element.element_index++; headings->count < column_count; element.element_index++)
            if (!ARRAY_PUSH(headings, element))
                return;
}

static bool parse_numbered_list(text_scanner_t scanner, const text_sample_t *sample,
                                text_heading_list_t *headings)
{
    size_t base = NO_NUMBER, line_count = 0;
    for (text_cell_t comment; (comment = scan_comment(&scanner)).length > 0;) {
        text_heading_t heading;
        size_t number = parse_numbered_comment(comment, &heading);
        base = headings->count == 0 && number <= 1 ? number : base;
        if (base == NO_NUMBER || number == NO_NUMBER)
            continue;
        if (headings->count > 0 && number - base < MAX(sample->max_filled_count, 100))
            extend_vector(headings, number - base);
        line_count += number - base == headings->count && ARRAY_PUSH(headings, heading);
    }
    if (line_count > 1)
        extend_vector(headings, sample->max_filled_count);
    return line_count > 0 && matches_width(sample, headings->count);
}

/* Identifiers rank above prose, and the first and last comments above the others. A comment
 * between them does not count if it is prose or one word, or labels numbers in the next comment. */
static int rank_names(const text_comment_header_t *header, bool is_first, text_cell_t next_comment)
{
    if (is_first || next_comment.length == 0)
        return header->has_identifiers ? 3 : 1;
    return 2 * (header->has_identifiers && header->headings.count > 1 &&
                !isdigit((unsigned char)*cell_skip(next_comment, "# \t-").text));
}

text_comment_header_t text_parse_comment_header(text_scanner_t scanner, const text_sample_t *sample)
{
    text_comment_header_t best = {.text = cell_from_range(scanner.next, scanner.end)},
                          candidate = {};
    if ((best.has_identifiers = parse_numbered_list(scanner, sample, &best.headings)))
        return best;
    best.headings.count = 0;
    int best_rank = 0;
    text_cell_t next = scan_comment(&scanner);
    for (bool is_first = true; next.length > 0; is_first = false) {
        bool has_names = parse_name_comment(next, sample, &candidate);
        candidate.line_number = scanner.line_count;
        next = scan_comment(&scanner);
        if (has_names &&
            text_parse_unit_comment(next, sample->dialect.delimiter, &candidate.headings))
            next = scan_comment(&scanner);
        int rank = has_names ? rank_names(&candidate, is_first, next) : 0;
        if (rank > 0 && rank == best_rank && !cell_is_same(candidate.text, best.text))
            best.rival_line_number = candidate.line_number;
        if (rank > best_rank) {
            text_heading_list_t replaced = best.headings;
            best = candidate;
            best_rank = rank;
            candidate.headings = replaced;
        }
    }
    best.headings.failed |= candidate.headings.failed;
    ARRAY_RELEASE(&candidate.headings);
    return best;
}

/* Returns whether `comment` has as many words as `header` in another sequence, and half of its
 * first 16 words are in `header`. */
static bool is_rearranged(text_cell_t header, text_cell_t comment)
{
    static const char SEPARATORS[] = "#\",;| \t";
    size_t word_count = 0, shared_count = 0;
    bool is_same = true;
    text_cell_t names = header, words = comment, name = {}, word;
    for (; (word = cell_take_word(&words, SEPARATORS)).length > 0; word_count++) {
        if ((name = cell_take_word(&names, SEPARATORS)).length == 0)
            return false;
        is_same &= cell_is_same(name, word);
    }
    if (is_same || cell_take_word(&names, SEPARATORS).length > 0)
        return false;
    for (size_t i = 0; i < 16 && (word = cell_take_word(&comment, SEPARATORS)).length > 0; i++) {
        for (names = header;
             names.length > 0 && !cell_is_same(name = cell_take_word(&names, SEPARATORS), word);)
            continue;
        shared_count += cell_is_same(name, word);
    }
    return shared_count >= 2 && 2 * shared_count >= MIN(word_count, 16);
}

const char *text_check_header_comment(text_cell_t header, text_cell_t comment)
{
    text_heading_t heading;
    bool is_list = memchr(header.text, '\n', header.length) != nullptr;
    bool differs = is_list ? parse_numbered_comment(comment, &heading) != NO_NUMBER &&
                                 !memmem(header.text, header.length, comment.text, comment.length)
                           : is_rearranged(header, comment);
    return differs ? TEXT_SECOND_HEADER_MESSAGE : nullptr;
}
