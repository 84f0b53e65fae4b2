#include "derive/paper/queries.h"

/* The cuts are on halo mass, as in the paper. A cut on stellar mass would bias every learnt
 * relation. */
static const char *const EAGLE_SELECTIONS[PAPER_SIMULATION_COUNT] = {
    [PAPER_HYDRODYNAMIC] = "SH.SubGroupNumber = 0 AND SH.MassType_DM > 1e10",
    [PAPER_DARK_MATTER] = "SH.SubGroupNumber = 0 AND SH.Mass > 1e10",
};

static void append_snapshots(buffer_t *sql, paper_snapshots_t snapshots)
{
    for (size_t i = 0; i < snapshots.count; i++)
        buffer_printf(sql, "%s%g", i ? ", " : "", snapshots.numbers[i]);
}

/* All galaxies of one main branch have the same TopLeafID, so progenitors are selected regardless
 * of their mass. The aperture join is an outer join because a starless galaxy has no aperture row.
 */
void paper_format_eagle_query(const paper_config_t *config, paper_simulation_t simulation,
                              buffer_t *sql)
{
    bool has_galaxies = simulation == PAPER_HYDRODYNAMIC;
    const char *prefix = has_galaxies ? "Ref" : "DMONLY..";
    const char *box = config->eagle_box;
    const char *selection = EAGLE_SELECTIONS[simulation];
    buffer_append_text(
        sql, "SELECT SH.GalaxyID, SH.TopLeafID, SH.LastProgID, SH.SnapNum, FOF.GroupMass, "
             "FOF.Group_M_Crit200 AS M200, FOF.Group_R_Crit200 AS R200, "
             "FOF.NumOfSubhalos");
    if (has_galaxies)
        buffer_append_text(sql, ", SH.BlackHoleMass, COALESCE(AP.Mass_Star, 0) AS StellarMass, "
                                "COALESCE(AP.VelDisp, 0) AS VelDisp, SH.Vmax");
    buffer_printf(sql, " FROM %s%s_Subhalo AS SH JOIN %s%s_FOF AS FOF ON FOF.GroupID = SH.GroupID",
                  prefix, box, prefix, box);
    if (has_galaxies)
        buffer_printf(
            sql,
            " LEFT JOIN %s%s_Aperture AS AP ON AP.GalaxyID = SH.GalaxyID AND AP.ApertureSize = 30",
            prefix, box);
    buffer_printf(sql, " WHERE (%s AND SH.SnapNum IN (%g, ", selection, config->last_snapshot);
    append_snapshots(sql, config->early_snapshots);
    buffer_append_text(sql, ")) OR (SH.SnapNum IN (");
    append_snapshots(sql, config->history_snapshots);
    buffer_printf(sql,
                  ") AND SH.TopLeafID IN (SELECT SH.TopLeafID FROM %s%s_Subhalo AS SH WHERE %s AND "
                  "SH.SnapNum = %g)) ORDER BY SH.GalaxyID",
                  prefix, box, selection, config->last_snapshot);
}

/* Appends `prefix`, and then `name` as a quoted SQL identifier. */
static void append_identifier(buffer_t *sql, const char *prefix, const char *name)
{
    buffer_printf(sql, "%s\"", prefix);
    for (; *name; name++)
        buffer_append(sql, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
    buffer_append_text(sql, "\"");
}

static void append_select_clause(const paper_config_t *config, paper_simulation_t simulation,
                                 buffer_t *sql)
{
    append_identifier(sql, "SELECT ", config->id_column);
    for (size_t i = 0; i < config->halo_columns.count; i++)
        append_identifier(sql, ", ", config->halo_columns.names[i]);
    for (size_t i = 0; simulation == PAPER_HYDRODYNAMIC && i < config->galaxy_columns.count; i++)
        append_identifier(sql, ", ", config->galaxy_columns.names[i]);
}

static void append_from_clause(const paper_config_t *config, const char *trees,
                               paper_snapshots_t snapshots, buffer_t *sql)
{
    append_identifier(sql, " FROM ", trees);
    buffer_printf(sql, " WHERE (%s)", config->selection ? config->selection : "true");
    append_identifier(sql, " AND ", config->snapshot_column);
    buffer_append_text(sql, " IN (");
    append_snapshots(sql, snapshots);
    buffer_append_text(sql, ")");
}

void paper_format_last_query(const paper_config_t *config, paper_simulation_t simulation,
                             const char *trees, buffer_t *sql)
{
    append_select_clause(config, simulation, sql);
    append_identifier(sql, ", uniform(", config->id_column);
    buffer_append_text(sql, ") < 0.2 AS " PAPER_HELD_OUT_COLUMN);
    append_from_clause(config, trees, (paper_snapshots_t){&config->last_snapshot, 1}, sql);
}

/* Appends a condition that excludes the whole trees of the galaxies in `test_rows`. */
static void append_tree_exclusion(const paper_config_t *config, const char *trees,
                                  const paper_tree_layout_t *layout, const char *test_rows,
                                  buffer_t *sql)
{
    const char *link =
        layout->last_progenitor_column ? layout->last_progenitor_column : layout->descendant_column;
    if (!link)
        return;
    append_identifier(sql, " AND ", config->id_column);
    append_identifier(sql, " NOT IN (WITH RECURSIVE tested(id) AS (SELECT ", config->id_column);
    append_identifier(sql, " FROM ", test_rows);
    append_identifier(sql, "), links(id, link) AS MATERIALIZED (SELECT ", config->id_column);
    append_identifier(sql, ", ", link);
    append_identifier(sql, " FROM ", trees);
    buffer_append_text(
        sql, layout->last_progenitor_column
                 ? ") SELECT id FROM (SELECT id, max(iif(id IN tested, link, NULL)) OVER (ORDER BY "
                   "id) AS subtree_end FROM links) WHERE id <= subtree_end)"
                 : "), reached(id) AS (SELECT id FROM tested UNION SELECT links.id FROM reached "
                   "JOIN links ON links.link = reached.id) SELECT id FROM reached)");
}

void paper_format_early_query(const paper_config_t *config, paper_simulation_t simulation,
                              const char *trees, const paper_tree_layout_t *layout,
                              const char *test_progenitors, buffer_t *sql)
{
    append_select_clause(config, simulation, sql);
    append_from_clause(config, trees, config->early_snapshots, sql);
    append_tree_exclusion(config, trees, layout, test_progenitors, sql);
    buffer_t column = {};
    for (size_t i = 0; i < config->early_snapshots.count; i++) {
        buffer_clear(&column);
        buffer_printf(&column, "%s_%g", config->id_column, config->early_snapshots.numbers[i]);
        append_identifier(sql, " AND ", config->id_column);
        append_identifier(sql, " NOT IN (SELECT ", buffer_get_text(&column));
        append_identifier(sql, " FROM ", test_progenitors);
        append_identifier(sql, " WHERE ", buffer_get_text(&column));
        buffer_append_text(sql, " NOT NULL)");
    }
    sql->failed |= column.failed;
    buffer_release(&column);
}
