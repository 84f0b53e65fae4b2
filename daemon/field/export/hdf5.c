/* An HDF5 call on an invalid handle fails, so creating a handle needs no separate check. */
#include "field/export/hdf5.h"

#include "table/io/hdf5_file.h"
#include "table/units/spelling.h"

#include <hdf5_hl.h>
#include <stdlib.h>

typedef struct {
    hid_t group;
    int rank;
    hsize_t shape[3];
    hid_t scales[3];
} dimension_set_t;

/* Without timestamps a file is repeatable, so its download can be resumed. */
static hid_t create_dataset(hid_t group, const char *name, hid_t type, int rank,
                            const hsize_t *shape)
{
    hid_t space = H5Screate_simple(rank, shape, nullptr);
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(properties, false);
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    H5Pclose(properties);
    H5Sclose(space);
    return dataset;
}

/* Adds an axis with the coordinates `first` + i × `step`, stored as `type`. */
static bool add_dimension_scale(dimension_set_t *dimensions, const char *name, hid_t type,
                                size_t length, double first, double step)
{
    double *coordinates = calloc(length, sizeof *coordinates);
    for (size_t i = 0; coordinates && i < length; i++)
        coordinates[i] = first + (double)i * step;
    dimensions->shape[dimensions->rank] = length;
    hid_t scale =
        create_dataset(dimensions->group, name, type, 1, &dimensions->shape[dimensions->rank]);
    dimensions->scales[dimensions->rank++] = scale;
    bool ok = coordinates &&
              H5Dwrite(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, coordinates) >= 0 &&
              H5DSset_scale(scale, name) >= 0;
    free(coordinates);
    return ok;
}

/* Creates a dataset with the shape and scales of `dimensions`. If `values` is nullptr, it is left
 * unwritten. */
static bool add_dataset(const dimension_set_t *dimensions, const char *name, hid_t type,
                        const void *values)
{
    hid_t dataset =
        create_dataset(dimensions->group, name, type, dimensions->rank, dimensions->shape);
    bool ok = !values || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    for (int axis = 0; ok && axis < dimensions->rank; axis++)
        ok = H5DSattach_scale(dataset, dimensions->scales[axis], (unsigned)axis) >= 0;
    return ok;
}

/* Text is stored with variable length, which h5py reads as str rather than bytes. */
static bool set_attribute(hid_t file, const char *object, const export_attribute_t *entry)
{
    hid_t type = H5Tcopy(entry->text ? H5T_C_S1 : H5T_NATIVE_DOUBLE);
    if (entry->text) {
        H5Tset_size(type, H5T_VARIABLE);
        H5Tset_cset(type, H5T_CSET_UTF8);
    }
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate_by_name(file, object, entry->key, type, space, H5P_DEFAULT,
                                        H5P_DEFAULT, H5P_DEFAULT);
    bool ok =
        H5Awrite(attribute, type, entry->text ? (const void *)&entry->text : &entry->number) >= 0;
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
    return ok;
}

static bool set_unit(hid_t file, const char *object, const char *unit)
{
    char text[UNIT_TEXT_SIZE];
    return set_attribute(
        file, object,
        &(export_attribute_t){"units", .text = unit_format(unit, UNIT_STYLE_ASTROPY, text)});
}

static bool write_slab(void *context, slab_t slab, error_info_t *error)
{
    hid_t dataset = *(const hid_t *)context;
    hid_t file_space = H5Dget_space(dataset);
    hsize_t shape[3] = {1, 1, 1};
    H5Sget_simple_extent_dims(file_space, shape, nullptr);
    hsize_t offset[3] = {slab.first / (shape[1] * shape[2])};
    shape[0] = slab.count / (shape[1] * shape[2]);
    hid_t memory_space = H5Screate_simple(3, shape, nullptr);
    bool ok =
        H5Sselect_hyperslab(file_space, H5S_SELECT_SET, offset, nullptr, shape, nullptr) >= 0 &&
        H5Dwrite(dataset, H5T_NATIVE_FLOAT, memory_space, file_space, H5P_DEFAULT, slab.values) >=
            0;
    H5Sclose(memory_space);
    H5Sclose(file_space);
    return ok || fail_hdf5_write(error);
}

