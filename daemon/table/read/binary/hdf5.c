/* Each selected dataset is read as an array of records in native types. One record is the slice at
 * one index of the first dimension. */
#include "table/read/binary/hdf5.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/io/hdf5_file.h"
#include "table/read/binary/hdf5/attribute.h"
#include "table/read/binary/hdf5/datasets.h"
#include "table/read/binary/hdf5/metadata.h"
#include "table/read/binary/hdf5/simulation.h"
#include "table/read/binary/record_reader.h"
#include "table/read/schema.h"

#include <endian.h>
#include <string.h>

constexpr size_t MAX_ELEMENTS = 1 << 24; /* per record; exceeds every column limit */
constexpr size_t MAX_CACHE_BYTES = 512 << 20;
constexpr size_t CACHE_SLOT_COUNT = 2053;

typedef struct {
    hid_t dataset;
    hid_t type;
} hdf5_array_t;

typedef struct {
    record_reader_t records;
    hid_t file;
    ARRAY(hdf5_array_t) arrays;
    hid_t loaded_type; /* type of the records in `scratch` if HDF5 allocated strings for them */
    hid_t loaded_space;
} hdf5_reader_t;

/* Returns the product of sizes[first..end), saturated at MAX_ELEMENTS. */
static size_t count_elements(const hsize_t *sizes, int first, int end)
{
    size_t count = 1;
    for (int i = first; i < end; i++)
        count = MIN(count * MIN(sizes[i], MAX_ELEMENTS), MAX_ELEMENTS);
    return count;
}

static bool convert_scalar_type(hid_t type, record_field_t *field)
{
    H5T_class_t type_class = H5Tget_class(type);
    field->size = H5Tget_size(type);
    field->big_endian = BYTE_ORDER == BIG_ENDIAN;
    field->blank_padded = type_class == H5T_STRING && H5Tget_strpad(type) == H5T_STR_SPACEPAD;
    if (type_class == H5T_STRING)
        field->kind =
            H5Tis_variable_str(type) > 0 ? RECORD_FIELD_STRING_POINTER : RECORD_FIELD_UTF8;
    else if (type_class == H5T_FLOAT)
        field->kind = RECORD_FIELD_FLOAT;
    else if (type_class == H5T_INTEGER || type_class == H5T_ENUM || type_class == H5T_BITFIELD)
        field->kind = H5Tget_sign(type) == H5T_SGN_2 ? RECORD_FIELD_SIGNED : RECORD_FIELD_UNSIGNED;
    else
        return false;
    return true;
}

static bool add_columns_for_type(record_reader_t *records, hid_t type, size_t offset, size_t count,
                                 column_t prototype, const table_input_t *input,
                                 error_info_t *error);

static bool add_compound_members(record_reader_t *records, hid_t type, size_t offset,
                                 const char *prefix, const table_input_t *input,
                                 error_info_t *error)
{
    bool ok = true;
    for (unsigned i = 0; ok && (int)i < H5Tget_nmembers(type); i++) {
        char *name = H5Tget_member_name(type, i);
        hid_t member = H5Tget_member_type(type, i);
        column_t prototype = {.name = arena_printf(&records->table->strings, "%s%s%s", prefix,
                                                   *prefix ? "." : "", name ? name : "")};
        ok = prototype.name
                 ? add_columns_for_type(records, member, offset + H5Tget_member_offset(type, i), 1,
                                        prototype, input, error)
                 : fail_no_memory(error);
        H5Tclose(member);
        H5free_memory(name);
    }
    return ok;
}

/* Adds the columns for `count` consecutive values of `type` at `offset` in a record. */
static bool add_columns_for_type(record_reader_t *records, hid_t type, size_t offset, size_t count,
                                 column_t prototype, const table_input_t *input,
                                 error_info_t *error)
{
    record_field_t field = {.offset = offset};
    if (convert_scalar_type(type, &field))
        return record_reader_add_field(records, field, count, prototype, input, error);
    if (H5Tget_class(type) == H5T_COMPOUND && count == 1)
        return add_compound_members(records, type, offset, prototype.name, input, error);
    if (H5Tget_class(type) != H5T_ARRAY) {
        schema_warn_skipped_column(records->table, prototype.name,
                                   "its type is neither numeric nor text");
        return true;
    }
    hsize_t sizes[H5S_MAX_RANK] = {};
    size_t element_count = count_elements(sizes, 0, H5Tget_array_dims2(type, sizes));
    hid_t element_type = H5Tget_super(type);
    bool ok =
        add_columns_for_type(records, element_type, offset,
                             MIN(count * element_count, MAX_ELEMENTS), prototype, input, error);
    H5Tclose(element_type);
    return ok;
}

