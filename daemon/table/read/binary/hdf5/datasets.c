/* A table is either one compound dataset, as astropy writes, or a group of datasets of equal
 * length, as in SUBFIND, SubLink and most files written with h5py. Datasets in subgroups become
 * columns with names such as Stars/Mass. */
#include "table/read/binary/hdf5/datasets.h"

#include "common/macros.h"
#include "table/read/binary/hdf5/simulation.h"
#include "table/read/column_yaml.h"
#include "table/read/schema.h"

#include <stdio.h>
#include <string.h>

constexpr size_t MAX_DATASETS = 20000;
constexpr size_t NAME_LIST_SIZE = 300;

typedef struct {
    table_t *schema;
    hdf5_dataset_list_t datasets;
    error_info_t *error;
} dataset_scan_t;

static herr_t record_innermost_error(unsigned depth, const H5E_error2_t *entry, void *error)
{
    if (depth == 0 && strstr(entry->desc, "version"))
        error_set(error, ERROR_INVALID_INPUT,
                  "the HDF5 file has a newer format than this server's HDF5 %d.%d reads (%.200s); "
                  "save it without libver=\"latest\", or convert it with h5repack --high=2",
                  H5_VERS_MAJOR, H5_VERS_MINOR, entry->desc);
    else if (depth == 0)
        error_set(error, ERROR_INVALID_INPUT, "the HDF5 file is truncated or corrupt: %.200s",
                  entry->desc);
    return 0;
}

bool fail_hdf5_read(error_info_t *error)
{
    error_set(error, ERROR_INVALID_INPUT, "the HDF5 file is corrupt");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, record_innermost_error, error);
    return false;
}

static bool fail_external_reference(const char *path, error_info_t *error)
{
    return fail_invalid_input(
        error,
        "\"%.200s\" in the HDF5 file refers to another file or dataset; external links, external "
        "storage and virtual datasets are not supported",
        path);
}

static herr_t check_link(hid_t, const char *path, const H5L_info_t *link, void *error)
{
    return link->type != H5L_TYPE_HARD && link->type != H5L_TYPE_SOFT &&
           !fail_external_reference(path, error);
}

static bool add_dataset(dataset_scan_t *scan, hid_t dataset, const char *path)
{
    /* Check the layout first: even querying the size of a virtual dataset may open its source
     * files. */
    hid_t properties = H5Dget_create_plist(dataset);
    bool is_internal =
        H5Pget_layout(properties) != H5D_VIRTUAL && H5Pget_external_count(properties) == 0;
    H5Pclose(properties);
    if (!is_internal)
        return fail_external_reference(path, scan->error);
    hid_t space = H5Dget_space(dataset);
    hid_t type = H5Dget_type(dataset);
    hsize_t sizes[H5S_MAX_RANK] = {};
    if (H5Sget_simple_extent_dims(space, sizes, nullptr) > 0 && !strstr(path, HDF5_META_SUFFIX)) {
        hdf5_dataset_t entry = {.path = arena_strdup(&scan->schema->strings, path),
                                .row_count = sizes[0],
                                .is_compound = H5Tget_class(type) == H5T_COMPOUND};
        ARRAY_PUSH(&scan->datasets, entry);
    }
    H5Tclose(type);
    H5Sclose(space);
    if (scan->datasets.count > MAX_DATASETS)
        return fail_with_code(scan->error, ERROR_TOO_LARGE,
                              "the HDF5 file has more than %zu datasets", MAX_DATASETS);
    return !(scan->datasets.failed || scan->schema->strings.failed) || fail_no_memory(scan->error);
}

static herr_t visit_object(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    dataset_scan_t *scan = context;
    hid_t object = H5Oopen(root, path, H5P_DEFAULT);
    if (object < 0)
        return link->type == H5L_TYPE_HARD && !fail_hdf5_read(scan->error);
    bool ok = H5Iget_type(object) != H5I_DATASET || add_dataset(scan, object, path);
    if (ok && H5Aexists(object, "pandas_type") > 0)
        ok = fail_invalid_input(scan->error,
                                "the HDF5 file has the pandas layout, which is not supported; save "
                                "the frame with to_csv, or with np.save(path, frame.to_records())");
    H5Oclose(object);
    return !ok;
}

static bool visit_links(hid_t file, H5L_iterate_t visitor, void *context, error_info_t *error)
{
    herr_t status = H5Lvisit(file, H5_INDEX_CRT_ORDER, H5_ITER_INC, visitor, context);
    return status == 0 || (status < 0 && fail_hdf5_read(error));
}

/* The remaining candidate datasets. Each `name` is relative to the current group. */
typedef struct {
    hdf5_dataset_t *items;
    size_t count;
} dataset_candidates_t;

static size_t get_first_component_length(const char *name)
{
    return strcspn(name, "/");
}

static void format_candidate_names(dataset_candidates_t candidates, char names[NAME_LIST_SIZE])
{
    *names = '\0';
    for (size_t i = 0; i < candidates.count; i++) {
        const hdf5_dataset_t *item = &candidates.items[i];
        size_t length = (size_t)(item->name - item->path) + get_first_component_length(item->name);
        size_t names_length = strlen(names);
        if (i == 0 || strncmp(item->path, item[-1].path, length + 1) != 0)
            snprintf(names + names_length, NAME_LIST_SIZE - names_length, "%s%.*s", i ? ", " : "",
                     (int)length, item->path);
    }
}

