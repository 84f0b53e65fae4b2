#include "table/read/binary/hdf5/metadata.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "table/format.h"
#include "table/read/binary/hdf5/attribute.h"
#include "table/read/binary/hdf5/simulation.h"
#include "table/read/column_yaml.h"

#include <string.h>

static const char *find_string_attribute(hid_t object, const char *const *names, arena_t *arena)
{
    const char *text = nullptr;
    for (; !text && *names; names++)
        text =
            H5Aexists(object, *names) > 0 ? hdf5_read_string(object, ".", *names, arena) : nullptr;
    return text;
}

column_t hdf5_read_dataset_attributes(hid_t file, hid_t dataset, table_t *schema)
{
    static const char *const UNIT_NAMES[] = {"unit", "units", "Unit", "Units",
                                             "UNIT", "UNITS", nullptr};
    static const char *const DESCRIPTION_NAMES[] = {"description", "Description", "VarDescription",
                                                    "long_name", nullptr};
    const char *unit = find_string_attribute(dataset, UNIT_NAMES, &schema->strings);
    /* Brackets mean a logarithm only in the formats that VizieR writes. */
    if (unit && *unit == '[' && unit[strlen(unit) - 1] == ']')
        unit = arena_printf(&schema->strings, "%.*s", (int)strlen(unit) - 2, unit + 1);
    return (column_t){.unit = unit ? unit : simulation_read_unit(file, dataset, &schema->strings),
                      .description =
                          find_string_attribute(dataset, DESCRIPTION_NAMES, &schema->strings)};
}

/* Appends each fixed-width string of a dataset or an attribute to `text` as a line. */
static void read_lines(hid_t object, buffer_t *text)
{
    bool is_dataset = H5Iget_type(object) == H5I_DATASET;
    hid_t type = is_dataset ? H5Dget_type(object) : H5Aget_type(object);
    hid_t space = is_dataset ? H5Dget_space(object) : H5Aget_space(object);
    size_t width = H5Tget_size(type);
    size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    buffer_t raw_bytes = {};
    if (H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 && width > 0 &&
        count <= COLUMN_YAML_MAX_BYTES / width && buffer_reserve(&raw_bytes, count * width) &&
        (is_dataset ? H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, raw_bytes.data)
                    : H5Aread(object, type, raw_bytes.data)) >= 0)
        for (size_t i = 0; i < count; i++)
            buffer_printf(text, "%.*s\n", (int)width, raw_bytes.data + i * width);
    text->failed |= raw_bytes.failed;
    buffer_release(&raw_bytes);
    H5Sclose(space);
    H5Tclose(type);
}

bool hdf5_read_column_metadata(hid_t file, const char *path, table_t *schema, error_info_t *error)
{
    const char *metadata_path = arena_printf(&schema->strings, "%s" HDF5_META_SUFFIX, path);
    if (!metadata_path)
        return fail_no_memory(error);
    /* Before version 3, astropy wrote an attribute instead of a dataset. */
    hid_t object =
        H5Lexists(file, metadata_path, H5P_DEFAULT) > 0
            ? H5Dopen2(file, metadata_path, H5P_DEFAULT)
            : H5Aopen_by_name(file, path, &HDF5_META_SUFFIX[1], H5P_DEFAULT, H5P_DEFAULT);
    buffer_t text = {};
    read_lines(object, &text);
    H5Idec_ref(object);
    bool ok = (!text.failed || fail_no_memory(error)) &&
              (text.size == 0 || column_yaml_parse(text.data, text.size, schema, nullptr, error));
    buffer_release(&text);
    return ok;
}

static herr_t append_numeric_attribute(hid_t group, const char *name, const H5A_info_t *,
                                       void *output)
{
    char text[NUMBER_TEXT_SIZE];
    double value = hdf5_read_number(group, ".", name, 0);
    if (!isnan(value) && isnan(hdf5_read_number(group, ".", name, 1))) {
        number_format_real(value, text);
        buffer_printf(output, "%.200s = %s\n", name, text);
    }
    return ((buffer_t *)output)->size > HDF5_MAX_TEXT_BYTES;
}

bool hdf5_read_header_group(hid_t file, table_t *schema, error_info_t *error)
{
    buffer_t text = {};
    if (H5Lexists(file, "Header", H5P_DEFAULT) > 0)
        H5Aiterate_by_name(file, "Header", H5_INDEX_NAME, H5_ITER_INC, nullptr,
                           append_numeric_attribute, &text, H5P_DEFAULT);
    bool ok =
        (!text.failed || fail_no_memory(error)) &&
        (text.size == 0 || table_set_metadata(schema, TABLE_METADATA_COMMENTS, text.data, error));
    buffer_release(&text);
    return ok;
}