/* Opens the dataset with a chunk cache that holds all chunks that one row spans, so that each chunk
 * is decompressed once. */
static hdf5_array_t open_array(hid_t file, const char *path, size_t *element_count)
{
    hsize_t sizes[H5S_MAX_RANK] = {};
    hsize_t chunk_sizes[H5S_MAX_RANK] = {};
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    hid_t stored_type = H5Dget_type(dataset);
    hid_t properties = H5Dget_create_plist(dataset);
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    *element_count = count_elements(sizes, 1, H5Sget_simple_extent_dims(space, sizes, nullptr));
    H5Pget_chunk(properties, H5S_MAX_RANK, chunk_sizes);
    double cache_size =
        2.0 * (double)chunk_sizes[0] * (double)*element_count * (double)H5Tget_size(stored_type);
    H5Pset_chunk_cache(access, CACHE_SLOT_COUNT, (size_t)MIN(cache_size, MAX_CACHE_BYTES), 1);
    H5Dclose(dataset);
    hdf5_array_t array = {H5Dopen2(file, path, access),
                          H5Tget_native_type(stored_type, H5T_DIR_ASCEND)};
    H5Pclose(access);
    H5Pclose(properties);
    H5Tclose(stored_type);
    H5Sclose(space);
    return array;
}

static bool check_filters(hid_t dataset, const char *path, error_info_t *error)
{
    hid_t properties = H5Dget_create_plist(dataset);
    bool ok = true;
    for (int i = 0; ok && i < H5Pget_nfilters(properties); i++) {
        char name[32] = "";
        H5Z_filter_t filter = H5Pget_filter2(properties, (unsigned)i, nullptr, &(size_t){}, nullptr,
                                             sizeof name - 1, name, nullptr);
        ok = H5Zfilter_avail(filter) > 0 ||
             fail_invalid_input(error,
                                "the HDF5 dataset \"%.200s\" uses the compression filter %d (%s), "
                                "which is not supported; use gzip or szip",
                                path, filter, name);
    }
    H5Pclose(properties);
    return ok;
}

/* Applies the attribute with which netCDF and xarray mark missing values. */
static void read_fill_value(record_reader_t *records, hid_t dataset, size_t first_field)
{
    if (H5Aexists(dataset, "_FillValue") <= 0)
        return;
    double fill_value = hdf5_read_number(dataset, ".", "_FillValue", 0);
    for (size_t i = first_field; i < records->fields.count; i++)
        record_field_set_null(&records->fields.items[i], fill_value);
}

static bool add_dataset(hdf5_reader_t *self, const hdf5_dataset_t *dataset, bool is_only_dataset,
                        const table_input_t *input, error_info_t *error)
{
    record_reader_t *records = &self->records;
    size_t element_count = 0;
    hdf5_array_t array = open_array(self->file, dataset->path, &element_count);
    if (array.dataset < 0 || array.type < 0)
        return fail_invalid_input(error, "the HDF5 dataset \"%.200s\" is corrupt", dataset->path);
    ARRAY_PUSH(&self->arrays, array);
    record_reader_add_array(records, element_count * H5Tget_size(array.type));
    records->record_count = dataset->row_count;
    column_t prototype = hdf5_read_dataset_attributes(self->file, array.dataset, records->table);
    prototype.name = is_only_dataset && dataset->is_compound ? "" : dataset->name;
    size_t first_field = records->fields.count;
    bool ok = (!self->arrays.failed || fail_no_memory(error)) &&
              check_filters(array.dataset, dataset->path, error) &&
              add_columns_for_type(records, array.type, 0, element_count, prototype, input, error);
    read_fill_value(records, array.dataset, first_field);
    return ok && (!is_only_dataset ||
                  hdf5_read_column_metadata(self->file, dataset->path, records->table, error));
}

