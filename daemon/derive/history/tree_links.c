#include "derive/history/tree_links.h"

#include "common/macros.h"

#include <stdio.h>
#include <strings.h>

const char *const TREE_ROLE_NAMES[TREE_ROLE_COUNT] = {
    "id", "top_leaf", "progenitor", "descendant", "mass", "snapshot", "redshift"};

/* The column names of each tree builder, by role. Matching ignores case. An id column is used only
 * with the link columns of the same row, which share its numbering. The first row that matches is
 * used: a table of galaxies also has the ids of their haloes, and Millennium's tables of haloes
 * also have a subHaloID that no link refers to. */
static const char *const CONVENTIONS[][TREE_ROLE_MASS + 1] = {
    {"GalaxyID", "TopLeafID", "firstProgenitorId", "DescendantID"}, /* EAGLE */
    {"SubhaloID", "MainLeafProgenitorID"},                          /* SubLink */
    {"haloId", "mainLeafId", "firstProgenitorId", "descendantId"},  /* Millennium */
    {"SubhaloID", nullptr, "FirstProgenitorID", "DescendantID"},    /* an extract of SubLink */
    {"Depth_first_ID",
     "Last_mainleaf_depthfirst_ID"}, /* consistent-trees, which has two numberings */
    {"id", nullptr, nullptr, "desc_id", "mmp?"},
};

static const char *const TIME_NAMES[TREE_ROLE_COUNT][3] = {
    [TREE_ROLE_SNAPSHOT] = {"SnapNum", "Snap_num", "snapshot"},
    [TREE_ROLE_REDSHIFT] = {"Redshift"}, /* not "z", which is often a coordinate */
};

static const char *find_column(const table_t *schema, const char *name)
{
    for (size_t i = 0; name && i < schema->column_count; i++)
        if (strcasecmp(schema->columns[i].name, name) == 0)
            return schema->columns[i].name;
    return nullptr;
}

/* Returns the preferred link role that has a column, or TREE_ROLE_COUNT. */
static tree_role_t select_link_role(const tree_links_t *links)
{
    for (tree_role_t role = TREE_ROLE_TOP_LEAF; role <= TREE_ROLE_DESCENDANT; role++)
        if (links->columns[role])
            return role;
    return TREE_ROLE_COUNT;
}

/* Fills the unset columns of `links` from `names`, if `schema` follows that convention. A mass
 * column selects the most massive progenitor, so it implies descendant links. */
static bool apply_convention(tree_links_t *links, const char *const *names, const table_t *schema)
{
    tree_links_t candidate = *links;
    const char *id = find_column(schema, names[TREE_ROLE_ID]);
    if (!id || (links->columns[TREE_ROLE_ID] && strcasecmp(id, links->columns[TREE_ROLE_ID]) != 0))
        return false;
    candidate.columns[TREE_ROLE_ID] =
        links->columns[TREE_ROLE_ID] ? links->columns[TREE_ROLE_ID] : id;
    tree_role_t first_role =
        links->columns[TREE_ROLE_MASS] ? TREE_ROLE_DESCENDANT : TREE_ROLE_TOP_LEAF;
    for (tree_role_t role = first_role;
         select_link_role(links) == TREE_ROLE_COUNT && role <= TREE_ROLE_MASS; role++)
        if (!candidate.columns[role])
            candidate.columns[role] = find_column(schema, names[role]);
    if (select_link_role(&candidate) == TREE_ROLE_COUNT)
        return false;
    *links = candidate;
    return true;
}

static bool validate_role_column(const tree_links_t *links, tree_role_t role, const table_t *schema,
                                 error_info_t *error)
{
    const char *name = links->columns[role];
    char field[32];
    snprintf(field, sizeof field, "links.%s", TREE_ROLE_NAMES[role]);
    if (!name)
        return role == TREE_ROLE_MASS ||
               fail_invalid_field(error, field, "cannot detect the %s column; set \"%s\"",
                                  TREE_ROLE_NAMES[role], field);
    int index = table_require_column(schema, name, error);
    if (index < 0) {
        error_set_field(error, field);
        return false;
    }
    return schema->columns[index].type != COLUMN_TEXT ||
           fail_invalid_field(error, field,
                              "the %s column \"%s\" has type text, but must be numeric",
                              TREE_ROLE_NAMES[role], name);
}

bool tree_links_resolve_columns(tree_links_t *links, const table_t *schema, error_info_t *error)
{
    size_t convention = 0;
    while (convention < ARRAY_SIZE(CONVENTIONS) &&
           !apply_convention(links, CONVENTIONS[convention], schema))
        convention++;
    links->link_role = select_link_role(links);
    /* A mistyped column matches no convention, so report it before the missing links. */
    for (tree_role_t role = 0; links->link_role == TREE_ROLE_COUNT && role < TREE_ROLE_COUNT;
         role++)
        if (links->columns[role] && !validate_role_column(links, role, schema, error))
            return false;
    if (links->link_role == TREE_ROLE_COUNT)
        return fail_invalid_field(
            error, "links",
            "no tree links were detected; in \"links\", set the \"id\" column and one of "
            "\"top_leaf\", \"progenitor\" and \"descendant\"");
    for (size_t i = 0; i < ARRAY_SIZE(TIME_NAMES[0]) && !links->columns[links->time_role]; i++)
        links->columns[links->time_role] = find_column(schema, TIME_NAMES[links->time_role][i]);
    for (tree_role_t role = 0; role < TREE_ROLE_COUNT; role++) {
        bool is_required = role == TREE_ROLE_ID || role == links->link_role ||
                           role == links->time_role ||
                           (role == TREE_ROLE_MASS && links->link_role == TREE_ROLE_DESCENDANT);
        if (!is_required)
            links->columns[role] = nullptr;
        else if (!validate_role_column(links, role, schema, error))
            return false;
    }
    return true;
}
