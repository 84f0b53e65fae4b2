#include "table/text/declared_formats.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "table/read/column_yaml.h"
#include "table/text/heading.h"

#define UNDECLARED_COLUMN                                                                          \
    "the comments and the line of names disagree on column %zu; if the file was edited, set skip"

/* An RDB type is an optional width, followed by N for numeric or S for text. */
static bool is_rdb(const text_sample_t *sample)
{
    bool has_types = sample->line_count > 1 && sample->dialect.delimiter == '\t';
    for (size_t i = 0; has_types && i < sample->dialect.column_count; i++)
        has_types = cell_matches(text_line_get_cell(&sample->lines[1], i), "*([0-9])[NS]", 0);
    return has_types && cell_contains(sample->lines[1].text, "N");
}

static bool read_rdb_types(text_head_t *head, error_info_t *)
{
    const text_line_t *line = &head->sample.lines[1];
    for (size_t i = 0; i < head->layout->schema->column_count; i++)
        head->layout->declared_flags[i] =
            cell_contains(text_line_get_cell(line, i), "N") ? CELL_DECLARED_NUMERIC : CELL_TEXT;
    head->data = line->rest;
    return true;
}

static const char *check_virgo_comment(text_cell_t, text_cell_t comment)
{
    return cell_starts_with(comment, "#ERROR") ? "is an error of the database" : nullptr;
}

/* A JDBC_TYPE is a constant of java.sql.Types. */
static bool read_virgo_types(text_head_t *head, error_info_t *error)
{
    text_layout_t *layout = head->layout;
    size_t count = 0;
    for (text_scanner_t scanner = head->start; scanner.next < head->data.next;) {
        text_cell_t line = text_scan_line(&scanner), type = cell_find_suffix(line, " JDBC_TYPE=");
        if (type.length == 0 || !cell_starts_with(line, "#COLUMN "))
            continue;
        if (count == layout->schema->column_count ||
            (!*layout->schema->columns[count].name && !cell_contains(line, "name= ")))
            return fail_invalid_field(error, "skip", UNDECLARED_COLUMN, count + 1);
        type = cell_take_word(&type, " ");
        layout->declared_flags[count++] = cell_matches(type, "[678]", 0) ? CELL_DECLARED_REAL
                                          : cell_matches(type, "@([45]|-[56])", 0)
                                              ? CELL_DECLARED_INTEGER
                                          : cell_matches(type, "@(1|12|-[19])", 0) ? CELL_TEXT
                                                                                   : 0;
    }
    layout->dialect.check_comment = check_virgo_comment;
    return true;
}

/* After the first line, the lines that start with "# " form a YAML document. */
static bool read_ecsv_types(text_head_t *head, error_info_t *error)
{
    text_layout_t *layout = head->layout;
    table_t *schema = layout->schema;
    buffer_t yaml = {};
    for (text_scanner_t scanner = head->start; scanner.next < head->data.next;) {
        text_cell_t line = text_scan_line(&scanner);
        if (cell_starts_with(line, "# ") && line.text != head->start.next)
            buffer_printf(&yaml, "%.*s\n", (int)line.length - 2, line.text + 2);
        else if (cell_equals(line, "#"))
            buffer_append_text(&yaml, "\n");
    }
    const char **types = ARENA_NEW_ARRAY(&schema->strings, const char *, schema->column_count);
    bool ok = ((types && !yaml.failed) || fail_no_memory(error)) &&
              column_yaml_parse(buffer_get_text(&yaml), yaml.size, schema, types, error);
    buffer_release(&yaml);
    for (size_t i = 0; ok && i < schema->column_count; i++) {
        if (!types[i])
            return fail_invalid_field(error, "skip", UNDECLARED_COLUMN, i + 1);
        text_cell_t type = {types[i], strlen(types[i]), false};
        layout->declared_flags[i] = cell_equals(type, "bool") ? CELL_BOOLEAN
                                    : cell_matches(type, "?(u)int*([0-9])", 0)
                                        ? CELL_DECLARED_INTEGER
                                    : cell_matches(type, "float*([0-9])", 0) ? CELL_DECLARED_REAL
                                                                             : CELL_TEXT;
    }
    layout->declared_types = types;
    /* astropy writes a missing string as empty, and the Gaia archive as null. */
    layout->dialect.text_markers = cell_contains(head->preamble, "schema: astropy") ? "" : "null";
    return ok;
}

static bool read_name_line(text_head_t *head, error_info_t *error)
{
    text_scanner_t scanner = head->data;
    text_cell_t line = text_scan_line(&scanner);
    text_heading_list_t headings = {};
    cell_terminator_t terminator = TERMINATOR_DELIMITER;
    while (terminator == TERMINATOR_DELIMITER && ARRAY_PUSH(&headings, (text_heading_t){}))
        terminator = text_scan_cell(&head->data, &headings.items[headings.count - 1].name);
    bool ok = heading_add_columns(head, &headings, error);
    ARRAY_RELEASE(&headings);
    head->layout->dialect.header = line;
    return ok &&
           (terminator == TERMINATOR_NEWLINE ||
            fail_invalid_input(error, "line %zu " TEXT_UNCLOSED_QUOTE_MESSAGE, scanner.line_count));
}