static void free_loaded_strings(hdf5_reader_t *self)
{
    if (self->loaded_space <= 0)
        return;
    if (self->loaded_type > 0)
        H5Dvlen_reclaim(self->loaded_type, self->loaded_space, H5P_DEFAULT,
                        self->records.scratch.data);
    H5Sclose(self->loaded_space);
    self->loaded_space = self->loaded_type = 0;
}

static bool load_hdf5_records(record_reader_t *records, size_t array_index, size_t first_record,
                              size_t count, const char **bytes, error_info_t *error)
{
    hdf5_reader_t *self = (hdf5_reader_t *)records;
    const hdf5_array_t *array = &self->arrays.items[array_index];
    free_loaded_strings(self);
    hsize_t start[H5S_MAX_RANK] = {first_record};
    hsize_t sizes[H5S_MAX_RANK] = {};
    hid_t space = H5Dget_space(array->dataset);
    int rank = H5Sget_simple_extent_dims(space, sizes, nullptr);
    sizes[0] = count;
    self->loaded_space = H5Screate_simple(rank, sizes, nullptr);
    char *destination = buffer_reserve(&records->scratch, count * count_elements(sizes, 1, rank) *
                                                              H5Tget_size(array->type));
    bool ok = (destination || fail_no_memory(error)) &&
              ((H5Sselect_hyperslab(space, H5S_SELECT_SET, start, nullptr, sizes, nullptr) >= 0 &&
                H5Dread(array->dataset, array->type, self->loaded_space, space, H5P_DEFAULT,
                        destination) >= 0) ||
               fail_hdf5_read(error));
    bool has_strings =
        H5Tdetect_class(array->type, H5T_STRING) > 0 || H5Tdetect_class(array->type, H5T_VLEN) > 0;
    self->loaded_type = ok && has_strings ? array->type : 0;
    H5Sclose(space);
    *bytes = destination;
    return ok;
}

static void release_hdf5_reader(record_reader_t *records)
{
    hdf5_reader_t *self = (hdf5_reader_t *)records;
    free_loaded_strings(self);
    for (size_t i = 0; i < self->arrays.count; i++) {
        H5Tclose(self->arrays.items[i].type);
        H5Dclose(self->arrays.items[i].dataset);
    }
    ARRAY_RELEASE(&self->arrays);
    H5Fclose(self->file);
}

/* Uses the stdio driver, because the default driver resolves the file's real path, which an
 * unlinked temporary file does not have. */
static bool open_file(hdf5_reader_t *self, int fd, error_info_t *error)
{
    char path[FILE_PROC_PATH_SIZE];
    hid_t access = table_create_hdf5_access_list();
    H5PLset_loading_state(0);
    H5Pset_fapl_stdio(access);
    self->file = H5Fopen(file_get_proc_path(fd, path), H5F_ACC_RDONLY, access);
    bool ok = self->file >= 0 || fail_hdf5_read(error);
    H5Pclose(access);
    return ok;
}

batch_reader_t *table_open_hdf5(const table_input_t *input, error_info_t *error)
{
    hdf5_reader_t *self = record_reader_create(sizeof *self, error);
    if (!self)
        return nullptr;
    record_reader_t *records = &self->records;
    records->load_records = load_hdf5_records;
    records->release = release_hdf5_reader;
    hdf5_dataset_list_t selected = {};
    bool ok =
        open_file(self, input->fd, error) &&
        hdf5_select_datasets(self->file, input->options->group, records->table, &selected, error);
    for (size_t i = 0; ok && i < selected.count; i++)
        ok = add_dataset(self, &selected.items[i], selected.count == 1, input, error);
    /* An empty chunk has no datasets to name its group. */
    const char *group = selected.count > 0      ? selected.items[0].path
                        : input->options->group ? input->options->group
                                                : "Subhalo";
    ARRAY_RELEASE(&selected);
    return batch_reader_close_unless(
        ok && hdf5_read_header_group(self->file, records->table, error) &&
            simulation_read_header(self->file, group, records->record_count, records->table,
                                   error) &&
            record_reader_finalize(records, "hdf5", input, error),
        &records->base);
}