/* Keeps the dataset named by the first `length` bytes of `group`, or the datasets in that group. */
static dataset_candidates_t descend_into_group(dataset_candidates_t candidates, const char *group,
                                               size_t length)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < candidates.count; i++) {
        hdf5_dataset_t item = candidates.items[i];
        if (strncmp(item.name, group, length) != 0 || !strchr("/", item.name[length]))
            continue;
        const char *slash = strrchr(item.name, '/');
        item.name = item.name[length] ? item.name + length + 1 : slash ? slash + 1 : item.name;
        candidates.items[kept_count++] = item;
    }
    return (dataset_candidates_t){candidates.items, kept_count};
}

/* Descends while all candidates are in one subgroup. */
static dataset_candidates_t descend_single_groups(dataset_candidates_t candidates)
{
    while (candidates.count > 0) {
        const char *name = candidates.items[0].name;
        size_t length = get_first_component_length(name);
        for (size_t i = 0; i < candidates.count; i++)
            if (!name[length] || strncmp(candidates.items[i].name, name, length + 1) != 0)
                return candidates;
        candidates = descend_into_group(candidates, name, length);
    }
    return candidates;
}

/* Sets `*row_count` to the length shared by more than half of the group's direct datasets, or, if
 * there are none, by all nested datasets. Returns false if there is no such length. */
static bool find_common_row_count(dataset_candidates_t candidates, size_t *row_count)
{
    size_t direct_count = 0;
    size_t compound_count = 0;
    size_t margin = 0;
    for (size_t i = 0; i < candidates.count; i++) {
        if (strchr(candidates.items[i].name, '/'))
            continue;
        direct_count++;
        compound_count += candidates.items[i].is_compound;
        *row_count = margin == 0 ? candidates.items[i].row_count
                                 : *row_count; /* Boyer-Moore majority vote */
        margin = candidates.items[i].row_count == *row_count ? margin + 1 : margin - 1;
    }
    *row_count =
        direct_count > 0 || candidates.count == 0 ? *row_count : candidates.items[0].row_count;
    size_t vote_count = 0;
    for (size_t i = 0; i < candidates.count; i++)
        vote_count += candidates.items[i].row_count == *row_count &&
                      (direct_count == 0 || !strchr(candidates.items[i].name, '/'));
    return direct_count > 0 ? 2 * vote_count > direct_count && compound_count <= 1
                            : vote_count == candidates.count;
}

static bool select_group(hid_t file, const char *group, table_t *schema,
                         dataset_candidates_t *candidates, error_info_t *error)
{
    char names[NAME_LIST_SIZE];
    format_candidate_names(*candidates, names);
    if (!group && H5Lexists(file, "Subhalo", H5P_DEFAULT) > 0) {
        group = "Subhalo";
        if (H5Lexists(file, "Group", H5P_DEFAULT) > 0)
            warning_list_add(&schema->warnings, "default_table_selected",
                             "group \"Subhalo\" was read; set group=Group to read the haloes");
    }
    if (!group) {
        *candidates = descend_single_groups(*candidates);
        /* A chunk of VELOCIraptor may have only its bookkeeping. */
        return candidates->count > 0 || simulation_is_bookkeeping(file, "Num_of_groups") ||
               fail_invalid_input(error, "the HDF5 file has no arrays");
    }
    group += strspn(group, "/");
    size_t length = strlen(group);
    length -= length > 0 && group[length - 1] == '/';
    if (length == 0)
        return true;
    *candidates = descend_into_group(*candidates, group, length);
    /* A SUBFIND chunk without subhaloes has an empty group, which is valid. */
    return candidates->count > 0 || H5Lexists(file, group, H5P_DEFAULT) > 0 ||
           fail_invalid_field(error, "group",
                              "the HDF5 file has no group \"%.100s\"; its groups are %s", group,
                              names);
}

static bool select_table_datasets(hid_t file, const char *group, dataset_scan_t *scan,
                                  hdf5_dataset_list_t *selected, error_info_t *error)
{
    dataset_candidates_t candidates = {scan->datasets.items, 0};
    for (size_t i = 0; i < scan->datasets.count; i++) {
        hdf5_dataset_t dataset = scan->datasets.items[i];
        dataset.name = dataset.path;
        if ((group && group[strspn(group, "/")]) || !simulation_is_bookkeeping(file, dataset.path))
            candidates.items[candidates.count++] = dataset;
    }
    if (!select_group(file, group, scan->schema, &candidates, error))
        return false;
    size_t row_count = 0;
    if (!find_common_row_count(candidates, &row_count)) {
        char names[NAME_LIST_SIZE];
        format_candidate_names(candidates, names);
        return fail_invalid_field(
            error, "group", "the HDF5 file has several tables; set group to one of: %s", names);
    }
    for (size_t i = 0; i < candidates.count; i++) {
        if (candidates.items[i].row_count == row_count) {
            ARRAY_PUSH(selected, candidates.items[i]);
            continue;
        }
        char reason[128];
        snprintf(reason, sizeof reason, "its length, %zu, differs from the table's row count, %zu",
                 candidates.items[i].row_count, row_count);
        schema_warn_skipped_column(scan->schema, candidates.items[i].name, reason);
    }
    return !selected->failed || fail_no_memory(error);
}

bool hdf5_select_datasets(hid_t file, const char *group, table_t *schema,
                          hdf5_dataset_list_t *selected, error_info_t *error)
{
    dataset_scan_t scan = {.schema = schema, .error = error};
    /* Check all links before following any, because a soft link can resolve through an external
     * link. */
    bool ok = visit_links(file, check_link, error, error) &&
              visit_links(file, visit_object, &scan, error) &&
              select_table_datasets(file, group, &scan, selected, error);
    ARRAY_RELEASE(&scan.datasets);
    return ok;
}