bool text_read_declared_header(text_head_t *head, error_info_t *error)
{
    text_layout_t *layout = head->layout;
    text_dialect_t *dialect = &layout->dialect;
    bool is_ecsv = cell_starts_with(head->preamble, "# %ECSV");
    bool is_virgo =
        cell_starts_with(head->preamble, "#OK") && cell_contains(head->preamble, "#COLUMN 1 ");
    if (!is_ecsv && !is_virgo && (head->options->header == HEADER_ABSENT || !is_rdb(&head->sample)))
        return true;
    layout->format = is_ecsv ? "ecsv" : is_virgo ? "virgo" : "rdb";
    bool has_commas =
        *cell_skip(cell_find_suffix(head->preamble, "\n# delimiter: "), "'\"").text == ',';
    if (!dialect->delimiter)
        dialect->delimiter = is_virgo || has_commas ? ',' : is_ecsv ? ' ' : '\t';
    /* The line of names is blank after a query such as SELECT count(*). */
    if (!cell_contains(head->preamble, "#COLUMN 1 name= ") && !text_find_next_row(&head->data))
        return fail_invalid_input(error, "the file is truncated: it ends before the line of names");
    if (!read_name_line(head, error) || !(is_ecsv    ? read_ecsv_types
                                          : is_virgo ? read_virgo_types
                                                     : read_rdb_types)(head, error))
        return false;
    unsigned flags = 0;
    for (size_t i = 0; i < layout->schema->column_count; i++)
        flags |= layout->declared_flags[i];
    if (flags == CELL_TEXT)
        dialect->header.length = 0; /* a row may equal the names */
    dialect->allow_hash_rows =
        *layout->declared_flags == CELL_TEXT && layout->schema->column_count > 1;
    dialect->decimal = dialect->decimal ? dialect->decimal : '.';
    dialect->drop_empty_rows = false; /* a row of nulls is empty */
    return true;
}

/* Each unit applies to the columns that match `name_pattern`, if the comments contain the statement
 * of Rockstar or of consistent-trees, or the header of AHF, whose manual fixes its units. */
static const struct {
    const char *unit, *statements[3], *name_pattern;
} HALO_UNITS[] = {
    {"Msun/h",
     {"#Units: Masses in Msun / h", "#Mvir: Halo mass (Msun/h)", "hostHalo(2)"},
     "?(sam_|first_acc_)m@(vir|bound_*|+([0-9])[bc]|_pe_*|_gas|_star|acc|peak|halo)?(_all)"},
    {"Mpc/h", {"#Units: Positions in Mpc / h", "#X/Y/Z: Halo position (Mpc/h"}, "[xyz]"},
    {"km/s",
     {"#Units: Velocities in km / s", "#VX/VY/VZ: Halo velocity (km/s", "hostHalo(2)"},
     "@(v[xyz]?(c)|?(first_acc_)vmax|vrms|voff|vacc|vpeak|v_esc|sigv)"},
    {"kpc/h",
     {"Radii in kpc / h", "#Rvir: Halo radius (kpc/h", "hostHalo(2)"},
     "@(r@(vir|halo|?(v)max|2|s?(_klypin)|+([0-9])[bc])|[xyz]c|xoff|*_offset|halfmass_radius)"},
    {"Msun Mpc km s-1 h-2", {"Momenta in (Msun/h) * (Mpc/h)", "momenta ((Msun/h) * ("}, "j[xyz]"},
};

static bool store_number(table_t *schema, const char *key, double value, error_info_t *error)
{
    char text[NUMBER_TEXT_SIZE];
    number_format_real(value, text);
    return !isfinite(value) || table_set_metadata(schema, key, text, error);
}

bool text_read_halo_finder_comments(text_cell_t comments, table_t *schema, error_info_t *error)
{
    bool is_halo_catalogue = false;
    for (size_t i = 0; i < ARRAY_SIZE(HALO_UNITS); i++) {
        bool is_stated = false;
        for (size_t j = 0; j < ARRAY_SIZE(HALO_UNITS->statements) && HALO_UNITS[i].statements[j];
             j++)
            is_halo_catalogue |= is_stated |= cell_contains(comments, HALO_UNITS[i].statements[j]);
        for (column_t *column = schema->columns;
             is_stated && column < schema->columns + schema->column_count; column++)
            if (!*column->unit &&
                fnmatch(HALO_UNITS[i].name_pattern, column->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
                column->unit = HALO_UNITS[i].unit;
    }
    double h = fmax(strtod(cell_find_suffix(comments, "; h = ").text, nullptr),
                    strtod(cell_find_suffix(comments, "; h0 = ").text, nullptr));
    double redshift = 1 / strtod(cell_find_suffix(comments, "\n#a = ").text, nullptr) - 1;
    return !is_halo_catalogue || (store_number(schema, "h", h > 0 ? h : NAN, error) &&
                                  store_number(schema, "redshift", redshift, error));
}
