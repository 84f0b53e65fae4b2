#include "table/io/hdf5_file.h"

#ifndef H5_HAVE_THREADSAFE
#error "cosmod writes HDF5 files on several threads, so it needs a thread-safe build of HDF5"
#endif

hid_t table_create_hdf5_access_list(void)
{
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    hid_t properties = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(properties, false, true);
    return properties;
}

hid_t table_create_hdf5_file(const char *path, bool use_v18_format)
{
    hid_t properties = table_create_hdf5_access_list();
    H5Pset_fclose_degree(properties, H5F_CLOSE_STRONG);
    if (use_v18_format)
        H5Pset_libver_bounds(properties, H5F_LIBVER_V18, H5F_LIBVER_V18);
    /* Without timestamps a file is repeatable, so its download can be resumed. */
    hid_t creation_properties = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation_properties, false);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation_properties, properties);
    H5Pclose(creation_properties);
    H5Pclose(properties);
    return file;
}

bool table_close_hdf5_file(hid_t file, error_info_t *error)
{
    bool is_closed = H5Fclose(file) >= 0;
    H5Eclear2(H5E_DEFAULT);
    return is_closed || fail_hdf5_write(error);
}

bool fail_hdf5_write(error_info_t *error)
{
    return fail_with_code(error, ERROR_INTERNAL, "cannot write the HDF5 file");
}
