#include "derive/paper/config.h"

#include "common/macros.h"

paper_config_t paper_get_default_config(void)
{
    static const char *const HALO_COLUMNS[] = {"GroupMass", "M200", "R200", "NumOfSubhalos"};
    static const char *const GALAXY_COLUMNS[] = {"BlackHoleMass", "StellarMass", "VelDisp", "Vmax"};
    static const double HISTORY_SNAPSHOTS[] = {27, 26, 25, 24, 23};
    static const double EARLY_SNAPSHOTS[] = {12, 13, 14, 15, 16};
    return (paper_config_t){
        .eagle_box = "L0100N1504",
        .id_column = "GalaxyID",
        .snapshot_column = "SnapNum",
        .halo_columns = {HALO_COLUMNS, ARRAY_SIZE(HALO_COLUMNS)},
        .galaxy_columns = {GALAXY_COLUMNS, ARRAY_SIZE(GALAXY_COLUMNS)},
        .split_count = 10,
        .last_snapshot = 28,
        .history_snapshots = {HISTORY_SNAPSHOTS, ARRAY_SIZE(HISTORY_SNAPSHOTS)},
        .early_snapshots = {EARLY_SNAPSHOTS, ARRAY_SIZE(EARLY_SNAPSHOTS)},
    };
}

static bool check_nonempty(size_t count, const char *field, error_info_t *error)
{
    return count > 0 || fail_invalid_field(error, field, "\"%s\" must not be empty", field);
}

/* A training snapshot at or after `last_snapshot` would leak the targets into the inputs. */
static bool check_snapshots(paper_snapshots_t snapshots, double last_snapshot, const char *field,
                            error_info_t *error)
{
    for (size_t i = 0; i < snapshots.count; i++)
        if (snapshots.numbers[i] >= last_snapshot)
            return fail_invalid_field(error, field,
                                      "snapshot %g of \"%s\" must be before \"last\", which is %g",
                                      snapshots.numbers[i], field, last_snapshot);
    return check_nonempty(snapshots.count, field, error);
}

bool paper_validate_config(const paper_config_t *config, error_info_t *error)
{
    return check_nonempty(config->halo_columns.count, "halo_columns", error) &&
           check_nonempty(config->galaxy_columns.count, "galaxy_columns", error) &&
           check_snapshots(config->history_snapshots, config->last_snapshot, "history", error) &&
           check_snapshots(config->early_snapshots, config->last_snapshot, "early", error);
}