bool export_write_hdf5(const export_field_t *field, const char *path, error_info_t *error)
{
    static const char *const AXES[] = {"x", "y", "z"};
    hid_t file = table_create_hdf5_file(path, false);
    dimension_set_t dimensions = {.group = file};
    bool ok = true;
    for (size_t axis = 0; ok && axis < 3; axis++) {
        double spacing = mesh_get_spacing(&field->mesh, axis);
        ok = add_dimension_scale(&dimensions, AXES[axis], H5T_NATIVE_DOUBLE,
                                 field->mesh.shape[axis], spacing / 2, spacing) &&
             set_unit(file, AXES[axis], "Mpc/h");
    }
    ok = ok && add_dataset(&dimensions, field->name, H5T_NATIVE_FLOAT, nullptr) &&
         set_unit(file, field->name, field->unit);
    for (size_t i = 0; ok && i < field->attribute_count; i++)
        ok = set_attribute(file, ".", &field->attributes[i]);
    hid_t dataset = H5Dopen2(file, field->name, H5P_DEFAULT);
    ok = ok ? slab_reader_scan(field->values, write_slab, &dataset, error) : fail_hdf5_write(error);
    return table_close_hdf5_file(file, error) && ok;
}

static bool add_draws_group(dimension_set_t *dimensions, hid_t file, const char *name,
                            const chain_trace_set_t *traces)
{
    *dimensions =
        (dimension_set_t){.group = H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)};
    return add_dimension_scale(dimensions, "chain", H5T_NATIVE_INT64, traces->trace_count, 0, 1) &&
           add_dimension_scale(dimensions, "draw", H5T_NATIVE_INT64, traces->draw_count, 0, 1);
}

static bool add_trace_dataset(const dimension_set_t *dimensions, const char *name,
                              const chain_trace_set_t *traces, size_t column)
{
    error_info_t error;
    /* The copy preserves the bits of an integer column. */
    double *values = chain_trace_set_copy_column(traces, column, &error);
    hid_t type = column < CHAIN_TRACE_STEP_SIZE ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
    bool is_flag = column == CHAIN_TRACE_ACCEPTED || column == CHAIN_TRACE_DIVERGENT;
    /* xarray decodes 8-bit integers with this attribute as booleans. */
    bool ok = values &&
              (is_flag ? H5Tconvert(type, H5T_NATIVE_INT8, traces->trace_count * traces->draw_count,
                                    values, nullptr, H5P_DEFAULT) >= 0 &&
                             add_dataset(dimensions, name, H5T_NATIVE_INT8, values) &&
                             set_attribute(dimensions->group, name,
                                           &(export_attribute_t){"dtype", .text = "bool"})
                       : add_dataset(dimensions, name, type, values));
    free(values);
    return ok;
}

bool export_write_arviz(const chain_trace_set_t *traces, const char *path, error_info_t *error)
{
    /* ArviZ's conventional names, where they exist. */
    static const char *const STATISTICS[CHAIN_TRACE_LOG_POSTERIOR + 1] = {
        [CHAIN_TRACE_ACCEPTED] = "accepted",         [CHAIN_TRACE_DIVERGENT] = "diverging",
        [CHAIN_TRACE_GRADIENT_COUNT] = "n_steps",    [CHAIN_TRACE_STEP_SIZE] = "step_size",
        [CHAIN_TRACE_ENERGY_ERROR] = "energy_error", [CHAIN_TRACE_LOG_POSTERIOR] = "lp"};
    const table_t *trace = traces->traces[0];
    hid_t file = table_create_hdf5_file(path, false);
    dimension_set_t posterior;
    dimension_set_t statistics;
    bool ok = add_draws_group(&posterior, file, "posterior", traces) &&
              add_draws_group(&statistics, file, "sample_stats", traces);
    for (size_t column = 0; ok && column <= CHAIN_TRACE_LOG_POSTERIOR; column++)
        ok = !STATISTICS[column] ||
             add_trace_dataset(&statistics, STATISTICS[column], traces, column);
    for (size_t column = CHAIN_TRACE_LOG_POSTERIOR; ok && column < trace->column_count; column++)
        ok = add_trace_dataset(&posterior, trace->columns[column].name, traces, column);
    return table_close_hdf5_file(file, error) && (ok || fail_hdf5_write(error));
}
