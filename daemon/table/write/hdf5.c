/* Writes one compound dataset, /table, with units and descriptions in a second dataset, as astropy
 * does. HDF5 writes only the metadata and allocates the dataset at the end of the file. The records
 * are then written directly, without holding HDF5's global lock. */
#include "table/write/hdf5.h"

#include "table/io/astropy_yaml.h"
#include "table/io/hdf5_file.h"
#include "table/read/column_yaml.h"
#include "table/write/record_writer.h"

#define DATASET_NAME "table"

static hid_t create_string_type(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static hid_t create_record_type(const record_writer_t *writer)
{
    const table_t *schema = writer->reader->schema;
    hid_t record = H5Tcreate(H5T_COMPOUND, writer->record_size);
    for (size_t i = 0; i < schema->column_count; i++) {
        const record_column_t *column = &writer->columns[i];
        hid_t type = column->type == COLUMN_TEXT
                         ? create_string_type(column->size)
                         : H5Tcopy(column->type == COLUMN_REAL ? H5T_IEEE_F64LE : H5T_STD_I64LE);
        herr_t status = H5Tinsert(record, schema->columns[i].name, column->offset, type);
        H5Tclose(type);
        if (status < 0) {
            H5Tclose(record);
            return H5I_INVALID_HID;
        }
    }
    return record;
}

/* Returns whether any column has a unit or a description. */
static bool format_column_yaml(const record_writer_t *writer, buffer_t *yaml)
{
    const table_t *schema = writer->reader->schema;
    bool has_metadata = false;
    buffer_append_text(yaml, "datatype:\n");
    for (size_t i = 0; i < schema->column_count; i++) {
        const column_t *column = &schema->columns[i];
        astropy_yaml_append_column(yaml, column, writer->columns[i].type);
        has_metadata |= *column->unit || *column->description;
    }
    return has_metadata;
}

static bool write_column_metadata(hid_t file, const record_writer_t *writer)
{
    buffer_t yaml = {};
    bool ok = true;
    if (format_column_yaml(writer, &yaml) && !yaml.failed) {
        hid_t type = create_string_type(yaml.size);
        hid_t space = H5Screate_simple(1, &(hsize_t){1}, nullptr);
        hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
        H5Pset_obj_track_times(properties, false);
        hid_t dataset = H5Dcreate2(file, DATASET_NAME HDF5_META_SUFFIX, type, space, H5P_DEFAULT,
                                   properties, H5P_DEFAULT);
        H5Pclose(properties);
        ok = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, yaml.data) >= 0;
        H5Dclose(dataset);
        H5Sclose(space);
        H5Tclose(type);
    }
    ok = ok && !yaml.failed;
    buffer_release(&yaml);
    return ok;
}

static bool allocate_dataset(hid_t file, const record_writer_t *writer, size_t *offset)
{
    hid_t type = create_record_type(writer);
    hid_t space = H5Screate_simple(1, &(hsize_t){writer->reader->row_count}, nullptr);
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(properties, false);
    hid_t dataset =
        H5Dcreate2(file, DATASET_NAME, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    *offset = writer->reader->row_count > 0 ? H5Dget_offset(dataset) : 0;
    bool ok = H5Dclose(dataset) >= 0;
    H5Pclose(properties);
    H5Sclose(space);
    H5Tclose(type);
    return ok;
}

static bool write_file_structure(const record_writer_t *writer, const char *path, size_t *offset,
                                 error_info_t *error)
{
    hid_t file = table_create_hdf5_file(path, true);
    bool has_metadata = write_column_metadata(file, writer);
    bool has_dataset = has_metadata && allocate_dataset(file, writer, offset);
    if (!table_close_hdf5_file(file, error))
        return false;
    if (!has_metadata)
        return fail_hdf5_write(error);
    return has_dataset || fail_invalid_field(error, "format",
                                             "the names of the %zu columns exceed HDF5's limit of "
                                             "64 kB; select fewer columns or another format",
                                             writer->reader->schema->column_count);
}

bool table_write_hdf5(batch_reader_t *reader, const char *path,
                      const execution_context_t *execution, error_info_t *error)
{
    record_writer_t writer;
    row_format_t format = {};
    bool ok = record_writer_init(&writer, (record_encoding_t){.has_no_integer_null = true}, reader,
                                 path, execution, error) &&
              write_file_structure(&writer, path, &format.offset, error) &&
              record_writer_write_file(&writer, &format, path, execution, error);
    record_writer_release(&writer);
    return ok;
}
