#include "table/io/fits_file.h"

#include <unistd.h>

fitsfile *table_create_fits_file(const char *path, int *status)
{
    fitsfile *file = nullptr;
    if (path) {
        unlink(path); /* cfitsio does not overwrite an existing file */
        fits_create_diskfile(&file, path, status);
    } else {
        fits_create_file(&file, "mem://", status);
    }
    return file;
}

bool table_check_fits_status(int status, error_info_t *error)
{
    if (status == 0)
        return true;
    char description[FLEN_STATUS];
    fits_get_errstatus(status, description);
    return fail_with_code(error, ERROR_INTERNAL, "cannot write the FITS file: %s (status %d)",
                          description, status);
}
