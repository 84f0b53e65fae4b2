#include "table/read/binary/hdf5/attribute.h"

#include <math.h>

constexpr size_t MAX_ELEMENTS = 16;

/* Returns a negative handle if the attribute is absent. */
static hid_t open_attribute(hid_t location, const char *path, const char *name,
                            size_t *element_count)
{
    hid_t attribute = H5Aopen_by_name(location, path, name, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    *element_count = attribute < 0 ? 0 : (size_t)H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    return attribute;
}

double hdf5_read_number(hid_t location, const char *path, const char *name, size_t index)
{
    double values[MAX_ELEMENTS];
    size_t count = 0;
    hid_t attribute = open_attribute(location, path, name, &count);
    bool ok = index < count && count <= MAX_ELEMENTS &&
              H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    H5Aclose(attribute);
    return ok ? values[index] : NAN;
}

const char *hdf5_read_string(hid_t location, const char *path, const char *name, arena_t *arena)
{
    const char *text = nullptr;
    size_t count = 0;
    hid_t attribute = open_attribute(location, path, name, &count);
    hid_t type = H5Aget_type(attribute);
    bool is_string = count == 1 && H5Tget_class(type) == H5T_STRING;
    if (is_string && H5Tis_variable_str(type) > 0) {
        char *value = nullptr;
        text = H5Aread(attribute, type, (void *)&value) >= 0 && value ? arena_strdup(arena, value)
                                                                      : nullptr;
        H5free_memory(value);
    } else if (is_string && H5Tget_size(type) <= HDF5_MAX_TEXT_BYTES) {
        char *value = ARENA_NEW_ARRAY(arena, char, H5Tget_size(type) + 1);
        text = value && H5Aread(attribute, type, value) >= 0 ? value : nullptr;
    }
    H5Tclose(type);
    H5Aclose(attribute);
    return text;
}
