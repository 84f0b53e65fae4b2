#include "table/read/binary/fits_metadata.h"

#include "common/macros.h"
#include "table/format.h"
#include "table/io/fits_file.h"
#include "table/read/column_yaml.h"
#include "table/units/spelling.h"

#include <stdio.h>
#include <string.h>

const char *fits_get_keyword(fitsfile *file, const char *name, int column_number, table_t *schema)
{
    char key[FLEN_KEYWORD];
    char *value = nullptr;
    int status = 0;
    snprintf(key, sizeof key, column_number > 0 ? "%s%d" : "%s", name, column_number);
    fits_read_key_longstr(file, key, &value, nullptr, &status);
    const char *copy = status == 0 && value ? arena_strdup(&schema->strings, value) : "";
    fits_free_memory(value, &(int){});
    return copy ? copy : "";
}

/* Returns C, G or E for a value of COORDSYS, or nullptr if it is none of them. */
static const char *normalize_coordinate_system(const char *name)
{
    static const char *const PREFIXES[][2] = {{"C", "C"},    {"Q", "C"},   {"EQ", "C"},
                                              {"ICRS", "C"}, {"FK5", "C"}, {"J2000", "C"},
                                              {"G", "G"},    {"E", "E"}};
    for (size_t i = 0; i < ARRAY_SIZE(PREFIXES); i++)
        if (strncasecmp(name, PREFIXES[i][0], strlen(PREFIXES[i][0])) == 0)
            return PREFIXES[i][1];
    return nullptr;
}

bool fits_read_healpix_keywords(fitsfile *file, table_t *schema, error_info_t *error)
{
    const char *ordering = fits_get_keyword(file, "ORDERING", 0, schema);
    bool is_nested = strncasecmp(ordering, "NEST", 4) == 0;
    if (!*ordering && strcasecmp(fits_get_keyword(file, "PIXTYPE", 0, schema), "HEALPIX") == 0)
        warning_list_add(&schema->warnings, "ordering_assumed",
                         "the HEALPix map has no ORDERING keyword, and was read as RING");
    else if (!is_nested && strcasecmp(ordering, "RING") != 0)
        return true;
    const char *system = normalize_coordinate_system(fits_get_keyword(file, "COORDSYS", 0, schema));
    const char *nside = fits_get_keyword(file, "NSIDE", 0, schema);
    const char *indexing = fits_get_keyword(file, "INDXSCHM", 0, schema);
    bool is_partial = *indexing
                          ? strcasecmp(indexing, "EXPLICIT") == 0
                          : strcasecmp(fits_get_keyword(file, "OBJECT", 0, schema), "PARTIAL") == 0;
    return table_set_metadata(schema, TABLE_METADATA_ORDERING, is_nested ? "NESTED" : "RING",
                              error) &&
           (!system || table_set_metadata(schema, TABLE_METADATA_COORDINATES, system, error)) &&
           (!*nside || table_set_metadata(schema, TABLE_METADATA_NSIDE, nside, error)) &&
           (!is_partial || table_set_metadata(schema, TABLE_METADATA_INDEXING, "EXPLICIT", error));
}

static void collect_yaml(fitsfile *file, buffer_t *yaml)
{
    static const char PREFIX[] = "COMMENT ";
    char card[FLEN_CARD];
    bool is_in_yaml = false;
    for (int number = 1; fits_read_record(file, number, card, &(int){}) == 0; number++) {
        if (strncmp(card, PREFIX, strlen(PREFIX)) != 0)
            continue;
        const char *text = card + strlen(PREFIX);
        if (strcmp(text, FITS_YAML_END) == 0)
            break;
        if (is_in_yaml)
            buffer_printf(yaml, "%.*s%s", FITS_YAML_WIDTH, text,
                          strlen(text) > FITS_YAML_WIDTH ? "" : "\n");
        is_in_yaml |= strcmp(text, FITS_YAML_BEGIN) == 0;
    }
}

bool fits_read_astropy_comments(fitsfile *file, table_t *schema, error_info_t *error)
{
    buffer_t yaml = {};
    collect_yaml(file, &yaml);
    column_t *standard =
        arena_copy(&schema->strings, schema->columns, schema->column_count, sizeof *standard);
    bool ok = ((!yaml.failed && standard) || fail_no_memory(error)) &&
              (yaml.size == 0 || column_yaml_parse(yaml.data, yaml.size, schema, nullptr, error));
    /* Another program may have changed the standard keywords and kept the comments. */
    for (size_t i = 0; ok && yaml.size > 0 && i < schema->column_count; i++) {
        column_t *column = &schema->columns[i];
        if (*standard[i].unit)
            column->unit = unit_restore_spelling(standard[i].unit, column->unit);
        if (!*column->description)
            column->description = standard[i].description;
    }
    buffer_release(&yaml);
    return ok;
}
