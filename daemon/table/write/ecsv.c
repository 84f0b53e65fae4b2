#include "table/write/ecsv.h"

#include "table/io/astropy_yaml.h"
#include "table/write/csv.h"

bool table_write_ecsv(batch_reader_t *reader, const char *path,
                      const execution_context_t *execution, error_info_t *error)
{
    const table_t *schema = reader->schema;
    buffer_t header = {};
    buffer_append_text(&header, "# %ECSV 1.0\n# ---\n# delimiter: ','\n# datatype:\n");
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_append_text(&header, "# ");
        astropy_yaml_append_column(&header, &schema->columns[i], schema->columns[i].type);
    }
    buffer_append_text(&header, "# schema: astropy-2.0\n");
    return table_write_csv_rows(reader, header, false, path, execution, error);
}
